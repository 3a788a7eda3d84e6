"""Lines up the steps from a field to its galaxies: islands, artefacts, joining and measuring."""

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
        peaks: The `(x, y)` of each sure island's peak, the highest first.
        is_doubtful: Whether a join was only just made, or only just refused.
        is_artefact: Whether it looks like a sidelobe of a bright source.
        stake: The flux that wrong joins may have added or left out, in sigmas times beams.
    """

    y: np.ndarray
    x: np.ndarray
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
    members_of = np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1)
    stops = np.append(islands.starts[1:], len(islands.x))
    peaks = islands.peaks
    galaxies = []
    for members in members_of:
        sure = members[islands.is_sure[members]]
        if not len(sure):
            continue
        pixels = np.concatenate([np.arange(islands.starts[each], stops[each]) for each in members])
        y, x, main = islands.y[pixels], islands.x[pixels], sure[0]
        doubts = bool(is_doubtful[main]), bool(is_artefact[main]), float(stakes[main])
        galaxies.append(Galaxy(y, x, peaks[sure], *doubts))
    return galaxies


def owner_map(field: Field, galaxies: list[Galaxy]) -> np.ndarray:
    """For each pixel, the index of its galaxy, or -1."""
    owners = np.full(field.pixels.shape, -1, np.int32)
    for index, galaxy in enumerate(galaxies):
        owners[galaxy.y, galaxy.x] = index
    return owners
