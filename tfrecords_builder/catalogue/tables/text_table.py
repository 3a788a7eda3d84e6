"""Reads tables that are text: astropy's formats, sky models, and delimited or aligned columns."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import NamedTuple

from astropy.table import Table

from tfrecords_builder.catalogue.tables.rows import (
    HEADER_SEARCH_ROWS,
    NoHeader,
    header_score,
    is_decoration,
    rows_in_a_part,
    tables_from_rows,
)
from tfrecords_builder.catalogue.tables.text_file import TextFile
from tfrecords_builder.util.errors import InputError

_IPAC_TYPES = "char|double|real|float|int|integer|long|date|[cdrfil]"
# The line by which each of astropy's text formats announces itself.
_ASTROPY_FORMATS = {
    "ascii.ecsv": re.compile(r"\A\s*# %ECSV"),
    "ascii.cds": re.compile(r"(?im)^\s*byte-by-byte description"),
    "ascii.sextractor": re.compile(r"\A# +1 [A-Z_]+\b.*\n# +\d+ [A-Z_]+"),
    "ascii.ipac": re.compile(rf"(?im)^\|.*\|\s*\n(\|[ -]*({_IPAC_TYPES})[ -]*)+\|\s*$"),
    "ascii.rdb": re.compile(r"(?im)^\d*[sn](\t\d*[sn])+ *$"),
    "ascii.latex": re.compile(r"(?m)^\s*\\begin\{tabular\}"),
    "ascii.aastex": re.compile(r"(?m)^\s*\\begin\{deluxetable\*?\}"),
    "ascii.html": re.compile(r"(?is)\A\s*<(!doctype html|html|table)\b"),
}
_FORMATS_WITHOUT_TYPES = ("ascii.latex", "ascii.aastex", "ascii.html")
_SKY_MODEL_HEADER = re.compile(r"(?im)^(?:format\s*=\s*(.+)|#\s*\((.+)\)\s*=\s*format *)$")
_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^\[]*\])")
_SEPARATORS = ",;\t| "
_COMMENTED_UNITS = re.compile(r"#.*\[deg\]")  # Selavy's.
# The search for a header ends this soon after one with two known names and a row that fits.
_CONVINCING, _LINES_PAST_HEADER = 4, 20


class _Header(NamedTuple):
    line: int
    separator: str
    names: list[str]
    text: str


class _RaggedRow(InputError):
    """A row has other cells than the header names."""


def read_text_table(file: TextFile, chosen: Mapping[str, str], in_parts: bool) -> Iterator[Table]:
    """The table in a file. Unless its format declares types, every cell stays text.

    Delimited columns and ECSV can be read `in_parts`. Any other table comes whole.
    """
    head = io.StringIO(file.head, newline=None).read()
    for kind, announcement in _ASTROPY_FORMATS.items():
        if announcement.search(head):
            is_cut = in_parts and kind == "ascii.ecsv"
            parts = _ecsv_parts(file.lines()) if is_cut else [file.all_lines()]
            return (_read_with_astropy(lines, kind) for lines in parts)
    if found := _SKY_MODEL_HEADER.search(head):
        fields = found[1] or found[2]
        if header_score(fields.split(","), chosen) > 1:
            lines = file.all_lines()[head.count("\n", 0, found.end(0)) + 1 :]
            return _read_sky_model(fields, lines, chosen)
    header = _find_header(list(islice(file.lines(), HEADER_SEARCH_ROWS)), chosen)
    rows: Iterable[list[str]] = _delimited_rows(file.lines(), header)
    if header.separator == " ":
        try:  # Before any part is given out.
            deque(_delimited_rows(file.lines(), header), maxlen=0)
        except _RaggedRow:
            if not (rows := _aligned_rows(file.all_lines(), header)):
                raise
    return tables_from_rows(header.names, rows, chosen, in_parts)


def _ecsv_parts(lines: Iterator[str]) -> Iterator[list[str]]:
    """The lines of several ECSV files, each with the header and some of the rows."""
    header = []
    for line in lines:
        header.append(line)
        if line.strip() and not line.lstrip().startswith("#"):  # The columns' names.
            break
    count, part, quotes = rows_in_a_part(len(header)), list(islice(lines, 1)), 0
    for line in lines:
        quotes += part[-1].count('"')
        if len(part) >= count and quotes % 2 == 0 and line.strip():
            yield header + part
            part = []
        part.append(line)
    yield header + part


def _read_with_astropy(lines: list[str], kind: str) -> Table:
    # A quoted cell of ECSV may hold empty lines. The other formats would take them for rows.
    kept = [line.rstrip(" \r\n") for line in lines if line.strip() or kind == "ascii.ecsv"]
    if kind not in _FORMATS_WITHOUT_TYPES:
        return Table.read(kept, format=kind, guess=False)
    table = Table.read(kept, format=kind, guess=False, converters={"*": str})
    return Table([column.astype(object) for column in table.itercols()])


def _read_sky_model(
    fields: str, lines: Iterable[str], chosen: Mapping[str, str]
) -> Iterator[Table]:
    """The format of LOFAR's tools, which PyBDSF and WSClean write. Its header holds defaults."""
    parts = [field.partition("=") for field in _COMMA_OUTSIDE_BRACKETS.split(fields)]
    names = [name.strip() for name, _, _ in parts]
    defaults = [default.strip().strip("'\"") for _, _, default in parts]
    rows = []
    for line in lines:
        given = [cell.strip() for cell in _COMMA_OUTSIDE_BRACKETS.split(line)]
        given += [""] * (len(names) - len(given))
        is_patch = not dict(zip(map(str.lower, names), given, strict=False)).get("name", True)
        if not (is_patch or is_decoration(given) or line.startswith("#")):
            rows.append([cell or default for cell, default in zip(given, defaults, strict=False)])
    return tables_from_rows(names, rows, chosen)


