"""Image files and folders as catalogues."""

import functools
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from astropy.table import Table

from tfrecords_builder.catalogue.catalogue import Catalogue
from tfrecords_builder.catalogue.splits import split_named, splits_among
from tfrecords_builder.catalogue.tables.fits_table import holds_fits_table
from tfrecords_builder.cutouts.cutting import image_stem
from tfrecords_builder.cutouts.files import images_under
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util.errors import InputError

_OUR_PICTURES = ("contact_sheet.png", ".curves.png")
_OUR_ARRAYS = ("index.npz", "arrays.npz")
_OUR_PNG_MARK = b"Software\0radgalkeras"


def from_files(files: Sequence[Path]) -> Catalogue:
    """One unlabelled source for each image."""
    return _catalogue([Source(image_stem(file) or file.name, file=file) for file in files])


def from_folder(folder: Path) -> Catalogue:
    """Every image below a folder. Sub-folders name the classes and the splits, in either order."""
    splits_beside = functools.cache(_splits_in)
    # The folder itself, or its parent, is a split only beside another: `test` may be any folder.
    whole = Path(os.path.abspath(folder))  # noqa: PTH100 (a link's own name counts)
    named = (splits_beside(each.parent).get(each.name) for each in (whole, whole.parent))
    own_split = next(filter(None, named), "")

    @functools.cache
    def label_and_split(below: Path) -> tuple[str, str]:
        if below == folder:
            return "", own_split
        label, split = label_and_split(below.parent)
        named_split = splits_beside(below.parent).get(below.name) or _plain_split(below.name)
        if named_split:
            return label, named_split
        return label or below.name, split

    sources = []
    for file in images_under(folder):
        if not _is_our_own(file):
            label, split = label_and_split(file.parent)
            name = image_stem(file) or file.name
            sources.append(Source(name, label=label, split=split, file=file))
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
    return file.suffix == ".fits" and holds_fits_table(file)


def _catalogue(sources: list[Source]) -> Catalogue:
    table = Table({"file": [str(source.file) for source in sources]})
    for name in ("label", "split"):
        if any(values := [getattr(source, name) for source in sources]):
            table[name] = values
    return Catalogue(sources, table)
