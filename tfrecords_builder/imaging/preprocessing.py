"""The pre-processing of Tang et al. (2019), for arrays of NumPy or `keras.ops` alike.

Images have the axes `(..., height, width, channels)`, and NaN marks a blank pixel. `xp` is the
module that the arrays belong to. The order is always: level, clip, resample and crop, scale.
"""

import math
from typing import Any

import numpy as np

Array = Any

CLIP_SIGMAS = 3.0
SURE_SIGMAS = 5.0  # A peak that noise alone seldom reaches.
NOISE_ITERATIONS = 5
PAPER_FIELD = 150
WIDEST_PICTURE = 512  # The central square of a colour picture in which its galaxy is looked for.
_IMAGE_AXES = (-3, -2, -1)
# NVSS is stored in steps of 0.1 mJy, which alone makes about 7% of its pixels zero.
_ZERO_FILL_SHARE = 0.2
_EXACT_SHARE = 1e-5  # A sum that subtraction has cut below this share has lost too many digits.
# An image is already clipped if more than these shares of it hold its lowest or its median value.
# The second is for a floor that JPEG's ripples dip under.
CLIPPED_AT_LOWEST, CLIPPED_AT_MEDIAN = 1 / 4, 2 / 3


def rotation_side(field: float) -> int:
    """The even side, in pixels, that holds a square `field` at any angle."""
    return 2 * math.ceil(field / math.sqrt(2))


def blank_zero_fill(images: Array, xp: Any = np) -> Array:
    """Blank infinities, and the zeros with which a service fills sky that it does not cover.

    An image with no negative pixel has been clipped, so its zeros are real. So are those of a
    coarsely stepped image, which are scattered, whereas a fill is of one piece.
    """

    def count(mask: Array) -> Array:
        return xp.sum(mask, axis=_IMAGE_AXES, keepdims=True)

    finite, zero = xp.isfinite(images), xp.equal(images, 0)
    if xp is np and finite.all():  # Most images end here, at a tenth of the cost.
        pixels_each = math.prod(images.shape[-3:])
        if np.count_nonzero(zero) * round(1 / _ZERO_FILL_SHARE) <= pixels_each:
            return images
    mostly_zero = count(zero) * round(1 / _ZERO_FILL_SHARE) > count(finite)
    inner = zero[..., 1:, 1:, :] & zero[..., :-1, :-1, :]
    solid = count(inner) * 5 > count(zero) * 4
    filled = mostly_zero & solid & xp.any(images < 0, axis=_IMAGE_AXES, keepdims=True)
    return xp.where(finite & ~(zero & filled), images, np.nan)


