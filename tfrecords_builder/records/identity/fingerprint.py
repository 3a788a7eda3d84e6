"""A few numbers that describe a galaxy's image, and survive flips, turns, crops and re-saving.

A fingerprint has two parts. `peaks` and `heights` give the pattern of the brightest spots, which
identifies any image that has five or so. `shape` describes the central source, for the images that
have fewer. It drops every sign, so the picture cannot be redrawn from it.

Records and models store fingerprints, so any change to these numbers is a change of format.
Rounding must not depend on the number of threads. So each matrix product is in double precision,
or is too small for BLAS to share out.
"""

import functools
import math

import numpy as np
from numpy.lib.stride_tricks import as_strided

from tfrecords_builder.imaging import preprocessing

PEAKS = 10
POSITION_STEPS = 8  # A peak's place is kept in these steps for each pixel.
HEIGHT_STEPS = 16  # Its height is kept in these steps for each factor of e below the highest.
_RING_RADII = (0, 3, 6, 10, 15, 21, 28, 36)
_HARMONICS = 5
FINGERPRINT = np.dtype(
    [
        ("shape", "u1", (len(_RING_RADII), 2 * _HARMONICS - 1)),
        ("peaks", "<i2", (PEAKS, 2)),
        ("heights", "u1", PEAKS),  # 0 where there is no further peak.
    ]
)

# Lengths are in pixels. Only a disc is used, because turning an image changes its corners.
_SIDE = 150
_AXIS = np.arange(_SIDE, dtype=np.float32) - (_SIDE - 1) / 2
_RADIUS = np.hypot(_AXIS[:, None], _AXIS)
_DISC = _RADIUS < 74
_PEAK_DISC = _RADIUS < 69
_SHAPE_GRID = np.arange(-45, 46, 1.5, dtype=np.float32)
_HALF_PIXELS = np.arange(-_SIDE - 90, _SIDE + 90) / 2
_HALF_PIXELS_APART = _HALF_PIXELS.searchsorted(_SHAPE_GRID[:, None] - _AXIS)
_FINE, _COARSE = 1.3, 2.6
_CUT_OFF = 5  # Of a Gaussian, in its widths.
_BAND = 15  # The rows that are blurred at a time. OpenBLAS would share out 31 or more.
_CENTRING_WIDTH = 24.0
_CENTRING_TILT = _AXIS[None] / _CENTRING_WIDTH**2
_CENTRING_MOMENTS = np.exp(-0.5 * _AXIS * _CENTRING_TILT) * np.stack([np.ones_like(_AXIS), _AXIS])
_CENTRING_ROUNDS = 6
_PEAK_REACH = 35.0  # Peaks further out count for less, because a crop may lose them.
_PEAK_WEIGHTS = np.exp(-0.5 * (_RADIUS.ravel() / _PEAK_REACH) ** 2)

_FAINTEST_PEAK = 1e-5  # Of the highest.
_SHAPE_FLOOR = 0.03  # Of the peak. JPEG's ringing lies below this.
_SHAPE_STRETCH = 0.7
_ROUND_WEIGHT = 0.3  # Interpolation blurs, and that changes the round part of a shape most.


