"""Exports a classifier as a SavedModel for TF Serving, with its pre-processing inside."""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from radgalkeras.classifier import COLOUR, NO_EMISSION, Classifier, load_classifier
from radgalkeras.datasets import decode_picture
from tfrecords_builder import preprocessing
from tfrecords_builder.atomic import staged
from tfrecords_builder.cutouts.cutout import BLANK, BLANK_CENTRE
from tfrecords_builder.cutouts.readers import PathArg


def export(model: Classifier | PathArg, out: PathArg) -> Path:
    """Write the next numbered version under `out`, and give its folder. Earlier ones stay."""
    classifier = load_classifier(model)
    card = classifier.card

    def serve(image: tf.Tensor) -> dict[str, tf.Tensor]:
        images = tf.reshape(image, tf.concat([tf.shape(image)[:3], [card.channels]], 0))
        images = tf.ensure_shape(images, (None, None, None, card.channels))
        images = preprocessing.blank_zero_fill(_fit_square(images, card.side), ops)
        noise = measure_noise(images) if card.channels == 1 else tf.zeros(tf.shape(images)[:1])
        return _answer(classifier, images, noise)

    def serve_encoded(image_bytes: tf.Tensor) -> dict[str, tf.Tensor]:
        images = tf.map_fn(
            lambda encoded: _fit_square(decode_picture(encoded, 3)[None, ::-1], card.side)[0],
            image_bytes,
            fn_output_signature=tf.TensorSpec((card.side, card.side, 3)),
        )
        return _answer(classifier, images, tf.zeros(tf.shape(images)[:1]))

    # Unlike tf.saved_model.save, this keeps variables where the server's session looks for them.
    archive = keras.export.ExportArchive()
    archive.track(classifier)
    archive.add_endpoint("serving_default", serve, [tf.TensorSpec(None, tf.float32, "image")])
    encoded = tf.TensorSpec((None,), tf.string, "image_bytes")
    archive.add_endpoint("serve_encoded", serve_encoded, [encoded])
    versions = [int(path.name) for path in Path(out).glob("*") if path.name.isdecimal()]
    folder = Path(out) / str(max(versions, default=0) + 1)
    with staged(folder) as temporary:  # The server polls for numbered folders.
        archive.write_out(str(temporary), verbose=False)
    return folder


def _answer(classifier: Classifier, images: tf.Tensor, noise: tf.Tensor) -> dict[str, tf.Tensor]:
    card = classifier.card
    probabilities, empty = classifier.call(images[..., : card.channels], noise)
    known, middle = tf.math.is_finite(images), slice(card.side // 2 - 1, card.side // 2 + 1)
    highest = tf.reduce_max(tf.where(known, images, -np.inf), (1, 2, 3))
    lowest = tf.reduce_min(tf.where(known, images, np.inf), (1, 2, 3))
    problems = {NO_EMISSION: empty}
    if images.shape[-1] > card.channels:
        problems[COLOUR] = tf.reduce_any(known & (images != images[..., :1]), (1, 2, 3))
    problems[BLANK_CENTRE] = ~tf.reduce_any(known[:, middle, middle], (1, 2, 3))
    problems[BLANK] = highest <= lowest
    flag = tf.fill(tf.shape(empty), "")
    for text, applies in problems.items():
        flag = tf.where(applies, text, flag)
    names = tf.gather(card.classes, tf.argmax(probabilities, axis=1))
    return {"probabilities": probabilities, "class": tf.where(flag == "", names, ""), "flag": flag}


def _fit_square(images: tf.Tensor, side: int) -> tf.Tensor:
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
