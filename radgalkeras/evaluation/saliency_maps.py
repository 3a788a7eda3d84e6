"""Pictures of why: the pixels on which an answer rests."""

import math
from collections.abc import Iterable

import numpy as np
import tensorflow as tf
from scipy.ndimage import gaussian_filter

from radgalkeras.classifier.classifier import Classifier, load_classifier
from radgalkeras.classifier.subjects import describe_images, subjects_of
from radgalkeras.views.resampling import centre
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.records.reader import Records
from tfrecords_builder.util.paths import PathArg

_SMOOTHING = 1 / 75  # Of the field.


def saliency(
    model: Classifier | PathArg,
    images: Records | Iterable[np.ndarray],
    pixel_scale: float = math.nan,
) -> np.ndarray:
    """For each source, how much the odds of its class move with each pixel's light, in 0-1.

    The maps are `(sources, field, field)`, on the model's own pixels. Each is the size of the
    gradient times the pixel, slightly smoothed. `images` is as for `Classifier.classify`.
    """
    classifier = load_classifier(model)
    field = classifier.card.field
    subjects = (
        subjects_of(images)
        if isinstance(images, Records)
        else describe_images(images, None, pixel_scale, math.nan)
    )
    maps = [np.empty((0, field, field), np.float32)]
    for pixels, noise, *_ in classifier.batches(subjects):
        clipped = tf.constant(classifier.clip(pixels, noise))
        with tf.GradientTape() as tape:
            tape.watch(clipped)
            ranked = tf.sort(classifier.consult(classifier.views_of(clipped))[0]) + 1e-30
            odds = tf.math.log(ranked[:, -1]) - tf.math.log(ranked[:, -2])
        effect = tf.reduce_sum(centre(tape.gradient(odds, clipped) * clipped, field), -1)
        smooth = gaussian_filter(np.abs(effect), _SMOOTHING * field, axes=(1, 2))
        maps.append(preprocessing.scale(smooth[..., None])[..., 0])
    return np.concatenate(maps)
