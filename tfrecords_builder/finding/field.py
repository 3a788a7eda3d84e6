"""A piece of radio sky, with the beam and the noise that it was seen with."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tfrecords_builder.imaging.preprocessing import CLIP_SIGMAS
from tfrecords_builder.imaging.surveys import FWHM_PER_SIGMA

_NOISE_SAMPLE_SIDE = 256  # Enough pixels to tell how the noise is correlated.
_SQUARE_MEDIAN = 0.4549  # The median of the square of a unit normal variable.


class Beam(NamedTuple):
    """A beam's FWHM in pixels, and its major axis's `angle` in radians from +x towards +y.

    With no angle, it is taken as the round beam of the same area.
    """

    major: float
    minor: float
    angle: float = math.nan

    @property
    def width(self) -> float:
        """The FWHM of the round beam of the same area."""
        return math.sqrt(self.major * self.minor)

    @property
    def area(self) -> float:
        """The sum of a point source's pixels, if its peak is 1."""
        return 2 * math.pi * (self.width / FWHM_PER_SIGMA) ** 2

    def to_widths(self) -> np.ndarray:
        """The matrix for `(x, y) @ matrix`, after which the beam is round, with a FWHM of 1."""
        if math.isnan(self.angle):
            return np.eye(2) / self.width
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        return np.array([[cos, -sin], [sin, cos]]) / (self.major, self.minor)


@dataclass(frozen=True)
class Field:
    """Pixels `(height, width)` with no background, and NaN where blank.

    `noise` is one level or a map, in the pixels' unit. It is 0 for an image that is already
    clipped, in which every pixel above zero is emission.
    """

    pixels: np.ndarray
    noise: np.ndarray | float
    beam: Beam

    @cached_property
    def is_clipped(self) -> bool:
        return not np.any(self.noise)

    @cached_property
    def heights(self) -> np.ndarray:
        """The pixels in units of the noise, or as they are if clipped. Blank ones are 0."""
        heights = self.pixels if self.is_clipped else self.pixels / self.noise
        return np.where(np.isfinite(heights), heights, 0).astype(np.float32, copy=False)

    @cached_property
    def is_emission(self) -> np.ndarray:
        return self.heights > (0 if self.is_clipped else CLIP_SIGMAS)

    @cached_property
    def usual_noise(self) -> float:
        """The median noise, which bright sources do not raise."""
        return float(np.median(np.atleast_2d(self.noise)[::16, ::16]))

    def noise_at(self, y: int, x: int) -> float:
        return float(self.noise[y, x] if isinstance(self.noise, np.ndarray) else self.noise)

    @cached_property
    def noise_length(self) -> float:
        """The deviation, in pixels, of the Gaussian that the noise's autocorrelation follows.

        In a plain interferometer image this is the beam's own. Smoothing and weighting change it
        by as much as half, and the errors of fluxes with it, so it is measured.
        """
        lag = max(1, round(self.beam.width / 2))
        step = max(1, min(self.pixels.shape) // _NOISE_SAMPLE_SIDE, round(self.beam.width))
        heights = self.heights
        here = heights[:-lag:step, :-lag:step]
        right, above = heights[:-lag:step, lag::step], heights[lag::step, :-lag:step]
        is_sky = (here != 0) & (np.abs(here) < 4)
        beam_length = self.beam.width / FWHM_PER_SIGMA
        if is_sky.sum() < 100:
            return beam_length
        changes = np.concatenate([(right - here)[is_sky], (above - here)[is_sky]])
        correlation = 1 - np.median(changes**2) / _SQUARE_MEDIAN / 2
        length = lag / math.sqrt(-2 * math.log(np.clip(correlation, 1e-6, 0.99)))
        return min(length, 2 * beam_length)
