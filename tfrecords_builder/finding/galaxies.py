"""Lines up the steps from a field to its galaxies: islands, artefacts, joining and measuring."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tfrecords_builder.finding.artefacts import lies_among_troughs, lies_in_glare
from tfrecords_builder.finding.field import Field
from tfrecords_builder.finding.islands import find_islands
from tfrecords_builder.finding.joining import join_islands


class Galaxy(NamedTuple):
    """Islands that belong together, of which at least one is sure.

    Attributes:
        y, x: Its pixels.
        bounds: The least and the greatest of its rows, and then of its columns.
        peaks: The `(x, y)` of each sure island's peak, the highest first.
        is_doubtful: Whether a join was only just made, or only just refused.
        is_artefact: Whether it looks like a sidelobe of a bright source.
        stake: The flux that wrong joins may have added or left out, in sigmas times beams.
    """

    y: np.ndarray
    x: np.ndarray
    bounds: tuple[int, int, int, int]
    peaks: np.ndarray
    is_doubtful: bool
    is_artefact: bool
    stake: float


def find_galaxies(field: Field, marked: np.ndarray | None = None) -> list[Galaxy]:
    """Every galaxy in a field or, given `marked` `(x, y)` pixels, each that holds one of them."""
    islands = find_islands(field, marked)
    if not islands.is_sure.any():
        return []
    is_artefact = lies_among_troughs(field, islands)
    numbers, is_doubtful, stakes = join_islands(field, islands, is_artefact)
    is_artefact |= lies_in_glare(field, islands)

    order = np.lexsort((-islands.heights[islands.starts], numbers))
    order = order[(np.bincount(numbers, islands.is_sure) > 0)[numbers[order]]]
    counts = np.bincount(islands.numbers)[order]
    starts = np.cumsum(counts) - counts
    pixels = np.arange(counts.sum()) + np.repeat(islands.starts[order] - starts, counts)
    y, x = islands.y[pixels], islands.x[pixels]
    starts = starts[_starts_of_runs(numbers[order])]
    bounds = (end.reduceat(axis, starts) for axis in (y, x) for end in (np.minimum, np.maximum))

    sure = order[islands.is_sure[order]]
    highest = _starts_of_runs(numbers[sure])
    doubts = (values[sure[highest]].tolist() for values in (is_doubtful, is_artefact, stakes))
    places = _runs(y, starts), _runs(x, starts), zip(*(b.tolist() for b in bounds), strict=True)
    return list(map(Galaxy, *places, _runs(islands.peaks[sure], highest), *doubts, strict=True))


def _starts_of_runs(numbers: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(numbers, prepend=-1))


def _runs(values: np.ndarray, starts: np.ndarray) -> list[np.ndarray]:
    return [values[start:stop] for start, stop in pairwise([*starts.tolist(), None])]


def owner_map(field: Field, galaxies: list[Galaxy]) -> np.ndarray:
    """For each pixel, the index of its galaxy, or -1."""
    owners = np.full(field.pixels.shape, -1, np.int32)
    for index, galaxy in enumerate(galaxies):
        owners[galaxy.y, galaxy.x] = index
    return owners
