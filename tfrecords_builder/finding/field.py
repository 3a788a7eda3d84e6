"""A piece of radio sky, with the beam and the noise that it was seen with."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tfrecords_builder.imaging.preprocessing import CLIP_SIGMAS
from tfrecords_builder.imaging.surveys import FWHM_PER_SIGMA

_NOISE_SAMPLE_SIDE = 256  # Enough pixels to tell how the noise is correlated.
_FEWEST_NOISE_PIXELS = 100
_LONE_PANEL_HEIGHT = 2**30
PANEL_DISTANCE = 1e6  # Further than anything is sought, in pixels or beams.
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

    With a `panel_height`, it is a stack of separate cutouts, one above the other. They are searched
    at once, and none of them affects what is found in another.
    """

    pixels: np.ndarray
    noise: np.ndarray | float
    beam: Beam
    panel_height: int | None = None

    def panel_and_row[Row: (int, np.ndarray)](self, y: Row) -> tuple[Row, Row]:
        """The panel that holds a row of the field, and the row's number in it."""
        return divmod(y, self.panel_height or _LONE_PANEL_HEIGHT)

    def box(self, top: int, bottom: int, left: int, right: int, rim: int) -> tuple[slice, slice]:
        """These rows and columns, the last included, with as much of a `rim` as their panel has."""
        height, width = self.panel_height or len(self.pixels), self.pixels.shape[1]
        first = top - top % height
        rows = slice(max(top - rim, first), min(bottom + rim + 1, first + height))
        return rows, slice(max(left - rim, 0), min(right + rim + 1, width))

    @cached_property
    def is_clipped(self) -> bool:
        return not np.any(self.noise)

    @cached_property
    def heights(self) -> np.ndarray:
        """The pixels in units of the noise, or as they are if clipped. Blank ones are 0."""
        heights = self.pixels if self.is_clipped else self.pixels / self.noise
        heights = heights.astype(np.float32, copy=False)
        is_known = np.isfinite(heights)
        return heights if is_known.all() else np.where(is_known, heights, 0)

    @cached_property
    def is_emission(self) -> np.ndarray:
        return self.heights > (0 if self.is_clipped else CLIP_SIGMAS)

    @cached_property
    def usual_noise(self) -> float:
        """The median noise, which bright sources do not raise."""
        return float(np.median(np.atleast_2d(self.noise)[::16, ::16]))

    def noise_lengths(self, y: np.ndarray) -> np.ndarray:
        """The deviation, in pixels, of the noise's autocorrelation, in the panel of each row."""
        height = self.panel_height or len(self.pixels)
        tops, places = np.unique(y - y % height, return_inverse=True)
        panels = (self.heights[top : top + height] for top in tops.tolist())
        return np.array([_noise_length(panel, self.beam.width) for panel in panels])[places]


def apart_by_panel(places: np.ndarray, panels: np.ndarray) -> np.ndarray:
    """Complex places as points for a `KDTree`, in which other panels are out of reach."""
    return np.stack([places.real, places.imag, panels * PANEL_DISTANCE], axis=1)


def _noise_length(heights: np.ndarray, beam: float) -> float:
    """The deviation of the Gaussian that the noise's autocorrelation follows.

    In a plain interferometer image this is the beam's own. Smoothing and weighting change it by as
    much as half, and the errors of fluxes with it, so it is measured.
    """
    lag = max(1, round(beam / 2))
    step = max(1, min(heights.shape) // _NOISE_SAMPLE_SIDE, round(beam))
    here, beam_length = heights[:-lag:step, :-lag:step], beam / FWHM_PER_SIGMA
    if here.size < _FEWEST_NOISE_PIXELS:
        return beam_length
    is_sky = (here != 0) & (np.abs(here) < 4)
    if np.count_nonzero(is_sky) < _FEWEST_NOISE_PIXELS:
        return beam_length
    right, above = heights[:-lag:step, lag::step], heights[lag::step, :-lag:step]
    changes = np.concatenate([(right - here)[is_sky], (above - here)[is_sky]])
    correlation = 1 - np.median(changes**2) / _SQUARE_MEDIAN / 2
    length = lag / math.sqrt(-2 * math.log(np.clip(correlation, 1e-6, 0.99)))
    return min(length, 2 * beam_length)
