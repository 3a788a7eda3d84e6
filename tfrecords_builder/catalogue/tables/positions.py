"""Reads positions, in whatever notation a table has them."""

import re
import warnings
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from astropy.table import Column, Table

from tfrecords_builder.catalogue.tables import cells
from tfrecords_builder.catalogue.tables.columns import is_aegean, is_pybdsf, recognise
from tfrecords_builder.catalogue.tables.names import column_key, stated_unit, unit_named
from tfrecords_builder.catalogue.tables.position_columns import read_axis
from tfrecords_builder.util.errors import InputError

RA_UNITS = {"deg": 1.0, "hour": 15.0}
_DEGREES_PER_UNIT = {"deg": 1.0, "hourangle": 15.0, "rad": 180 / np.pi}
_DOTTED = re.compile(r"^([-+]?\d+)\.(\d\d)\.(\d\d)")  # As CASA and Selavy write declinations.
_PLAIN_MARKS = str.maketrans({",": ".", "\N{EN DASH}": "-", "\N{MINUS SIGN}": "-", "\xa0": " "})
_NAMES_ITS_UNIT = re.compile("[hd\N{DEGREE SIGN}]")
# What catalogues write for "no position", besides numbers as large as 1e20.
_PLACEHOLDERS = [99, 99.9, 99.99, 99.999, 999, 999.9, 999.99, 999.999, 9999, 99999, 999999]
_EQUINOX = re.compile("1950|2000|ICRS|FK[45]", re.IGNORECASE)
_PART_NAME = re.compile(r"(ra|de)(?:cl?)?([jb]?\d{4})?([a-z]*?)([jb]?\d{4})?")
_PART_ENDINGS = (
    ("m", "mm", "min", "mins", "minute", "minutes", "arcmin", "am"),
    ("s", "ss", "sec", "secs", "second", "seconds", "arcsec", "as"),
    ("sign", "sgn"),
)


class AmbiguousRightAscension(InputError):
    """Every RA is below 24 and nothing says whether it is in hours or degrees."""


class _Angles(NamedTuple):
    """A column's values, and how each was written."""

    values: np.ndarray  # In degrees if the cell names its unit, and else in the leading unit.
    names_unit: np.ndarray
    is_sexagesimal: np.ndarray


def read_positions(
    table: Table, roles: Mapping[str, str], ra_unit: str | None, may_be_hours: bool = True
) -> np.ndarray:
    """ICRS degrees, `(rows, 2)`, with NaN where the table has no position.

    `may_be_hours` is false for a part of a table whose other rows `rule_out_hours`.

    Raises:
        AmbiguousRightAscension: Nothing tells hours from degrees.
        InputError: A cell is no angle, or one of the two columns is missing.
    """
    if ra_unit not in (None, *RA_UNITS):
        raise InputError(f"no RA unit {ra_unit!r}; choose deg or hour")
    if "ra" in roles and "dec" in roles:
        columns = table[roles["ra"]], table[roles["dec"]]
        frame, to_convert = "fk4", _is_b1950(table, columns[0])
    elif "glon" in roles and "glat" in roles:
        columns, frame = (table[roles["glon"]], table[roles["glat"]]), "galactic"
        to_convert = np.ones(len(table), bool)
    elif "ra" in roles or "dec" in roles:
        missing, found = ("dec", roles["ra"]) if "ra" in roles else ("ra", roles["dec"])
        raise InputError(
            f"it has no {missing} column to go with {found}; "
            f"name it with `columns={{{missing!r}: NAME}}`"
        )
    else:
        return np.full((len(table), 2), np.nan)

    first, second = (_whole_angles(table, column) for column in columns)
    is_missing = _is_missing(first.values, 360) | _is_missing(second.values, 90)
    first.values[is_missing] = second.values[is_missing] = np.nan
    lat = _degrees(columns[1], second)
    if frame == "galactic":
        lon = _degrees(columns[0], first)
    else:
        lon = _right_ascension(table, columns[0], first, ra_unit, may_be_hours)
    for column, values, limit in ((columns[0], lon, 360), (columns[1], lat, 90)):
        if (beyond := np.abs(values) > limit).any():
            raise cells.bad_cell(column, int(beyond.argmax()), f"is beyond {limit} degrees")
    if to_convert.any():
        from astropy.coordinates import SkyCoord  # Slow to import.

        icrs = SkyCoord(lon[to_convert], lat[to_convert], unit="deg", frame=frame).icrs
        lon[to_convert], lat[to_convert] = icrs.ra.deg, icrs.dec.deg
    return np.stack([lon % 360, lat], axis=1)


