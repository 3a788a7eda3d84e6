"""Finds the islands of emission in a field, and cuts each at the valleys between its peaks."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array, csgraph

from tfrecords_builder.finding.field import Field
from tfrecords_builder.imaging.preprocessing import CLIP_SIGMAS, SURE_SIGMAS

# Fainter and smaller islands are nearly all noise, so they are not even offered for joining.
_FAINT_SIGMAS, _FAINT_BEAMS = 4.0, 0.2
# A point of 5 sigma covers half a beam above 3 sigma. Noise alone never covers four beams.
_SURE_CLIPPED_BEAMS, _SURE_DIFFUSE_BEAMS = 0.5, 4.0
# A valley parts two peaks if it is this far under the lower one, in sigmas and as a share.
_VALLEY_SIGMAS, _VALLEY_SHARE = 2.5, 0.15
_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_DIRECTIONS = np.rint(4096 * np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1))

Passes = dict[tuple[int, int], float]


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
    passes: Passes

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
    width, known = field.pixels.shape[1], np.empty(0, int)
    places = np.flatnonzero(field.is_emission)
    if marked is not None:
        known = marked[:, 1] * width + marked[:, 0]
        places = np.union1d(places, known)
    y, x = np.divmod(places, width)
    heights, is_marked = field.heights[y, x], np.isin(places, known)
    summits, borders = _climb(_neighbours(field, y, x), heights)
    numbers = merged(len(y), np.array(list(borders), int).reshape(-1, 2))[summits]

    areas = np.bincount(numbers, minlength=len(y))
    if field.is_clipped:
        is_kept = areas >= _FAINT_BEAMS * field.beam.area
    else:
        is_kept = areas >= field.beam.area
        is_kept[numbers[heights > _FAINT_SIGMAS]] = True
    is_kept[numbers[is_marked]] = True
    is_kept = is_kept[numbers]

    passes: Passes = {}
    if not field.is_clipped:
        numbers, passes = _cut_at_valleys(heights, summits, borders)
    kept = np.flatnonzero(is_kept)
    order = kept[_stable_order(~heights[kept].clip(0).view(np.uint32))]  # The highest first.
    order = order[_stable_order(numbers[order])]
    y, x, heights, is_marked = y[order], x[order], heights[order], is_marked[order]
    is_first = np.diff(numbers[order], prepend=-1) > 0
    starts = np.flatnonzero(is_first)
    number_of = {name: number for number, name in enumerate(numbers[order[starts]].tolist())}
    passes = {
        (number_of[one], number_of[other]): level
        for (one, other), level in passes.items()
        if one in number_of
    }
    numbers = np.cumsum(is_first) - 1

    beams = np.bincount(numbers) / field.beam.area
    if marked is not None:
        is_sure = np.bincount(numbers, is_marked) > 0
    elif field.is_clipped:
        is_sure = beams >= _SURE_CLIPPED_BEAMS
    else:
        is_sure = (heights[starts] >= SURE_SIGMAS) | (beams >= _SURE_DIFFUSE_BEAMS)
    # A marked pixel may lie under the floor, and heights serve as weights.
    heights = np.maximum(heights, floor or np.finfo(np.float32).eps).astype(float)
    return Islands(y, x, heights, numbers, starts, is_sure, passes)


def outermost(x: np.ndarray, y: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The furthest `(x, y)` in 16 directions, for each run of pixels: `(runs, directions, 2)`.

    Of pixels that reach equally far, the last is taken.
    """
    counts = np.diff(starts, append=len(x))
    span = int(counts.max())
    # One whole number holds both how far a pixel reaches, and which of its run it is.
    points = np.array([x, y, np.arange(len(x))])
    offsets = points - np.repeat(points[:, starts], counts, axis=1)
    factors = np.column_stack([_DIRECTIONS * span, np.ones(len(_DIRECTIONS))])
    keys = np.maximum.reduceat(factors @ offsets.astype(float), starts, axis=1)
    chosen = (keys.astype(int) % span + starts).T
    return np.stack([x[chosen], y[chosen]], axis=-1)


def merged(count: int, pairs: np.ndarray) -> np.ndarray:
    """New numbers, from 0, for `count` things of which these `(pairs, 2)` become one."""
    links = coo_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(count, count))
    return csgraph.connected_components(links, directed=False)[1].astype(int)


def _stable_order(keys: np.ndarray) -> np.ndarray:
    """A stable `argsort` of 32-bit whole numbers, by a plain sort, which is far quicker."""
    indexed = keys.astype(np.uint64) << 32 | np.arange(len(keys), dtype=np.uint64)
    return np.sort(indexed).astype(np.uint32).astype(int)


def _neighbours(field: Field, y: np.ndarray, x: np.ndarray) -> np.ndarray:
    """The indices of the nine pixels around each of these, `(9, pixels)`, or else its own."""
    (height, width), own = field.pixels.shape, np.arange(len(y), dtype=np.int32)
    # On a map with an empty rim, and an empty row between panels.
    stride, rows = width + 2, height + field.panel_and_row(height)[0] + 2
    corners = (y + field.panel_and_row(y)[0]) * stride + x
    index = np.zeros(rows * stride, np.int32)
    index[corners + stride + 1] = own + 1
    around = np.empty((9, len(y)), np.int32)
    for number, row in enumerate(around):
        index[number // 3 * stride + number % 3 :].take(corners, out=row, mode="clip")
    return np.where(around > 0, around - 1, own)


def _climb(around: np.ndarray, heights: np.ndarray) -> tuple[np.ndarray, Passes]:
    """The summit that each pixel leads up to, and the passes between them, the highest first."""
    own = np.arange(len(heights))
    summits = around[heights.take(around).argmax(axis=0), own].astype(int)
    while not np.array_equal(further := summits[summits], summits):
        summits = further

    side, here = np.divmod(np.flatnonzero(summits.take(around) > summits), len(own) or 1)
    there = around[side, here]
    levels = np.minimum(heights[here], heights[there])
    order = np.lexsort((here, -levels))
    ends = summits[here[order]], summits[there[order]]
    first = np.sort(np.unique(ends[0] * len(own) + ends[1], return_index=True)[1])
    pairs = zip(ends[0][first].tolist(), ends[1][first].tolist(), strict=True)
    return summits, dict(zip(pairs, levels[order[first]].tolist(), strict=True))


def _cut_at_valleys(
    heights: np.ndarray, summits: np.ndarray, borders: Passes
) -> tuple[np.ndarray, Passes]:
    """The index of the peak that each pixel belongs to, and the passes between those peaks.

    photutils' deblender judges by shares of the flux. It cannot weigh a valley against the noise,
    and does not tell the height of a pass, which the joining needs.
    """
    taken_by: dict[int, int] = {}

    def owner(peak: int) -> int:
        while peak in taken_by:
            peak = taken_by[peak]
        return peak

    for (one, other), level in borders.items():
        lower, higher = owner(one), owner(other)
        if (heights.item(lower), lower) > (heights.item(higher), higher):
            lower, higher = higher, lower
        top = heights.item(lower)
        is_shallow = top < SURE_SIGMAS or top - level < max(_VALLEY_SIGMAS, _VALLEY_SHARE * top)
        if is_shallow and lower != higher:
            taken_by[lower] = higher

    passes: Passes = {}
    for ends, level in borders.items():
        first, second = sorted(map(owner, ends))
        if first != second:
            passes.setdefault((first, second), level)
    owners = np.arange(len(heights))
    owners[list(taken_by)] = list(map(owner, taken_by))
    return owners[summits], passes
