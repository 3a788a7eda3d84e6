"""Finds and measures one tile's galaxies, which needs no model."""

from typing import NamedTuple

import numpy as np
from contourpy import contour_generator

from radgalkeras.cataloguing.mosaic import compass
from radgalkeras.cataloguing.tiles import Found, Tile, clearances, find_in_tile
from tfrecords_builder.cutouts.formats.image import SkyImage
from tfrecords_builder.cutouts.open_mosaics import OpenMosaics
from tfrecords_builder.finding.field import Field
from tfrecords_builder.finding.galaxies import Galaxy
from tfrecords_builder.finding.measuring import Measures, measure
from tfrecords_builder.util.errors import InputError, UnusableImage

# Plain arrays, which a journal can keep. Most have one entry for each galaxy. `vertices` has the
# x, y, ra and dec along every outline, with a row of NaN after each closed line, and `lengths`
# says how many are each galaxy's. `members` pairs a galaxy's index with a listed component's row.
TileRows = dict[str, np.ndarray]


class Scene(NamedTuple):
    """What classifying needs of a tile, and no more, since it travels between processes.

    Attributes:
        field: The tile and its margin, with one level of noise.
        galaxies, measures: Those of the tile.
        neighbours: The galaxies of the margin.
    """

    field: Field
    galaxies: list[Galaxy]
    measures: list[Measures]
    neighbours: list[Galaxy]


def measure_tile(tile: Tile, mosaics: OpenMosaics) -> tuple[TileRows, Scene]:
    """Find, join and measure a tile's galaxies.

    Raises:
        InputError: The mosaic's pixels cannot be read.
    """
    try:
        image = mosaics.get(tile.mosaic.file, tile.mosaic.facts)
        found = find_in_tile(tile, image)
    except UnusableImage as error:
        raise InputError(f"cannot use the mosaic {tile.mosaic.file}: {error}") from None
    field, is_taken = found.field, found.owners >= 0
    measures = measure(field, found.galaxies, is_taken)
    rows = _measured(found, measures, image) | _outlines(found, image)
    plain = Field(field.pixels, field.usual_noise, field.beam)
    return rows, Scene(plain, found.galaxies, measures, found.neighbours)


def _measured(found: Found, measures: list[Measures], image: SkyImage) -> TileRows:
    """Lengths become arcseconds and angles degrees. Pixels follow the file's own row order."""
    columns = np.array(measures, float).reshape(-1, len(Measures._fields)).T
    each, scale, (left, bottom) = Measures(*columns), image.pixel_scale, found.corner
    x, y = each.x + left, each.y + bottom
    north, east = compass(image, x, y)
    axis = np.exp(1j * each.angle)
    position_angle = np.arctan2((axis * east.conj()).real, (axis * north.conj()).real)
    boxes = [(g.x.min(), g.y.min(), g.x.max(), g.y.max()) for g in found.galaxies]
    x_min, y_low, x_max, y_high = (np.array(boxes, int).reshape(-1, 4) + (left, bottom) * 2).T
    y_min, y_max = np.sort([image.file_row(y_low), image.file_row(y_high)], axis=0)
    peaks = np.array([galaxy.peaks[0] for galaxy in found.galaxies]).reshape(-1, 2) + found.corner
    ra, dec = _on_sky(image, x, y)
    return {
        "ra": ra,
        "dec": dec,
        "ra_error": scale * np.hypot(each.x_error * east.real, each.y_error * east.imag),
        "dec_error": scale * np.hypot(each.x_error * north.real, each.y_error * north.imag),
        "size": scale * each.size,
        "flux": each.flux,
        "flux_error": each.flux_error,
        "peak": each.peak,
        "noise": each.noise,
        "snr": each.snr,
        "position_angle": np.degrees(position_angle) % 180,
        "bending_angle": np.degrees(each.bend),
        "x": x,
        "y": image.file_row(y),
        "x_min": x_min,
        "x_max": x_max,
        "y_min": y_min,
        "y_max": y_max,
        "summit": np.column_stack([peaks, *_on_sky(image, *peaks.T)]),
        "area": np.array([len(galaxy.x) * scale**2 for galaxy in found.galaxies], float),
        "clearance": clearances(found),
        "is_doubtful": np.array([galaxy.is_doubtful for galaxy in found.galaxies], bool),
        "is_artefact": np.array([galaxy.is_artefact for galaxy in found.galaxies], bool),
    } | _components(found)


def _components(found: Found) -> TileRows:
    """Each galaxy's number of islands or, with a list, of listed components."""
    count = len(found.galaxies)
    if found.marked is None:
        counts = np.array([len(galaxy.peaks) for galaxy in found.galaxies], int)
        return {"n_components": counts, "members": np.empty((0, 2), int)}
    x, y, rows = found.marked.T
    members = np.column_stack([found.owners[y, x], rows])
    members = members[members[:, 0] < count]
    return {"n_components": np.bincount(members[:, 0], minlength=count), "members": members}


def _outlines(found: Found, image: SkyImage) -> TileRows:
    outlines = [_outline(galaxy) for galaxy in found.galaxies]
    pixels = np.concatenate([np.empty((0, 2)), *outlines]) + found.corner
    vertices = np.column_stack([pixels, *_on_sky(image, *pixels.T)])
    return {"vertices": vertices, "lengths": np.array(list(map(len, outlines)), int)}


def _outline(galaxy: Galaxy) -> np.ndarray:
    """The corners of the closed lines around a galaxy's pixels, with a row of NaN after each."""
    left, bottom = galaxy.x.min() - 1, galaxy.y.min() - 1
    mask = np.zeros((galaxy.y.max() - bottom + 2, galaxy.x.max() - left + 2))
    mask[galaxy.y - bottom, galaxy.x - left] = 1
    parts = []
    for line in map(np.asarray, contour_generator(z=mask).lines(0.5)):
        steps = np.diff(line, axis=0)
        is_corner = (steps != steps[np.arange(len(steps)) - 1]).any(axis=1)
        parts += [line[:-1][is_corner], np.full((1, 2), np.nan)]
    return np.concatenate(parts) + np.array([left, bottom])


def _on_sky(image: SkyImage, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The right ascensions and the declinations of pixels, or NaN."""
    positions = np.full((2, len(x)), np.nan)
    is_known = np.isfinite(x)
    if image.grid and is_known.any():
        positions[:, is_known] = image.grid.position_at(x[is_known], y[is_known])
    return positions


def closed_lines(outline: np.ndarray) -> list[np.ndarray]:
    """One galaxy's `vertices`, as a list of closed lines."""
    ends = np.flatnonzero(np.isnan(outline[:, 0])).tolist()
    return [outline[start + 1 : end] for start, end in zip([-1, *ends], ends, strict=False)]
