"""Finds the galaxy at the centre of a colour picture, and frames it by its own size.

A picture is `(height, width, channels)`, and black where it is blank. `xp` is NumPy or
`keras.ops`. Lengths are in the picture's pixels, and places are from its centre.
"""

from typing import Any, NamedTuple

import numpy as np

from tfrecords_builder.imaging.preprocessing import WIDEST_PICTURE, Array

RADII_A_FIELD = 6

_RINGS, _CENTRAL_RINGS, _ANGLES = 52, 4, 32
_RADII = np.geomspace(0.7, WIDEST_PICTURE / 2, _RINGS, dtype=np.float32)
_AREAS = np.diff(_RADII**2, prepend=np.float32(0))
_PLACES = _RADII[:, None] * np.exp(2j * np.pi * (np.arange(_ANGLES) + 0.5) / _ANGLES)
# Each sample is a whole pixel, whose middle lies half-way between whole numbers.
_Y, _X = (np.floor(part).astype(np.float32) + 0.5 for part in (_PLACES.imag, _PLACES.real))
_IS_WITHIN = np.tri(_RINGS, dtype=bool)
_FAINTEST = 0.03  # Light below this share of the peak depends on the depth of the picture.
_CORE = 0.6  # Light above this share of the peak marks the galaxy's centre.
_RIM_WIDTH = 1.2  # Enough to reach in from a square's corners to its sides.
_NEARBY = np.arange(-64, 64, dtype=np.float32)  # The old pixels that a new one may touch.
_TINY = 1e-20


class Galaxy(NamedTuple):
    """What a picture shows of the galaxy at its centre.

    Attributes:
        y, x: The place of its core.
        radius: The mean distance of its light from the centre, or 0 if there is none.
        edge: How far out the picture reaches, on most sides.
        rim: The brightest light there, as a share of that at the centre.
    """

    y: Array
    x: Array
    radius: Array
    edge: Array
    rim: Array


def find_galaxy(picture: Array, xp: Any = np) -> Galaxy:
    """Measure the light that is on both sides of the centre, which leaves neighbours out."""
    samples = _ring_samples(picture, xp)
    paired = xp.minimum(samples, xp.roll(samples, _ANGLES // 2, axis=1))
    medians = xp.sort(paired, axis=1)[:, _ANGLES // 2]
    is_seen = medians > 0
    peak = xp.max(xp.mean(paired[:_CENTRAL_RINGS], axis=1))
    sky = xp.min(xp.where(is_seen, medians, peak))

    # A galaxy fades outwards, so a ring counts for no more than any ring within it.
    profile = xp.min(xp.where(_IS_WITHIN, xp.mean(paired, axis=1)[None], np.inf), axis=1)
    light = xp.maximum(profile - sky - _FAINTEST * (peak - sky), 0.0) * _AREAS
    radius = xp.sum(light * _RADII) / (xp.sum(light) + _TINY)

    is_near = xp.less(_RADII[:, None], radius / 2 + 1)
    core = xp.where(is_near, xp.maximum(samples - sky - _CORE * (peak - sky), 0.0), 0.0)
    core = core * _AREAS[:, None]
    y, x = (xp.sum(core * places) / (xp.sum(core) + _TINY) for places in (_Y, _X))
    edge = xp.max(xp.where(is_seen, _RADII, np.float32(0)))
    is_rim = xp.less_equal(_RADII, edge) & xp.greater(_RADII, edge / _RIM_WIDTH)
    rim = xp.max(xp.where(is_rim[:, None], paired, 0.0))
    return Galaxy(y, x, radius, edge, rim / (peak + _TINY))


def _ring_samples(picture: Array, xp: Any) -> Array:
    """The brightness at each `(ring, angle)`, or 0 beyond the picture."""
    height, width, channels = xp.shape(picture)
    rows, columns = (
        xp.add(np.floor(places).astype(np.int32), length // 2)
        for places, length in ((_Y, height), (_X, width))
    )
    is_inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    numbers = xp.where(is_inside, rows * width + columns, 0)
    colours = xp.take(xp.reshape(picture, (-1, channels)), numbers, axis=0)
    return xp.where(is_inside, xp.mean(colours, axis=-1), 0.0)


def frame_galaxy(picture: Array, galaxy: Galaxy, field: int, side: int, xp: Any = np) -> Array:
    """A square of `side` pixels about the galaxy, of which `field` span `RADII_A_FIELD` radii."""
    step = xp.maximum(galaxy.radius, 1.0) * RADII_A_FIELD / field
    reach = xp.maximum(step, 1.0)
    new = xp.multiply(np.arange(side, dtype=np.float32)[:, None] - (side - 1) / 2, step)

    def shares(distances: Array) -> Array:
        return xp.maximum(1 - xp.abs(distances) / reach, 0.0)

    def weights(length: Array, centre: Array) -> Array:
        # Counted from the middle, so that rounding does not depend on the picture's size.
        places = new + centre - 0.5
        old = xp.arange(length, dtype="float32") - xp.array(length // 2, "float32")
        # Pixels beyond the picture count too, so that a black frame around it changes nothing.
        totals = xp.sum(shares(places - xp.floor(places) + _NEARBY), axis=1, keepdims=True)
        return shares(places - old) / totals

    height, width, channels = xp.shape(picture)
    rows = xp.matmul(weights(height, galaxy.y), xp.reshape(picture, (height, -1)))
    columns = xp.swapaxes(xp.reshape(rows, (side, width, channels)), 0, 1)
    square = xp.matmul(weights(width, galaxy.x), xp.reshape(columns, (width, -1)))
    return xp.swapaxes(xp.reshape(square, (side, side, channels)), 0, 1)
