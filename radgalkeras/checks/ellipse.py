"""The smooth elliptical source that best accounts for the light at an image's centre.

Images are `(batch, side, side, 1)`, lengths are pixels from the centre, and each fitted number is
`(batch, 1, 1, 1)`.
"""

from typing import NamedTuple

import numpy as np
from keras import ops

from radgalkeras.views.polar import polar_grid, ring_radii
from radgalkeras.views.resampling import resample
from tfrecords_builder.imaging.preprocessing import Array

_ROUNDS = 12
_STRIDE = 1.5  # Seen through its own shape, a source lies further off than its centroid says.
# The profile is read on this many ellipses and angles, out to this many deviations.
_STEPS, _ANGLES, _REACH = 32, 32, 8.0


class Cells(NamedTuple):
    """The place and the area of each cell of a polar view, as `(rings, angles, 1)`."""

    y: np.ndarray
    x: np.ndarray
    area: np.ndarray

    @property
    def radius(self) -> np.ndarray:
        return np.hypot(self.y, self.x)


def polar_cells(rings: int, side: int) -> Cells:
    """The cells of a polar view of a square of `side` pixels."""
    y, x = (side * shares[..., None] for shares in polar_grid(rings))
    radii = ring_radii(rings) * side / 2
    areas = radii * np.gradient(radii) * np.pi / rings
    return Cells(y, x, np.broadcast_to(areas[:, None, None], y.shape).astype(np.float32))


class Ellipse(NamedTuple):
    """A Gaussian's centre, its deviations, and its major axis's angle from +y towards +x."""

    y: Array
    x: Array
    major: Array
    minor: Array
    angle: Array

    def radius_of(self, cells: Cells) -> Array:
        """How many deviations each cell lies from the centre."""
        down, across = cells.y - self.y, cells.x - self.x
        cos, sin = ops.cos(self.angle), ops.sin(self.angle)
        along, aside = down * cos + across * sin, across * cos - down * sin
        return ops.sqrt(ops.square(along / self.major) + ops.square(aside / self.minor))


def fit_ellipse(views: Array, cells: Cells, beam_sigma: Array) -> Ellipse:
    """The Gaussian that matches the central light of polar `views`, and is no less than the beam.

    These are adaptive moments: each round weighs the light by the last round's Gaussian. That
    starts small, so it grows to fit the central source and never sees a neighbour.
    """
    ys, xs = cells.y.ravel(), cells.x.ravel()
    powers = np.stack([np.ones_like(ys), ys, xs, ys * ys, xs * xs, ys * xs])
    light = ops.reshape(ops.relu(views) * cells.area, (-1, ys.size))
    yy = xx = ops.square(1.5 * ops.reshape(beam_sigma, (-1,)))
    y = x = xy = ops.zeros_like(yy)
    for _ in range(_ROUNDS):
        # The squared distance in deviations is a sum of the `powers`, with these factors.
        determinant = ops.maximum(yy * xx - xy * xy, 1e-4)
        of_yy, of_xx, of_xy = xx / determinant, yy / determinant, -2 * xy / determinant
        constant = of_yy * y * y + of_xx * x * x + of_xy * y * x
        of_y, of_x = -2 * of_yy * y - of_xy * x, -2 * of_xx * x - of_xy * y
        squares = ops.matmul(ops.stack([constant, of_y, of_x, of_yy, of_xx, of_xy], 1), powers)
        sums = ops.matmul(light * ops.exp(-0.5 * ops.clip(squares, 0.0, 60.0)), powers.T)
        means = ops.unstack(sums[:, 1:] / (sums[:, :1] + 1e-9), axis=1)
        # The weights halve a Gaussian's variances.
        yy = 2 * ops.relu(means[2] - means[0] * means[0]) + 0.01
        xx = 2 * ops.relu(means[3] - means[1] * means[1]) + 0.01
        xy = 2 * (means[4] - means[0] * means[1])
        y, x = y + _STRIDE * (means[0] - y), x + _STRIDE * (means[1] - x)

    y, x, yy, xx, xy = (ops.reshape(each, (-1, 1, 1, 1)) for each in (y, x, yy, xx, xy))
    half_gap = ops.sqrt(ops.square((yy - xx) / 2) + xy * xy)
    major, minor = (
        ops.sqrt(ops.maximum((yy + xx) / 2 + gap, beam_sigma * beam_sigma))
        for gap in (half_gap, -half_gap)
    )
    return Ellipse(y, x, major, minor, ops.arctan2(2 * xy, yy - xx) / 2)


def smooth_light(images: Array, ellipse: Ellipse, radius: Array) -> Array:
    """The part of the light that is even along each ellipse, and never rises outwards.

    No profile is assumed, so this is all of a point, a Gaussian, or an exponential or flat disc.

    Args:
        radius: Where the light is wanted, as `Ellipse.radius_of` gives it.
    """
    steps = (np.arange(_STEPS)[:, None] + 0.5) * _REACH / _STEPS
    places = steps * np.exp(2j * np.pi * (np.arange(_ANGLES) + 0.5) / _ANGLES)
    grid = places.real.astype(np.float32), places.imag.astype(np.float32)
    flattening, centre = ellipse.minor / ellipse.major, (ellipse.y, ellipse.x)
    views = resample(images, grid, ellipse.major, ellipse.angle, flattening, centre)
    two_sided = ops.minimum(views, ops.roll(views, _ANGLES // 2, axis=2))
    means = ops.mean(two_sided, axis=(2, 3))
    is_inside = np.tri(_STEPS, dtype=bool)
    profile = ops.relu(ops.min(ops.where(is_inside, means[:, None], np.inf), axis=2))
    profile = ops.pad(profile, ((0, 0), (0, 2)))  # Beyond its reach there is no light.

    step = ops.clip(radius * _STEPS / _REACH - 0.5, 0, _STEPS)
    lower = ops.cast(ops.reshape(step, (-1, np.prod(radius.shape[1:]))), "int32")
    inner, outer = (
        ops.reshape(ops.take_along_axis(profile, at, axis=1), (-1, *radius.shape[1:]))
        for at in (lower, lower + 1)
    )
    return inner + (outer - inner) * (step - ops.floor(step))
