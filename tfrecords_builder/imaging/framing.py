"""Brings an image of any pixel scale onto a model's own pixels."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from tfrecords_builder.imaging.preprocessing import Array

_SAME_PIXELS = 1.02
_MOST_WIDENING = 4.0
_SIZE_MARGIN = 1.1
_LARGEST_SIDE = 4096


class Framing(NamedTuple):
    """A model's pixels: the square that it reads, the `field` that it sees, and their scale."""

    side: int
    field: int
    pixel_scale: float | None = None

    def step(self, pixel_scale: Array, xp: Any = np) -> Array:
        """The side of a model's pixel in an image's pixels: 1 if they are alike, or unknown."""
        step = (self.pixel_scale or math.nan) / xp.where(pixel_scale > 0, pixel_scale, math.nan)
        return xp.where(xp.abs(xp.log(step)) > math.log(_SAME_PIXELS), step, 1.0)

    def widened_step(self, pixel_scale: float, size: float) -> float:
        """`step`, made larger for a source whose catalogued `size` exceeds the field."""
        if not pixel_scale > 0:
            return 1.0
        step = _plain_step(self, pixel_scale)
        fields = size / (self.field * step * pixel_scale)
        return step * min(_SIZE_MARGIN * fields, _MOST_WIDENING) if fields > 1 else step

    def reading_side(self, pixel_scale: float, size: float) -> int:
        """How many of the image's pixels to read."""
        step = self.widened_step(pixel_scale, size)
        return (
            self.side
            if step == 1
            else min(2 * math.ceil((self.side + 2) * step / 2) + 2, _LARGEST_SIDE)
        )


@functools.lru_cache(64)
def _plain_step(framing: Framing, pixel_scale: float) -> float:
    return float(framing.step(pixel_scale))


def rescale(planes: Array, step: Array, side: int, xp: Any = np) -> Array:
    """Resample `(..., height, width)` about its centre, to `side` pixels that are `step` wide.

    Each is a weighted mean, so brightness per beam is kept. One that is mostly blank is NaN.
    `step` is `(..., 1, 1)`. With a step of 1 this is `fit_square`.
    """
    radius = xp.maximum(step, 1.0)
    new = (np.arange(side, dtype=np.float32)[:, None] - (side - 1) / 2) * step

    def weights(length: Array) -> Array:
        old = xp.arange(length, dtype="float32") - (xp.array(length // 2, "float32") - 0.5)
        return xp.maximum(1 - xp.abs(new - old) / radius, 0.0) / radius

    *_, height, width = xp.shape(planes)
    down, across = weights(height), xp.swapaxes(weights(width), -1, -2)
    is_known = xp.isfinite(planes)
    total, covered = (
        xp.matmul(xp.matmul(down, xp.where(is_known, values, 0.0)), across)
        for values in (planes, np.float32(1))
    )
    return xp.where(covered > 0.5, total / xp.maximum(covered, 0.5), np.nan)
