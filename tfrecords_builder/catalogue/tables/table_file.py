"""Opens a table file in any of the formats that catalogues come in."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from astropy.io import votable
from astropy.table import Table
from astropy.utils.data import get_readable_fileobj

from tfrecords_builder.catalogue.tables import fits_table
from tfrecords_builder.catalogue.tables.columns import has_position, recognise
from tfrecords_builder.catalogue.tables.mixins import plain_columns
from tfrecords_builder.catalogue.tables.rows import (
    HEADER_SEARCH_ROWS,
    NoHeader,
    header_score,
    table_from_rows,
)
from tfrecords_builder.catalogue.tables.text_table import read_text_table
from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import InputError

_PARQUET, _XLSX, _XLS = b"PAR1", b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_XML = re.compile(r"\s*<(\?xml|!--|!DOCTYPE VOTABLE|VOTABLE)")


def read_table(path: Path, chosen: Mapping[str, str]) -> Table:
    """The catalogue in a file, whose content rather than its suffix tells the format.

    Args:
        path: The file, which may be compressed.
        chosen: The column that the user named for each role.

    Raises:
        InputError: The file is no table, is damaged, or is past a limit.
    """
    try:
        with warnings.catch_warnings(action="ignore"):  # Mostly units outside the standards.
            table = _catalogue_among(_tables_in(path, chosen), chosen)
    except InputError, MemoryError:
        raise
    except Exception as error:  # Each format has errors of its own.
        raise InputError(f"it cannot be read as a table ({error})") from None
    limits.enforce(len(table), limits.TABLE_ROWS, "it has {} rows")
    return table


def _catalogue_among(tables: Iterable[Table], chosen: Mapping[str, str]) -> Table:
    """The first table with positions, or else the one with the most known columns."""
    others = []
    for table in tables:
        if has_position(recognise(plain_columns(table).colnames, chosen)):
            return table
        others.append(table)
    if not others:
        raise InputError("it holds no table")
    return max(others, key=lambda table: header_score(table.colnames, chosen))


def _tables_in(path: Path, chosen: Mapping[str, str]) -> Iterator[Table]:
    with path.open("rb") as file, get_readable_fileobj(file, encoding="binary") as unpacked:
        start = unpacked.read(len(fits_table.SIGNATURE))
        if start == fits_table.SIGNATURE:
            return fits_table.fits_tables(path)
        if start.startswith(_PARQUET):
            return iter([_read_parquet(path)])
        if start.startswith(_XLSX):
            return _sheets(path, chosen)
        if start.startswith(_XLS):
            raise InputError("it is a spreadsheet in Excel's old format; save it as .xlsx or CSV")
        limits.enforce(path.stat().st_size, limits.TEXT_TABLE_BYTES, "it has {} bytes")
        content = start + unpacked.read(limits.TEXT_TABLE_BYTES)
    limits.enforce(len(content), limits.TEXT_TABLE_BYTES, "it unpacks to {} bytes or more")

    from bs4 import UnicodeDammit  # Slow to import.

    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    if "\0" in text[:2]:
        raise InputError("it is not text, or is UTF-16 with no byte-order mark; save it as UTF-8")
    if _XML.match(text):
        return _votable_tables(text)
    return iter([read_text_table(text, chosen)])


def _votable_tables(text: str) -> Iterator[Table]:
    # The declaration may name an encoding that the text no longer has.
    document = re.sub(r"\A\s*<\?xml[^>]*>", "", text).encode()
    parsed = votable.parse(io.BytesIO(b'<?xml version="1.0" encoding="utf-8"?>' + document))
    old_systems = {each.ID for each in parsed.iter_coosys() if each.system in ("eq_FK4", "FK4")}
    for field in parsed.iter_fields_and_params():
        if field.ref and field.ref in old_systems:
            field.description = f"{field.description or ''} (B1950)".strip()
    return (table.to_table(use_names_over_ids=True) for table in parsed.iter_tables())


def _read_parquet(path: Path) -> Table:
    import pandas  # These are slow to import.
    from pyarrow import parquet

    limits.enforce(path.stat().st_size, limits.TABLE_BYTES, "it has {} bytes")
    limits.enforce(parquet.read_metadata(path).num_rows, limits.TABLE_ROWS, "it has {} rows")
    # astropy reads units from its own files, but fails on the empty cells of others'.
    if b"table_meta_yaml" in (parquet.read_schema(path).metadata or {}):
        return Table.read(path, format="parquet")
    frame = pandas.read_parquet(path, dtype_backend="numpy_nullable")
    return Table.from_pandas(frame, index=bool(frame.index.name))


def _sheets(path: Path, chosen: Mapping[str, str]) -> Iterator[Table]:
    """The table on each sheet of an Excel workbook that has one."""
    import pandas  # Slow to import.

    if not (zipfile.is_zipfile(path) and zipfile.Path(path, "xl/workbook.xml").exists()):
        raise InputError("it is a zip file but no .xlsx workbook; unpack it, or save it as CSV")
    with zipfile.ZipFile(path) as archive:
        unpacked = sum(member.file_size for member in archive.infolist())
    limits.enforce(unpacked, limits.TEXT_TABLE_BYTES, "it unpacks to {} bytes")
    with path.open("rb") as file:
        sheets = pandas.read_excel(file, None, header=None, dtype=object, na_filter=False)
    found = False
    for sheet in sheets.values():
        rows = sheet.map(_cell_text).to_numpy().tolist()
        scores = [header_score(row, chosen) for row in rows[:HEADER_SEARCH_ROWS]]
        if any(scores):
            found, header = True, scores.index(max(scores))
            names = [name.strip() for name in rows[header]]
            yield table_from_rows(names, rows[header + 1 :], chosen)
    if not found:
        raise NoHeader


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime.timedelta):  # What Excel makes of a declination like 31:45:00.
        minutes, seconds = divmod(abs(cell.total_seconds()), 60)
        sign = "-" if cell.total_seconds() < 0 else ""
        return f"{sign}{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}"
    return str(cell)
