"""The steps of framing that need a form of their own in a serving graph.

Tests hold each to the builder's form, which sorts and slices in ways that a graph cannot.
"""

import numpy as np
import tensorflow as tf
from keras import ops

from radgalkeras.classifier.size_framing import SizeFraming
from radgalkeras.datasets.image_stream import decode_picture
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.centring import with_even_sides
from tfrecords_builder.imaging.framing import Framing, rescale

_DEEP_LEVELS_A_LEVEL = 65535 / 255


def decode(file: tf.Tensor) -> tf.Tensor:
    """A PNG or JPEG file as three channels of 0-255, which keep all 16 bits of a deep PNG."""

    def decode_png() -> tf.Tensor:
        return tf.cast(tf.io.decode_png(file, 3, tf.uint16), tf.float32) / _DEEP_LEVELS_A_LEVEL

    return tf.cond(tf.io.is_jpeg(file), lambda: decode_picture(file, 3), decode_png)


def centred(images: tf.Tensor) -> tf.Tensor:
    """`with_even_sides`, with the shape that later steps need to know."""
    return tf.ensure_shape(with_even_sides(images, ops), (None, None, None, images.shape[-1]))


def fit_square(images: tf.Tensor, side: int) -> tf.Tensor:
    """`preprocessing.crop_centre`, with the shape that later steps need to know."""
    squares = preprocessing.crop_centre(images, side, xp=ops)
    return tf.ensure_shape(squares, (None, side, side, images.shape[-1]))


def frame(images: tf.Tensor, steps: tf.Tensor, framing: Framing) -> tuple[tf.Tensor, tf.Tensor]:
    """The pixels and the noise that `Framing.frame` gives, for images that each have a step."""
    side, channels = framing.side, images.shape[-1]

    def frame_one(image_and_step: tuple[tf.Tensor, tf.Tensor]) -> tuple[tf.Tensor, tf.Tensor]:
        image, step = image_and_step
        needed = tf.cast(framing.side_for_step(step, ops), tf.int32)
        # Padding a small image far out would be wasted work.
        needed = tf.minimum(needed, tf.reduce_max(tf.shape(image)[:2]))
        levelled, own_noise = level(preprocessing.crop_centre(image[None], needed, xp=ops))
        planes = rescale(tf.transpose(levelled, (0, 3, 1, 2)), step, side, ops)
        square = tf.transpose(planes, (0, 2, 3, 1))
        is_changed = (own_noise[0] > 0) & (step != 1)
        noise = tf.cond(is_changed, lambda: measure_noise(square), lambda: own_noise)
        return square[0], noise[0]

    outputs = tf.TensorSpec((side, side, channels)), tf.TensorSpec(())
    squares, noise = tf.map_fn(frame_one, (images, steps), fn_output_signature=outputs)
    return tf.ensure_shape(squares, (None, side, side, channels)), noise


def frame_by_size(pictures: tf.Tensor, framing: SizeFraming) -> tuple[tf.Tensor, tf.Tensor]:
    """The pixels and the flags that `SizeFraming.frame` gives."""
    shape = (framing.side, framing.side, pictures.shape[-1])
    squares, codes = tf.map_fn(
        lambda picture: framing.frame_picture(picture, ops),
        pictures,
        fn_output_signature=(tf.TensorSpec(shape), tf.TensorSpec((), tf.int32)),
    )
    return tf.ensure_shape(squares, (None, *shape)), codes


def level(images: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """`preprocessing.level` of each image, once any zero fill is blanked."""
    images = preprocessing.blank_zero_fill(images, ops)
    is_colour = preprocessing.is_colour(images, ops)
    background, noise = measure_sky(images[..., 0])
    levelled = images - background[:, None, None, None]
    is_under_floor = (noise[:, None, None, None] <= 0) & (levelled < 0)
    levelled = tf.where(is_under_floor, 0.0, levelled)
    levelled = tf.where(is_colour[:, None, None, None], images, levelled)
    return levelled, tf.where(is_colour, 0.0, noise)


def measure_sky(images: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """`preprocessing.measure_sky` of each image."""
    pixels = _sorted_pixels(images)
    background, noise = _clipped_statistics(pixels)
    count = tf.math.count_nonzero(tf.math.is_finite(pixels), 1)
    median = tf.gather(pixels, count // 2, batch_dims=1)
    # The later test prevails.
    for floor, share in (
        (pixels[:, 0], preprocessing.CLIPPED_AT_LOWEST),
        (median, preprocessing.CLIPPED_AT_MEDIAN),
    ):
        at_floor = tf.math.count_nonzero(pixels == floor[:, None], 1, dtype=tf.float64)
        is_clipped = (at_floor > share * tf.cast(count, tf.float64)) & (count > 0)
        background = tf.where(is_clipped, tf.cast(floor, tf.float32), background)
        noise = tf.where(is_clipped, 0.0, noise)
    return background, noise


def measure_noise(images: tf.Tensor) -> tf.Tensor:
    """`preprocessing.measure_noise` of each image."""
    return _clipped_statistics(_sorted_pixels(images))[1]


def _sorted_pixels(images: tf.Tensor) -> tf.Tensor:
    """Each image's pixels as one rising row, with the blank ones last."""
    pixels = tf.reshape(images, (tf.shape(images)[0], -1))
    return tf.cast(tf.sort(tf.where(tf.math.is_finite(pixels), pixels, np.inf)), tf.float64)


def _clipped_statistics(pixels: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    kept = tf.math.is_finite(pixels)
    for _ in range(preprocessing.NOISE_ITERATIONS + 1):
        mean = _mean(pixels, kept)
        noise = tf.sqrt(_mean((pixels - mean) ** 2, kept))
        count = tf.maximum(tf.math.count_nonzero(kept, 1, keepdims=True), 1)
        first = tf.argmax(tf.cast(kept, tf.int32), 1)[:, None]
        middle = tf.gather(pixels, first + tf.concat([count - 1, count], 1) // 2, batch_dims=1)
        median = tf.reduce_mean(middle, 1, keepdims=True)
        kept &= tf.abs(pixels - median) <= preprocessing.CLIP_SIGMAS * noise
    return tf.cast(mean[:, 0], tf.float32), tf.cast(noise[:, 0], tf.float32)


def _mean(values: tf.Tensor, kept: tf.Tensor) -> tf.Tensor:
    total = tf.reduce_sum(tf.where(kept, values, tf.zeros_like(values)), 1, keepdims=True)
    count = tf.math.count_nonzero(kept, 1, keepdims=True, dtype=tf.float64)
    return tf.math.divide_no_nan(total, count)
