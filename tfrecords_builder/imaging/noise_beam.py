"""Measures a radio image's beam from its noise, whose grains are about one beam wide."""

import math
from typing import Any

import numpy as np

from tfrecords_builder.imaging import preprocessing

_SOURCE_SIGMAS = 4.0
_SOURCE_MARGIN_PIXELS = 5
_LAGS = (1, 2, 3, 4, 6, 8, 11, 16)
# The lag is the first at whose double the noise has lost this share of its correlation.
_LOST_CORRELATION = 0.4
# A Gaussian beam is 2 to 5 such lags wide. Anything else is white noise or a sloping background.
_FEWEST_LAGS_A_BEAM, _MOST_LAGS_A_BEAM = 1.9, 6.0
_FEWEST_BEAMS = 50  # Of empty sky.
_FEWEST_LEVELS = 4  # Within a sigma of the sky. Coarser steps add white noise of their own.
_BRIGHT_SIGMAS = 20.0  # A peak whose width the noise changes by only a few percent.
_PATCH_SIDE = 256
_PATCHES_A_SIDE = 4


def measure_beam(image: Any) -> float:
    """The FWHM, in pixels, of the round beam that the noise's autocorrelation shows.

    An interferometer's noise is correlated as its beam is shaped. Neither the units nor an
    offset change the result, and sources are left out of it. In an image that was smoothed to
    its beam the grains are up to 1.41 times too wide, and a sharper bright source corrects that.

    Args:
        image: Grey pixels, `(height, width)`, with NaN where blank, or any open image that can
            be sliced. Of a wide one only a few patches are read, and their median is taken.

    Returns:
        The width, or NaN where the noise cannot tell it: the image is clipped, its noise is
        white or coarsely stepped, or it holds fewer than 50 beams of empty sky.
    """
    height, width = image.shape
    patches = [image[rows, columns] for rows in _spans(height) for columns in _spans(width)]
    patches = [preprocessing.blank_zero_fill(np.atleast_3d(patch)) for patch in patches]
    widths = [_width_in(patch[..., 0]) for patch in patches if not preprocessing.is_blank(patch)]
    found = [each for each in widths if math.isfinite(each)]
    return float(np.median(found)) if 2 * len(found) > len(widths) else math.nan


def _spans(length: int) -> list[slice]:
    """The ranges of the patches along one axis. A short axis is taken whole."""
    count = min(length // _PATCH_SIDE, _PATCHES_A_SIDE)
    if count < 2:
        return [slice(0, length)]
    middles = [(2 * number + 1) * length // (2 * count) for number in range(count)]
    return [slice(middle - _PATCH_SIDE // 2, middle + _PATCH_SIDE // 2) for middle in middles]


def _width_in(patch: np.ndarray) -> float:
    from scipy import ndimage  # Slow to import.

    background, noise = preprocessing.measure_sky(patch)
    if not noise:
        return math.nan
    sigmas = (patch - background) / noise
    if np.unique(sigmas[np.abs(sigmas) < 1]).size < _FEWEST_LEVELS:
        return math.nan
    is_source = ndimage.maximum_filter(np.abs(sigmas) > _SOURCE_SIGMAS, _SOURCE_MARGIN_PIXELS)
    sky = np.where(is_source, np.nan, sigmas)
    width = math.sqrt(_width_down(sky) * _width_down(sky.T))
    if not np.isfinite(sky).sum() >= _FEWEST_BEAMS * width**2:
        return math.nan
    return float(
        np.clip(_width_of_peak(sigmas, round(width / 4) or 1), width / math.sqrt(2), width)
    )


def _width_of_peak(sigmas: np.ndarray, lag: int) -> float:
    """The FWHM of the Gaussian that curves as the brightest peak does, or infinity if it is faint.

    Nothing on the sky can look sharper than the beam.
    """
    inner = sigmas[lag:-lag, lag:-lag]
    y, x = np.add(np.unravel_index(np.nanargmax(inner), inner.shape), lag)
    around = sigmas[[y - lag, y + lag, y, y], [x, x, x - lag, x + lag]]
    if sigmas[y, x] < _BRIGHT_SIGMAS or not (around > 0).all():
        return math.inf
    halvings = np.log2(sigmas[y, x] / around).reshape(2, 2).mean(axis=1)  # Along each axis.
    return 2 * lag / halvings.prod() ** 0.25 if (halvings > 0).all() else math.inf


def _width_down(sky: np.ndarray) -> float:
    """The FWHM along the first axis, of noise with a deviation of 1.

    It comes from how much more pixels differ at two lags than at one. Unlike the correlation's own
    half width, that is blind to faint emission and to the broad wings of an uncleaned beam.
    """
    for lag in _LAGS:
        far = _semivariance(sky, 2 * lag)
        if far >= _LOST_CORRELATION:
            break
    else:
        return math.nan
    near = _semivariance(sky, lag)
    # With a Gaussian correlation of c at one lag, far / near is (1 - c^4) / (1 - c).
    lags_a_beam = np.linspace(_FEWEST_LAGS_A_BEAM, _MOST_LAGS_A_BEAM)
    correlations = 0.5 ** (4 / lags_a_beam**2)
    growths = (1 - correlations**4) / (1 - correlations)
    growth = far / near if near > 0 else math.nan
    return lag * float(np.interp(growth, growths, lags_a_beam, left=math.nan, right=math.nan))


def _semivariance(sky: np.ndarray, lag: int) -> float:
    """Half the mean squared difference between known pixels that are `lag` rows apart."""
    differences = sky[lag:] - sky[:-lag]
    known = differences[np.isfinite(differences)]
    return float(np.mean(known**2)) / 2 if known.size else math.nan
