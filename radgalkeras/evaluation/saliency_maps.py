"""Pictures of why: the pixels on which an answer rests."""

import math
from collections.abc import Iterable

import numpy as np
import tensorflow as tf
from scipy.ndimage import gaussian_filter

from radgalkeras.classifier.classifier import Classifier, load_classifier
from radgalkeras.classifier.source_images import describe_arrays, source_images
from radgalkeras.views.resampling import centre
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.records.reader import Records
from tfrecords_builder.util.paths import PathArg

_SMOOTHING = 1 / 75  # Of the field.


def saliency(
    model: Classifier | PathArg,
    images: Records | Iterable[np.ndarray],
    pixel_scale: float = math.nan,
    beam: float = math.nan,
) -> np.ndarray:
    """Map how much the odds of each source's class move with each pixel's light.

    Args:
        model: A classifier, its file, or the name of a shipped model.
        images: Records, or arrays as for `Classifier.classify`.
        pixel_scale: The side of the arrays' pixels, in arcseconds.
        beam: The FWHM of their beam, in arcseconds.

    Returns:
        `(sources, field, field)` in 0-1, on the model's own pixels. Each map is the size of the
        gradient times the pixel, slightly smoothed.

    Raises:
        InputError: The model cannot be opened, or an array has not the shape of an image.
    """
    classifier = load_classifier(model)
    field, preparation = classifier.card.field, classifier.preparation
    if isinstance(images, Records):
        described = source_images(images)
    else:
        described = describe_arrays(images, None, pixel_scale, beam)
    maps = [np.empty((0, field, field), np.float32)]
    for batch in classifier.batches(map(classifier.card.framing.frame, described)):
        clipped = tf.constant(preparation.clip(batch.pixels, batch.noise))
        # The views ignore the units, but their gradient would overflow in extreme ones.
        clipped = tf.math.divide_no_nan(clipped, tf.reduce_max(clipped, (1, 2, 3), keepdims=True))
        with tf.GradientTape() as tape:
            tape.watch(clipped)
            probabilities, _ = classifier.run_network(preparation.view(clipped))
            ranked = tf.sort(probabilities) + 1e-30
            odds = tf.math.log(ranked[:, -1]) - tf.math.log(ranked[:, -2])
        effect = tf.reduce_sum(centre(tape.gradient(odds, clipped) * clipped, field), -1)
        smooth = gaussian_filter(np.abs(effect), _SMOOTHING * field, axes=(1, 2))
        maps.append(preprocessing.scale(smooth[..., None])[..., 0])
    return np.concatenate(maps)
