"""Opens a table file in any of the formats that catalogues come in."""

import datetime
import io
import json
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from astropy.io import votable
from astropy.table import Table

from tfrecords_builder.catalogue.tables import fits_table
from tfrecords_builder.catalogue.tables.columns import has_position, recognise
from tfrecords_builder.catalogue.tables.mixins import plain_columns
from tfrecords_builder.catalogue.tables.rows import (
    HEADER_SEARCH_ROWS,
    NoHeader,
    header_score,
    rows_in_a_part,
    tables_from_rows,
)
from tfrecords_builder.catalogue.tables.text_file import TextFile, unpacked
from tfrecords_builder.catalogue.tables.text_table import read_text_table
from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import InputError

_PARQUET, _XLSX, _XLS = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_PARQUET_BUFFER = 2**20  # Without one, a whole group of rows is read at once.
_XML = re.compile(r"\s*<(\?xml|!--|!DOCTYPE VOTABLE|VOTABLE)")


def read_table(path: Path, chosen: Mapping[str, str]) -> Table:
    """The catalogue in a file, whose content rather than its suffix tells the format.

    Args:
        path: The file, which may be compressed.
        chosen: The column that the user named for each role.

    Raises:
        InputError: The file is no table, is damaged, or is past a limit.
    """
    whole: list[Table] = []
    read_table_parts(path, chosen, whole.append, in_parts=False)
    return whole[0]


def read_table_parts(
    path: Path, chosen: Mapping[str, str], keep: Callable[[Table], None], in_parts: bool = True
) -> None:
    """`read_table`, but hand the rows to `keep` a part at a time.

    Delimited text, ECSV, FITS and Parquet are never held whole. Other formats are, and are cut up.
    """
    rows = 0
    with warnings.catch_warnings(action="ignore"):  # Mostly units outside the standards.
        for table in _parts_of_catalogue(path, chosen, in_parts):
            rows += len(table)
            limits.enforce(rows, limits.TABLE_ROWS, "it has {} rows")
            step = rows_in_a_part(len(table.columns))
            if in_parts and len(table) > step + 1:
                for start in range(0, len(table), step):
                    keep(table[start : start + step])
            else:
                keep(table)


def _parts_of_catalogue(path: Path, chosen: Mapping[str, str], in_parts: bool) -> Iterator[Table]:
    try:
        yield from _catalogue_among(_tables_in(path, chosen, in_parts), chosen)
    except InputError, MemoryError:
        raise
    except Exception as error:  # Each format has errors of its own.
        raise InputError(f"it cannot be read as a table ({error})") from None


def _catalogue_among(
    tables: Iterable[Iterator[Table]], chosen: Mapping[str, str]
) -> Iterator[Table]:
    """The parts of the first table with positions, or else of that with the most known columns."""
    others = []
    for parts in tables:
        first = next(parts)
        if has_position(recognise(plain_columns(first).colnames, chosen)):
            return chain([first], parts)
        others.append((header_score(first.colnames, chosen), chain([first], parts)))
    if not others:
        raise InputError("it holds no table")
    return max(others, key=lambda scored: scored[0])[1]


def _tables_in(path: Path, chosen: Mapping[str, str], in_parts: bool) -> Iterable[Iterator[Table]]:
    with unpacked(path) as content:
        start = content.read(len(fits_table.SIGNATURE))
    if start == fits_table.SIGNATURE:
        return fits_table.fits_tables(path, in_parts)
    if start.startswith(_PARQUET):
        return [_read_parquet(path, in_parts)]
    if start.startswith(_XLSX):
        return _sheets(path, chosen)
    if start.startswith(_XLS):
        raise InputError("it is a spreadsheet in Excel's old format; save it as .xlsx or CSV")

    file = TextFile(path, limits.TABLE_BYTES if in_parts else limits.TEXT_TABLE_BYTES)
    if "\0" in file.head[:2]:
        raise InputError("it is not text, or is UTF-16 with no byte-order mark; save it as UTF-8")
    if _XML.match(file.head):
        return (iter([table]) for table in _votable_tables("".join(file.all_lines())))
    return [read_text_table(file, chosen, in_parts)]


