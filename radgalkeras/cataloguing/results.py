"""The files that a catalogue is written to: the table, and those that go beside it."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from astropy.table import Table

from radgalkeras.cataloguing.merging import Galaxies
from radgalkeras.cataloguing.mosaic import Mosaic
from radgalkeras.cataloguing.page import catalogue_page, class_colours
from radgalkeras.cataloguing.regions import region_lines
from radgalkeras.prediction.journal import Journal, journal_of
from radgalkeras.reports.table_file import check_table_path, write_table
from tfrecords_builder.cutouts.opening import image_stem
from tfrecords_builder.util import atomic


class Results:
    """For `galaxies.csv`: `galaxies.csv.html`, `galaxies.csv.reg` and `galaxies.components.csv`.

    Regions in pixels fit one image only. So among several images, each that has no place on the
    sky gets a file of its own, in the folder `galaxies.csv.regions`.
    """

    def __init__(self, table: Path, mosaics: Sequence[Mosaic], has_components: bool) -> None:
        self.table, self._mosaics = table, mosaics
        self.page = Path(f"{table}.html")
        self.components = (
            table.with_suffix(f".components{table.suffix}") if has_components else None
        )
        self.regions: dict[Path, list[int]] = {}
        for number, mosaic in enumerate(mosaics):
            path = Path(f"{table}.reg")
            if not mosaic.is_placed and len(mosaics) > 1:
                path = Path(f"{table}.regions", f"{image_stem(mosaic.file)}.reg")
                if path in self.regions:
                    path = path.with_suffix(f".{number + 1}.reg")
            self.regions.setdefault(path, []).append(number)

    @contextmanager
    def claimed(self, inputs: Sequence[Path], overwrite: bool) -> Iterator[Journal]:
        """Keep other runs away from these files, and yield the journal of this one.

        Raises:
            InputError: One of them exists or is an input, or another run is writing them.
        """
        with atomic.claimed(self.table):
            self._check(inputs, overwrite)
            with journal_of(self.table) as journal:
                yield journal

    def _check(self, inputs: Sequence[Path], overwrite: bool) -> None:
        beside = [self.page, *self.regions, *filter(None, [self.components])]
        atomic.refuse_replacing_inputs([self.table, *beside], inputs)
        check_table_path(self.table, overwrite)
        # The table is written last. A run that was killed before it may have left the others.
        is_resumed = Path(f"{self.table}.progress").exists()
        for path in beside:
            atomic.refuse_existing(path, overwrite or is_resumed)

    def write(
        self, table: Table, components: Table | None, galaxies: Galaxies, classes: list[str]
    ) -> None:
        """Write them all. In the file, the table's `file` is relative to the table."""
        colours = class_colours(classes)
        numbers = galaxies.columns["mosaic"]
        page = catalogue_page(self.table.name, table, galaxies, self._mosaics, colours)
        _write_text(self.page, [page])
        for path, own in self.regions.items():
            rows = np.flatnonzero(np.isin(numbers, own))
            outlines = (galaxies.outlines[row] for row in rows)
            on_sky = self._mosaics[own[0]].is_placed
            _write_text(path, region_lines(table["id", "class"][rows], outlines, colours, on_sky))
        if self.components and components:
            write_table(components, self.components)

        folder = self.table.parent.resolve()
        files = [
            os.path.relpath(each.file.parent.resolve() / each.file.name, folder)
            for each in self._mosaics
        ]
        table = table.copy(copy_data=False)
        table["file"] = np.array(files)[numbers]
        write_table(table, self.table)


def _write_text(path: Path, lines: Iterable[str]) -> None:
    with (
        atomic.staged(path) as temporary,
        temporary.open("w", encoding="utf-8", errors="replace") as file,
    ):
        file.writelines(lines)
