"""Image files and folders as catalogues."""

import functools
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from astropy.table import Column, Table

from tfrecords_builder.catalogue.catalogue import Catalogue
from tfrecords_builder.catalogue.splits import split_named, splits_among
from tfrecords_builder.catalogue.stacks import sources_in_arrays
from tfrecords_builder.catalogue.tables.fits_table import holds_fits_table
from tfrecords_builder.cutouts.bands.siblings import one_for_each_image, plain_path
from tfrecords_builder.cutouts.cutting import image_stem
from tfrecords_builder.cutouts.files import images_under
from tfrecords_builder.cutouts.formats.array_file import is_array_file
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util.errors import InputError

_OUR_PICTURES = ("contact_sheet.png", ".curves.png")
_OUR_ARRAYS = ("index.npz", "arrays.npz")
_OUR_PNG_MARK = b"Software\0radgalkeras"


def from_files(files: Sequence[Path], chosen: Mapping[str, str]) -> Catalogue:
    """One source for each image. Only those in a file of arrays may have labels."""
    sources = [source for file in one_for_each_image(files) for source in _sources_in(file, chosen)]
    if not sources:
        raise InputError(f"{files[0]}: it holds no array of numbers with the shape of an image")
    return _catalogue(sources)


def _sources_in(file: Path, chosen: Mapping[str, str]) -> list[Source]:
    if not is_array_file(file):
        return [Source(image_stem(plain_path(file)) or file.name, file=file)]
    try:
        return sources_in_arrays(file, chosen)
    except InputError as error:
        raise InputError(f"{file.name}: {error}") from None


def from_folder(folder: Path, chosen: Mapping[str, str]) -> Catalogue:
    """Every image below a folder. Sub-folders name the classes and the splits, in either order."""
    splits_beside = functools.cache(_splits_in)
    # The folder itself, or its parent, is a split only beside another: `test` may be any folder.
    whole = Path(os.path.abspath(folder))  # noqa: PTH100 (a link's own name counts)
    named = (splits_beside(each.parent).get(each.name) for each in (whole, whole.parent))
    own_split = next(filter(None, named), "")

    @functools.cache
    def label_and_split(below: Path) -> tuple[str, str]:
        if below in (folder, folder.parent):  # The folder itself may be one band's.
            return "", own_split
        label, split = label_and_split(below.parent)
        named_split = splits_beside(below.parent).get(below.name) or _plain_split(below.name)
        if named_split:
            return label, named_split
        return label or below.name, split

    sources = []
    for file in images_under(folder):
        if not _is_our_own(file):
            label, split = label_and_split(plain_path(file).parent)
            for each in _sources_in(file, chosen):
                sources.append(each._replace(label=each.label or label, split=each.split or split))
    if not sources:
        raise InputError("it holds no images")
    return _catalogue(sources)


def _splits_in(folder: Path) -> dict[str, str]:
    with suppress(OSError), os.scandir(folder) as entries:
        return splits_among(entry.name for entry in entries if entry.is_dir())
    return {}


def _plain_split(name: str) -> str | None:
    """With no other split beside it, deV is de Vaucouleurs's profile and no development set."""
    return None if name.casefold() == "dev" else split_named(name)


def _is_our_own(file: Path) -> bool:
    """Whether this is a picture, an array or a table such as our commands write."""
    if file.name.endswith(_OUR_PICTURES):
        return True
    if file.name in _OUR_ARRAYS:
        return file.with_name("manifest.json").exists()
    if file.suffix == ".png":
        with suppress(OSError), file.open("rb") as picture:
            return _OUR_PNG_MARK in picture.read(256)
    return ".fit" in file.name.lower() and holds_fits_table(file)


def _catalogue(sources: list[Source]) -> Catalogue:
    table = Table({"file": [str(source.file) for source in sources]})
    for name in ("label", "split"):
        if any(values := [getattr(source, name) for source in sources]):
            table[name] = values
    if any(source.has_position for source in sources):
        for name in ("ra", "dec"):
            table[name] = Column([getattr(source, name) for source in sources], unit="deg")
    if any(source.stack_item for source in sources):
        arrays, numbers = zip(*(source.stack_item or ("", -1) for source in sources), strict=True)
        table["stack_array"] = arrays
        table["stack_index"] = np.ma.masked_less(numbers, 0)
    return Catalogue(sources, table)
