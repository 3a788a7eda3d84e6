"""Turns columns of any kind into those that a file format can hold, losing no value."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from astropy import units
from astropy.table import Column, MaskedColumn, Table, represent_mixins_as_columns, vstack
from astropy.time import Time

from tfrecords_builder.catalogue.tables import cells
from tfrecords_builder.catalogue.tables.mixins import plain_columns


def is_text(column: Any) -> bool:
    """Whether a column of a `storable` table holds one string a row."""
    return isinstance(column, Column) and column.ndim == 1 and column.dtype.kind in "US"


def storable(table: Table) -> Table:
    """A shallow copy in which quantities are plain columns, and objects and dates are text."""
    result = Table(meta=dict(table.meta))
    for name, column in table.columns.items():
        if isinstance(column, units.Quantity):
            column = plain_columns(Table({name: column}, copy=False))[name]
        elif isinstance(column, Column) and column.dtype.kind in "OMm" and column.ndim == 1:
            values = np.ma.asarray(column)
            values = values.tolist() if column.dtype.kind == "O" else values.astype(str).tolist()
            texts = np.array(list(map(_object_text, values)), str)
            column = Column(texts, unit=column.unit, description=column.description)
        result.add_column(column, name=name, copy=False)
    return result


def one_under_another(parts: Sequence[Table]) -> Table:
    """The rows of some parts of one table, whose metadata they share."""
    whole = vstack(list(parts), "exact", metadata_conflicts="silent")
    whole.meta = parts[0].meta.copy()  # Stacking would repeat the items of a list.
    for name, column in whole.columns.items():
        column.info.meta = parts[0][name].info.meta
    return whole


def _object_text(cell: object) -> str:
    if isinstance(cell, np.ndarray):
        cell = cell.tolist()
    if isinstance(cell, list | dict):
        return json.dumps(cell, default=str)
    return cells.cell_text(cell)


def without_mixins(table: Table) -> Table:
    """Times as they are printed, and sky coordinates as a column for each axis."""
    result = Table(meta=table.meta)
    for name, column in table.columns.items():
        if isinstance(column, Time):
            is_number = np.asarray(column.value).dtype.kind == "f"
            values = column.to_value(column.format, "str") if is_number else column.value
            texts = np.where(column.mask, "", np.asarray(values).astype(str))
            result[name] = Column(texts, description=f"{column.format}, {column.scale.upper()}")
        elif isinstance(column, Column):
            result.add_column(column, name=name, copy=False)
        else:
            # The frame would be lost, and B1950 be read back as J2000.
            frame = "_FK4" if getattr(column, "name", "") == "fk4" else ""
            for part in represent_mixins_as_columns(Table({name: column})).itercols():
                result[part.name + frame] = part
    return result


def one_value_a_cell(table: Table) -> Table:
    """A column of arrays becomes `<name>_0`, `<name>_1` and so on."""
    result = Table(meta=table.meta)
    for name, column in table.columns.items():
        if column.ndim == 1:
            result.add_column(column, name=name, copy=False, rename_duplicate=True)
            continue
        flat = np.ma.asarray(column).reshape(len(column), int(np.prod(column.shape[1:])))
        for number, values in enumerate(flat.T):
            part = MaskedColumn(values, f"{name}_{number}", unit=column.unit, copy=False)
            while part.name in table.colnames:
                part.name += "_"
            result.add_column(part, copy=False)
    return result


def printed(column: Column) -> list[str]:
    """Numbers as text, in the column's own format unless that would round them. Gaps are ""."""
    values = np.asarray(column)
    texts = values.astype(str)
    if isinstance(column.format, str) and values.dtype.kind == "f":
        with suppress(ValueError):
            formatted = np.array([format(value, column.format) for value in values.tolist()], str)
            if np.array_equal(formatted.astype(values.dtype), values, equal_nan=True):
                texts = np.strings.strip(formatted)
    return np.where(np.ma.getmaskarray(column), "", texts).tolist()
