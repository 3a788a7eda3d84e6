"""Gathers the rows of all tiles, and keeps one for each galaxy that several of them saw."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.path import Path
from scipy.spatial import KDTree

from radgalkeras.cataloguing.mosaic import Mosaic
from radgalkeras.cataloguing.tile_rows import TileRows, closed_lines
from radgalkeras.cataloguing.tiles import CUT_BEAMS
from tfrecords_builder.imaging import sky

_SAME_PEAK_BEAMS = 0.75
_CLEAR_BEAMS = 30
_RADIANS = np.radians(1 / 3600)  # In an arcsecond.


class Galaxies(NamedTuple):
    """The galaxies of all mosaics, by mosaic and then by row and column.

    Attributes:
        columns: Those of `TileRows` that have an entry for each galaxy, and its `mosaic`'s index.
        outlines: Each one's `vertices`.
        owners: For each listed component that lies on a mosaic, by its row, its galaxy's index.
    """

    columns: dict[str, np.ndarray]
    outlines: list[np.ndarray]
    owners: dict[int, int]


def merge_tiles(
    mosaics: Sequence[Mosaic], numbers: Sequence[int], parts: Sequence[TileRows]
) -> Galaxies:
    """One catalogue from each tile's rows. `numbers` has the index of each tile's mosaic."""
    counts = [len(rows["x"]) for rows in parts]
    columns = {name: np.concatenate([rows[name] for rows in parts]) for name in parts[0]}
    members = columns.pop("members")
    members[:, 0] += np.repeat(np.cumsum(counts) - counts, [len(r["members"]) for r in parts])
    outlines = np.split(columns.pop("vertices"), np.cumsum(columns.pop("lengths")))[:-1]
    columns["mosaic"] = np.repeat(numbers, counts)

    rivals = _rivals(mosaics, columns, outlines, np.repeat(np.arange(len(parts)), counts))
    keepers = _keepers(rivals, _best_first(mosaics, columns))
    kept = np.flatnonzero(keepers == np.arange(len(keepers)))
    kept = kept[np.lexsort([columns[name][kept] for name in ("x", "y", "mosaic")])]
    places = np.empty(len(keepers), int)
    places[kept] = np.arange(len(kept))

    # The word of a galaxy that was kept comes last, and so holds.
    members = members[np.argsort(keepers[members[:, 0]] == members[:, 0], kind="stable")]
    owners = dict(zip(members[:, 1].tolist(), places[keepers[members[:, 0]]].tolist(), strict=True))
    columns = {name: values[kept] for name, values in columns.items()}
    return Galaxies(columns, [outlines[row] for row in kept], owners)


def _in_space(mosaic: Mosaic, number: int, vertices: np.ndarray) -> np.ndarray:
    """Unit vectors. An image with no place on the sky gets a plane of its own, far from them."""
    if mosaic.is_placed:
        return sky.unit_vectors(vertices[:, 2:])
    radians = vertices[:, :2] * mosaic.pixel_scale * _RADIANS
    return np.column_stack([radians, np.full(len(vertices), 1000.0 * (number + 1))])


def _rivals(
    mosaics: Sequence[Mosaic],
    columns: dict[str, np.ndarray],
    outlines: list[np.ndarray],
    tiles: np.ndarray,
) -> dict[int, list[int]]:
    """For each row, those of other tiles whose peak is at its own or in its outline, or back."""
    numbers = columns["mosaic"]
    summits, beams, reaches = np.empty((len(tiles), 3)), np.empty(len(tiles)), np.empty(len(tiles))
    spans = np.hypot(columns["x_max"] - columns["x_min"], columns["y_max"] - columns["y_min"])
    bounds = np.searchsorted(numbers, np.arange(len(mosaics) + 1))
    for number, mosaic in enumerate(mosaics):
        rows = slice(*bounds[number : number + 2])
        summits[rows] = np.nan_to_num(_in_space(mosaic, number, columns["summit"][rows]))
        beams[rows] = mosaic.beam.width * mosaic.pixel_scale * _RADIANS
        reaches[rows] = spans[rows] * mosaic.pixel_scale * _RADIANS + beams[rows]

    rivals = defaultdict(list)
    for row, near in enumerate(KDTree(summits).query_ball_point(summits, reaches)):
        for other in (each for each in near if tiles[each] != tiles[row]):
            outline = _in_space(mosaics[numbers[row]], numbers[row], outlines[row])
            is_same = np.linalg.norm(summits[row] - summits[other]) < _SAME_PEAK_BEAMS * beams[row]
            if is_same or _encloses(outline, summits[other]):
                rivals[row].append(other)
                rivals[other].append(row)
    return rivals


def _encloses(outline: np.ndarray, point: np.ndarray) -> bool:
    across = np.argsort(np.abs(point))[:2]  # The two axes that face the point's piece of sky.
    lines = closed_lines((outline - point)[:, across])
    return sum(Path(line).contains_point((0, 0)) for line in lines) % 2 == 1


def _best_first(mosaics: Sequence[Mosaic], columns: dict[str, np.ndarray]) -> np.ndarray:
    """Rows that are clear of edges lead, by their noise. Those that are cut come by their area."""
    janskys = np.array([mosaic.janskys for mosaic in mosaics])[columns["mosaic"]]
    clearance = columns["clearance"].clip(max=_CLEAR_BEAMS)
    ties = np.where(clearance < CUT_BEAMS, -columns["area"], columns["noise"] * janskys)
    return np.lexsort((ties, -clearance))


def _keepers(rivals: dict[int, list[int]], best_first: np.ndarray) -> np.ndarray:
    """For each row, the one that stands for its galaxy."""
    keepers = np.full(len(best_first), -1)
    for row in best_first.tolist():
        kept_rivals = (other for other in rivals.get(row, ()) if keepers[other] == other)
        keepers[row] = next(kept_rivals, row)
    return keepers
