"""A few numbers that describe a galaxy's image, and survive flips, turns, crops and re-saving.

A fingerprint has two parts. `peaks` and `heights` give the pattern of the brightest spots, which
identifies any image that has five or so. `shape` describes the central source, for the images that
have fewer. It drops every sign, so the picture cannot be redrawn from it.

Records and models store fingerprints, so any change to these numbers is a change of format.
Matrix products are in double precision, lest their rounding depend on the number of threads.
"""

import functools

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
_SIDE = 150
_AXIS = np.arange(_SIDE, dtype=np.float32) - (_SIDE - 1) / 2
_RADIUS = np.hypot(_AXIS[:, None], _AXIS)
_DISC = _RADIUS < 74
_PEAK_DISC = _RADIUS < 69
_SHAPE_GRID = np.arange(-45, 46, 1.5, dtype=np.float32)
_FINE, _COARSE = 1.3, 2.6
_CENTRING_WIDTH = 24.0
_CENTRING_ROUNDS = 6
_PEAK_REACH = 35.0  # Peaks further out count for less, because a crop may lose them.

_FAINTEST_PEAK = 1e-5  # Of the highest.
_SHAPE_FLOOR = 0.03  # Of the peak. JPEG's ringing lies below this.
_SHAPE_STRETCH = 0.7
_ROUND_WEIGHT = 0.3  # Interpolation blurs, and that changes the round part of a shape most.


def take_fingerprint(pixels: np.ndarray) -> np.ndarray:
    """The `FINGERPRINT` of the central 150 pixels of an image. All zero if it shows nothing.

    Args:
        pixels: `(side, side, channels)`, in any units, clipped or not, with NaN where blank.
    """
    square = preprocessing.fit_square(pixels, _SIDE).astype(np.float32, copy=False)
    is_known = np.isfinite(square[..., 0])
    light = _light(square, _DISC & is_known)
    fingerprint = np.zeros((), FINGERPRINT)
    if not light.any():
        return fingerprint

    smooth = _blur(light, _FINE)
    fingerprint["shape"] = np.rint(255 * np.sqrt(_shape(smooth).clip(max=1)))

    searched = _PEAK_DISC
    if not is_known.all():  # An edge that cuts through light would look like a row of peaks.
        searched = searched & (_blur(is_known.astype(np.float32), _COARSE) > 0.98)
    places, heights = _peaks(smooth - _blur(light, _COARSE), searched)
    levels = np.rint(255 + HEIGHT_STEPS * np.log(heights))
    fingerprint["peaks"][: len(places)] = np.rint(places * POSITION_STEPS)
    fingerprint["heights"][: len(places)] = levels.clip(1, 255)
    return fingerprint


def _light(square: np.ndarray, used: np.ndarray) -> np.ndarray:
    """What a clipped picture of the image would show, from 0 to 1."""
    channels = square.shape[-1]
    grey = square[..., channels // 2]  # Green, of a colour picture.
    values = np.sort(grey[used])
    if not values.size:
        return np.zeros_like(grey)
    if channels > 1:  # The galaxy may fill most of a colour picture, and nobody clips those.
        sky, noise = values[len(values) // 10], 0.0
    else:
        sky, noise = values[len(values) // 2], preprocessing.measure_noise(values)
    is_lit = used & (grey > sky + preprocessing.CLIP_SIGMAS * noise)
    return np.where(is_lit, grey - sky, 0) / ((values[-1] - sky) or 1)


def _gaussians(centres: np.ndarray, width: float) -> np.ndarray:
    """For each centre, a row of weights along one axis of the image."""
    offsets = np.abs(centres[:, None].astype(float) - _AXIS) / width
    weights = np.exp(-0.5 * np.minimum(offsets, 5) ** 2) * (offsets < 5)
    return weights / (width * np.sqrt(2 * np.pi))


@functools.cache
def _blurring_matrix(width: float) -> np.ndarray:
    return _gaussians(_AXIS, width)


def _blur(image: np.ndarray, width: float) -> np.ndarray:
    return _blurring_matrix(width) @ image @ _blurring_matrix(width)


def _centre(light: np.ndarray) -> np.ndarray:
    """The centroid of the light near the middle, which follows the source if a crop shifts it."""
    centre = np.zeros(2)
    for _ in range(_CENTRING_ROUNDS):
        down, across = _gaussians(centre, _CENTRING_WIDTH)
        rows, columns = down * (light @ across), across * (down @ light)
        centre = np.array([rows @ _AXIS, columns @ _AXIS]) / rows.sum()
    return centre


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
    return np.concatenate([patterns.real, patterns.imag])


def _shape(smooth: np.ndarray) -> np.ndarray:
    """How strong each ring's waves are, along and across the source's long axis."""
    light = np.maximum(smooth / smooth.max() - _SHAPE_FLOOR, 0) ** _SHAPE_STRETCH
    y, x = _centre(light)
    centred = _gaussians(_SHAPE_GRID + y, _FINE) @ light @ _gaussians(_SHAPE_GRID + x, _FINE).T
    real, imaginary = (_ring_patterns() @ centred.ravel()).reshape(2, -1, _HARMONICS)
    waves = real + 1j * imaginary
    long_axis = np.angle(waves[:, 2].sum()) / 2
    waves = waves * np.exp(-1j * long_axis * np.arange(_HARMONICS))
    waves /= np.linalg.norm(waves[:, 0]) + 1e-6
    waves[:, 0] *= _ROUND_WEIGHT
    return np.abs(np.hstack([waves.real, waves.imag[:, 1:]]))  # A flip changes only signs.


def _peaks(detail: np.ndarray, searched: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places of the chief local maxima, and their heights as shares of the highest."""
    rows = np.maximum.reduce([detail[:-2], detail[1:-1], detail[2:]])
    around = np.maximum.reduce([rows[:, :-2], rows[:, 1:-1], rows[:, 2:]])
    is_peak = searched & (detail > _FAINTEST_PEAK * detail.max())
    is_peak[1:-1, 1:-1] &= detail[1:-1, 1:-1] == around
    y, x = np.nonzero(is_peak)
    standing = detail[y, x] * np.exp(-0.5 * (_RADIUS[y, x] / _PEAK_REACH) ** 2)
    chief = np.argsort(-standing, kind="stable")[:PEAKS]
    y, x = y[chief], x[chief]
    heights = detail[y, x]
    down = _AXIS[y] + _vertex(detail[y - 1, x], heights, detail[y + 1, x])
    across = _AXIS[x] + _vertex(detail[y, x - 1], heights, detail[y, x + 1])
    return np.stack([down, across], axis=1), heights / heights.max(initial=0)


def _vertex(before: np.ndarray, top: np.ndarray, after: np.ndarray) -> np.ndarray:
    """How far from the middle of three samples their parabola peaks."""
    return (after - before) / np.maximum(2 * (2 * top - before - after), 1e-12)
