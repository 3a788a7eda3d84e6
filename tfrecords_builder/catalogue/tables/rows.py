"""Makes a table from rows of text as people keep them: with titles, gaps and a row of units."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

import numpy as np
from astropy import units
from astropy.table import Column, Table

from tfrecords_builder.catalogue.tables.columns import recognise
from tfrecords_builder.catalogue.tables.names import unit_named
from tfrecords_builder.catalogue.tables.spreadsheet_text import restore_own_table
from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import InputError

HEADER_SEARCH_ROWS = 500
_PART_ROWS, _PART_CELLS = 50_000, 1_000_000

# The rules, fences and row count with which databases and Markdown draw a table.
_DECORATION = re.compile(r"[-=+:|\s]*|```\w*\s*|\(\d+ rows?\)|\d+ rows? in set.*")
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


class NoHeader(InputError):
    """No row names a column that identifies or locates the sources."""

    def __init__(self) -> None:
        super().__init__(
            "found no header row; add one that names the columns (id, ra, dec, label, file), "
            "or name yours with `columns`"
        )


def header_score(row: list[str], chosen: Mapping[str, str]) -> int:
    """How many known columns a row names, or 0 if none of them identifies or locates a source."""
    roles = recognise(row, chosen).keys()
    return len(roles) if roles & {"id", "file", "ra", "glon"} else 0


def is_decoration(row: Iterable[str]) -> bool:
    """Whether a row is empty, or only part of the table's frame."""
    return all(map(_DECORATION.fullmatch, row))


def rows_in_a_part(cells_a_row: int) -> int:
    """How many rows of a long table to hold at a time."""
    return min(_PART_ROWS, math.ceil(_PART_CELLS / max(cells_a_row, 1)))


def tables_from_rows(
    names: list[str], rows: Iterable[list[str]], chosen: Mapping[str, str], in_parts: bool = False
) -> Iterator[Table]:
    """A table of text, whole or `in_parts`, so that ids such as 007 stay as they are.

    Each row is as long as `names`.
    """
    filled = (row for row in rows if row != names and not is_decoration(row))
    count = rows_in_a_part(len(names)) if in_parts else limits.TABLE_ROWS + 1
    body, roles = list(islice(filled, 1)), recognise(names, chosen)
    column_units = [""] * len(names)
    if body and _is_row_of_units(dict(zip(names, body[0], strict=True)), roles):
        column_units = [unit.strip("[]()- ") for unit in body.pop()]
    while True:
        body += islice(filled, count + 2 - len(body))  # The last row of all may be one of totals.
        if len(body) < count + 2:
            break
        yield _table(names, column_units, body[:count], roles)
        del body[:count]
    if body and _is_row_of_totals(dict(zip(names, body[-1], strict=True)), roles):
        body.pop()
    yield _table(names, column_units, body, roles)


def _table(
    names: list[str], column_units: list[str], body: list[list[str]], roles: Mapping[str, str]
) -> Table:
    table = Table()
    for number, (name, unit) in enumerate(zip(names, column_units, strict=True)):
        values = [row[number] for row in body]
        if name in table.colnames and name in roles.values():
            raise InputError(f"two columns are named {name!r}; rename or remove one")
        if name or any(values):
            # Objects, because fixed-width text would pad every cell to the longest.
            column = Column(np.array(values, object), name or f"col{number + 1}")
            if unit:
                column.unit = units.Unit(unit_named(unit) or unit, parse_strict="silent")
            table.add_column(column, rename_duplicate=True, copy=False)
    restore_own_table(table)
    return table


def _is_row_of_totals(row: Mapping[str, str], roles: Mapping[str, str]) -> bool:
    first = next(filter(str.strip, row.values()), "")
    has_file = "file" in roles and row[roles["file"]] not in ("", first)
    return bool(_TOTAL.fullmatch(first.strip())) and not has_file


def _is_row_of_units(row: Mapping[str, str], roles: Mapping[str, str]) -> bool:
    longitude = roles.get("ra", roles.get("glon"))
    if longitude and row[longitude].strip():
        return bool(unit_named(row[longitude]))
    has_name = any(row[roles[role]].strip("- ") for role in ("id", "file") if role in roles)
    return not has_name and any(map(unit_named, row.values()))
