"""Writes a table of results in the format that its suffix names."""

import functools
import re
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from astropy.table import Column, Table

from tfrecords_builder.catalogue.tables import cells
from tfrecords_builder.util.atomic import refuse_existing, staged
from tfrecords_builder.util.errors import InputError

_FORMATS = {
    ".csv": "ascii.csv",
    ".ecsv": "ascii.ecsv",
    ".fits": "fits",
    ".vot": "votable",
    ".xml": "votable",
    ".parquet": "parquet",
}
# What a spreadsheet would run. Signed numbers and declinations are not among it.
_FORMULA = re.compile(r"\s*(?![-+][\d\s:.,]*$|[-+][\d.]+[eE][-+]?\d+$)[=+\-@]")


def check_table_path(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"cannot tell the format of {path}; end it in {', '.join(_FORMATS)}")
    refuse_existing(path, overwrite)


def write_table(table: Table, path: Path) -> None:
    kind = _FORMATS[path.suffix.lower()]
    table = table.copy(copy_data=False)
    if kind == "votable":  # Of a table's metadata it keeps only this.
        table.meta["description"] = f"model: {table.meta['model']}"
    if kind == "ascii.csv":  # It has neither metadata nor arrays.
        if "embedding" in table.colnames and table["embedding"].ndim > 1:
            vectors = np.asarray(table.columns.pop("embedding")).T
            table.update({f"embedding_{number}": values for number, values in enumerate(vectors)})
        table["model"] = np.full(len(table), table.meta["model"], object)
    if kind == "fits":
        table.meta["model"] = _escaped(table.meta["model"])
    for name in table.colnames:
        is_text = table[name].dtype.kind in "USO" and table[name].ndim == 1
        if kind == "ascii.csv":
            if is_text:
                table[name] = _each_text(_as_spreadsheet_text, table[name])
            if _FORMULA.match(name):
                table.rename_column(name, _as_spreadsheet_text(name))
        elif kind == "fits":  # FITS holds only ASCII.
            if is_text:
                table[name] = _each_text(_escaped, table[name])
            if not name.isascii():
                table.rename_column(name, _escaped(name))
    # Writers remark on each name or unit that is outside their format's standard.
    with staged(path) as temporary, warnings.catch_warnings(action="ignore"):
        try:
            table.write(temporary, format=kind)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"cannot write {path} ({error}); try .ecsv, which holds any table"
            ) from None


def _each_text(change: Callable[[str], str], column: Column) -> list[str]:
    return list(map(functools.lru_cache(1024)(change), cells.texts(column)))


def _as_spreadsheet_text(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def _escaped(text: str) -> str:
    return text.encode("ascii", "backslashreplace").decode()
