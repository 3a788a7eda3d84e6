"""Joins our columns to the input's, whose cells stay as they were."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress

import numpy as np
from astropy.table import Column, MaskedColumn, Table

from tfrecords_builder.catalogue.tables import cells

_NUMBER = re.compile(r"[-+]?\d{1,18}(?:\.(\d+))?(?:([eE])[-+]\d+)?")
# A few values like 1.10 may be versions or sections, which 1.1 would not name.
_CODE, _MOST_CODES = re.compile(r"\d\d?\.\d\d"), 20


def result_table(inputs: Table, ids: list[str], answers: Mapping[str, np.ndarray]) -> Table:
    """`InputColumns.with_answers`, for a whole table."""
    columns = InputColumns()
    columns.learn(inputs, ids)
    return columns.with_answers(inputs, ids, answers)


class InputColumns:
    """How to give back the input's columns. It must `learn` every part of the table first."""

    def __init__(self) -> None:
        self._columns: defaultdict[str, _Cells] = defaultdict(_Cells)

    def learn(self, inputs: Table, ids: list[str]) -> None:
        """Take note of some rows, as they were read, and of their ids."""
        for name, column in inputs.columns.items():
            self._columns[name].learn(column, ids)

    def with_answers(
        self, inputs: Table, ids: list[str], answers: Mapping[str, np.ndarray]
    ) -> Table:
        """The input's columns, then `id` and the `answers`.

        Args:
            inputs: Some rows as read. A column with a name of ours becomes `input_<name>`.
            ids: Each row's id.
            answers: Our columns by name. They may have units and masks.
        """
        ours = {"id": np.array(ids), **answers}
        result = Table()
        taken = {name.casefold() for name in ours} | {"model"}
        for name, column in inputs.columns.items():
            known = self._columns[name]
            if name.casefold() == "id" and known.are_ids:
                result["id"] = ours["id"]
                continue
            while name.casefold() in taken or (
                name != column.info.name and name in inputs.colnames
            ):
                name = f"input_{name}"
            result[name] = known.typed(column) if known.are_untyped else column
        result.update(ours, copy=False)
        return result


class _Cells:
    """What holds for all the cells of one column so far.

    Attributes:
        are_untyped: Whether they come from a format without types, such as CSV.
    """

    def __init__(self) -> None:
        self.are_ids = self.are_untyped = True
        self._some: set[str] = set()  # Enough of the distinct ones to tell if they are codes.
        self._formats: list[tuple[type, str]] | None = None  # Unknown until a cell has a value.

    def learn(self, column: Column, ids: list[str]) -> None:
        is_plain = isinstance(column, Column) and column.ndim == 1
        self.are_ids = self.are_ids and is_plain and column.dtype.kind != "f"
        self.are_ids = self.are_ids and cells.exact_texts(column) == ids
        self.are_untyped = self.are_untyped and is_plain and _holds_text_objects(column)
        if not self.are_untyped:
            return
        texts = [text for text in dict.fromkeys(cells.exact_texts(column)) if text]
        if len(self._some) <= _MOST_CODES:
            self._some.update(texts[: _MOST_CODES + 1])
        if self._formats is None and (first := next((t for t in texts if t != "nan"), "")):
            self._formats = list(_formats_of(first))
        if self._formats:
            texts += self._some  # An earlier part may have held nothing but "nan".
            self._formats = [each for each in self._formats if _prints_back(texts, *each)]

    def typed(self, column: Column) -> Column:
        """The cells as numbers if one format prints every one back as it was, or else as text."""
        texts = cells.exact_texts(column)
        details = {"unit": column.unit, "description": column.description}
        is_text = self.are_ids or "_votable_string_dtype" in column.meta or _are_codes(self._some)
        if is_text or not self._formats:
            return Column(texts, **details)
        kind, spec = self._formats[0]
        numbers, gaps = np.array([kind(text or 0) for text in texts]), [not text for text in texts]
        return MaskedColumn(numbers, mask=np.array(gaps), format=spec or None, **details)


def _holds_text_objects(column: Column) -> bool:
    if column.dtype.kind != "O":
        return False
    return set(map(type, np.ma.asarray(column).tolist())) <= {str, np.str_, type(None)}


def _prints_back(texts: list[str], kind: type, spec: str) -> bool:
    with suppress(ValueError, OverflowError):
        numbers = np.array(list(map(kind, texts)), kind).tolist()
        return all(
            format(number, spec) == text for number, text in zip(numbers, texts, strict=True)
        )
    return False


def _are_codes(distinct: set[str]) -> bool:
    are_few_and_short = len(distinct) <= _MOST_CODES and all(map(_CODE.fullmatch, distinct))
    return are_few_and_short and any(text.endswith("0") for text in distinct)


def _formats_of(text: str) -> Iterator[tuple[type, str]]:
    """The types and formats with which a program may have printed this cell."""
    first = _NUMBER.fullmatch(text)
    if not first:
        return
    decimals, exponent = first.groups("")
    yield from ((int, ""), (float, ""), (float, ".15g"))
    for sign in ("", "+"):
        yield float, f"{sign}.{len(decimals)}{exponent or 'f'}"
