"""Image files and folders as catalogues."""

from collections.abc import Sequence
from pathlib import Path

from astropy.table import Table

from tfrecords_builder.catalogue.catalogue import Catalogue
from tfrecords_builder.catalogue.labels import SPLIT_SPELLINGS
from tfrecords_builder.cutouts.cutting import image_stem
from tfrecords_builder.cutouts.files import images_under
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util.errors import InputError


def from_files(files: Sequence[Path]) -> Catalogue:
    return _catalogue([Source(image_stem(file) or file.name, file=file) for file in files])


def from_folder(folder: Path) -> Catalogue:
    """Sub-folders name the classes, or the splits and then the classes."""
    sources = []
    for file in images_under(folder):
        parents = list(file.parts[len(folder.parts) : -1])
        split = ""
        if parents and parents[0].casefold() in SPLIT_SPELLINGS:
            split = SPLIT_SPELLINGS[parents.pop(0).casefold()]
        label = parents[0] if parents else ""
        sources.append(Source(image_stem(file) or file.name, label=label, split=split, file=file))
    if not sources:
        raise InputError("it holds no FITS, PNG or JPEG images")
    return _catalogue(sources)


def _catalogue(sources: list[Source]) -> Catalogue:
    table = Table({"file": [str(source.file) for source in sources]})
    for name in ("label", "split"):
        if any(values := [getattr(source, name) for source in sources]):
            table[name] = values
    return Catalogue(sources, table)
