"""Simulates what most of a survey holds, and no labelled sample does: points, discs, artefacts.

Each function gives a square image with no noise and a peak of 1 near its centre. Lengths are in
pixels, and `beam` is the FWHM.
"""

import numpy as np
from scipy.ndimage import gaussian_filter

from tfrecords_builder.imaging.surveys import FWHM_PER_SIGMA

PROFILES = ("gaussian", "exponential", "uniform")


def point(rng: np.random.Generator, side: int, beam: float) -> np.ndarray:
    """One beam, which may be a little elliptical, and a little wider or narrower than is stated."""
    width, elongation = beam * rng.uniform(0.92, 1.08), rng.uniform(1, 1.15)
    radius = _elliptical_radius(rng, side, width * elongation / 2, width / elongation / 2)
    return 0.5 ** np.minimum(radius**2, 100)


def smooth_blob(
    rng: np.random.Generator, side: int, beam: float, size: float, profile: str = "gaussian"
) -> np.ndarray:
    """An ellipse with one of the `PROFILES`, at a random inclination, seen through the beam.

    `size` is the major axis that holds half of the light or, for a uniform disc, all of it.
    """
    minor = max(size * rng.uniform(0.25, 1), 1.0)
    radius = _elliptical_radius(rng, side, max(size, 1.0) / 2, minor / 2)
    if profile == "uniform":
        light = np.clip((1 - radius) * minor / 2 + 0.5, 0, 1)  # With an edge one pixel wide.
    elif profile == "exponential":
        light = np.exp(-1.678 * np.minimum(radius, 30))
    else:
        light = 0.5 ** np.minimum(radius**2, 100)
    seen = gaussian_filter(light, beam / FWHM_PER_SIGMA)
    return seen / seen.max()


def chance_pair(rng: np.random.Generator, side: int, beam: float) -> np.ndarray:
    """A point, with an unrelated one 2 to 12 beams away that may be the brighter."""
    offset = beam * rng.uniform(2, 12) * np.exp(2j * np.pi * rng.random())
    other = np.roll(point(rng, side, beam), (round(offset.imag), round(offset.real)), (0, 1))
    return point(rng, side, beam) + other * 10 ** rng.uniform(-1, 1)


def sidelobes(rng: np.random.Generator, side: int, beam: float) -> np.ndarray:
    """A point amid the rings and spokes that imperfect calibration leaves, at up to 5% of it."""
    place = _places(side)
    radius, angle = np.abs(place) / beam, np.angle(place)
    turn, phase, other_phase = rng.uniform(0, 2 * np.pi, 3)
    rings = np.cos(2 * np.pi * radius / rng.uniform(1.5, 4) + phase)
    spokes = np.cos(rng.choice([1, 2, 3, 6]) * (angle - turn)) ** rng.choice([1, 3, 9])
    mottle = gaussian_filter(rng.normal(size=(side, side)), beam / FWHM_PER_SIGMA)
    ring_share = rng.random()
    pattern = ring_share * rings * np.cos(angle * rng.integers(3) + other_phase)
    pattern += (1 - ring_share) * spokes * (0.6 + 0.4 * rings) + 0.3 * mottle / mottle.std()
    fading = np.minimum(radius / 1.5, 1) / (1 + radius / rng.uniform(2, 8))
    return point(rng, side, beam) + 10 ** rng.uniform(-2.5, -1.3) * pattern * fading


def _places(side: int) -> np.ndarray:
    """Each pixel's place from the centre, as x + iy."""
    axis = np.arange(side) - (side - 1) / 2
    return axis + 1j * axis[:, None]


def _elliptical_radius(
    rng: np.random.Generator, side: int, major: float, minor: float
) -> np.ndarray:
    """Is 1 on an ellipse with these semi-axes, at a random angle, within half a pixel of centre."""
    centre = complex(*rng.uniform(-0.5, 0.5, 2))
    turned = (_places(side) - centre) * np.exp(2j * np.pi * rng.random())
    return np.hypot(turned.real / major, turned.imag / minor)
