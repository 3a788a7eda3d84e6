"""Reads a column's cells as text or numbers, whatever format they came from."""

import re
from collections.abc import Iterable

import numpy as np
from astropy.table import Column

from tfrecords_builder.util.errors import InputError

MISSING = frozenset(
    {"", "nan", "n/a", "na", "null", "none", "?", "-", "--", "---"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}  # A spreadsheet's failed formulas.
)

# Such as 1,234 or 1.234, where the mark may be a decimal mark or may separate thousands.
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_LAST_MARK = re.compile(r"[-+]?[\d.,' ]*([.,])\d+([eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?\d{1,3}([.,'\u2019\s])\d{3}(\1\d{3})*(?!\d)")


def exact_texts(column: Column) -> list[str]:
    """The cells as text, and "" where they are masked."""
    if column.ndim != 1:
        raise InputError(f"the column {column.name!r} holds arrays, not single values")
    cells = np.ma.asarray(column).tolist()
    if column.dtype.kind == "f":  # Whole numbers become floats in a column with gaps.
        cells = [int(c) if c is not None and c.is_integer() else c for c in cells]
    return [cell if type(cell) is str else cell_text(cell) for cell in cells]


def cell_text(cell: object) -> str:
    """One cell as text."""
    if cell is None:
        return ""
    return cell.decode(errors="replace") if isinstance(cell, bytes) else str(cell)


def texts(column: Column) -> list[str]:
    """The cells without padding, and "" where they are masked."""
    return [cell.strip() for cell in exact_texts(column)]


def present(column: Column, missing: frozenset[str] = MISSING) -> list[str]:
    """Like `texts`, with "" also for the usual ways to write that a value is missing."""
    return ["" if cell.casefold() in missing else cell for cell in texts(column)]


def is_numeric(column: Column) -> bool:
    """Whether each cell is stored as one number."""
    return column.dtype.kind in "fiu" and column.ndim == 1


def decimal_mark(cells: Iterable[str]) -> str:
    """The decimal mark of the first cell that leaves no doubt about it, or "" if none does."""
    for cell in cells:
        found = _LAST_MARK.fullmatch(cell)
        if found and not _EITHER_WAY.fullmatch(cell):
            separates_thousands = cell.count(found[1]) > 1
            return {".": ",", ",": "."}[found[1]] if separates_thousands else found[1]
    return ""


def to_number(cell: str, mark: str = ".") -> float:
    """A number with this decimal mark, and perhaps separated thousands. NaN if `cell` is empty.

    >>> to_number("1,234.5"), to_number("1.234,5", ","), to_number("1 234")
    (1234.5, 1234.5, 1234.0)
    """
    cell = cell.replace("\N{MINUS SIGN}", "-")
    if (grouped := _GROUPED.match(cell)) and grouped[1] != mark:
        cell = cell.replace(grouped[1], "")
    return float(cell.replace(",", ".")) if cell else np.nan


def numbers(column: Column, usual_mark: str = "") -> np.ndarray:
    """The cells as floats, with NaN where they are missing.

    Args:
        column: Numbers, or text.
        usual_mark: The rest of the table's decimal mark, for a column that does not show its own.

    Raises:
        InputError: A cell is no number, or nothing tells whether its comma marks thousands.
    """
    if is_numeric(column):
        return np.ma.filled(np.ma.asarray(column).astype(float), np.nan).view(np.ndarray)
    cells = present(column)
    mark = decimal_mark(cells) or usual_mark
    values = np.empty(len(column))
    for row, cell in enumerate(cells):
        if not mark and "," in cell and _EITHER_WAY.fullmatch(cell):
            readings = f"{cell.replace(',', '')} or {cell.replace(',', '.')}"
            raise bad_cell(column, row, f"could be {readings}; write it as one of these")
        try:
            values[row] = to_number(cell, mark or ".")
        except ValueError:
            raise bad_cell(column, row, "is not a number") from None
    return values


class BadCell(InputError):
    """A cell cannot be read. Its `row` counts from 0."""

    def __init__(self, row: int, problem: str) -> None:
        super().__init__(f"row {row + 1}: {problem}")
        self.row, self.problem = row, problem


def bad_cell(column: Column, row: int, problem: str) -> BadCell:
    """The error that names this cell."""
    return BadCell(row, f"{column.name} {cell_text(column[row]).strip()!r} {problem}")
