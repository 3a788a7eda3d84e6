"""Measures one galaxy: its position, flux, size and angles, with errors for correlated noise."""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from tfrecords_builder.finding.field import Beam, Field
from tfrecords_builder.imaging.surveys import FWHM_PER_SIGMA

_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)])

# Flux is summed this far beyond the islands: in beams, or as a share of their radius if more.
_RIM_BEAMS, _RIM_SHARE = 0.7, 0.4
_LOST_PER_RIM = 0.4  # What may lie further out still, as a share of the rim's flux.
_OUTLINE_SHARE = 0.01  # What specks and blends add to a resolved source, or take from it.
_BLENDED_SHARE = 1.0  # Of the neighbours' flux in the rim, what may have crossed either way.
_RESOLVED_SIGMAS, _MISFIT_SIGMAS = 2.5, 2.0
_RESOLVED_SHARE = 0.02  # No beam is known better than this.
_POINT_BEAMS = 2.5  # Anything longer is resolved, whatever its flux.
# Weights this many times narrower in variance than the beam suit noise that is as smooth as it.
_SHARPENING = 3
_BENDING_BEAMS = 3.0
_CLIPPED_POINT_PEAKS = 1.05  # A point's flux is its peak, less what was clipped away.


class Measures(NamedTuple):
    """Lengths and positions are pixels, from 0. What a clipped image cannot tell is NaN.

    Attributes:
        x, y: The fitted position of a point source, or else the flux-weighted centre.
        size: The largest extent of the emission, less the beam's wings. A point has the beam's.
        peak, noise: In the pixels' unit, such as Jy/beam.
        flux, flux_error: In the pixels' unit times beams, such as Jy.
        angle: That of the long axis, in radians from +x towards +y, if it is resolved.
        bend: How far its two arms are from a straight line, in radians, if it has a middle.
        is_point: Whether the beam alone fits it, within the noise.
    """

    x: float
    y: float
    x_error: float
    y_error: float
    size: float
    peak: float
    noise: float
    flux: float
    flux_error: float
    angle: float
    bend: float
    is_point: bool = False

    @property
    def snr(self) -> float:
        return self.peak / self.noise


class _Patch(NamedTuple):
    """The pixels around a galaxy, with 0 where they are blank or another galaxy's."""

    pixels: np.ndarray
    neighbours: np.ndarray  # The other galaxies' pixels alone.
    is_own: np.ndarray
    is_usable: np.ndarray
    x: np.ndarray  # One row.
    y: np.ndarray  # One column.


def measure(
    field: Field, y: np.ndarray, x: np.ndarray, is_taken: np.ndarray, stake: float = 0.0
) -> Measures:
    """Measure the galaxy that has these pixels.

    `is_taken` marks those of all galaxies. `stake` is the `Galaxy`'s, and adds to the flux's error.
    """
    beam = field.beam
    rim = max(_RIM_BEAMS * beam.width, _RIM_SHARE * math.sqrt(len(y) / math.pi))
    patch = _patch(field, y, x, is_taken, math.ceil(rim))
    light = np.where(patch.is_own, patch.pixels.clip(np.finfo(np.float32).tiny), 0)
    total = light.sum()
    centre = (light * patch.x).sum() / total, (light * patch.y).sum() / total
    brightest = np.argmax(field.pixels[y, x])
    peak = float(field.pixels[y[brightest], x[brightest]])
    size, bend = _size_and_bend(patch, light, beam.width)
    if field.is_clipped:
        flux, nan = total / beam.area, math.nan
        angle = _long_axis(patch, light, centre, field)
        is_point = size < _POINT_BEAMS * beam.major and flux < _CLIPPED_POINT_PEAKS * peak
        return Measures(*centre, nan, nan, size, peak, nan, flux, nan, angle, bend, is_point)

    noise = field.noise_at(y[brightest], x[brightest])
    down, across = (_correlations(length, field.noise_length) for length in light.shape)

    def error(weights: np.ndarray) -> float:
        """That of the sum of the pixels with these weights."""
        return noise * math.sqrt(max(np.vdot(weights, down @ weights @ across), 0))

    is_near = ndimage.distance_transform_edt(~patch.is_own) <= rim
    aperture = patch.is_usable & is_near
    summing = aperture / beam.area
    flux = np.vdot(summing, patch.pixels)
    blended = _BLENDED_SHARE * patch.neighbours[is_near].sum() / beam.area
    confusion = math.hypot(stake * noise, blended)

    if size < _POINT_BEAMS * beam.major:
        place, shape = _fit_point(patch, centre, field)
        fitting = shape**_SHARPENING * patch.is_usable
        fitting /= np.vdot(fitting, shape)
        height = np.vdot(fitting, patch.pixels)
        share = np.vdot(summing, shape)  # Of a point's flux, in the aperture.
        excess, by_chance = flux - share * height, error(summing - share * fitting)
        if excess < _RESOLVED_SIGMAS * by_chance + _RESOLVED_SHARE * height:
            x_error, y_error = (
                error(slope) / np.vdot(slope, slope) / max(height, noise)
                for slope in _slopes(patch, place, shape, field)
            )
            # If the sum and the fit differ by more than noise can explain, either may be right.
            misfit = math.sqrt(max(excess**2 - (_MISFIT_SIGMAS * by_chance) ** 2, 0))
            flux_error = math.hypot(error(fitting), misfit, confusion)
            fitted = beam.major, height, noise, height, flux_error
            return Measures(*place, x_error, y_error, *fitted, math.nan, math.nan, is_point=True)

    # Pixels cross the islands' edge with the noise, so the errors are those of the aperture.
    x_error = error(aperture * (patch.x - centre[0])) / total
    y_error = error(aperture * (patch.y - centre[1])) / total
    lost = _LOST_PER_RIM * max(flux - total / beam.area, 0)
    flux_error = math.hypot(error(summing), lost, _OUTLINE_SHARE * flux, confusion)
    angle = _long_axis(patch, light, centre, field)
    return Measures(*centre, x_error, y_error, size, peak, noise, flux, flux_error, angle, bend)


