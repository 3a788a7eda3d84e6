"""Joins our columns to the input's, whose cells stay as they were."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np
from astropy.table import Column, MaskedColumn, Table

from tfrecords_builder.catalogue.tables import cells

_NUMBER = re.compile(r"[-+]?\d{1,18}(?:\.(\d+))?(?:([eE])[-+]\d+)?")
# A few values like 1.10 may be versions or sections, which 1.1 would not name.
_CODE, _MOST_CODES = re.compile(r"\d\d?\.\d\d"), 20


def result_table(inputs: Table, ids: list[str], answers: Mapping[str, np.ndarray]) -> Table:
    """The input's columns, then `id` and the `answers`.

    Args:
        inputs: The table as it was read. A column with a name of ours becomes `input_<name>`.
        ids: Each row's id.
        answers: Our columns by name. They may have units and masks.
    """
    ours = {"id": np.array(ids), **answers}
    result = Table()
    taken = {name.casefold() for name in ours} | {"model"}
    for name, column in inputs.columns.items():
        is_plain = isinstance(column, Column) and column.ndim == 1
        holds_ids = is_plain and column.dtype.kind != "f" and cells.exact_texts(column) == ids
        if name.casefold() == "id" and holds_ids:
            result["id"] = ours["id"]
            continue
        while name.casefold() in taken or (name != column.info.name and name in inputs.colnames):
            name = f"input_{name}"
        if is_plain and _holds_text_objects(column):
            column = _typed(column, keep_text=holds_ids)
        result[name] = column
    result.update(ours, copy=False)
    return result


def _holds_text_objects(column: Column) -> bool:
    """Whether the column comes from a format without types, such as CSV."""
    if column.dtype.kind != "O":
        return False
    return all(isinstance(cell, str | None) for cell in np.ma.asarray(column).tolist())


def _typed(column: Column, keep_text: bool) -> Column:
    """The cells as numbers if one format prints every one of them back as it was, or as text."""
    texts = cells.exact_texts(column)
    details = {"unit": column.unit, "description": column.description}
    if keep_text or "_votable_string_dtype" in column.meta or _are_codes(texts):
        return Column(texts, **details)
    for kind, spec in _formats_of(texts):
        with suppress(ValueError, OverflowError):
            numbers = [kind(text or 0) for text in texts]
            pairs = zip(numbers, texts, strict=True)
            if all(not text or format(number, spec) == text for number, text in pairs):
                gaps = [not text for text in texts]
                return MaskedColumn(numbers, mask=gaps, dtype=kind, format=spec or None, **details)
    return Column(texts, **details)


def _are_codes(texts: list[str]) -> bool:
    distinct = set(texts) - {""}
    are_few_and_short = len(distinct) <= _MOST_CODES and all(map(_CODE.fullmatch, distinct))
    return are_few_and_short and any(text.endswith("0") for text in distinct)


def _formats_of(texts: list[str]) -> Iterator[tuple[type, str]]:
    """The types and formats with which a program may have printed these cells."""
    first = _NUMBER.fullmatch(next((text for text in texts if text not in ("", "nan")), ""))
    if not first:
        return
    decimals, exponent = first.groups("")
    yield from ((int, ""), (float, ""), (float, ".15g"))
    for sign in ("", "+"):
        yield float, f"{sign}.{len(decimals)}{exponent or 'f'}"
