"""What a network sees of a source: one resampling of its clipped image, scaled to its peak.

Everything here is stateless `keras.ops`, and compiles under XLA.
"""

import dataclasses
import math
import operator
from collections.abc import Callable
from typing import Literal, Self

from keras import ops

from radgalkeras.views.draws import Draws
from radgalkeras.views.light import UNCHANGED, Light, degrade, retouch
from radgalkeras.views.polar import polar_grid
from radgalkeras.views.resampling import centre, resample, square_grid
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.preprocessing import Array
from tfrecords_builder.util.errors import InputError


@dataclasses.dataclass(frozen=True)
class Views:
    """How images become a network's input.

    Attributes:
        size: The side of the network's input, in its own pixels, or its number of rings.
        field: The side of the central square that it shows, in the image's pixels. It is even.
            None lets `fit_views` choose it from the training images.
        rotation: "random" for any angle; "degrees" for the paper's copies at 1, 2, 3... degrees,
            more of them for rarer classes; or None.
        flip: Whether to mirror half of the views.
        zoom: The field changes by a random factor of up to 1 + `zoom`, either way.
        shift: The centre moves by up to this share of the field.
        polar: Whether a view is `size` rings by twice as many angles, instead of a square.
        light: The random changes of light.
        by_size: Whether each colour picture is first resampled, so that its galaxy fills the same
            share of the field as any other. `field` is then in the new pixels.
    """

    size: int = 64
    field: int | None = None
    rotation: Literal["random", "degrees"] | None = "random"
    flip: bool = True
    zoom: float = 0.25
    shift: float = 0.02
    polar: bool = False
    light: Light = UNCHANGED
    by_size: bool = False

    def __post_init__(self) -> None:
        if self.field is not None and (self.field < 2 or self.field % 2):
            raise InputError(f"the field must be an even number of pixels, not {self.field}")
        if self.rotation not in ("random", "degrees", None):
            raise InputError(f"no rotation {self.rotation!r}; choose 'random', 'degrees' or None")

    def upright(self) -> Self:
        """The same field with no augmentation, for validation and prediction."""
        return dataclasses.replace(
            self, rotation=None, flip=False, zoom=0.0, shift=0.0, light=UNCHANGED
        )

    @property
    def is_upright(self) -> bool:
        return self == self.upright()

    @property
    def repeat(self) -> bool:
        """Whether every epoch shows the same views."""
        return self == dataclasses.replace(self.upright(), rotation="degrees") or self.is_upright

    @property
    def shape(self) -> tuple[int, int]:
        return self.size, self.size * (2 if self.polar else 1)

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
        widest = self.fixed_field * (1 + self.zoom + 2 * self.shift) + 2
        return 2 * math.ceil(widest / 2) if self.polar else preprocessing.rotation_side(widest)

    def block(self, channels: int) -> int:
        """The side of the blocks of pixels to average, lest sampling step over a hot spot."""
        pixels_a_cell = self.fixed_field / self.size
        # A polar view's inner rings are finer than its mean, so it must keep more of the detail.
        most_a_cell = 3.2 * _oversampling(self, channels) if self.polar else 2
        return math.ceil(pixels_a_cell / most_a_cell)


def upright_views(images: Array, views: Views) -> Array:
    """The central field of clipped `(batch, side, side, channels)` images, in 0-1."""
    images = centre(images, views.fixed_field)
    if views.polar or views.field != views.size:
        block = views.block(images.shape[-1])
        images = _sample(shrink(images, block), views, views.fixed_field / block)
    return _finish(images, views)


def random_views(
    images: Array,
    views: Views,
    seed: Array,
    degrees: Array = 0.0,
    noise: Array = 0.0,
    shrunk: int | None = None,
    run: Callable[[Callable[[], Array]], Array] = operator.call,
) -> Array:
    """Like `upright_views`, turned by `degrees` and then augmented as `views` says.

    Sky beyond the image is black.

    Args:
        seed: An int32 scalar.
        noise: That of each image, if it is still to be clipped.
        shrunk: The block by which `shrink` has already reduced the images, if it has.
        run: Calls each of the three stages, and so can compile them apart.
    """
    draws, channels = Draws(seed, ops.shape(images)[0]), images.shape[-1]
    block = shrunk or views.block(channels)
    field = views.fixed_field / block

    def observe() -> Array:
        if shrunk:  # Colour pictures, which have no noise to clip at.
            return images
        pixels = ops.cast(images, "float32")
        return shrink(degrade(pixels, noise, views.light, views.fixed_field, draws), block)

    def place() -> Array:
        scale = ops.exp(draws.between(-1, 1) * math.log1p(views.zoom))
        angle = ops.reshape(ops.cast(degrees, "float32"), (-1, 1, 1, 1)) * (math.pi / 180)
        if views.rotation == "random":
            angle += draws.between(-math.pi, math.pi)
        mirror = 1 - 2 * draws.chance(0.5) if views.flip else 1.0
        shift = tuple(draws.between(-1, 1) * views.shift * field for _ in "yx")
        pixels = ops.cast(observed, "float32")
        return _sample(pixels, views, field * scale, angle=angle, mirror=mirror, shift=shift)

    observed = run(observe)
    placed = run(place)
    return run(lambda: retouch(_finish(placed, views), views.light, draws))


def _oversampling(views: Views, channels: int) -> int:
    """A radio hot spot is narrower than the outer rings, so each cell takes several samples."""
    return 2 if views.polar and channels == 1 else 1


def _sample(images: Array, views: Views, field: Array, **placing: Array) -> Array:
    size = views.size * _oversampling(views, images.shape[-1])
    return resample(images, (polar_grid if views.polar else square_grid)(size), field, **placing)


def _finish(samples: Array, views: Views) -> Array:
    cell = samples.shape[1] // views.size
    means = ops.average_pool(samples, cell, cell) if cell > 1 else samples
    return preprocessing.scale(means, ops)


def shrink(images: Array, block: int) -> Array:
    """Average blocks of pixels. The centre stays the centre."""
    if block == 1:
        return images
    images = centre(images, 2 * block * math.ceil(images.shape[-2] / (2 * block)))
    return ops.average_pool(images, block, block)


def orientations(views: Array) -> Array:
    """The flips and quarter turns of each view, orientation by orientation."""
    for axis in (1, 2):
        views = ops.concatenate([views, ops.flip(views, axis)])
    return ops.concatenate([views, ops.transpose(views, (0, 2, 1, 3))])
