"""The two steps of pre-processing that need a form of their own in a serving graph."""

import numpy as np
import tensorflow as tf

from tfrecords_builder.imaging import preprocessing


def fit_square(images: tf.Tensor, side: int) -> tf.Tensor:
    """Crop or pad with NaN about the centre, for a size that is known only when serving."""
    start = (tf.shape(images)[1:3] - side) // 2
    padding = tf.maximum(-start, 0)
    top, left = tf.unstack(start + padding, 2)
    margins = [[0, 0], [padding[0]] * 2, [padding[1]] * 2, [0, 0]]
    square = tf.pad(images, margins, constant_values=np.nan)[
        :, top : top + side, left : left + side
    ]
    return tf.ensure_shape(square, (None, side, side, images.shape[-1]))


def measure_noise(images: tf.Tensor) -> tf.Tensor:
    """`preprocessing.measure_noise` of each image, in the graph."""
    pixels = tf.reshape(images, (tf.shape(images)[0], -1))
    pixels = tf.cast(tf.sort(tf.where(tf.math.is_finite(pixels), pixels, np.inf)), tf.float64)
    kept = tf.math.is_finite(pixels)
    for _ in range(preprocessing.NOISE_ITERATIONS + 1):
        count = tf.maximum(tf.math.count_nonzero(kept, 1, keepdims=True), 1)

        def mean(values: tf.Tensor, kept: tf.Tensor = kept, count: tf.Tensor = count) -> tf.Tensor:
            total = tf.reduce_sum(tf.where(kept, values, tf.zeros_like(values)), 1, keepdims=True)
            return total / tf.cast(count, tf.float64)

        noise = tf.sqrt(mean((pixels - mean(pixels)) ** 2))
        first = tf.argmax(tf.cast(kept, tf.int32), 1)[:, None]
        middle = tf.gather(pixels, first + tf.concat([count - 1, count], 1) // 2, batch_dims=1)
        median = tf.reduce_mean(middle, 1, keepdims=True)
        kept &= tf.abs(pixels - median) <= preprocessing.CLIP_SIGMAS * noise
    return tf.cast(noise[:, 0], tf.float32)
