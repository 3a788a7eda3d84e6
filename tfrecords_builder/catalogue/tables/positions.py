"""Reads positions and sizes, in whatever notation a table has them."""

import re
from collections.abc import Mapping

import numpy as np
from astropy import units
from astropy.table import Column, Table

from tfrecords_builder.catalogue.tables import cells
from tfrecords_builder.catalogue.tables.columns import (
    bracketed_unit,
    column_key,
    is_aegean,
    is_pybdsf,
)
from tfrecords_builder.util.errors import InputError

RA_UNITS = {"deg": 1.0, "hour": 15.0}
_SEXAGESIMAL = re.compile(
    r"([-+\u2212\u2013]?)\s*(\d{1,3})\s*([hd°:\s])\s*(\d{1,2}(?:[.,]\d*)?)"
    r"(?:\s*[m'\u2032:\s]\s*(\d{1,2}(?:[.,]\d*)?))?\s*[ms'\"\u2032\u2033]*",
    re.IGNORECASE,
)
_DOTTED = re.compile(r"^([-+]?\d+)\.(\d\d)\.(\d\d)")  # As CASA and Selavy write declinations.
_DEGREES_PER_UNIT = {
    **dict.fromkeys(("deg", "degree", "degrees", "dms"), 1.0),
    **dict.fromkeys(("h", "hr", "hour", "hours", "hourangle", "hms"), 15.0),
    **dict.fromkeys(("rad", "radian", "radians"), 180 / np.pi),
}


class AmbiguousRightAscension(InputError):
    """Every RA is below 24 and nothing says whether it is in hours or degrees."""


def read_positions(table: Table, roles: Mapping[str, str], ra_unit: str | None) -> np.ndarray:
    """ICRS degrees, `(rows, 2)`, with NaN where the table has no position."""
    if ra_unit not in (None, *RA_UNITS):
        raise InputError(f"no RA unit {ra_unit!r}; choose deg or hour")
    if "ra" in roles and "dec" in roles:
        ra, dec = (_whole_angle(table, roles[role]) for role in ("ra", "dec"))
        frame = "fk4" if "1950" in ra.name else "icrs"
        lon, lat = _right_ascension(table, ra, ra_unit), _degrees(dec)
    elif "glon" in roles and "glat" in roles:
        ra, dec, frame = table[roles["glon"]], table[roles["glat"]], "galactic"
        lon, lat = _degrees(ra), _degrees(dec)
    elif "ra" in roles or "dec" in roles:
        missing = "dec" if "ra" in roles else "ra"
        raise InputError(
            f"it has no {missing} column; name it with `columns={{{missing!r}: NAME}}`"
        )
    else:
        return np.full((len(table), 2), np.nan)
    for column, values, limit in ((ra, lon, 360), (dec, lat, 90)):
        if (beyond := np.abs(values) > limit).any():
            raise cells.bad_cell(column, int(beyond.argmax()), f"is beyond {limit} degrees")
    if frame != "icrs":
        from astropy.coordinates import SkyCoord  # Slow to import.

        icrs = SkyCoord(lon, lat, unit="deg", frame=frame).icrs
        lon, lat = icrs.ra.deg, icrs.dec.deg
    return np.stack([lon % 360, lat], axis=1)


def _whole_angle(table: Table, name: str) -> Column:
    """The column itself, or sexagesimal text joined from the parts that CDS tables keep apart."""
    parts = {"RAh": ("RAh", "RAm", "RAs"), "DEd": ("DEd", "DEm", "DEs")}.get(name, ())
    columns = [cells.present(table[part]) for part in parts if part in table.colnames]
    if len(columns) < 2:
        return table[name]
    signed = name == "DEd" and "DE-" in table.colnames
    signs = cells.texts(table["DE-"]) if signed else [""] * len(table)
    rows = zip(signs, *columns, strict=True)
    return Column([(sign + " ".join(row)).strip() for sign, *row in rows], name)


