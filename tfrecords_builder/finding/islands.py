"""Finds the islands of emission in a field, and cuts each at the valleys between its peaks."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tfrecords_builder.finding.field import Field
from tfrecords_builder.imaging.preprocessing import CLIP_SIGMAS, SURE_SIGMAS

_CONNECTED = np.ones((3, 3), bool)
# Fainter and smaller islands are nearly all noise, so they are not even offered for joining.
_FAINT_SIGMAS, _FAINT_BEAMS = 4.0, 0.2
# A point of 5 sigma covers half a beam above 3 sigma. Noise alone never covers four beams.
_SURE_CLIPPED_BEAMS, _SURE_DIFFUSE_BEAMS = 0.5, 4.0
# A valley parts two peaks if it is this far under the lower one, in sigmas and as a share.
_VALLEY_SIGMAS, _VALLEY_SHARE = 2.5, 0.15


class Islands(NamedTuple):
    """The pixels of emission, each with the number of its island, from 0.

    Attributes:
        y, x, heights, numbers: One entry a pixel, by island and then from the highest down.
        starts: Where each island's pixels start, so also where its peak is.
        is_sure: Whether each island would be a detection on its own.
        passes: For each two islands that touch, the height of the pass between them.
    """

    y: np.ndarray
    x: np.ndarray
    heights: np.ndarray
    numbers: np.ndarray
    starts: np.ndarray
    is_sure: np.ndarray
    passes: dict[tuple[int, int], float]

    @property
    def peaks(self) -> np.ndarray:
        """The `(x, y)` of each island's highest pixel."""
        return np.stack([self.x[self.starts], self.y[self.starts]], axis=1)


def find_islands(field: Field, marked: np.ndarray | None = None) -> Islands:
    """The connected pixels above three times the noise.

    Args:
        field: Where to look. In a clipped one no valley can be judged, so islands stay whole.
        marked: The `(x, y)` pixels of sources that are known. If given, the islands that hold
            them are the sure ones, and one that is too faint for an island gets its own pixel.
    """
    floor = 0.0 if field.is_clipped else CLIP_SIGMAS
    is_emission = field.is_emission
    is_marked = np.zeros(is_emission.shape, bool)
    if marked is not None:
        is_marked[marked[:, 1], marked[:, 0]] = True
        is_emission = is_emission | is_marked
    labels, count = ndimage.label(is_emission, _CONNECTED)
    y, x = np.divmod(np.flatnonzero(is_emission), is_emission.shape[1])
    numbers, heights = labels[y, x], field.heights[y, x]

    if field.is_clipped:
        is_kept = np.bincount(numbers, minlength=count + 1) >= _FAINT_BEAMS * field.beam.area
    else:
        is_kept = np.bincount(numbers, minlength=count + 1) >= field.beam.area
        is_kept[numbers[heights > _FAINT_SIGMAS]] = True
    is_kept[numbers[is_marked[y, x]]] = True
    y, x, numbers, heights = (values[is_kept[numbers]] for values in (y, x, numbers, heights))

    passes: dict[tuple[int, int], float] = {}
    if not field.is_clipped and len(y):
        numbers, passes = _cut_at_valleys(y, x, heights, is_emission.shape)
    names, numbers = np.unique(numbers, return_inverse=True)
    number_of = {name: number for number, name in enumerate(names.tolist())}
    passes = {(number_of[one], number_of[other]): at for (one, other), at in passes.items()}

    order = np.lexsort((-heights, numbers))
    y, x, numbers, heights = y[order], x[order], numbers[order], heights[order]
    starts = np.searchsorted(numbers, np.arange(len(names)))
    beams = np.bincount(numbers) / field.beam.area
    if marked is not None:
        is_sure = np.bincount(numbers, is_marked[y, x]) > 0
    elif field.is_clipped:
        is_sure = beams >= _SURE_CLIPPED_BEAMS
    else:
        is_sure = (heights[starts] >= SURE_SIGMAS) | (beams >= _SURE_DIFFUSE_BEAMS)
    # A marked pixel may lie under the floor, and heights serve as weights.
    heights = np.maximum(heights, floor or np.finfo(np.float32).eps).astype(float)
    return Islands(y, x, heights, numbers, starts, is_sure, passes)


def _cut_at_valleys(
    y: np.ndarray, x: np.ndarray, heights: np.ndarray, shape: tuple[int, ...]
) -> tuple[np.ndarray, dict[tuple[int, int], float]]:
    """The index of the peak that each pixel belongs to, and the passes between those peaks.

    photutils' deblender judges by shares of the flux. It cannot weigh a valley against the noise,
    and does not tell the height of a pass, which the joining needs.
    """
    own = np.arange(len(y))
    index = np.full((shape[0] + 2, shape[1] + 2), -1, np.int32)
    index[y + 1, x + 1] = own
    down, across = np.divmod(np.arange(9), 3)
    around = index[y[:, None] + down, x[:, None] + across]
    around = np.where(around < 0, own[:, None], around)

    summits = around[own, heights[around].argmax(axis=1)]
    while not np.array_equal(further := summits[summits], summits):
        summits = further

    here, side = np.nonzero(summits[around] > summits[:, None])
    there = around[here, side]
    levels = np.minimum(heights[here], heights[there])
    order = np.argsort(-levels, kind="stable")
    borders = (summits[here][order], summits[there][order], levels[order])
    highest: dict[tuple[int, int], float] = {}
    for one, other, level in zip(*(values.tolist() for values in borders), strict=True):
        highest.setdefault((one, other), level)

    owners = own.copy()

    def owner(peak: int) -> int:
        while owners[peak] != peak:
            peak = int(owners[peak])
        return peak

    for (one, other), level in highest.items():
        lower, higher = sorted((owner(one), owner(other)), key=lambda peak: (heights[peak], peak))
        top = heights[lower]
        if top < SURE_SIGMAS or top - level < max(_VALLEY_SIGMAS, _VALLEY_SHARE * top):
            owners[lower] = higher

    passes: dict[tuple[int, int], float] = {}
    for (one, other), level in highest.items():
        first, second = sorted((owner(one), owner(other)))
        if first != second:
            passes.setdefault((first, second), level)
    while not np.array_equal(further := owners[owners], owners):
        owners = further
    return owners[summits], passes