def _split(line: str, separator: str) -> list[str]:
    text = line.strip("\r\n")
    if separator == " ":
        text = text.strip().expandtabs(1)
    cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _find_header(lines: list[str], chosen: Mapping[str, str]) -> _Header:
    """The line and separator that show the most known column names."""
    best, header = (0, False), None
    for number, line in enumerate(lines):
        if (
            header
            and best[0] >= _CONVINCING
            and best[1]
            and number > header.line + _LINES_PAST_HEADER
        ):
            break
        for separator in _SEPARATORS:
            if separator == " " and any(other in line for other in ",;|"):
                continue
            names = _split(line.removeprefix("#").lstrip("#"), separator)
            if not (score := header_score(names, chosen)):
                continue
            # A title can hold such words too, but the next line does not then match it in width.
            below = (each for each in lines[number + 1 :] if _may_be_row(each))
            fits = len(_split(next(below, line), separator)) == len(names)
            if (rank := (score + 2 * fits, not line.startswith("#"))) > best:
                best, header = rank, _Header(number, separator, names, line)
    if header is None:
        raise NoHeader
    return header


def _may_be_row(line: str) -> bool:
    return not (line.startswith("#") or is_decoration([line]))


def _is_comment(line: str, header: _Header) -> bool:
    """An id may start with #, so such a line is a row if it is as full as one and has no space."""
    if not line.startswith("#"):
        return False
    row = _split(line, header.separator)
    is_row = len(row) == len(header.names) and (len(row) == 1 or any(row[1:]))
    starts_with_word = line[1:2] != " " and (header.separator != " " or row[0].strip("#"))
    return not (is_row and starts_with_word)


def _body(lines: Iterable[str], header: _Header) -> Iterator[tuple[int, str]]:
    """The lines under the header, and their numbers."""
    for number, line in enumerate(islice(lines, header.line + 1, None), header.line + 2):
        is_units = number == header.line + 2 and _COMMENTED_UNITS.match(line)
        yield number, f" {line[1:]}" if is_units else line


def _delimited_rows(lines: Iterable[str], header: _Header) -> Iterator[list[str]]:
    separator, width = header.separator, len(header.names)
    # Spaces around a cell are padding if the names have them too, and else part of the cell.
    is_padded = separator == " " or f"{separator} " in header.text
    is_padded |= f" {separator}" in header.text
    body = _body(lines, header)
    for number, line in body:
        if _is_comment(line, header):
            continue
        if separator == " ":
            line = line.strip().expandtabs(1)
        record = chain([line], (more for _, more in body))  # A quoted cell may span lines.
        skip_spaces = is_padded or f'{separator} "' in line
        try:
            row = next(
                csv.reader(record, delimiter=separator, skipinitialspace=skip_spaces, strict=True)
            )
        except csv.Error as error:
            raise InputError(f"line {number} cannot be read ({error}); check its quotes") from None
        if is_padded:
            row = [cell.strip() for cell in row]
        if len(row) == width:
            yield row
        elif not is_decoration(row):
            if separator == " " or "".join(row[width:]).strip():
                raise _RaggedRow(
                    f"line {number} has {len(row)} cells and the header {width}; "
                    f"put quotes around any value that holds {separator!r}"
                )
            yield (row + [""] * width)[:width]


def _aligned_rows(lines: list[str], header: _Header) -> list[list[str]]:
    """The rows of a table with gaps or spaces in its cells, if each stands under its name."""
    import pandas  # Slow to import.

    body = [line for _, line in _body(lines, header) if _may_be_row(line)]
    text = "".join([re.sub("^#", " ", header.text), *body])
    frame = pandas.read_fwf(
        io.StringIO(text, newline=None),
        header=None,
        dtype=str,
        na_filter=False,
        infer_nrows=len(body) + 1,
    )
    names, *rows = frame.to_numpy().tolist()
    return rows if names == header.names else []
