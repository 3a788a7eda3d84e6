"""Joins our columns to the input's."""

import re
from collections.abc import Mapping

import numpy as np
from astropy.table import Column, MaskedColumn, Table

from tfrecords_builder.catalogue.tables import cells

_INTEGER = re.compile(r"[-+]?(0|[1-9]\d{0,17})")
_DECIMAL = re.compile(r"[-+]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan", re.IGNORECASE)


def result_table(inputs: Table, ids: list[str], answers: Mapping[str, np.ndarray]) -> Table:
    """The input's columns and ours. One of the input's with a name of ours becomes `input_...`."""
    ours = {"id": np.array(ids), **answers}
    result = Table()
    taken = {name.casefold() for name in ours} | {"model"}
    for name, column in inputs.columns.items():
        holds_ids = column.ndim == 1 and cells.texts(column) == ids
        if name.casefold() == "id" and holds_ids:
            result["id"] = ours["id"]
            continue
        while name.casefold() in taken or (name != column.name and name in inputs.colnames):
            name = f"input_{name}"
        result[name] = column if column.dtype.kind != "O" else _typed(column, keep_text=holds_ids)
    result.update(ours, copy=False)
    return result


def _typed(column: Column, keep_text: bool) -> Column:
    """Cells that were read as text, as numbers if that loses nothing, such as a leading zero."""
    values = cells.texts(column)
    filled = [value for value in values if value]
    for pattern, kind in ((_INTEGER, int), (_DECIMAL, float)):
        if filled and not keep_text and all(map(pattern.fullmatch, filled)):
            numbers = [kind(value or 0) for value in values]
            return MaskedColumn(numbers, mask=[not value for value in values], unit=column.unit)
    return Column(values)
