"""The pre-processing of Tang et al. (2019), for arrays of NumPy or `keras.ops` alike.

Images have the axes `(..., height, width, channels)`, and NaN marks a blank pixel. `xp` is the
module that the arrays belong to. The order is always: noise, clip, resample and crop, scale.
"""

import math
from typing import Any

import numpy as np

Array = Any

CLIP_SIGMAS = 3.0
SURE_SIGMAS = 5.0  # A peak that noise alone seldom reaches.
NOISE_ITERATIONS = 5
PAPER_FIELD = 150
_IMAGE_AXES = (-3, -2, -1)
# NVSS is stored in steps of 0.1 mJy, which alone makes about 7% of its pixels zero.
_ZERO_FILL_SHARE = 0.2


def rotation_side(field: float) -> int:
    """The even side, in pixels, that holds a square `field` at any angle."""
    return 2 * math.ceil(field / math.sqrt(2))


def blank_zero_fill(images: Array, xp: Any = np) -> Array:
    """Blank infinities, and the zeros with which a service fills sky that it does not cover.

    An image with no negative pixel has been clipped, so its zeros are real.
    """

    def count(mask: Array) -> Array:
        return xp.sum(mask, axis=_IMAGE_AXES, keepdims=True)

    finite, zero = xp.isfinite(images), xp.equal(images, 0)
    mostly_zero = count(zero) * round(1 / _ZERO_FILL_SHARE) > count(finite)
    filled = mostly_zero & xp.any(images < 0, axis=_IMAGE_AXES, keepdims=True)
    return xp.where(finite & ~(zero & filled), images, np.nan)


def measure_noise(image: np.ndarray) -> float:
    """The standard deviation that `astropy.stats.sigma_clipped_stats(image, sigma=3)` gives.

    Blank pixels are left out; with no others the noise is 0. The pixels are sorted once, so that
    each round of clipping only narrows a slice.

    >>> measure_noise(np.array([-1.0, 1.0] * 50 + [1000.0, np.nan]))
    1.0
    """
    pixels = np.sort(image, axis=None)
    pixels = pixels[: np.searchsorted(pixels, pixels.dtype.type(np.inf))].astype(np.float64)
    if not pixels.size:
        return 0.0
    pixels -= pixels[pixels.size // 2]  # Keeps the sums of squares well conditioned.
    for _ in range(NOISE_ITERATIONS + 1):
        count = pixels.size
        variance = np.einsum("i,i", pixels, pixels) / count - (pixels.sum() / count) ** 2
        noise = math.sqrt(max(variance, 0.0))
        median = (pixels[(count - 1) // 2] + pixels[count // 2]) / 2
        low = pixels.searchsorted(median - CLIP_SIGMAS * noise)
        high = pixels.searchsorted(median + CLIP_SIGMAS * noise, "right")
        if high - low in (0, count):
            break
        pixels = pixels[low:high]
    return float(np.float32(noise))


def clip(images: Array, noise: Array, xp: Any = np) -> Array:
    """Zero the blank pixels and those at or below three times each image's `noise`."""
    threshold = CLIP_SIGMAS * xp.array(noise, "float32")[..., None, None, None]
    return xp.where(images > threshold, images, 0.0)


def scale(images: Array, xp: Any = np) -> Array:
    """Stretch each clipped image from its lowest pixel to its peak onto 0-1. A flat one gives 0."""
    low = xp.min(images, axis=_IMAGE_AXES, keepdims=True)
    span = xp.max(images, axis=_IMAGE_AXES, keepdims=True) - low
    return (images - low) / xp.where(span > 0, span, 1.0)


def to_8bit(images: Array, xp: Any = np) -> Array:
    """Scale clipped images to the whole numbers 0-255, truncating as the paper's authors did."""
    return xp.floor(scale(images, xp) * 255.0)


def fit_square(image: np.ndarray, side: int, fill: float = np.nan) -> np.ndarray:
    """Crop or pad one image about its centre to `side` by `side` pixels."""
    height, width = image.shape[:2]
    if height == width == side:
        return image
    return window(image, (height - side) // 2, (width - side) // 2, side, fill)


def window(image: Array, top: int, left: int, side: int, fill: float = np.nan) -> np.ndarray:
    """A float32 square from `[top, left]` on, with `fill` past the edge. Nothing else is read."""
    height, width, *channels = image.shape
    square = np.full((side, side, *channels), fill, np.float32)
    y0, y1, x0, x1 = max(top, 0), min(top + side, height), max(left, 0), min(left + side, width)
    if y0 < y1 and x0 < x1:
        square[y0 - top : y1 - top, x0 - left : x1 - left] = image[y0:y1, x0:x1]
    return square
