"""Finds and measures the galaxy that a cutout is centred on."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from tfrecords_builder.finding.field import Beam, Field
from tfrecords_builder.finding.galaxies import Galaxy, find_galaxies, owner_map
from tfrecords_builder.finding.measuring import measure

_CENTRED_BEAMS, _NEAR_BEAMS = 0.75, 1.5
_AROUND = math.radians(110)  # Even a bent galaxy's arms are this far apart, seen from its host.
# Two lobes flank the centre if it is within this share of their distance from their midpoint.
_FLANKING_SHARE = 0.2
_FLANKING_FLUX_RATIO = 10
_LOBE_BEAMS = 1.5  # A flux over a peak, which is at most 1 for a point.
_MOST_LOBES = 12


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
    galaxies = find_galaxies(field)
    own = _at_centre(field, galaxies)
    if not own:
        return None
    mask = owner_map(field, own) >= 0
    y, x = np.nonzero(mask)
    found = measure(field, y, x, owner_map(field, galaxies) >= 0)
    size, peak, flux, snr = map(float, (found.size, found.peak, found.flux, found.snr))
    return CentralGalaxy(size, peak, flux, snr, mask)


def _at_centre(field: Field, galaxies: list[Galaxy]) -> list[Galaxy]:
    """The galaxy on or around the centre, or else two lobes that flank it, or else a near one."""
    height, width = field.pixels.shape
    centre = complex(width - 1, height - 1) / 2
    offsets = [(galaxy.x + 1j * galaxy.y - centre) / field.beam.width for galaxy in galaxies]
    distances = np.array([np.abs(places).min() for places in offsets])
    nearest = np.argsort(distances)[:_MOST_LOBES].tolist()
    if nearest and distances[nearest[0]] <= _CENTRED_BEAMS:
        return [galaxies[nearest[0]]]

    for index in nearest:
        opposite = offsets[index] / offsets[index][np.abs(offsets[index]).argmin()]
        if (np.abs(np.angle(opposite)) > _AROUND).any():
            return [galaxies[index]]

    lobes = []
    for index in nearest:
        light = field.pixels[galaxies[index].y, galaxies[index].x]
        if light.sum() > _LOBE_BEAMS * field.beam.area * light.max():
            lobes.append((index, np.average(offsets[index], weights=light), light.sum()))
    for (one, place, flux), (other, other_place, other_flux) in itertools.combinations(lobes, 2):
        is_between = abs(place + other_place) / 2 < _FLANKING_SHARE * abs(place - other_place)
        if is_between and max(flux, other_flux) < _FLANKING_FLUX_RATIO * min(flux, other_flux):
            return [galaxies[one], galaxies[other]]
    return [galaxies[index] for index in nearest[:1] if distances[index] <= _NEAR_BEAMS]
