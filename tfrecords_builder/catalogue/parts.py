"""Reads inputs as `read_catalogue` does, but holds only a part of a long table at a time."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby
from pathlib import Path

import numpy as np
from astropy.table import Table

from tfrecords_builder.catalogue.catalogue import Catalogue
from tfrecords_builder.catalogue.inputs import (
    is_table_file,
    naming_input,
    read_catalogue,
    settle_layout,
)
from tfrecords_builder.catalogue.tables import rows
from tfrecords_builder.catalogue.tables.cells import BadCell
from tfrecords_builder.catalogue.tables.mixins import stacked
from tfrecords_builder.catalogue.tables.table_file import read_table_parts
from tfrecords_builder.cutouts.readers import CutoutReader
from tfrecords_builder.util.paths import PathArgs, as_list
from tfrecords_builder.util.shelf import Shelf

_LONG_BYTES = 1_000_000


class CatalogueParts:
    """The rows of all inputs in order, as catalogues with the same columns. Close it afterwards.

    It can be gone through any number of times. The labels of a long table keep their spelling.

    Args:
        inputs, reader, columns, ra_unit: As for `read_catalogue`.
        folder: Where the rows of long tables wait.

    Raises:
        InputError: An input cannot be read. A bad cell may show only when its part is reached.
    """

    def __init__(
        self,
        inputs: PathArgs | Table,
        reader: CutoutReader,
        folder: Path | None = None,
        *,
        columns: Mapping[str, str] | None = None,
        ra_unit: str | None = None,
    ) -> None:
        self._inputs: list[_Short | _Long] = []
        names = [] if isinstance(inputs, Table) else list(map(str, as_list(inputs)))
        if not names:
            self._inputs.append(
                _Short(read_catalogue(inputs, reader, columns=columns, ra_unit=ra_unit))
            )
        with ExitStack() as shelves:
            for are_long, group in groupby(names, _is_long_table):
                if not are_long:
                    whole = read_catalogue(list(group), reader, columns=columns, ra_unit=ra_unit)
                    self._inputs.append(_Short(whole))
                    continue
                for name in group:
                    shelf: Shelf[Table] = shelves.enter_context(closing(Shelf(folder)))
                    self._inputs.append(_Long(name, shelf, reader, columns or {}, ra_unit))
            self.close = shelves.pop_all().close

    def __iter__(self) -> Iterator[Catalogue]:
        kinds = [kind for each in self._inputs for kind in each.kinds]
        for each in self._inputs:
            for sources, table in each:
                yield Catalogue(sources, _like(kinds, table))


def _is_long_table(name: str) -> bool:
    return is_table_file(Path(name)) and Path(name).stat().st_size > _LONG_BYTES


def _like(kinds: list[Table], table: Table) -> Table:
    """The table with the columns and types that it would have among these empty ones."""
    return stacked([*kinds, table]) if len(kinds) > 1 else table


class _Short:
    """A catalogue that is in memory. Its `kinds` are empty tables with its columns."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue, self.kinds = catalogue, [catalogue.table[:0]]

    def __iter__(self) -> Iterator[Catalogue]:
        sources, table = self._catalogue
        step = rows.rows_in_a_part(len(table.columns))
        for start in range(0, len(table), step):
            yield Catalogue(sources[start : start + step], table[start : start + step])


class _Long:
    """A table on a shelf, whose layout is decided once, on rows from all along it."""

    def __init__(
        self,
        name: str,
        shelf: Shelf[Table],
        reader: CutoutReader,
        chosen: Mapping[str, str],
        ra_unit: str | None,
    ) -> None:
        self._name, self._shelf = name, shelf
        # Parts may differ: gaps can change a type, and an empty column with no name is dropped.
        kinds, lengths = {}, []

        def keep(part: Table) -> None:
            shelf.append(part)
            types = (getattr(column, "dtype", np.dtype(object)).kind for column in part.itercols())
            kinds[*part.colnames, *types] = part[:0].copy()
            lengths.append(len(part))

        with naming_input(name):
            read_table_parts(Path(name), chosen, keep)
        self.kinds = sorted(kinds.values(), key=lambda kind: -len(kind.columns))
        step = len(lengths)
        firsts = np.cumsum([0, *lengths[:-1]]).tolist()
        picks = [
            part[-first % step :: step].copy() for part, first in zip(shelf, firsts, strict=True)
        ]
        sample = stacked(picks)
        with self._reading(range(0, sum(lengths), step)):
            layout, _ = settle_layout(sample, Path(name).parent, chosen, ra_unit, reader)
        self._layout = layout.for_parts_of(sample)

    def __iter__(self) -> Iterator[Catalogue]:
        first = 0
        for part in self._shelf:
            with self._reading(range(first, first + len(part))):
                sources = self._layout.sources(_like(self.kinds, part), first)
            yield Catalogue(sources, part)
            first += len(part)

    @contextmanager
    def _reading(self, numbers: Sequence[int]) -> Iterator[None]:
        """Errors name the input, and a row by its number in the whole table."""
        with naming_input(self._name):
            try:
                yield
            except BadCell as error:
                raise BadCell(numbers[error.row], error.problem) from None