def _patch(field: Field, y: np.ndarray, x: np.ndarray, is_taken: np.ndarray, rim: int) -> _Patch:
    top, left = max(y.min() - rim, 0), max(x.min() - rim, 0)
    box = np.s_[top : y.max() + rim + 1, left : x.max() + rim + 1]
    pixels = field.pixels[box].astype(float)
    is_own = np.zeros(pixels.shape, bool)
    is_own[y - top, x - left] = True
    is_others = is_taken[box] & ~is_own
    is_usable = np.isfinite(pixels) & ~is_others
    rows, columns = np.arange(len(pixels)) + top, np.arange(pixels.shape[1]) + left
    usable, neighbours = np.where(is_usable, pixels, 0), np.where(is_others, pixels, 0)
    return _Patch(usable, neighbours, is_own, is_usable, columns[None], rows[:, None])


@functools.lru_cache(64)
def _correlations(count: int, length: float) -> np.ndarray:
    """Those of the noise between `count` pixels in a line."""
    gaps = np.arange(count)[:, None] - np.arange(count)
    return np.exp(-0.5 * np.minimum((gaps / length) ** 2, 100))


@functools.lru_cache(64)
def _inverse_covariance(beam: Beam) -> np.ndarray:
    to_sigmas = beam.to_widths() * FWHM_PER_SIGMA
    return to_sigmas @ to_sigmas.T


def _fit_point(
    patch: _Patch, start: tuple[float, float], field: Field
) -> tuple[tuple[float, float], np.ndarray]:
    """The position of the beam that fits best, within half a beam of `start`, and that beam."""
    (xx, xy), (_, yy) = _inverse_covariance(field.beam)
    reach = field.beam.width / 2

    def shape_at(x: float, y: float) -> np.ndarray:
        dx, dy = patch.x - x, patch.y - y
        return np.exp(-0.5 * (xx * dx**2 + yy * dy**2) - xy * dx * dy)

    x, y = start
    for _ in range(2):
        seen = shape_at(x, y) * patch.pixels
        if (total := seen.sum()) <= 0:
            break
        # Seen through its own shape, a beam's centroid lies halfway to its true place.
        x = min(max(2 * (seen * patch.x).sum() / total - x, start[0] - reach), start[0] + reach)
        y = min(max(2 * (seen * patch.y).sum() / total - y, start[1] - reach), start[1] + reach)
    return (x, y), shape_at(x, y)


def _slopes(
    patch: _Patch, place: tuple[float, float], shape: np.ndarray, field: Field
) -> tuple[np.ndarray, np.ndarray]:
    """How a point's pixels change as it moves in x, and in y."""
    (xx, xy), (_, yy) = _inverse_covariance(field.beam)
    dx, dy = patch.x - place[0], patch.y - place[1]
    return shape * (xx * dx + xy * dy), shape * (xy * dx + yy * dy)


def _long_axis(
    patch: _Patch, light: np.ndarray, centre: tuple[float, float], field: Field
) -> float:
    dx, dy = patch.x - centre[0], patch.y - centre[1]
    xx, xy, yy = ((light * term).sum() / light.sum() for term in (dx * dx, dx * dy, dy * dy))
    (beam_xx, beam_xy), (_, beam_yy) = np.linalg.inv(_inverse_covariance(field.beam))
    return 0.5 * math.atan2(2 * (xy - beam_xy), (xx - beam_xx) - (yy - beam_yy))


def _size_and_bend(patch: _Patch, light: np.ndarray, beam: float) -> tuple[float, float]:
    # Without this a bright point would be three beams wide, and a faint one less than one.
    is_body = light > 0.5 * ndimage.maximum_filter(light, 2 * math.ceil(beam / 2) + 1)
    points = np.argwhere(is_body)[:, ::-1]
    outermost = points[(points @ DIRECTIONS).argmax(axis=0)]
    spans = np.linalg.norm(outermost[:, None] - outermost, axis=-1)
    one, other = outermost[list(np.unravel_index(spans.argmax(), spans.shape))]
    length = spans.max()
    size = max(length + 1, beam)
    if size < _BENDING_BEAMS * beam:
        return size, math.nan

    weights = light[is_body]
    along = (points - one) @ (other - one) / length**2

    def centre_between(low: float, high: float) -> np.ndarray:
        part = weights * ((along >= low) & (along <= high))
        return part @ points / part.sum() if part.any() else np.full(2, np.nan)

    middle = centre_between(0.35, 0.65)
    arriving = complex(*(middle - centre_between(-1, 0.15)))
    leaving = complex(*(centre_between(0.85, 2) - middle))
    return size, abs(float(np.angle(leaving * arriving.conjugate())))
