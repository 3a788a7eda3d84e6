"""Reads delimited text as people save it: any usual separator, titles, gaps and unit rows."""

import csv
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

import numpy as np
from astropy import units
from astropy.table import Column, Table

from tfrecords_builder.catalogue.tables.columns import recognise
from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import InputError

_SEPARATORS = ",;\t| "
_HEADER_SEARCH_LINES = 500
_UNIT = re.compile(r"[\[(\"]*(deg\w*|h|hours?|rad|h:?m:?s|d:?m:?s)[\])\"]*", re.IGNORECASE)


def read_text_table(path: Path, chosen: Mapping[str, str]) -> Table:
    """The table with every cell as text, so that ids such as 007 stay as they are."""
    with path.open(encoding="utf-8-sig", newline="") as file:
        line, separator, names = _find_header(list(islice(file, _HEADER_SEARCH_LINES)), chosen)
        file.seek(0)
        body: Iterator[str] = islice(file, line + 1, None)
        if separator == " ":
            body = (text.strip().expandtabs(1) for text in body)
        rows = list(islice(_rows(body, separator, names, line + 1), limits.TABLE_ROWS + 1))

    roles = recognise(names, chosen)
    column_units = [""] * len(names)
    longitude = roles.get("ra", roles.get("glon"))
    if rows and longitude and _UNIT.fullmatch(rows[0][names.index(longitude)]):
        column_units = [unit.strip('[]()"-') for unit in rows.pop(0)]
    table = Table()
    for number, (name, unit) in enumerate(zip(names, column_units, strict=True)):
        values = [row[number] for row in rows]
        if name in table.colnames and name in roles.values():
            raise InputError(f"two columns are named {name!r}; rename or remove one")
        if name or any(values):
            # Objects, because fixed-width text would pad every cell to the longest.
            column = Column(np.array(values, object), name or f"col{number + 1}")
            column.unit = units.Unit(unit, parse_strict="silent") if unit else None
            table.add_column(column, rename_duplicate=True)
    return table


def _split(line: str, separator: str) -> list[str]:
    text = line.strip("\r\n").lstrip("#")
    if separator == " ":
        text = text.strip().expandtabs(1)
    cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _find_header(lines: list[str], chosen: Mapping[str, str]) -> tuple[int, str, list[str]]:
    """The line and separator that show the most known column names."""
    best, header = (0, False), None
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            if separator == " " and any(other in line for other in ",;|"):
                continue
            names = _split(line, separator)
            roles = recognise(names, chosen).keys()
            locates = bool(roles & {"id", "file", "ra", "glon"})
            below = (other for other in lines[number + 1 :] if other.strip() and other[0] != "#")
            # A title can hold such words too, but the next line does not then match it in width.
            fits = locates and len(_split(next(below, line), separator)) == len(names)
            if locates and (score := (len(roles) + fits * 2, line[0] != "#")) > best:
                best, header = score, (number, separator, names)
    if header is None:
        raise InputError(
            "found no header row; add one that names the columns (id, ra, dec, label, file), "
            "or name yours with `columns`"
        )
    return header


def _rows(
    lines: Iterator[str], separator: str, names: list[str], lines_above: int
) -> Iterator[list[str]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        for raw in reader:
            row = [cell.strip() for cell in raw]
            if row and row[0].startswith("#"):
                if "[deg]" in row:  # Selavy's units.
                    row = row[1:] if row[0] == "#" else [row[0][1:], *row[1:]]
                elif len(row) != len(names) or row[0][1:2] in " #":
                    continue
            if row == names or not any(cell.strip("-=") for cell in row):
                continue
            if any(row[len(names) :]) or (separator == " " and len(row) != len(names)):
                raise InputError(
                    f"line {lines_above + reader.line_num} has {len(row)} cells and the header "
                    f"{len(names)}; put quotes around any value that holds {separator!r}"
                )
            yield (row + [""] * (len(names) - len(row)))[: len(names)]
    except csv.Error as error:
        line = lines_above + reader.line_num
        raise InputError(f"line {line} cannot be read ({error}); check its quotes") from None
