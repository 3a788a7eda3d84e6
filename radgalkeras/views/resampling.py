"""Bilinear sampling of batches of square images, in `keras.ops` that compile under XLA."""

import numpy as np
from keras import ops

from tfrecords_builder.imaging.preprocessing import Array, crop_centre

EACH_IMAGE = {"axis": (1, 2, 3), "keepdims": True}


def square_grid(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The y and x of each `(row, column)`, as shares of the field's side."""
    axis = ((np.arange(size) - (size - 1) / 2) / size).astype(np.float32)
    return axis[:, None], axis[None]


def resample(
    images: Array,
    grid: tuple[np.ndarray, np.ndarray],
    field: Array,
    angle: Array = 0.0,
    mirror: Array = 1.0,
    shift: tuple[Array, Array] = (0.0, 0.0),
) -> Array:
    """Sample each image on a turned `grid` about its centre, with zeros beyond it.

    `field` is in pixels, `angle` in radians (the picture turns from +x to +y), `mirror` is 1 or -1,
    and `shift` is y and x in pixels. Each is one number, or one for every image.
    """
    _, side, _, channels = images.shape
    field, angle, mirror, down, across = (
        ops.reshape(ops.cast(value, "float32"), (-1, 1, 1))
        for value in (field, angle, mirror, *shift)
    )
    rows, columns = field * grid[0], field * mirror * grid[1]
    cos, sin = ops.cos(angle), ops.sin(angle)
    # A border of zeros lets every coordinate be clamped instead of masked.
    stride, middle = side + 3, (side + 1) / 2
    y = ops.clip(cos * rows - sin * columns + (middle + down), 0, side + 1)
    x = ops.clip(sin * rows + cos * columns + (middle + across), 0, side + 1)
    pixels = ops.pad(images, ((0, 0), (1, 2), (1, 2), (0, 0)))
    top, left = ops.floor(y), ops.floor(x)
    corner = ops.cast(top, "int32") * stride + ops.cast(left, "int32")
    is_shared = corner.shape[0] == 1
    if is_shared:  # With the batch last, one look-up serves every image.
        pixels = ops.transpose(ops.reshape(pixels, (-1, stride**2, channels)), (1, 0, 2))
        corner, across, down = corner[0], (x - left)[0, ..., None], (y - top)[0, ..., None]
    else:
        pixels, across, down = ops.reshape(pixels, (-1, channels)), x - left, y - top
        corner += (
            ops.reshape(ops.arange(ops.shape(images)[0], dtype="int32"), (-1, 1, 1)) * stride**2
        )

    def row(start: Array) -> Array:
        first, second = ops.take(pixels, start, axis=0), ops.take(pixels, start + 1, axis=0)
        return first + (second - first) * across[..., None]

    upper, lower = row(corner), row(corner + stride)
    sampled = upper + (lower - upper) * down[..., None]
    return ops.transpose(sampled, (2, 0, 1, 3)) if is_shared else sampled


def centre(images: Array, side: int) -> Array:
    """Crop or zero-pad square images about their centre."""
    return crop_centre(images, side, 0.0, ops)


def pixel_axes(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's y and x from the centre, to broadcast against `(batch, side, side, 1)`."""
    axis = np.arange(side, dtype=np.float32) - (side - 1) / 2
    return axis[:, None, None], axis[:, None]


def spot(side: int, y: Array, x: Array, sigma: Array) -> Array:
    """A round Gaussian of peak 1 in each image, at `y` and `x` from the centre."""
    # The floor keeps the tails, and their product, clear of slow subnormal numbers.
    rows, columns = (
        ops.exp(ops.maximum(-0.5 * ops.square((axis - at) / sigma), -20.0))
        for axis, at in zip(pixel_axes(side), (y, x), strict=True)
    )
    return rows * columns