def _votable_tables(text: str) -> Iterator[Table]:
    # The declaration may name an encoding that the text no longer has.
    document = re.sub(r"\A\s*<\?xml[^>]*>", "", text).encode()
    parsed = votable.parse(io.BytesIO(b'<?xml version="1.0" encoding="utf-8"?>' + document))
    old_systems = {each.ID for each in parsed.iter_coosys() if each.system in ("eq_FK4", "FK4")}
    for field in parsed.iter_fields_and_params():
        if field.ref and field.ref in old_systems:
            field.description = f"{field.description or ''} (B1950)".strip()
    return (table.to_table(use_names_over_ids=True) for table in parsed.iter_tables())


def _read_parquet(path: Path, in_parts: bool) -> Iterator[Table]:
    import pyarrow  # These are slow to import.
    from pyarrow import parquet

    limits.enforce(path.stat().st_size, limits.TABLE_BYTES, "it has {} bytes")
    with parquet.ParquetFile(path, buffer_size=_PARQUET_BUFFER, pre_buffer=False) as file:
        limits.enforce(file.metadata.num_rows, limits.TABLE_ROWS, "it has {} rows")
        count = rows_in_a_part(file.metadata.num_columns)
        if not (in_parts and file.metadata.num_rows > count):
            yield _whole_parquet(path)
            return
        first = 0
        for batch in file.iter_batches(count):
            notes = _notes_for_rows(file.schema_arrow.metadata or {}, first, first + len(batch))
            small = io.BytesIO()
            parquet.write_table(pyarrow.table(batch).replace_schema_metadata(notes), small)
            yield _whole_parquet(small)
            first += len(batch)


def _notes_for_rows(notes: dict[bytes, Any], start: int, stop: int) -> dict[bytes, Any]:
    """pandas keeps an index of evenly spaced numbers, such as ids, only as a range in its notes."""
    if b"pandas" not in notes:
        return notes
    described = json.loads(notes[b"pandas"])
    for index in described["index_columns"]:
        if isinstance(index, dict):
            numbers = range(index["start"], index["stop"], index["step"])[start:stop]
            index.update(start=numbers.start, stop=numbers.stop)
    return notes | {b"pandas": json.dumps(described)}


def _whole_parquet(file: Path | io.BytesIO) -> Table:
    import pandas  # These are slow to import.
    from pyarrow import parquet

    # astropy reads units from its own files, but fails on the empty cells of others'.
    if b"table_meta_yaml" in (parquet.read_schema(file).metadata or {}):
        return Table.read(file, format="parquet")
    frame = pandas.read_parquet(file, dtype_backend="numpy_nullable")
    return Table.from_pandas(frame, index=bool(frame.index.name))


def _sheets(path: Path, chosen: Mapping[str, str]) -> Iterator[Iterator[Table]]:
    """The table on each sheet of an Excel workbook that has one."""
    import pandas  # Slow to import.

    if not (zipfile.is_zipfile(path) and zipfile.Path(path, "xl/workbook.xml").exists()):
        raise InputError("it is a zip file but no .xlsx workbook; unpack it, or save it as CSV")
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    limits.enforce(size, limits.TEXT_TABLE_BYTES, "it unpacks to {} bytes")
    with path.open("rb") as file:
        sheets = pandas.read_excel(file, None, header=None, dtype=object, na_filter=False)
    found = False
    for sheet in sheets.values():
        rows = sheet.map(_cell_text).to_numpy().tolist()
        scores = [header_score(row, chosen) for row in rows[:HEADER_SEARCH_ROWS]]
        if any(scores):
            found, header = True, scores.index(max(scores))
            names = [name.strip() for name in rows[header]]
            yield tables_from_rows(names, rows[header + 1 :], chosen)
    if not found:
        raise NoHeader


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime.timedelta):  # What Excel makes of a declination like 31:45:00.
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        sign = "-" if cell.total_seconds() < 0 else ""
        return f"{sign}{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return str(cell)
