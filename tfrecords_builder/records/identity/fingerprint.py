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
from collections.abc import Iterable, Sequence
from itertools import batched

import numpy as np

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
SIDE = 150
_AXIS = np.arange(SIDE, dtype=np.float32) - (SIDE - 1) / 2
_RADIUS = np.hypot(_AXIS[:, None], _AXIS)
_DISC = _RADIUS < 74
_PEAK_DISC = _RADIUS < 69
_SHAPE_STEP = 1.5
_SHAPE_GRID = np.arange(-45, 46, _SHAPE_STEP, dtype=np.float32)
_FINE, _COARSE = 1.3, 2.6
_CUT_OFF = 5  # Of a Gaussian, in its widths.
_BAND = 10  # The rows that a blur gives at a time. OpenBLAS would share out over 30.
_BATCH = 16  # Images. Small steps cost little more for these than for one.
_CENTRING_WIDTH = 24.0
_CENTRING_ROUNDS = 6
_PEAK_REACH = 35.0  # Peaks further out count for less, because a crop may lose them.
_CROSS = np.array([-SIDE, -1, 0, SIDE, 1])  # A pixel and its neighbours, in a flattened image.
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
    return take_fingerprints([pixels]).reshape(())


def take_fingerprints(images: Iterable[np.ndarray]) -> np.ndarray:
    """The `take_fingerprint` of each image, sooner than one by one."""
    batches = map(_fingerprints, batched(images, _BATCH, strict=False))
    return np.concatenate([np.empty(0, FINGERPRINT), *batches])


