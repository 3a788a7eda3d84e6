"""Finds and measures the galaxy that a cutout is centred on."""

import math
from typing import NamedTuple

import numpy as np

from tfrecords_builder.finding.field import Beam, Field
from tfrecords_builder.finding.islands import Islands, find_islands
from tfrecords_builder.finding.joining import join_islands
from tfrecords_builder.finding.measuring import measure

_CENTRED_BEAMS, _NEAR_BEAMS = 0.75, 1.5
# Two lobes flank the centre if it is within this share of their distance from their midpoint.
_FLANKING_SHARE = 0.2
_FLANKING_BEAMS, _FLANKING_FLUX_RATIO = 50, 10
_LOBE_BEAMS = 1.5  # A flux over a peak, which is at most 1 for a point.
_MOST_LOBES = 30


class CentralGalaxy(NamedTuple):
    """What `central_galaxy` measures.

    Attributes:
        size: The largest extent, in pixels. A point source has the beam's.
        peak: In the pixels' unit, such as Jy/beam.
        flux: In the pixels' unit times beams, such as Jy.
        snr: The peak over the noise, or NaN for a clipped image.
        mask: Which of the cutout's pixels are the galaxy's.
    """

    size: float
    peak: float
    flux: float
    snr: float
    mask: np.ndarray


def central_galaxy(
    pixels: np.ndarray, noise: float, beam: float | tuple[float, float]
) -> CentralGalaxy | None:
    """Find the islands of the galaxy at a cutout's centre, as in a mosaic, and measure them.

    Args:
        pixels: `(height, width)`, with no background, and NaN where blank.
        noise: In the pixels' unit, or 0 if they are already clipped.
        beam: Its FWHM in pixels, or its major and minor ones.

    Returns:
        The galaxy, or None if nothing is detected at the centre or on both sides of it.
    """
    major, minor = np.broadcast_to(beam, 2).tolist()
    field = Field(pixels, float(noise), Beam(major, minor))
    islands = find_islands(field)
    if not islands.is_sure.any():
        return None
    galaxies = join_islands(field, islands)
    is_detected = np.isin(galaxies, galaxies[islands.is_sure])[islands.numbers]
    is_own = _central_pixels(field, islands, galaxies[islands.numbers], is_detected)
    if not is_own.any():
        return None
    mask, is_taken = np.zeros((2, *pixels.shape), bool)
    is_taken[islands.y[is_detected], islands.x[is_detected]] = True
    mask[islands.y[is_own], islands.x[is_own]] = True
    found = measure(field, islands.y[is_own], islands.x[is_own], is_taken)
    snr = math.nan if field.is_clipped else found.peak / found.noise
    return CentralGalaxy(float(found.size), float(found.peak), float(found.flux), float(snr), mask)


def _central_pixels(
    field: Field, islands: Islands, owners: np.ndarray, is_detected: np.ndarray
) -> np.ndarray:
    """Which of the islands' pixels are the central galaxy's. `owners` gives each one's galaxy."""
    height, width = field.pixels.shape
    offsets = (islands.x - (width - 1) / 2 + 1j * (islands.y - (height - 1) / 2)) / field.beam.width
    distances = np.where(is_detected, np.abs(offsets), np.inf)
    if distances.min() > _CENTRED_BEAMS:
        lobes = _flanking_galaxies(field, islands, offsets, owners, is_detected)
        if len(lobes) or distances.min() > _NEAR_BEAMS:
            return np.isin(owners, lobes)
    return owners == owners[distances.argmin()]


def _flanking_galaxies(
    field: Field, islands: Islands, offsets: np.ndarray, owners: np.ndarray, is_detected: np.ndarray
) -> np.ndarray:
    """The owners of the closest two lobes about the centre, where a host with no core would lie.

    `offsets` are those of the islands' pixels from the centre, as complex numbers of beams.
    """
    sums = np.add.reduceat(islands.heights, islands.starts)
    places = np.add.reduceat(islands.heights * offsets, islands.starts) / sums
    is_extended = sums > _LOBE_BEAMS * field.beam.area * islands.heights[islands.starts]
    near = np.flatnonzero(is_detected[islands.starts] & (np.abs(places) < _FLANKING_BEAMS))
    near = near[np.argsort(np.abs(places[near]))[:_MOST_LOBES]]
    one, other = near[np.array(np.triu_indices(len(near), 1))]
    island_owners = owners[islands.starts]

    spans = np.abs(places[one] - places[other])
    off_centre = np.abs(places[one] + places[other]) / 2
    are_alike = np.abs(np.log(sums[one] / sums[other])) < math.log(_FLANKING_FLUX_RATIO)
    are_lobes = are_alike & is_extended[one] & is_extended[other]
    are_joined = island_owners[one] == island_owners[other]
    flank = are_joined & (off_centre < 2 * _FLANKING_SHARE * spans)
    flank |= are_lobes & (off_centre < _FLANKING_SHARE * spans)
    if not flank.any():
        return np.empty(0, int)
    best = np.argmin(np.where(flank, spans, np.inf))
    return island_owners[[one[best], other[best]]]