def _stated_scale(column: Column) -> float | None:
    unit = cells.unit_of(column) or bracketed_unit(column.name).replace(":", "").casefold()
    if unit in _DEGREES_PER_UNIT:
        return _DEGREES_PER_UNIT[unit]
    if unit.strip("-"):
        raise InputError(f"{column.name} is in {unit!r}, not in degrees, hours or radians")
    key = column_key(column.name)
    return 1.0 if "deg" in key else 15.0 if key.startswith("rah") else None


def _angles(column: Column) -> tuple[np.ndarray, np.ndarray]:
    """The values in the leading unit, and each one's notation: "" for decimal, "h", "d" or ":"."""
    marks = np.full(len(column), "")
    if column.dtype.kind in "fiu":
        return cells.numbers(column), marks
    values = np.empty(len(column))
    for row, cell in enumerate(cells.present(column)):
        try:
            values[row] = cells.to_number(cell.removesuffix("°"))
            marks[row] = "d" * cell.endswith("°")
        except ValueError:
            found = _SEXAGESIMAL.fullmatch(_DOTTED.sub(r"\1:\2:\3", cell))
            if not found:
                raise cells.bad_cell(column, row, "is not an angle") from None
            sign, whole, mark, *rest = found.groups("0")
            minutes, seconds = map(cells.to_number, rest)
            if minutes >= 60 or seconds > 60:
                raise cells.bad_cell(column, row, "has more than 60 minutes or seconds") from None
            values[row] = (1 if sign in "+" else -1) * (int(whole) + minutes / 60 + seconds / 3600)
            marks[row] = {"h": "h", "d": "d", "°": "d"}.get(mark.lower(), ":")
    return values, marks


def _degrees(column: Column) -> np.ndarray:
    return _angles(column)[0] * (_stated_scale(column) or 1.0)


def _right_ascension(table: Table, column: Column, ra_unit: str | None) -> np.ndarray:
    values, marks = _angles(column)
    scale = RA_UNITS[ra_unit] if ra_unit else _stated_scale(column)
    decimal = values[(marks == "") & np.isfinite(values)]
    keys = list(map(column_key, table.colnames))
    # VizieR's added columns and the source finders' are degrees, with or without a unit.
    known_degrees = column.name.startswith("_RA") or is_pybdsf(keys) or is_aegean(keys)
    if decimal.size and not (scale or known_degrees) and (abs(decimal - 12) <= 12).all():
        raise AmbiguousRightAscension(
            f"every decimal {column.name} is between 0 and 24, so it could be in hours or in "
            "degrees; pass `ra_unit='deg'` or `ra_unit='hour'`"
        )
    scales = np.select([marks == "h", marks == "d", marks == ":"], [15, 1, scale or 15], scale or 1)
    if (beyond := (scales == 15) & (values > 24)).any():
        problem = "is beyond 24 hours; pass `ra_unit='deg'` if it is in degrees"
        raise cells.bad_cell(column, int(beyond.argmax()), problem)
    return values * scales


def read_sizes(table: Table, roles: Mapping[str, str]) -> np.ndarray:
    """Angular sizes in arcseconds. They are NaN where the column or its unit is unknown."""
    unknown = np.full(len(table), np.nan)
    if "size" not in roles:
        return unknown
    column = table[roles["size"]]
    keys = list(map(column_key, table.colnames))
    usual = "deg" if is_pybdsf(keys) and column_key(column.name) == "maj" else "arcsec"
    unit = units.Unit(column.unit or bracketed_unit(column.name) or usual, parse_strict="silent")
    if not unit.is_equivalent(units.arcsec):
        return unknown
    # Catalogues write upper limits and remarks among their sizes; those are no reason to stop.
    if column.dtype.kind not in "fiu":
        sizes = (re.fullmatch(r"[\d.,]+(e[-+]?\d+)?", cell, re.I) for cell in cells.texts(column))
        column = Column([size[0] if size else "" for size in sizes], column.name)
    return cells.numbers(column) * unit.to(units.arcsec)
