"""The choices that come before any record is written: the field, the order and the format."""

import heapq
from collections.abc import Sequence
from itertools import filterfalse
from typing import get_args

import numpy as np

from tfrecords_builder.cutouts.cutting import Location, mosaic_band, read_cutouts
from tfrecords_builder.cutouts.opening import PICTURE_SUFFIXES, is_picture
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.records.example import PixelFormat
from tfrecords_builder.records.split import shuffle_keys
from tfrecords_builder.util.errors import InputError

_COLOUR_FIELD = 210
_PROBED = 20
_PACKED = (*PICTURE_SUFFIXES, ".gz", ".fz")


def effort(location: Location) -> int:
    """A compressed image takes about twice as long as a plain one."""
    is_packed = not isinstance(location, str) and location[0].file.suffix.lower() in _PACKED
    return 2 if is_packed else 1


def colour_share(located: Sequence[tuple[Source, Location]]) -> float:
    """The share of a few of the images that are in colour."""
    found = (each for each in located if not isinstance(each[1], str))
    some = heapq.nsmallest(_PROBED, found, key=lambda each: each[0].id)
    cutouts = [each for each in read_cutouts(some, _COLOUR_FIELD) if not isinstance(each, str)]
    return sum(each.pixels.shape[-1] > 1 for each in cutouts) / max(len(cutouts), 1)


def usual_field(is_colour: bool) -> int:
    """Galaxy Zoo's galaxies fill more pixels than the first paper's."""
    return _COLOUR_FIELD if is_colour else preprocessing.PAPER_FIELD


def in_storage_order(
    sources: Sequence[Source], locations: Sequence[Location], seed: int
) -> tuple[list[tuple[Source, Location]], np.ndarray]:
    """Shuffle whatever the row order, so that shards mix the classes, but a mosaic band by band."""
    keys = shuffle_keys([_lasting_name(source) for source in sources], seed)

    def rank(row: int) -> tuple[tuple[str, int], int, str, str]:
        return mosaic_band(locations[row]), int(keys[row]), sources[row].id, str(sources[row].file)

    order = sorted(range(len(sources)), key=rank)
    return [(sources[row], locations[row]) for row in order], keys[order]


def _lasting_name(source: Source) -> str:
    """A name that is the same in every survey, and wherever the files are."""
    if source.has_position:
        return f"{source.ra:.4f} {source.dec:.4f}"
    return f"{source.label} {source.id}"


def choose_format(
    located: Sequence[tuple[Source, Location]], asked: PixelFormat | None, is_mostly_colour: bool
) -> PixelFormat:
    """What was `asked` for, or else "float" for FITS files and "png" for pictures and colour."""
    if asked not in (None, *get_args(PixelFormat)):
        raise InputError(f"no pixel format {asked!r}; choose float, png or jpeg")
    files = [location[0].file for _, location in located if not isinstance(location, str)]
    picture = next(filter(is_picture, files), None)
    if asked in ("png", "jpeg"):
        return asked
    if not picture:
        return "png" if is_mostly_colour else "float"
    if other := next(filterfalse(is_picture, files), None):
        raise InputError(
            f"the input mixes FITS files or arrays ({other}) with pictures ({picture}); "
            "keep one kind, or pass `pixels='png'` to clip and scale them all"
        )
    return "png"