def is_blank(images: Array, xp: Any = np) -> Array:
    """Whether each image's pixels are all NaN, or all alike."""
    if xp is np and images.ndim == 3:  # Two pixels nearly always settle it.
        one, other = images.item(images.size // 3), images.item(images.size // 2)
        if 0 < abs(one - other) < math.inf:
            return np.False_
    known = xp.isfinite(images)
    if xp is np and known.all():
        return images.max(_IMAGE_AXES) <= images.min(_IMAGE_AXES)
    highest = xp.max(xp.where(known, images, -np.inf), axis=_IMAGE_AXES)
    lowest = xp.min(xp.where(known, images, np.inf), axis=_IMAGE_AXES)
    return highest <= lowest


def is_blank_at_centre(images: Array, xp: Any = np) -> Array:
    """Whether each image's four central pixels are all NaN."""
    return xp.all(xp.isnan(crop_centre(images, 2, xp=xp)), axis=_IMAGE_AXES)


def is_colour(images: Array, xp: Any = np) -> Array:
    """Whether each image's channels differ anywhere. Three equal channels are grey."""
    if xp is np and images.shape[2:] == (1,):
        return np.False_
    if xp is np and images.ndim == 3 and is_colour(images[None, ::16, ::16])[0]:
        return np.True_  # A few pixels nearly always settle it.
    first, others = images[..., :1], images[..., 1:]
    return xp.any((others < first) | (others > first), axis=_IMAGE_AXES)


def measure_sky(image: np.ndarray) -> tuple[float, float]:
    """The level of the empty sky, and its noise. Neither depends on the units or on an offset.

    Args:
        image: One grey image of any shape, as FITS pixels or a picture, with NaN where blank.

    Returns:
        The mean and the standard deviation of the pixels after clipping at 3 sigma, in the image's
        units. An image that is already clipped gives its floor and 0, and a blank one 0 and 0.

    >>> measure_sky(np.array([4.0, 5.0, 6.0, 7.0, 8.0] * 20 + [1000.0, np.nan]))[0]
    6.0
    >>> measure_sky(np.array([2.0] * 90 + [3.0, 7.0, 50.0]))
    (2.0, 0.0)
    """
    pixels = _sorted_known(image)
    if not pixels.size:
        return 0.0, 0.0
    for floor, share in (
        (pixels[pixels.size // 2], CLIPPED_AT_MEDIAN),
        (pixels[0], CLIPPED_AT_LOWEST),
    ):
        count = pixels.searchsorted(floor, "right") - pixels.searchsorted(floor)
        if count > share * pixels.size:
            return float(floor), 0.0
    return clipped_statistics(pixels)


def level(image: np.ndarray) -> tuple[np.ndarray, float]:
    """Bring an image's empty sky to zero.

    Args:
        image: `(height, width)` or `(height, width, channels)`, with NaN where blank. Call
            `blank_zero_fill` first if a service may have filled it with zeros.

    Returns:
        The float32 image less its background, and its noise. The noise is 0 for an image that is
        already clipped, and for a colour picture, which is left as it is.
    """
    image = np.asarray(image, np.float32)
    if is_colour(np.atleast_3d(image)):
        return image, 0.0
    background, noise = measure_sky(np.atleast_3d(image)[..., 0])
    levelled = image - np.float32(background)
    return (levelled if noise else np.maximum(levelled, 0)), noise


def measure_noise(image: np.ndarray) -> float:
    """The standard deviation that `astropy.stats.sigma_clipped_stats(image, sigma=3)` gives.

    This is the paper's noise. Unlike `measure_sky`, it never asks whether the image is clipped.
    Blank pixels are left out; with no others the noise is 0.

    >>> measure_noise(np.array([-1.0, 1.0] * 50 + [1000.0, np.nan]))
    1.0
    """
    pixels = _sorted_known(image)
    return clipped_statistics(pixels)[1] if pixels.size else 0.0


def _sorted_known(image: np.ndarray) -> np.ndarray:
    pixels = np.sort(image, axis=None)
    if pixels.dtype.kind != "f":
        return pixels.astype(np.float64)
    infinity = pixels.dtype.type(np.inf)  # With any other type, a search converts every pixel.
    return pixels[pixels.searchsorted(-infinity, "right") : pixels.searchsorted(infinity)]


def clipped_statistics(pixels: np.ndarray) -> tuple[float, float]:
    """The mean and deviation of sorted pixels, in which each round of clipping narrows a slice."""
    origin = float(pixels[pixels.size // 2])
    pixels = pixels.astype(np.float64)
    pixels -= origin  # Keeps the sums of squares well conditioned.
    total, squares = _sums(pixels)
    least_exact = squares * _EXACT_SHARE
    for _ in range(NOISE_ITERATIONS + 1):
        count = pixels.size
        mean = total / count
        noise = math.sqrt(max(squares / count - mean**2, 0.0))
        median = (pixels[(count - 1) // 2] + pixels[count // 2]) / 2
        low = pixels.searchsorted(median - CLIP_SIGMAS * noise)
        high = pixels.searchsorted(median + CLIP_SIGMAS * noise, "right")
        if high - low in (0, count):
            break
        lost_total, lost_squares = _sums(np.concatenate([pixels[:low], pixels[high:]]))
        pixels, total, squares = pixels[low:high], total - lost_total, squares - lost_squares
        if not squares > least_exact:
            total, squares = _sums(pixels)
            least_exact = squares * _EXACT_SHARE
    return float(np.float32(origin + mean)), float(np.float32(noise))


def _sums(values: np.ndarray) -> tuple[float, float]:
    # Unlike a dot product, einsum wakes no threads.
    return float(np.einsum("i->", values)), float(np.einsum("i,i", values, values))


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


def crop_centre(images: Array, side: int, fill: float = np.nan, xp: Any = np) -> Array:
    """Crop images about their centre to `side` by `side` pixels, padding with `fill` if need be.

    In a graph, their height and width may be unknown until it runs.
    """
    *leading, height, width, _ = xp.shape(images)
    top, left = (height - side) // 2, (width - side) // 2
    if not all(isinstance(start, int) and start >= 0 for start in (top, left)):
        # This is max(-start, 0), in a form that keeps a plain number plain.
        above, before = ((abs(start) - start) // 2 for start in (top, left))
        margins = [*[(0, 0)] * len(leading), (above, above), (before, before), (0, 0)]
        images = xp.pad(images, margins, constant_values=fill)
        top, left = top + above, left + before
    return images[..., top : top + side, left : left + side, :]


def fit_square(image: np.ndarray, side: int, fill: float = np.nan) -> np.ndarray:
    """`crop_centre` for one image, with or without channels. One that changes becomes float32."""
    if image.shape[:2] == (side, side):
        return image
    square = crop_centre(np.atleast_3d(np.asarray(image, np.float32)), side, fill)
    return square.reshape(side, side, *image.shape[2:]).copy()


def window(image: Array, top: int, left: int, side: int, fill: float = np.nan) -> np.ndarray:
    """A float32 square from `[top, left]` on, with `fill` past the edge. Nothing else is read."""
    height, width, *channels = image.shape
    if 0 <= top <= height - side and 0 <= left <= width - side:
        return np.array(image[top : top + side, left : left + side], np.float32, order="C")
    square = np.full((side, side, *channels), fill, np.float32)
    y0, y1, x0, x1 = max(top, 0), min(top + side, height), max(left, 0), min(left + side, width)
    if y0 < y1 and x0 < x1:
        square[y0 - top : y1 - top, x0 - left : x1 - left] = image[y0:y1, x0:x1]
    return square
