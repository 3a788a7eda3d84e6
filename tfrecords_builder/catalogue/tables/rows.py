"""Makes a table from rows of text as people keep them: with titles, gaps and a row of units."""

import re
from collections.abc import Iterable, Mapping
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


def table_from_rows(
    names: list[str], rows: Iterable[list[str]], chosen: Mapping[str, str]
) -> Table:
    """A table of text, so that ids such as 007 stay as they are. Each row is as long as `names`."""
    filled = (row for row in rows if row != names and not is_decoration(row))
    body = list(islice(filled, limits.TABLE_ROWS + 2))
    roles = recognise(names, chosen)
    column_units = [""] * len(names)
    if body and _is_row_of_units(dict(zip(names, body[0], strict=True)), roles):
        column_units = [unit.strip("[]()- ") for unit in body.pop(0)]
    if body and _is_row_of_totals(dict(zip(names, body[-1], strict=True)), roles):
        body.pop()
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
