"""Works out what each INPUT is, and reads them all as one catalogue."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import TypedDict

from astropy.table import Table

from tfrecords_builder.catalogue import datasets
from tfrecords_builder.catalogue.batches import ARCHIVE_SUFFIXES, from_batches
from tfrecords_builder.catalogue.catalogue import Catalogue, Layout, find_layout, joined
from tfrecords_builder.catalogue.folders import from_files, from_folder
from tfrecords_builder.catalogue.labels import unify_labels
from tfrecords_builder.catalogue.merging import merge_repeats
from tfrecords_builder.catalogue.splits import splits_among
from tfrecords_builder.catalogue.tables.fits_table import holds_fits_table
from tfrecords_builder.catalogue.tables.positions import RA_UNITS, AmbiguousRightAscension
from tfrecords_builder.catalogue.tables.table_file import read_table
from tfrecords_builder.catalogue.vizier import fetch_vizier, is_vizier_id
from tfrecords_builder.cutouts.cutting import image_stem
from tfrecords_builder.cutouts.readers import CutoutReader
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArgs, as_list

logger = logging.getLogger(__name__)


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
    merge: bool = False,
) -> Catalogue:
    """The sources of all `inputs` in order, with one spelling for each class.

    Args:
        inputs: Tables, folders, image files, batch archives, VizieR ids or data sets.
        reader: Where the pixels are. They may tell whether right ascension is in hours.
        columns: As in `TableOptions`.
        ra_unit: As in `TableOptions`.
        label: The label for sources that have none.
        merge: Give a source once if several inputs list it, with the label that they agree on.
            A model's answers then count as labels only if there are no others.

    Raises:
        InputError: An input does not exist or cannot be read.
    """
    chosen = columns or {}

    def parse(table: Table, folder: Path) -> Catalogue:
        return Catalogue(settle_layout(table, folder, chosen, ra_unit, reader)[1], table)

    def read(name: str) -> Catalogue:
        path = Path(name)
        with naming_input(name):
            if path.is_dir():
                return from_folder(path, chosen)
            if path.is_file() and name.lower().endswith(ARCHIVE_SUFFIXES):
                return from_batches(path)
            if path.is_file():
                return parse(read_table(path, chosen), path.parent)
            if name in datasets.DATASETS:
                return datasets.DATASETS[name]()
            if is_vizier_id(name):
                return parse(fetch_vizier(name), Path())
            known = ", ".join(datasets.DATASETS)
            raise InputError(f"no such file or folder, VizieR id or data set ({known})")

    if isinstance(inputs, Table):
        return _unified([("", parse(inputs, Path()))], label, merge)
    names = list(map(str, as_list(inputs)))
    if not names:
        raise InputError("no input was given")
    parts = []
    for are_images, group in groupby(names, lambda name: _is_image(Path(name), len(names))):
        if are_images:
            parts.append(("image files", from_files(list(map(Path, group)), chosen)))
        else:
            parts += [(name, read(name)) for name in group]
    return _unified(_with_named_splits(parts), label, merge)


def settle_layout(
    table: Table, folder: Path, chosen: Mapping[str, str], ra_unit: str | None, reader: CutoutReader
) -> tuple[Layout, list[Source]]:
    """`find_layout`, with the images to tell hours from degrees, and the sources that it gives."""
    layout = find_layout(table, folder, chosen, ra_unit)
    try:
        return layout, layout.sources(table)
    except AmbiguousRightAscension:
        # The images settle it if they hold the sources under just one of the two readings.
        layouts = [layout._replace(ra_unit=unit) for unit in RA_UNITS]
        readings = ((each, each.sources(table)) for each in layouts)
        confirmed = [reading for reading in readings if reader.covers_any(reading[1])]
        if len(confirmed) != 1:
            raise
        return confirmed[0]


@contextmanager
def naming_input(name: str) -> Iterator[None]:
    """Put an input's name before any `InputError`."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def is_table_file(path: Path) -> bool:
    """Whether an input is read as a table."""
    is_archive = path.name.lower().endswith(ARCHIVE_SUFFIXES)
    return path.is_file() and not is_archive and not _is_image(path, 1)


def _is_image(path: Path, among: int) -> bool:
    """One missing file among many gets a row that says so; alone, it is an error."""
    is_named_like_one = image_stem(path) is not None and (path.is_file() or among > 1)
    return is_named_like_one and not path.is_dir() and not holds_fits_table(path)


def _with_named_splits(parts: list[tuple[str, Catalogue]]) -> list[tuple[str, Catalogue]]:
    """Inputs such as train.csv and test.csv give the split of the rows that state none."""
    paths = [Path(name).parts for name, _ in parts]
    shared = set.intersection(*map(set, paths))  # A folder above them all tells nothing.
    names = ["/".join(piece for piece in path if piece not in shared) for path in paths]
    splits = splits_among(names)
    for name, (_, part) in zip(names, parts, strict=True):
        if name in splits:
            part.sources[:] = [s._replace(split=s.split or splits[name]) for s in part.sources]
    return parts


def _unified(parts: list[tuple[str, Catalogue]], label: str | None, merge: bool) -> Catalogue:
    sources, table = joined([part for _, part in parts])
    spelling = unify_labels(source.label or label or "" for source in sources) | {"": ""}
    sources = [source._replace(label=spelling[source.label]) for source in sources]
    if merge and len(parts) > 1:
        merged = merge_repeats(sources, [name for name, part in parts for _ in part.sources])
        sources, table = list(merged.values()), table[list(merged)]
    if merge:
        sources = _without_needless_guesses(sources)
    if label:
        filler = spelling.get(label, label)
        sources = [source if source.label else source._replace(label=filler) for source in sources]
    return Catalogue(sources, table)


def _without_needless_guesses(sources: list[Source]) -> list[Source]:
    """Among people's labels, a model's own answers would be learnt and scored as the truth."""
    guesses = sum(source.is_guess for source in sources)
    if not guesses:
        return sources
    if not any(source.label and not source.is_guess for source in sources):
        logger.info("The %d labels in the column class are a model's answers.", guesses)
        return sources
    logger.info("%d sources have only a model's answer, so they are left unlabelled.", guesses)
    return [each._replace(label="", is_guess=False) if each.is_guess else each for each in sources]
