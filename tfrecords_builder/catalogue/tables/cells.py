"""Reads a column's cells as text or numbers, whatever format they came from."""

import re

import numpy as np
from astropy.table import Column

from tfrecords_builder.util.errors import InputError

MISSING = frozenset({"", "nan", "n/a", "#n/a", "na", "null", "none", "?", "-", "--", "---"})


def texts(column: Column) -> list[str]:
    """The cells without padding, and "" where they are masked."""
    if column.ndim != 1:
        raise InputError(f"the column {column.name!r} holds arrays, not single values")
    cells = np.ma.asarray(column).tolist()
    if column.dtype.kind == "f":  # Whole numbers become floats in a column with gaps.
        cells = [int(c) if c is not None and c.is_integer() else c for c in cells]
    return [_text(cell) for cell in cells]


def _text(cell: object) -> str:
    if cell is None:
        return ""
    return (cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)).strip()


def present(column: Column) -> list[str]:
    """Like `texts`, with "" also for the usual ways to write that a value is missing."""
    return ["" if cell.casefold() in MISSING else cell for cell in texts(column)]


def to_number(cell: str) -> float:
    """A decimal point or comma, and a typographic minus, are all read."""
    return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-")) if cell else np.nan


def numbers(column: Column) -> np.ndarray:
    """The cells as floats, with NaN where they are missing."""
    if column.dtype.kind in "fiu" and column.ndim == 1:
        return np.ma.filled(np.ma.asarray(column).astype(float), np.nan).view(np.ndarray)
    values = np.empty(len(column))
    for row, cell in enumerate(present(column)):
        try:
            values[row] = to_number(cell)
        except ValueError:
            raise bad_cell(column, row, "is not a number") from None
    return values


def unit_of(column: Column) -> str:
    return re.sub(r"[\s\"':\[\]]", "", str(column.unit or "")).casefold()


def bad_cell(column: Column, row: int, problem: str) -> InputError:
    return InputError(f"row {row + 1}: {column.name} {_text(column[row])!r} {problem}")
