"""Writes a table of results in the format that its suffix names."""

import csv
import functools
import json
import re
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits, votable
from astropy.table import Column, MaskedColumn, Table

from radgalkeras.reports import joining
from radgalkeras.reports.table_columns import (
    is_text,
    one_under_another,
    one_value_a_cell,
    printed,
    storable,
    without_mixins,
)
from tfrecords_builder.catalogue.tables import cells
from tfrecords_builder.catalogue.tables.fits_table import ESCAPED
from tfrecords_builder.catalogue.tables.positions import described_equinox
from tfrecords_builder.catalogue.tables.rows import rows_in_a_part
from tfrecords_builder.catalogue.tables.spreadsheet_text import UNITS_COLUMN, guarded, listed_units
from tfrecords_builder.util.atomic import refuse_existing, staged
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.shelf import Shelf

_WIDER_IN_VOTABLE = {"int8": "int16", "uint16": "int32", "uint32": "int64", "float16": "float32"}
# Text that each format would refuse, or give back changed, if it were written plainly.
_AWKWARD_IN_FITS = re.compile(r"[^ -~]| \Z")
_AWKWARD_IN_XML = re.compile(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]|\A\s|\s\Z")
_AWKWARD_IN_ECSV = re.compile(r"[\x00-\x1f\x85\u2028\u2029]|\A[\s#]|\s\Z")
_AWKWARD_ANYWHERE = re.compile(r"[^ -~]|\A[ #]| \Z")


def check_table_path(path: Path, overwrite: bool) -> None:
    """Fail before the work starts if a table could not be written to `path`.

    Raises:
        InputError: The suffix names no format, or the file exists and may not be replaced.
    """
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"cannot tell the format of {path}; end it in {', '.join(_WRITERS)}")
    refuse_existing(path, overwrite)


def write_table(table: Table, path: Path) -> None:
    """Write a table with its units and metadata. Of the metadata, CSV keeps only `model`.

    Args:
        table: Any columns, including times, sky coordinates and arrays. It is not changed.
        path: The file, which ends in .csv, .ecsv, .fits, .vot, .xml or .parquet.

    Raises:
        InputError: The format cannot hold one of the columns.
    """
    write_parts([table], path)


def write_parts(parts: Shelf[Table] | list[Table], path: Path) -> None:
    """`write_table` for a table in parts with the same columns, holding one part at a time."""
    write, join = _WRITERS[path.suffix.lower()]
    # Writers remark on each name or unit that is outside their format's standard.
    with staged(path) as temporary, warnings.catch_warnings(action="ignore"):
        try:
            if len(parts) == 1:
                write(storable(next(iter(parts))), temporary)
                return
            lead = _telling_rows(map(storable, parts))
            pieces = _pieces(lead, parts, write, temporary.with_name(f"piece-{path.name}"))
            join(pieces, len(lead), temporary)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"cannot write {path} ({error}); try .ecsv, which holds any table"
            ) from None


def _telling_rows(parts: Iterable[Table]) -> Table:
    """A few rows that call for every width, escape and mark for gaps that any of the parts does."""

    def telling(table: Table) -> Table:
        rows = {0}
        for column in table.itercols():
            if np.any(mask := getattr(column, "mask", False)):
                rows.add(int(np.argwhere(mask)[0, 0]))
            if is_text(column):
                row_of = {text: row for row, text in enumerate(cells.exact_texts(column))}
                odd = list(filter(_AWKWARD_ANYWHERE.search, row_of))
                rows.update(row_of[max(row_of, key=key)] for key in (len, _escaped_length))
                for awkward in (_AWKWARD_IN_FITS, _AWKWARD_IN_XML, _AWKWARD_IN_ECSV):
                    rows.update(row_of[text] for text in islice(filter(awkward.search, odd), 1))
        return table[sorted(rows)]

    return functools.reduce(lambda *two: telling(one_under_another(two)), map(telling, parts))


def _pieces(
    lead: Table, parts: Iterable[Table], write: Callable[[Table, Path], None], path: Path
) -> Iterator[Path]:
    """Write the `lead` rows to `path`, and then each part in turn under them."""
    for table in chain([lead.copy()], (one_under_another([lead, storable(p)]) for p in parts)):
        write(table, path)
        yield path
        path.unlink()


def _awkward_columns(table: Table, awkward: re.Pattern[str]) -> Iterator[tuple[str, list[str]]]:
    """The name and cells of each column of text in which `awkward` finds something."""
    for name in table.colnames:
        if is_text(table[name]):
            texts = cells.exact_texts(table[name])
            if any(map(awkward.search, set(texts))):
                yield name, texts


def _meta_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)


def _escaped(text: str) -> str:
    """Printable ASCII, with Python's backslash escapes."""
    return re.sub(r" \Z", r"\\x20", text.encode("unicode_escape").decode())


