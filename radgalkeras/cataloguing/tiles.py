"""Cuts a mosaic into tiles, and finds the galaxies of one with enough sky around it."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from radgalkeras.cataloguing.mosaic import Mosaic
from tfrecords_builder.cutouts.formats.image import SkyImage
from tfrecords_builder.finding.field import Field
from tfrecords_builder.finding.galaxies import Galaxy, find_galaxies, owner_map
from tfrecords_builder.finding.noise_map import box_side, level_field

TILE_SIDE = 2048
WIDEST_MARGIN = 2048
_MARGIN_BOXES = 3  # About 60 beams, which is further than any two islands are joined across.
CUT_BEAMS = 0.5  # A galaxy with less clearance than this reaches an edge.
_CRAMPED_BEAMS = 10
_JPEG_RIPPLE = 12  # Levels of 255.


class Tile(NamedTuple):
    """A mosaic's pixels from `(left, bottom)` up to, but without, `(right, top)`.

    `marks` has the `x`, `y`, radius and row of each listed component in or near it, if a list
    takes the place of our own finding.
    """

    mosaic: Mosaic
    left: int
    bottom: int
    right: int
    top: int
    marks: np.ndarray | None = None


class Found(NamedTuple):
    """The galaxies that have a peak in a tile. Their pixels count from the field's corner.

    Attributes:
        field: The tile and its margin.
        corner: The `(x, y)` of the field's first pixel in the mosaic.
        galaxies, neighbours: Those of the tile, and those of the margin alone.
        owners: For each pixel its galaxy's index, or -1. The neighbours come last.
        marked: The `x`, `y` and row of each listed component in the field, if there is a list.
    """

    field: Field
    corner: np.ndarray
    galaxies: list[Galaxy]
    neighbours: list[Galaxy]
    owners: np.ndarray
    marked: np.ndarray | None


def tiles_of(mosaic: Mosaic) -> list[Tile]:
    """Tiles of nearly equal size, whose edges fall on those of the noise map's boxes."""
    box = box_side(mosaic.beam)

    def spans(length: int) -> list[tuple[int, int]]:
        side = box * math.ceil(length / math.ceil(length / TILE_SIDE) / box)
        return [(start, min(start + side, length)) for start in range(0, length, side)]

    rows, columns = map(spans, mosaic.shape)
    pairs = itertools.product(rows, columns)
    return [Tile(mosaic, left, bottom, right, top) for (bottom, top), (left, right) in pairs]


def find_in_tile(tile: Tile, image: SkyImage) -> Found:
    """Find a tile's galaxies. The margin is doubled for as long as one of them may outgrow it."""
    box = box_side(tile.mosaic.beam)
    margin = box * max(min(_MARGIN_BOXES, WIDEST_MARGIN // box), 1)
    while True:
        found = _find_with_margin(tile, image, margin)
        margin *= 2
        if margin > WIDEST_MARGIN or not _is_cramped(found, tile.mosaic):
            return found


def _find_with_margin(tile: Tile, image: SkyImage, margin: int) -> Found:
    low, high = np.array([(tile.left, tile.bottom), (tile.right, tile.top)])
    left, bottom = corner = np.maximum(low - margin, 0)
    right, top = np.minimum(high + margin, tile.mosaic.shape[::-1])
    field = level_field(image[bottom:top, left:right], tile.mosaic.beam)
    if field.is_clipped and image.is_lossy:
        field.pixels[field.pixels < _JPEG_RIPPLE] = 0
    marked = None if tile.marks is None else _on_emission(field, tile.marks - (*corner, 0, 0))

    own: list[Galaxy] = []
    others: list[Galaxy] = []
    for galaxy in find_galaxies(field, None if marked is None else marked[:, :2]):
        peaks = galaxy.peaks + corner
        is_inside = ((peaks >= low) & (peaks < high)).all(axis=1).any()
        (own if is_inside else others).append(galaxy)
    return Found(field, corner, own, others, owner_map(field, own + others), marked)


def _on_emission(field: Field, marks: np.ndarray) -> np.ndarray:
    """The marks on known pixels, each moved to the nearest emission within its radius.

    A finder puts a source of several Gaussians at their centroid, which may be between the lobes.
    """
    height, width = field.pixels.shape
    marked = []
    for x, y, radius, row in marks.tolist():
        if not (0 <= x < width and 0 <= y < height):
            continue
        left, bottom = max(x - radius, 0), max(y - radius, 0)
        offsets = np.argwhere(field.is_emission[bottom : y + radius + 1, left : x + radius + 1])
        offsets += (bottom - y, left - x)
        if len(offsets):
            dy, dx = offsets[(offsets**2).sum(axis=1).argmin()]
            marked.append((x + dx, y + dy, row))
        elif np.isfinite(field.pixels[y, x]):
            marked.append((x, y, row))
    return np.array(marked, int).reshape(-1, 3)


def _is_cramped(found: Found, mosaic: Mosaic) -> bool:
    """Whether a galaxy comes close to an edge of the field beyond which the mosaic goes on."""
    rim = math.ceil(_CRAMPED_BEAMS * mosaic.beam.width)
    (left, bottom), owners = found.corner, found.owners
    edges = (
        (left > 0, owners[:, :rim]),
        (bottom > 0, owners[:rim]),
        (left + owners.shape[1] < mosaic.shape[1], owners[:, -rim:]),
        (bottom + len(owners) < mosaic.shape[0], owners[-rim:]),
    )
    count = len(found.galaxies)
    return any(goes_on and ((edge >= 0) & (edge < count)).any() for goes_on, edge in edges)


def clearances(found: Found) -> np.ndarray:
    """How many beams lie between each galaxy and the nearest blank pixel or edge of the field."""
    step = max(1, int(found.field.beam.width))
    is_known = np.pad(np.isfinite(found.field.pixels[::step, ::step]), 1)
    steps = ndimage.distance_transform_cdt(is_known)[1:-1, 1:-1]
    least = [steps[each.y // step, each.x // step].min() for each in found.galaxies]
    return (np.array(least, float) - 1).clip(0) * step / found.field.beam.width
