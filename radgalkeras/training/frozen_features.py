"""Where the views repeat and the convolutions are frozen, their output is computed once."""

import math

import keras
import numpy as np
import tensorflow as tf

from radgalkeras.datasets.batches import epoch_size, make_dataset, ready_to_fit
from radgalkeras.views.views import Views
from tfrecords_builder.records.reader import Records
from tfrecords_builder.util.progress import tracked

_MOST_BYTES = 1_000_000_000
FEATURE_BATCH = 20  # Small enough for the activations to stay in the cache.


def is_worth_caching(frozen: keras.Model, records: Records, views: Views, shown: int) -> bool:
    """Whether a run that shows `shown` views repeats them, and their features fit in memory."""
    count = epoch_size(records, views)
    fits = 4 * count * math.prod(frozen.output_shape[1:]) <= _MOST_BYTES
    return views.repeat and not records.index["noiseless"].any() and shown >= count and fits


def features_of(body: keras.Model, batches: tf.data.Dataset) -> tuple[np.ndarray, np.ndarray]:
    """What `body` makes of each view, and the labels."""
    extract = tf.function(body, [tf.TensorSpec(body.input_shape)], autograph=False)
    pairs = [
        (extract(views), labels) for views, labels in tracked(batches, "Features", len(batches))
    ]
    features, labels = map(np.concatenate, zip(*pairs, strict=True))
    return features, labels


def feature_batches(
    frozen: keras.Model, records: Records, views: Views, batch_size: int, seed: int, steps: range
) -> tf.data.Dataset:
    """Like `make_dataset` with `steps`, but with what `frozen` makes of each view."""
    features, labels = features_of(frozen, make_dataset(records, views, FEATURE_BATCH, seed))
    # As variables, the arrays are not copied into the dataset's graph.
    held = tf.Variable(features), tf.Variable(labels)
    rows = tf.data.Dataset.range(len(labels)).shuffle(len(labels), seed).repeat().batch(batch_size)
    rows = rows.skip(steps.start).take(len(steps))
    batches = rows.map(lambda batch: tuple(tf.gather(part, batch) for part in held))
    return ready_to_fit(batches, len(steps))
