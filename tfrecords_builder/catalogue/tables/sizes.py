"""Finds a catalogue's angular sizes, and tells them from sizes in kpc, pixels or bytes."""

import logging
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from astropy import units
from astropy.table import Column, Table

from tfrecords_builder.catalogue.tables import cells
from tfrecords_builder.catalogue.tables.columns import is_aegean, is_pybdsf
from tfrecords_builder.catalogue.tables.names import (
    column_key,
    name_without_unit,
    stated_unit,
    unit_named,
)
from tfrecords_builder.util.errors import InputError

logger = logging.getLogger(__name__)

_USUAL_NAMES = (
    *("las", "lae", "angularsize", "angsize", "largestangularsize", "size"),
    *("lgzsize", "compositesize", "lmdecsize", "majaxis", "majoraxis", "maj", "major"),
)
_REDSHIFT = re.compile(r".*redshift.*|z(best|sp|spec|ph|phot)?|(spec|photo?)z")
_NUMBER_AND_REST = re.compile(r"\+?([.,]?\d(?:[.,'\u2019\s]?\d)*\.?(?:[eE][-+]?\d+)?)\s*(.*)")
_LARGEST_USUAL_ARCSEC = 3600
# Few galaxies in a sample are this wide, but sizes in kpc and of images in pixels often are.
_RARELY_EXCEEDED_ARCSEC, _ENOUGH_TO_JUDGE = 200, 10
# PyBDSF writes degrees, and catalogues made from its output often turn them into arcseconds.
_LARGEST_USUAL_DEGREES = 0.25


class SizeColumn(NamedTuple):
    """The column of angular sizes: its `name`, the `unit` it states, and the one it `means`."""

    name: str
    unit: units.UnitBase
    means: units.UnitBase

    def read(self, table: Table, usual_mark: str) -> np.ndarray:
        """Each size in arcseconds, or NaN."""
        sizes = _positive_numbers(table[self.name], self.unit, usual_mark)
        return sizes * self.means.to(units.arcsec)


def find_sizes(table: Table, roles: Mapping[str, str], usual_mark: str) -> SizeColumn | None:
    """The column of angular sizes, if there is one.

    Args:
        table: The catalogue.
        roles: Its known columns. A `size` among them is the user's choice, and "" means none.
        usual_mark: The table's decimal mark, if it is known.

    Raises:
        InputError: The chosen column is not an angle.
    """
    is_chosen = "size" in roles
    for name in filter(None, [roles["size"]] if is_chosen else _candidates(table)):
        stated = stated_unit(table[name])
        unit = units.Unit(stated or "arcsec", parse_strict="silent")
        if not unit.is_equivalent(units.arcsec):
            if is_chosen:
                raise InputError(f"{name} is in {stated}, which is no angle; choose another size")
            continue
        if stated:
            return SizeColumn(name, unit, unit)
        sizes = _positive_numbers(table[name], unit, usual_mark)
        if not is_chosen and (doubt := _doubt(table, name, sizes)):
            logger.info(
                "The column %s is not taken for an angular size, as it has no unit and %s. "
                "If it is in arcseconds, name it size_arcsec.",
                name,
                doubt,
            )
            continue
        is_degrees = _is_pybdsf_in_degrees(table, name, sizes)
        return SizeColumn(name, unit, units.deg if is_degrees else unit)
    return None


def _candidates(table: Table) -> list[str]:
    """The columns that are named like sizes, the likeliest first."""
    usual = (*_USUAL_NAMES, "a") if is_aegean(table.colnames) else _USUAL_NAMES
    places = {}
    for name in table.colnames:
        key = name_without_unit(name).removesuffix("arcsec")
        if key in usual and table[name].ndim == 1:
            is_plainly_size = key == "size" and stated_unit(table[name])
            places[name] = -1 if is_plainly_size else usual.index(key)
    return sorted(places, key=places.__getitem__)


def _positive_numbers(column: Column, unit: units.UnitBase, usual_mark: str) -> np.ndarray:
    """The sizes in `unit`. Upper limits, remarks and -999 become NaN."""
    if cells.is_numeric(column):
        sizes = cells.numbers(column)
    else:
        parts = [_NUMBER_AND_REST.fullmatch(cell) for cell in cells.texts(column)]
        numbers = [found[1] if found else "" for found in parts]
        endings = [found[2] if found else "" for found in parts]
        scales = {ending: _scale_of(ending, unit) for ending in set(endings)}
        sizes = cells.numbers(Column(np.array(numbers, object), column.name), usual_mark)
        sizes *= [scales[ending] for ending in endings]
    return np.where((sizes > 0) & np.isfinite(sizes), sizes, np.nan)


def _scale_of(ending: str, unit: units.UnitBase) -> float:
    """A cell may end in a unit of its own, as 1.5' does. Any other ending is a remark."""
    if not ending:
        return 1.0
    own_unit = units.Unit(unit_named(ending))
    return own_unit.to(unit) if own_unit.is_equivalent(unit) else np.nan


def _doubt(table: Table, name: str, sizes: np.ndarray) -> str:
    """Why a column that is called just `size` is probably no angle, or ""."""
    known = sizes[np.isfinite(sizes)]
    keys = set(map(column_key, table.colnames))
    if column_key(name) != "size" or not known.size:
        return ""
    if any(map(_REDSHIFT.fullmatch, keys)):
        return "stands beside redshifts, so it may be in kpc"
    if {"width", "height"} <= keys or (known.size > 3 and np.ptp(known) == 0):
        return "seems to describe the images"
    if np.median(known) > _LARGEST_USUAL_ARCSEC:
        return "would make most sources over a degree wide"
    if known.size >= _ENOUGH_TO_JUDGE and np.percentile(known, 75) > _RARELY_EXCEEDED_ARCSEC:
        return f"would make a quarter of the sources over {_RARELY_EXCEEDED_ARCSEC} arcseconds wide"
    return ""


def _is_pybdsf_in_degrees(table: Table, name: str, sizes: np.ndarray) -> bool:
    is_fitted_axis = is_pybdsf(table.colnames) and column_key(name) == "maj"
    return is_fitted_axis and bool(np.sum(sizes < _LARGEST_USUAL_DEGREES) * 2 > np.sum(sizes > 0))