def described_equinox(table: Table) -> str:
    """B1950, if only the description of the right ascension says so. Otherwise empty."""
    name = recognise(table.colnames, {}).get("ra")
    if not name or _EQUINOX.search(name) or "equinox" in map(column_key, table.colnames):
        return ""
    return "B1950" if _is_b1950(table, table[name]).any() else ""


def _is_b1950(table: Table, column: Column) -> np.ndarray:
    """For each row. The name tells, or else the description, or else a column of equinoxes."""
    stated = _EQUINOX.search(f"{column.name} {column.description or ''}")
    equinoxes = [name for name in table.colnames if column_key(name) == "equinox"]
    if equinoxes and not stated:
        return np.array(["1950" in cell for cell in cells.texts(table[equinoxes[0]])])
    return np.full(len(table), bool(stated and stated[0].casefold() in ("1950", "fk4")))


def _is_missing(values: np.ndarray, limit: float) -> np.ndarray:
    size = np.abs(values)
    is_placeholder = np.isin(size.round(3), _PLACEHOLDERS) | (size >= 1e10)
    return np.isnan(values) | (is_placeholder & (size > limit))


def _whole_angles(table: Table, column: Column) -> _Angles:
    """The column's angles, with the minutes, seconds and sign that CDS tables keep apart."""
    angles = _angles(column)
    minutes, seconds, sign = _further_parts(table, column.name)
    if minutes is None or (angles.values % 1 > 0).any():
        return angles
    fractions = [_angles(part).values for part in (minutes, seconds) if part is not None]
    parts = [angles.values, *np.nan_to_num(fractions)]
    is_negative = np.signbit(parts).any(axis=0)  # Also true of -0.
    if sign is not None:
        is_negative |= np.array([cell in ("-", "\u2212", "-1") for cell in cells.texts(sign)])
    elif column.dtype.kind == "i" and is_negative.any():
        is_zero = angles.values == 0
        if is_zero.any() and not is_negative[is_zero].any():
            problem = "is an integer, so it cannot be told from -0; add a column DE- of signs"
            raise cells.bad_cell(column, int(is_zero.argmax()), problem)
    size = sum(np.abs(part) / 60**place for place, part in enumerate(parts))
    values = np.where(is_negative, -size, size)
    values = np.where(_is_missing(angles.values, 90), np.nan, values)
    return _Angles(values, angles.names_unit, np.ones(len(column), bool))


def _further_parts(table: Table, name: str) -> list[Column | None]:
    """The columns of minutes, seconds and sign that go with one named like RAh or DEd."""

    def position_and_ending(name: str) -> tuple[tuple[str, str], str]:
        found = _PART_NAME.fullmatch(column_key(re.sub(r"[-+]$", "sign", name)))
        if not found:
            return (name, ""), ""
        axis, before, ending, after = found.groups("")
        return (axis, before + after), ending

    position, _ = position_and_ending(name)
    by_part = {position_and_ending(each): table[each] for each in table.colnames if each != name}

    def part(endings: tuple[str, ...]) -> Column | None:
        keys = ((position, ending) for ending in endings)
        return next((by_part[key] for key in keys if key in by_part), None)

    return list(map(part, _PART_ENDINGS))


