"""Centres an image with an odd side, for arrays of NumPy or `keras.ops` alike.

A model's grid is even, so it must lie half a pixel to one side of such an image's middle. Were that
always the same side, a flip would change the answer. So the light chooses the side.
"""

from typing import Any

import numpy as np

from tfrecords_builder.imaging.preprocessing import Array

_REACH = 64  # Light that is further from the middle has no say.


def middle(height: Array, width: Array) -> tuple[slice, slice]:
    """The rows and columns whose light counts."""
    # These are max(length // 2 - _REACH, 0), in a form that keeps a plain number plain.
    top, left = ((n // 2 - _REACH + abs(n // 2 - _REACH)) // 2 for n in (height, width))
    return slice(top, height - top), slice(left, width - left)


def leanings(middles: Array, xp: Any = np) -> tuple[Array, Array]:
    """Whether the light leans to the later rows, and to the later columns, of each image.

    Args:
        middles: `(..., height, width, channels)`, as `middle` cuts them. No offset matters.
    """
    *_, height, width, _ = xp.shape(middles)
    y, x = (
        xp.arange(n, dtype="float32") - (xp.array(n, "float32") - 1) / 2 for n in (height, width)
    )
    y, x = y[:, None, None], x[:, None]
    known = xp.where(xp.isfinite(middles), middles, np.nan)
    excess = (known - known[..., ::-1, ::-1, :]) / (1 + y * y + x * x) ** 2
    excess = xp.where(xp.isfinite(excess), excess, 0.0)
    down, across = (xp.sum(excess * axis, axis=(-3, -2, -1), keepdims=True) for axis in (y, x))
    return down > 0, across > 0


def with_even_sides(images: Array, xp: Any = np) -> Array:
    """Images with a blank row or column added to each odd side, where the light leans."""
    *leading, height, width, _ = xp.shape(images)
    rows, columns = height % 2, width % 2
    if xp is np and not (rows or columns):
        return images
    images = xp.array(images, "float32")
    down, across = leanings(images[..., *middle(height, width), :], xp)
    margins = [*[(0, 0)] * len(leading), (rows, rows), (columns, columns), (0, 0)]
    padded = xp.pad(images, margins, constant_values=np.nan)
    padded = xp.where(down, padded[..., rows:, :, :], padded[..., : height + rows, :, :])
    return xp.where(across, padded[..., columns:, :], padded[..., : width + columns, :])
