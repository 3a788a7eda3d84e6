"""The pairs of islands that are close enough to be one galaxy, and what lies between them."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from tfrecords_builder.finding.field import Field, apart_by_panel
from tfrecords_builder.finding.islands import Islands, outermost

# Two islands may be joined across this many times their typical width, up to a limit in beams.
_REACH_WIDTHS = 12
REACH_BEAMS = 50
_BRIDGE = np.linspace(0.15, 0.85, 8)[:, None]


class Links(NamedTuple):
    """One entry for each pair of islands. Heights are as in `Field.heights`.

    Attributes:
        ends: The two islands' numbers, `(links, 2)`.
        gaps: The distance between their edges, in beams.
        passes: The height of the pass between them, as a share of the lower peak, or 0.
        bridges: The mean and the least height across the gap, `(links, 2)`.
    """

    ends: np.ndarray
    gaps: np.ndarray
    passes: np.ndarray
    bridges: np.ndarray


def pairs_within(
    points: np.ndarray, rows: np.ndarray, reaches: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """Each of these `rows` of the points, with each point within its reach, itself included."""
    neighbours = KDTree(points).query_ball_point(points[rows], reaches, return_sorted=False)
    others = np.fromiter(itertools.chain.from_iterable(neighbours), int)
    return np.repeat(rows, list(map(len, neighbours))), others


def link_islands(field: Field, islands: Islands, is_free: np.ndarray) -> Links:
    """Link the islands that `is_free` marks, where at least one of the two is sure."""
    to_beams = field.beam.to_widths()
    panels, own_rows = field.panel_and_row(islands.y)
    panels, first_rows = panels[islands.starts], (islands.y - own_rows)[islands.starts]
    outlines = outermost(islands.x, own_rows, islands.starts)
    edges = outlines @ to_beams @ (1, 1j)
    centres = edges.mean(axis=1)
    radii = np.abs(edges - centres[:, None]).max(axis=1)
    widths = np.sqrt(np.bincount(islands.numbers) / field.beam.area)

    count = len(centres)
    reaches = np.minimum(_REACH_WIDTHS * widths, REACH_BEAMS) + 2 * radii
    one, other = pairs_within(apart_by_panel(centres, panels), np.arange(count), reaches)
    is_wanted = (one != other) & is_free[one] & is_free[other]
    is_wanted &= islands.is_sure[one] | islands.is_sure[other]
    keys = np.unique((np.minimum(one, other) * count + np.maximum(one, other))[is_wanted])
    one, other = np.divmod(keys, count)

    # Twice from side to side finds the two facing points.
    rows = np.arange(len(one))
    facing = np.abs(edges[one] - centres[other, None]).argmin(axis=1)
    faced = np.abs(edges[other] - edges[one, facing, None]).argmin(axis=1)
    distances = np.abs(edges[one] - edges[other, faced, None])
    facing = distances.argmin(axis=1)
    pairs = zip(one.tolist(), other.tolist(), strict=True)
    passes = np.array([islands.passes.get(pair, 0.0) for pair in pairs])
    gaps = np.where(passes > 0, 0, distances[rows, facing])

    start, stop = outlines[one, facing][:, None], outlines[other, faced][:, None]
    x, y = np.rint(start + _BRIDGE * (stop - start)).astype(int).transpose(2, 0, 1)
    bridge = field.heights[y + first_rows[one, None], x]
    peaks = islands.heights[islands.starts]
    links = Links(
        ends=np.stack([one, other], axis=1),
        gaps=gaps,
        passes=passes / np.minimum(peaks[one], peaks[other]),
        bridges=np.stack([bridge.mean(axis=1), bridge.min(axis=1)], axis=1),
    )
    is_near = gaps < np.minimum(_REACH_WIDTHS * np.sqrt(widths[one] * widths[other]), REACH_BEAMS)
    nearest_first = np.flatnonzero(is_near)[np.argsort(gaps[is_near], kind="stable")]
    return Links(*(values[nearest_first] for values in links))