def _fingerprints(images: Sequence[np.ndarray]) -> np.ndarray:
    shown = np.zeros(len(images), bool)
    stretched = np.zeros((len(images), SIDE, SIDE), np.float32)
    peaks = np.zeros((len(images), PEAKS), int)
    crosses = np.zeros((len(images), PEAKS, len(_CROSS)), np.float32)
    for row, image in enumerate(images):
        channels = image.shape[-1]
        grey = image[..., channels // 2]  # Green, of a colour picture.
        grey = np.ascontiguousarray(preprocessing.fit_square(grey, SIDE), np.float32)
        is_known = np.isfinite(grey)
        light = _light(grey, _DISC & is_known, is_colour=channels > 1)
        if light is None:
            continue
        shown[row], smooth = True, _blur(light, _FINE)
        _stretch(smooth, stretched[row])

        searched = _PEAK_DISC
        if not is_known.all():  # An edge that cuts through light would look like a row of peaks.
            searched = searched & (_blur(is_known, _COARSE) > 0.98)
        detail = (smooth - _blur(light, _COARSE)).ravel()
        chief = _chief_peaks(detail, searched.ravel())
        peaks[row, : len(chief)] = chief
        crosses[row, : len(chief)] = detail[chief[:, None] + _CROSS]

    fingerprints = np.zeros(len(images), FINGERPRINT)
    shapes = _shapes(stretched if shown.all() else stretched[shown])
    fingerprints["shape"][shown] = np.rint(255 * np.sqrt(shapes.clip(max=1)))
    fingerprints["peaks"], fingerprints["heights"] = _peak_levels(peaks, crosses)
    return fingerprints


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
    return (weights * is_within / (width * math.sqrt(2 * math.pi))).astype(np.float32)


def _blur_down(padded: np.ndarray, weights: np.ndarray, step: int) -> np.ndarray:
    """Blur images along their columns, in bands that start `step` rows apart.

    Args:
        padded: `(..., rows, columns)`, contiguous.
        weights: `(..., _BAND, length)`, which makes a band from `length` of those rows.
    """
    *leading, rows, columns = padded.shape
    *leading_strides, row, column = padded.strides
    length = weights.shape[-1]
    shape = (*leading, (rows - length) // step + 1, length, columns)
    strides = (*leading_strides, step * row, row, column)
    bands = np.ndarray(shape, padded.dtype, padded, 0, strides)
    return (weights[..., None, :, :] @ bands).reshape(*leading, shape[-3] * _BAND, columns)


@functools.cache
def _blurring_weights(width: float) -> np.ndarray:
    reach = math.ceil(_CUT_OFF * width) - 1
    return _gaussian(np.arange(_BAND)[:, None] - np.arange(-reach, _BAND + reach), width)


def _blur(image: np.ndarray, width: float) -> np.ndarray:
    """The image under a Gaussian, with darkness beyond its edges."""
    weights = _blurring_weights(width)
    reach = (weights.shape[1] - _BAND) // 2
    padded = np.zeros((SIDE + 2 * reach, SIDE), np.float32)
    for _ in "across", "down":
        padded[reach:-reach] = image.T
        image = _blur_down(padded, weights, _BAND)
    return image


def _stretch(smooth: np.ndarray, out: np.ndarray) -> None:
    """Put the light above the floor into `out`, which is dark, with its faint parts raised."""
    floor = _SHAPE_FLOOR * smooth.max()
    is_lit = smooth > floor
    excess = (smooth[is_lit] - floor) * (_SHAPE_FLOOR / floor)
    out[is_lit] = np.exp(_SHAPE_STRETCH * np.log(excess))  # Quicker than a power.


def _centres(lights: np.ndarray) -> np.ndarray:
    """The centroid of the light near the middle, which follows the source if a crop shifts it."""
    centres = np.zeros((len(lights), 2), np.float32)
    for _ in range(_CENTRING_ROUNDS):
        weights = np.exp(-0.5 * ((centres[..., None] - _AXIS) / _CENTRING_WIDTH) ** 2)
        down, across = np.stack([weights, weights * _AXIS], axis=2).swapaxes(0, 1)
        moments = down @ lights @ across.mT
        centres = moments[:, [1, 0], [0, 1]] / moments[:, 0, :1]
    return centres


def _on_shape_grid(lights: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each image, blurred onto the shape's grid about its centre."""
    points, step, reach = len(_SHAPE_GRID), round(_BAND * _SHAPE_STEP), _CUT_OFF * _FINE
    length = step + math.ceil(2 * reach)
    corners, fractions = np.divmod(centres + (_SHAPE_GRID[0] - _AXIS[0] - reach), 1)
    offsets = reach + _SHAPE_STEP * np.arange(_BAND)[:, None] - np.arange(length)
    weights = _gaussian(fractions[..., None, None] + offsets, _FINE)

    side = length + (points - 1) // _BAND * step
    windows = np.empty((len(lights), side, side), np.float32)
    for row, (top, left) in enumerate(corners.astype(int).tolist()):
        windows[row] = preprocessing.window(lights[row], top, left, side, 0)
    rows = _blur_down(windows, weights[:, 0], step)[:, :points]
    return _blur_down(rows.mT.copy(), weights[:, 1], step)[:, :points].mT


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
    return np.stack([patterns.real, patterns.imag], axis=1).reshape(-1, len(points))


def _shapes(lights: np.ndarray) -> np.ndarray:
    """How strong each ring's waves are, along and across the source's long axis."""
    centred = _on_shape_grid(lights, _centres(lights)).reshape(-1, len(_SHAPE_GRID) ** 2)
    waves = (centred @ _ring_patterns().T).view(complex).reshape(-1, len(_RING_RADII), _HARMONICS)
    long_axes = np.angle(waves[..., 2:3].sum(axis=1, keepdims=True)) / 2
    waves *= np.exp(-1j * long_axes * np.arange(_HARMONICS))
    waves /= np.linalg.norm(waves[..., :1], axis=1, keepdims=True) + 1e-6
    waves[..., 0] *= _ROUND_WEIGHT
    return np.abs(np.dstack([waves.real, waves.imag[..., 1:]]))  # A flip changes only signs.


def _chief_peaks(detail: np.ndarray, searched: np.ndarray) -> np.ndarray:
    """Where the chief local maxima of a flattened image are."""
    around = detail
    for step in 1, SIDE:
        around = np.maximum(np.maximum(around[: -2 * step], around[2 * step :]), around[step:-step])
    is_peak = searched & (detail > _FAINTEST_PEAK * detail.max())
    inner = slice(SIDE + 1, -SIDE - 1)
    is_peak[inner] &= detail[inner] == around
    (peaks,) = is_peak.nonzero()
    standing = detail[peaks] * _PEAK_WEIGHTS[peaks]
    return peaks[(-standing).argsort(kind="stable")[:PEAKS]]


def _peak_levels(peaks: np.ndarray, crosses: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The stored places and heights of peaks, from the `_CROSS` of pixels at each."""
    before, heights, after = crosses[..., :2], crosses[..., 2], crosses[..., 3:]
    places = _AXIS[np.dstack(np.divmod(peaks, SIDE))] + _vertex(before, heights[..., None], after)
    is_peak = heights > 0
    highest = heights.max(axis=1, keepdims=True)
    shares = np.divide(heights, highest, out=np.ones_like(heights), where=is_peak)
    levels = np.rint(255 + HEIGHT_STEPS * np.log(shares)).clip(1, 255)
    return np.rint(places * POSITION_STEPS) * is_peak[..., None], levels * is_peak


def _vertex(before: np.ndarray, top: np.ndarray, after: np.ndarray) -> np.ndarray:
    """How far from the middle of three samples their parabola peaks."""
    return (after - before) / np.maximum(2 * (2 * top - before - after), 1e-12)