def _escaped_length(text: str) -> int:
    return len(text.encode("unicode_escape")) + 3 * text.endswith(" ")


def _escaped_if(awkward: re.Pattern[str], text: str) -> str:
    return _escaped(text) if awkward.search(text) else text


def _write_csv(table: Table, path: Path) -> None:
    table = one_value_a_cell(without_mixins(table))
    notes = {
        "equinox": described_equinox(table),
        UNITS_COLUMN: listed_units(table),
        "model": str(table.meta.get("model", "")),
    }
    notes = {name: guarded(text) for name, text in notes.items() if text}
    with path.open("w", encoding="utf-8", newline="") as file:
        plain = csv.writer(file, lineterminator="\n")
        quoting = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
        plain.writerow(map(guarded, [*table.colnames, *notes]))
        step = rows_in_a_part(len(table.columns))
        for start in range(0, len(table), step):
            part = table[start : start + step]
            for row in zip(*map(_csv_cells, part.itercols()), strict=True):
                looks_like_comment = row[0].startswith("#")
                (quoting if looks_like_comment else plain).writerow([*row, *notes.values()])


def _csv_cells(column: Column) -> list[str]:
    return list(map(guarded, cells.exact_texts(column))) if is_text(column) else printed(column)


def _write_ecsv(table: Table, path: Path) -> None:
    for name, texts in _awkward_columns(table, _AWKWARD_IN_ECSV):
        # ECSV stores objects as JSON, which keeps every character.
        table[name] = Column(texts, dtype=object, description=table[name].description)
    table.write(path, format="ascii.ecsv")


def _write_fits(table: Table, path: Path) -> None:
    escaped = dict(_awkward_columns(table, _AWKWARD_IN_FITS))
    for name, texts in escaped.items():
        table[name] = Column(list(map(_escaped, texts)), description=table[name].description)
    for column in list(table.itercols()):
        if isinstance(column, MaskedColumn) and column.dtype.kind in "iub" and column.mask.any():
            table[column.name] = _with_null_value(column)
    names = [_escaped_if(_AWKWARD_IN_FITS, name) for name in table.colnames]
    table.rename_columns(table.colnames, names)
    for key, value in table.meta.items():
        if not (isinstance(value, int | float) and np.isfinite(value)):
            table.meta[key] = _escaped_if(_AWKWARD_IN_FITS, _meta_text(value))
    table.write(path, format="fits")
    if escaped:
        marked = {_escaped_if(_AWKWARD_IN_FITS, name) for name in escaped}
        with fits.open(path, "update") as hdus:
            for number, name in enumerate(hdus[1].columns.names, 1):
                if name in marked:
                    hdus[1].header[f"{ESCAPED}{number}"] = True, "text has backslash escapes"


def _with_null_value(column: MaskedColumn) -> MaskedColumn:
    """FITS marks a gap among whole numbers by a value, which no cell may have."""
    wide = column.astype(np.int64)
    wide.fill_value = np.iinfo(np.int64).min
    return wide


def _write_votable(table: Table, path: Path) -> None:
    table = without_mixins(table)
    for column in table.itercols():
        column.meta = {key: text for key, text in column.meta.items() if key in ("ucd", "utype")}
    names = [_escaped_if(_AWKWARD_IN_XML, name) for name in table.colnames]
    table.rename_columns(table.colnames, names)
    awkward = dict(_awkward_columns(table, _AWKWARD_IN_XML))
    for name in table.colnames:
        column = table[name]
        if is_text(column) and len(table):  # Of any length, as some characters take two places.
            table[name] = Column(cells.exact_texts(column), dtype=object, meta=column.meta)
            table[name].description, table[name].unit = column.description, column.unit
        elif column.dtype.name in _WIDER_IN_VOTABLE:
            table[name] = column.astype(_WIDER_IN_VOTABLE[column.dtype.name])
    meta = {key: _escaped_if(_AWKWARD_IN_XML, _meta_text(each)) for key, each in table.meta.items()}
    # astropy's readers show only the description, and other programs also the INFO elements.
    table.meta = {"description": "; ".join(f"{key}: {text}" for key, text in meta.items())}
    document = votable.from_table(table)
    document.infos.extend(votable.tree.Info(name=key, value=text) for key, text in meta.items())
    document.to_xml(str(path), tabledata_format="binary2" if awkward else "tabledata")


def _write_parquet(table: Table, path: Path) -> None:
    table.write(path, format="parquet")


_WRITERS: dict[str, tuple[Callable[[Table, Path], None], joining.Join]] = {
    ".csv": (_write_csv, joining.join_csv),
    ".ecsv": (_write_ecsv, joining.join_ecsv),
    ".fits": (_write_fits, joining.join_fits),
    ".vot": (_write_votable, joining.join_votable),
    ".xml": (_write_votable, joining.join_votable),
    ".parquet": (_write_parquet, joining.join_parquet),
}