def take_fingerprint(pixels: np.ndarray) -> np.ndarray:
    """The `FINGERPRINT` of the central 150 pixels of an image. All zero if it shows nothing.

    Args:
        pixels: `(side, side, channels)`, in any units, clipped or not, with NaN where blank.
    """
    channels = pixels.shape[-1]
    grey = pixels[..., channels // 2]  # Green, of a colour picture.
    grey = preprocessing.fit_square(grey, _SIDE).astype(np.float32, copy=False)
    is_known = np.isfinite(grey)
    light = _light(grey, _DISC & is_known, is_colour=channels > 1)
    fingerprint = np.zeros((), FINGERPRINT)
    if light is None:
        return fingerprint

    smooth = _blur(light, _FINE)
    fingerprint["shape"] = np.rint(255 * np.sqrt(np.minimum(_shape(smooth), 1)))

    searched = _PEAK_DISC
    if not is_known.all():  # An edge that cuts through light would look like a row of peaks.
        searched = searched & (_blur(is_known, _COARSE) > 0.98)
    places, heights = _peaks(smooth - _blur(light, _COARSE), searched)
    levels = np.rint(255 + HEIGHT_STEPS * np.log(heights))
    fingerprint["peaks"][: len(places)] = np.rint(places * POSITION_STEPS)
    fingerprint["heights"][: len(places)] = np.maximum(levels, 1)
    return fingerprint


def _light(grey: np.ndarray, used: np.ndarray, is_colour: bool) -> np.ndarray | None:
    """What a clipped picture of the image would show, from 0 to 1, or None if that is nothing."""
    values = grey[used]
    if not values.size:
        return None
    values.sort()
    if is_colour:  # The galaxy may fill most of a colour picture, and nobody clips those.
        sky, noise = values[len(values) // 10], 0.0
    else:
        sky, noise = values[len(values) // 2], preprocessing.clipped_statistics(values)[1]
    threshold = sky + preprocessing.CLIP_SIGMAS * noise
    if not values[-1] > threshold:
        return None
    return (np.where(used & (grey > threshold), grey, sky) - sky) / (values[-1] - sky)


def _gaussian(offsets: np.ndarray, width: float) -> np.ndarray:
    """The weights of a blur at these distances."""
    weights = np.exp(-0.5 * np.minimum((offsets / width) ** 2, _CUT_OFF**2))
    is_within = np.abs(offsets) < _CUT_OFF * width
    return weights * is_within / (width * math.sqrt(2 * math.pi))


@functools.cache
def _band_weights(width: float) -> np.ndarray:
    """The matrix that gives one band of a blurred image, from the rows within reach of it."""
    reach = math.ceil(_CUT_OFF * width) - 1
    offsets = np.arange(_BAND)[:, None] - np.arange(-reach, _BAND + reach)
    return _gaussian(offsets, width).astype(np.float32)


def _blur(image: np.ndarray, width: float) -> np.ndarray:
    """The image under a Gaussian, with darkness beyond its edges."""
    weights = _band_weights(width)
    length = weights.shape[1]
    reach = (length - _BAND) // 2
    padded = np.zeros((_SIDE + 2 * reach, _SIDE), np.float32)
    row, item = padded.strides
    bands = as_strided(padded, (_SIDE // _BAND, length, _SIDE), (_BAND * row, row, item))
    for _ in "across", "down":
        padded[reach:-reach] = image.T
        image = (weights @ bands).reshape(_SIDE, _SIDE)
    return image


def _centre(light: np.ndarray, rows: slice, columns: slice) -> tuple[float, float]:
    """The centroid of the light near the middle, which follows the source if a crop shifts it."""
    y = x = 0.0
    for _ in range(_CENTRING_ROUNDS):
        # Moving a Gaussian multiplies it by an exponential.
        down, across = _CENTRING_MOMENTS * np.exp(np.multiply.outer((y, x), _CENTRING_TILT))
        (total, x_total), (y_total, _) = (down[:, rows] @ light @ across[:, columns].T).tolist()
        y, x = y_total / total, x_total / total
    return y, x


def _sampling(centre: float, span: slice) -> np.ndarray:
    """For each point of the shape's grid about `centre`, the weights of these pixels on an axis."""
    # Points of the grid and pixels lie a whole number of half pixels apart, give or take `centre`.
    return _gaussian(_HALF_PIXELS + centre, _FINE).take(_HALF_PIXELS_APART[:, span])


def _span(is_lit: np.ndarray) -> slice:
    (lit,) = is_lit.nonzero()
    return slice(lit[0], lit[-1] + 1)


@functools.cache
def _ring_patterns() -> np.ndarray:
    """Soft rings with 0 to 4 waves around them, as real and imaginary rows over the grid."""
    points = (_SHAPE_GRID[:, None] + 1j * _SHAPE_GRID).ravel()
    radii = np.array(_RING_RADII, float)[:, None]
    widths = 0.6 * np.gradient(radii, axis=0)
    # Both are kept smooth at the centre, or the grid's own axes would show in the result.
    rings = np.exp(-0.5 * ((np.hypot(abs(points), 1) - radii) / widths) ** 2)
    waves = (points / np.hypot(abs(points), 2.5)) ** np.arange(_HARMONICS)[:, None]
    patterns = (rings[:, None] * waves).reshape(-1, len(points))
    return np.stack([patterns.real, patterns.imag], axis=1).astype(np.float32)


def _shape(smooth: np.ndarray) -> np.ndarray:
    """How strong each ring's waves are, along and across the source's long axis."""
    floor = _SHAPE_FLOOR * smooth.max()
    is_lit = smooth > floor
    rows, columns = _span(is_lit.any(axis=1)), _span(is_lit.any(axis=0))
    smooth, is_lit = smooth[rows, columns], is_lit[rows, columns]
    light = np.zeros(smooth.shape)
    excess = (smooth[is_lit] - floor) * (_SHAPE_FLOOR / floor)
    light[is_lit] = np.exp(_SHAPE_STRETCH * np.log(excess))  # Quicker than a power.
    y, x = _centre(light, rows, columns)
    centred = (_sampling(y, rows) @ light @ _sampling(x, columns).T).astype(np.float32)
    waves = np.vecdot(_ring_patterns(), centred.ravel()).view(np.complex64).reshape(-1, _HARMONICS)
    long_axis = np.angle(waves[:, 2].sum()) / 2
    waves = waves * np.exp(-1j * long_axis * np.arange(_HARMONICS))
    waves /= np.linalg.norm(waves[:, 0]) + 1e-6
    waves[:, 0] *= _ROUND_WEIGHT
    return np.abs(np.hstack([waves.real, waves.imag[:, 1:]]))  # A flip changes only signs.


def _peaks(detail: np.ndarray, searched: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of the chief local maxima, and their heights as shares of the highest."""
    flat = detail.ravel()
    around = np.maximum(np.maximum(flat[:-2], flat[2:]), flat[1:-1])
    around = np.maximum(np.maximum(around[: -2 * _SIDE], around[2 * _SIDE :]), around[_SIDE:-_SIDE])
    inner = slice(_SIDE + 1, -_SIDE - 1)
    is_peak = searched.ravel() & (flat > _FAINTEST_PEAK * flat.max())
    is_peak[inner] &= flat[inner] == around
    (peaks,) = is_peak.nonzero()
    standing = flat[peaks] * _PEAK_WEIGHTS[peaks]
    peaks = peaks[np.argsort(-standing, kind="stable")[:PEAKS], None]
    heights, steps = flat[peaks], np.array([_SIDE, 1])
    places = _AXIS[peaks // steps % _SIDE] + _vertex(
        flat[peaks - steps], heights, flat[peaks + steps]
    )
    return places, heights[:, 0] / heights.max(initial=0)


def _vertex(before: np.ndarray, top: np.ndarray, after: np.ndarray) -> np.ndarray:
    """How far from the middle of three samples their parabola peaks."""
    return (after - before) / np.maximum(2 * (2 * top - before - after), 1e-12)
