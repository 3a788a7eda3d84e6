"""Reads the columns that say where in its file a source is, and what the file leaves unsaid."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from astropy import units
from astropy.table import Table

from tfrecords_builder.catalogue.tables import cells
from tfrecords_builder.catalogue.tables.names import name_without_unit, stated_unit

_BOX = {"xmin", "xmax", "ymin", "ymax"}


def read_image_columns(
    table: Table, roles: Mapping[str, str], has_position: np.ndarray, usual_mark: str
) -> dict[str, list[Any]]:
    """Each row's value for those fields of `Source` about its image that the table gives.

    Args:
        table: The catalogue.
        roles: Its known columns.
        has_position: For each row, whether it has a place on the sky, which goes before a pixel.
        usual_mark: The table's decimal mark, if it is known.

    Raises:
        InputError: A cell is no number.
    """
    by_key = {name_without_unit(name): name for name in reversed(table.colnames)}
    fields: dict[str, list[Any]] = {}
    if names := _pixel_columns(by_key, roles):
        pixels = np.transpose([cells.numbers(table[name], usual_mark or ".") for name in names])
        is_used = np.isfinite(pixels).all(axis=1) & ~has_position
        pairs = zip(pixels.tolist(), is_used, strict=True)
        fields["pixel"] = [tuple(pixel) if used else None for pixel, used in pairs]
    if {"stackarray", "stackindex"} <= by_key.keys():
        arrays = cells.exact_texts(table[by_key["stackarray"]])
        numbers = cells.numbers(table[by_key["stackindex"]], usual_mark).tolist()
        items = zip(arrays, numbers, strict=True)
        fields["stack_item"] = [(name, int(n)) if np.isfinite(n) else None for name, n in items]
    for field, key in (("pixel_scale", "pixelscale"), ("beam", "beam")):
        if key in by_key:
            # Without a unit, `beam` may be the number of one of a telescope's beams.
            column = table[by_key[key]]
            unit = units.Unit(stated_unit(column), parse_strict="silent")
            if unit.is_equivalent(units.arcsec) and column.ndim == 1:
                fields[field] = (cells.numbers(column, usual_mark) * unit.to("arcsec")).tolist()
    return fields


def _pixel_columns(by_key: Mapping[str, str], roles: Mapping[str, str]) -> list[str]:
    """Other programs count their x and y from 1, or in another image, so only ours are taken."""
    if {"x", "y"} <= roles.keys():
        return [roles["x"], roles["y"]]
    if {"pixelx", "pixely", "labeller"} <= by_key.keys():
        return [by_key["pixelx"], by_key["pixely"]]
    if "file" in roles and {"x", "y", *_BOX} <= by_key.keys():
        return [by_key["x"], by_key["y"]]
    return []
