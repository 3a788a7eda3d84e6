"""What a network sees of a source: one resampling of its clipped image, scaled to its peak.

Everything here is stateless `keras.ops`, and compiles under XLA.
"""

import dataclasses
import math
from typing import Literal, Self

import numpy as np
from keras import ops

from tfrecords_builder import preprocessing
from tfrecords_builder.errors import InputError
from tfrecords_builder.preprocessing import Array


@dataclasses.dataclass(frozen=True)
class Views:
    """How images become a network's input.

    Attributes:
        size: The side of the network's input, in its own pixels.
        field: The side of the central square that it shows, in the image's pixels. It is even.
            None lets `fit_views` choose it from the training images.
        rotation: "random" for any angle; "degrees" for the paper's copies at 1, 2, 3... degrees,
            more of them for rarer classes; or None.
        flip: Whether to mirror half of the views.
        zoom: The field changes by a random factor of up to 1 + `zoom`, either way.
        shift: The centre moves by up to this share of the field.
    """

    size: int = 64
    field: int | None = None
    rotation: Literal["random", "degrees"] | None = "random"
    flip: bool = True
    zoom: float = 0.25
    shift: float = 0.02

    def __post_init__(self) -> None:
        if self.field is not None and (self.field < 2 or self.field % 2):
            raise InputError(f"the field must be an even number of pixels, not {self.field}")
        if self.rotation not in ("random", "degrees", None):
            raise InputError(f"no rotation {self.rotation!r}; choose 'random', 'degrees' or None")

    def upright(self) -> Self:
        """The same field with no augmentation, for validation and prediction."""
        return dataclasses.replace(self, rotation=None, flip=False, zoom=0.0, shift=0.0)

    @property
    def is_upright(self) -> bool:
        return self == self.upright()

    @property
    def repeat(self) -> bool:
        """Whether every epoch shows the same views."""
        return self == dataclasses.replace(self.upright(), rotation="degrees") or self.is_upright

    @property
    def fixed_field(self) -> int:
        if self.field is None:
            raise InputError("these views have no field yet; give one, or call fit_views")
        return self.field

    @property
    def reach(self) -> int:
        """The side of the central square that any view can touch."""
        if self.is_upright:
            return self.fixed_field
        return preprocessing.rotation_side(self.fixed_field * (1 + self.zoom + 2 * self.shift) + 2)


def upright_views(images: Array, views: Views) -> Array:
    """The central field of clipped `(batch, side, side, channels)` images, in 0-1."""
    images = centre(images, views.fixed_field)
    if views.field != views.size:
        images, field = _shrink(images, views)
        images = resample(images, views.size, field / views.size)
    return preprocessing.scale(images, ops)


def random_views(images: Array, views: Views, seed: Array, degrees: Array = 0.0) -> Array:
    """Like `upright_views`, turned by `degrees` and then augmented as `views` says.

    `seed` is an int32 scalar. Sky beyond the image is black.
    """
    turn, mirror, zoom, down, across = (_uniform(seed, ops.shape(images)[0], n) for n in range(5))
    angle = ops.cast(degrees, "float32") * (math.pi / 180)
    images, field = _shrink(images, views)
    images = resample(
        images,
        views.size,
        step=field / views.size * ops.exp(zoom * math.log1p(views.zoom)),
        angle=angle + turn * math.pi if views.rotation == "random" else angle,
        mirror=ops.where(mirror < 0, -1.0, 1.0) if views.flip else 1.0,
        shift=(down * views.shift * field, across * views.shift * field),
    )
    return preprocessing.scale(images, ops)


def _uniform(seed: Array, count: Array, stream: int) -> Array:
    """Numbers in [-1, 1) from a hash, as `keras.random` takes no tensor for a TensorFlow seed."""
    bits = ops.arange(count, dtype="int32") * 8 + stream
    for _ in range(3):
        bits = (bits + ops.cast(seed, "int32")) * 0x45D9F3B
        bits = ops.bitwise_xor(bits, ops.bitwise_and(ops.right_shift(bits, 16), 0xFFFF))
    return ops.cast(ops.right_shift(bits, 8), "float32") / 2**23


def resample(
    images: Array,
    size: int,
    step: Array,
    angle: Array = 0.0,
    mirror: Array = 1.0,
    shift: tuple[Array, Array] = (0.0, 0.0),
) -> Array:
    """Sample each image bilinearly on a turned grid about its centre, with zeros beyond it.

    `step` is in pixels, `angle` in radians (the picture turns from +x to +y), `mirror` is 1 or -1,
    and `shift` is y and x in pixels. Each is one number, or one for every image.
    """
    _, side, _, channels = images.shape
    step, angle, mirror, down, across = (
        ops.reshape(ops.cast(value, "float32"), (-1, 1, 1))
        for value in (step, angle, mirror, *shift)
    )
    grid = np.arange(size, dtype=np.float32) - (size - 1) / 2
    rows, columns = step * grid[:, None], step * mirror * grid
    cos, sin = ops.cos(angle), ops.sin(angle)
    # A border of zeros lets every coordinate be clamped instead of masked.
    stride, middle = side + 3, (side + 1) / 2
    y = ops.clip(cos * rows - sin * columns + (middle + down), 0, side + 1)
    x = ops.clip(sin * rows + cos * columns + (middle + across), 0, side + 1)
    pixels = ops.reshape(ops.pad(images, ((0, 0), (1, 2), (1, 2), (0, 0))), (-1, channels))
    image = ops.reshape(ops.arange(ops.shape(images)[0], dtype="int32"), (-1, 1, 1))
    top, left = ops.floor(y), ops.floor(x)
    corner = (image * stride + ops.cast(top, "int32")) * stride + ops.cast(left, "int32")

    def row(start: Array) -> Array:
        first, second = ops.take(pixels, start, axis=0), ops.take(pixels, start + 1, axis=0)
        return first + (second - first) * (x - left)[..., None]

    upper, lower = row(corner), row(corner + stride)
    return upper + (lower - upper) * (y - top)[..., None]


def centre(images: Array, side: int) -> Array:
    """Crop or zero-pad square images about their centre."""
    margin = (images.shape[-2] - side) // 2
    if margin >= 0:
        return images[..., margin : margin + side, margin : margin + side, :]
    leading = [(0, 0)] * (len(images.shape) - 3)
    padding = (-margin, side - images.shape[-2] + margin)
    return ops.pad(images, [*leading, padding, padding, (0, 0)])


def _shrink(images: Array, views: Views) -> tuple[Array, float]:
    """Average blocks of pixels where bilinear sampling would step over a hot spot.

    Also gives the field in the new pixels.
    """
    block = math.ceil(views.fixed_field / views.size / 2)
    if block > 1:
        side = 2 * block * math.ceil(images.shape[-2] / (2 * block))
        images = ops.average_pool(centre(images, side), block, block)
    return images, views.fixed_field / block


def orientations(views: Array) -> Array:
    """The eight flips and quarter turns of each view, orientation by orientation."""
    for axis in (1, 2):
        views = ops.concatenate([views, ops.flip(views, axis)])
    return ops.concatenate([views, ops.transpose(views, (0, 2, 1, 3))])
