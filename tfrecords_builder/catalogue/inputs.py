"""Works out what each INPUT is, and reads them all as one catalogue."""

import re
from collections.abc import Mapping
from itertools import groupby
from pathlib import Path
from typing import TypedDict

from astropy.table import Table, vstack

from tfrecords_builder.catalogue import datasets
from tfrecords_builder.catalogue.batches import ARCHIVE_SUFFIXES, from_batches
from tfrecords_builder.catalogue.catalogue import Catalogue, from_table
from tfrecords_builder.catalogue.folders import from_files, from_folder
from tfrecords_builder.catalogue.labels import unify_labels
from tfrecords_builder.catalogue.tables import cells
from tfrecords_builder.catalogue.tables.positions import RA_UNITS, AmbiguousRightAscension
from tfrecords_builder.catalogue.tables.table_file import holds_fits_table, read_table
from tfrecords_builder.catalogue.vizier import fetch_vizier
from tfrecords_builder.cutouts.cutting import image_stem
from tfrecords_builder.cutouts.readers import CutoutReader
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArgs, as_list

_VIZIER_ID = re.compile(r"(J/[\w+]+/\w+/\w+|B/\w+|[IVX]+/\d+[A-Z]?)(/[\w+-]+)?")
# A long list of files is a shell's expansion of images; opening each one twice would be slow.
_MOST_FITS_TABLES = 20


class TableOptions(TypedDict, total=False):
    """How to read a table that does not explain itself.

    Attributes:
        columns: The column for each role that is not recognised, such as `{"ra": "x"}`.
        ra_unit: "deg" or "hour", the unit of right ascension.
    """

    columns: Mapping[str, str] | None
    ra_unit: str | None


def read_catalogue(
    inputs: PathArgs | Table,
    reader: CutoutReader,
    *,
    columns: Mapping[str, str] | None = None,
    ra_unit: str | None = None,
    label: str | None = None,
) -> Catalogue:
    """The sources of all `inputs` in order, with one spelling for each class."""

    def parse(table: Table, folder: Path) -> Catalogue:
        try:
            return from_table(table, folder, columns or {}, ra_unit)
        except AmbiguousRightAscension:
            # The images settle it if they hold the sources under just one of the two readings.
            readings = (from_table(table, folder, columns or {}, unit) for unit in RA_UNITS)
            confirmed = [reading for reading in readings if reader.covers_any(reading.sources)]
            if len(confirmed) != 1:
                raise
            return confirmed[0]

    def read(name: str) -> Catalogue:
        path = Path(name)
        try:
            if path.is_dir():
                return from_folder(path)
            if path.is_file() and name.lower().endswith(ARCHIVE_SUFFIXES):
                return from_batches(path)
            if path.is_file():
                return parse(read_table(path, columns or {}), path.parent)
            if name in datasets.DATASETS:
                return datasets.DATASETS[name]()
            if _VIZIER_ID.fullmatch(name):
                return parse(fetch_vizier(name), Path())
            known = ", ".join(datasets.DATASETS)
            raise InputError(f"no such file or folder, VizieR id or data set ({known})")
        except InputError as error:
            raise InputError(f"{name}: {error}") from None

    if isinstance(inputs, Table):
        parts = [parse(inputs, Path())]
    else:
        names = list(map(str, as_list(inputs)))
        if not names:
            raise InputError("no input was given")
        parts = []
        for are_images, group in groupby(names, lambda name: _is_image(Path(name), len(names))):
            run = list(group)
            parts += [from_files(list(map(Path, run)))] if are_images else map(read, run)

    sources = [source for part in parts for source in part.sources]
    spelling = unify_labels(source.label or label or "" for source in sources)
    sources = [source._replace(label=spelling[source.label or label or ""]) for source in sources]
    return Catalogue(sources, _stack([part.table for part in parts]))


def _is_image(path: Path, among: int) -> bool:
    if image_stem(path) is None or not (path.is_file() or among > 1):
        return False
    return among > _MOST_FITS_TABLES or not holds_fits_table(path)


def _stack(tables: list[Table]) -> Table:
    """One table under the other. A column whose type differs between them becomes text."""
    if len(tables) == 1:
        return tables[0]
    for name in {name for table in tables for name in table.colnames}:
        holders = [table for table in tables if name in table.colnames]
        if len({table[name].dtype.kind for table in holders}) > 1:
            for table in holders:
                table[name] = cells.texts(table[name])
    return vstack(tables, metadata_conflicts="silent")