def _angles(column: Column) -> _Angles:
    names_unit, is_sexagesimal = np.zeros((2, len(column)), bool)
    if cells.is_numeric(column):
        return _Angles(cells.numbers(column), names_unit, is_sexagesimal)
    values = np.empty(len(column))
    for row, cell in enumerate(cells.present(column)):
        try:
            values[row] = float(cell or "nan")
            continue
        except ValueError:
            text = cell.translate(_PLAIN_MARKS).lower()
        try:
            values[row] = float(text)
        except ValueError:
            names_unit[row], is_sexagesimal[row] = bool(_NAMES_ITS_UNIT.search(text)), True
            values[row] = _sexagesimal(column, row, text)
    return _Angles(values, names_unit, is_sexagesimal)


def _sexagesimal(column: Column, row: int, text: str) -> float:
    from astropy.coordinates import Angle, IllegalMinuteError, IllegalSecondError

    text = _DOTTED.sub(r"\1:\2:\3", text).replace("''", '"')
    if text.endswith("n") or (text.endswith("s") and not re.search("[mh]", text)):
        text = text[:-1].rstrip() + text[-1].upper()  # North or south, and no seconds.
    if not _NAMES_ITS_UNIT.search(text):
        text = re.sub("[ms'\"\N{PRIME}\N{DOUBLE PRIME}]", " ", text)
    try:
        with warnings.catch_warnings(action="ignore"):  # Seconds that were rounded up to 60.
            return float(Angle(text, "deg").value)
    except IllegalMinuteError, IllegalSecondError:
        raise cells.bad_cell(column, row, "has more than 60 minutes or seconds") from None
    except ValueError:
        raise cells.bad_cell(column, row, "is not an angle") from None


def _stated_scale(column: Column) -> float | None:
    """Degrees per unit, if the column's unit or name tells."""
    axis = read_axis(column.name)
    unit = stated_unit(column) or unit_named(axis.notation if axis else "")
    if unit and unit not in _DEGREES_PER_UNIT:
        raise InputError(f"{column.name} is in {unit!r}, not in degrees, hours or radians")
    return _DEGREES_PER_UNIT.get(unit)


def _degrees(column: Column, angles: _Angles) -> np.ndarray:
    return angles.values * np.where(angles.names_unit, 1, _stated_scale(column) or 1)


def rule_out_hours(table: Table, roles: Mapping[str, str]) -> bool:
    """Whether any decimal right ascension lies outside 0 to 24."""
    return "ra" in roles and not _are_decimals_low(_whole_angles(table, table[roles["ra"]])).all()


def _are_decimals_low(angles: _Angles) -> np.ndarray:
    decimal = angles.values[~angles.is_sexagesimal & ~_is_missing(angles.values, 360)]
    return (decimal >= 0) & (decimal <= 24)


def _right_ascension(
    table: Table, column: Column, angles: _Angles, ra_unit: str | None, may_be_hours: bool
) -> np.ndarray:
    values, names_unit, is_sexagesimal = angles
    scale = RA_UNITS[ra_unit] if ra_unit else _stated_scale(column)
    is_low = _are_decimals_low(angles)
    could_be_hours = may_be_hours and is_low.size and is_low.all()
    if could_be_hours and not scale and not _is_always_in_degrees(table, column):
        raise AmbiguousRightAscension(
            f"every decimal {column.name} is between 0 and 24, so it could be in hours or in "
            "degrees; pass `ra_unit='deg'` or `ra_unit='hour'`"
        )
    scales = np.select([names_unit, is_sexagesimal], [1, scale or 15], scale or 1)
    if (beyond := (scales == 15) & (values > 24)).any():
        problem = "is beyond 24 hours; pass `ra_unit='deg'` if it is in degrees"
        raise cells.bad_cell(column, int(beyond.argmax()), problem)
    return values * scales


def _is_always_in_degrees(table: Table, column: Column) -> bool:
    """VizieR's added columns and the source finders' are degrees, with or without a unit."""
    is_known_name = column.name.startswith(("_RA", "ALPHA_", "ALPHAWIN_"))
    return is_known_name or is_pybdsf(table.colnames) or is_aegean(table.colnames)
