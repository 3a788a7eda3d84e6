"""The table of predictions, and its file formats."""

import functools
import re
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from astropy.table import Column, MaskedColumn, Table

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
_INTEGER = re.compile(r"[-+]?(0|[1-9]\d{0,17})")
_DECIMAL = re.compile(r"[-+]?((0|[1-9]\d{0,14})(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan", re.IGNORECASE)
# What a spreadsheet would run. Signed numbers and declinations are not among it.
_FORMULA = re.compile(r"\s*(?![-+][\d\s:.,]*$|[-+][\d.]+[eE][-+]?\d+$)[=+\-@]")


def check_table_path(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"cannot tell the format of {path}; end it in {', '.join(_FORMATS)}")
    refuse_existing(path, overwrite)


def result_table(
    inputs: Table, ids: list[str], classes: list[str], answers: dict[str, np.ndarray]
) -> Table:
    """The input's columns and ours. One of the input's with a name of ours becomes `input_...`."""
    ours = {"id": np.array(ids), "class": answers["classes"].astype(str)}
    for name, column in zip(classes, answers["probabilities"].T, strict=True):
        ours[f"p_{name}"] = MaskedColumn(column, mask=np.isnan(column))
    ours["flag"] = answers["flags"].astype(str)
    if "embeddings" in answers:
        ours["embedding"] = answers["embeddings"]

    result = Table()
    taken = {name.casefold() for name in ours} | {"model"}
    for name, column in inputs.columns.items():
        holds_ids = column.ndim == 1 and cells.texts(column) == ids
        if name.casefold() == "id" and holds_ids:
            result["id"] = ours["id"]
            continue
        while name.casefold() in taken or (name != column.name and name in inputs.colnames):
            name = f"input_{name}"
        result[name] = column if column.dtype.kind != "O" else _typed(column, keep_text=holds_ids)
    result.update(ours, copy=False)
    return result


def _typed(column: Column, keep_text: bool) -> Column:
    """Cells that were read as text, as numbers if that loses nothing, such as a leading zero."""
    values = cells.texts(column)
    filled = [value for value in values if value]
    for pattern, kind in ((_INTEGER, int), (_DECIMAL, float)):
        if filled and not keep_text and all(map(pattern.fullmatch, filled)):
            numbers = [kind(value or 0) for value in values]
            return MaskedColumn(numbers, mask=[not value for value in values], unit=column.unit)
    return Column(values)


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
