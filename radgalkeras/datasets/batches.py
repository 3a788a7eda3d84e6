"""`tf.data` pipelines from records to batches for `model.fit`."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from keras import ops

from radgalkeras.datasets.devices import first_device
from radgalkeras.datasets.image_stream import ImageStream, images_in_order
from radgalkeras.datasets.partial_labels import allowed_classes, distinct_classes
from radgalkeras.views.views import Views, random_views, upright_views
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.records.reader import Records
from tfrecords_builder.util.errors import InputError

# The paper turns its largest class 50 times, and the other as often as makes them equal.
_COPIES_OF_LARGEST_CLASS = 50


def without_autograph[Function: Callable[..., Any]](function: Function) -> Function:
    """Spare the pipelines that `function` makes a slow rewriting that they do not need."""
    return tf.autograph.experimental.do_not_convert(function)


def copies_per_class(records: Records, views: Views) -> np.ndarray:
    """How many views of a source of each class make one epoch."""
    counts = np.bincount(records.labels[records.labels >= 0], minlength=len(records.classes))
    if views.rotation != "degrees":
        return np.ones_like(counts)
    views_of_largest = _COPIES_OF_LARGEST_CLASS * counts.max()
    copies = np.ceil(views_of_largest / np.maximum(counts, 1)).astype(int)
    return np.minimum(copies, 360)


def epoch_size(records: Records, views: Views) -> int:
    if views.rotation != "degrees":
        return len(records)
    return int(copies_per_class(records, views)[records.labels].sum())


@without_autograph
def make_dataset(
    records: Records,
    views: Views,
    batch_size: int = 32,
    seed: int = 0,
    steps: range | None = None,
) -> tf.data.Dataset:
    """Make batches of `(views, labels)` for `model.fit`.

    One pass is one epoch. Upright views come in the order of `records`. Others are shuffled, and
    drawn afresh on each pass.

    Args:
        records: A selection such as `records["train"]`.
        views: What the network sees. They need a field, which `fit_views` can choose.
        batch_size: The number of sources in a batch.
        seed: Fixes the order and the random changes.
        steps: Instead of one epoch, give these batches of an endless run of full batches. They
            depend only on `seed`, so a resumed run sees what an unbroken one would.

    Returns:
        Views `(batch, *views.shape, channels)` in 0-1, and one-hot labels. A partial label such
        as `FRI|bent` has a 1 for each of its classes.

    Raises:
        InputError: The selection is empty, or would train on test or unlabelled sources.
    """
    if not len(records):
        raise InputError("there are no sources to make a dataset of")
    if views.is_upright and steps is None:

        def view(images: tf.Tensor, noise: tf.Tensor, labels: tf.Tensor) -> tuple[tf.Tensor, ...]:
            return upright_views(preprocessing.clip(images, noise, ops), views), labels

        batches = images_in_order(records, views).batch(batch_size)
        batches = batches.map(view, tf.data.AUTOTUNE)
    else:
        batches = _augmented(records, views, batch_size, seed, steps)
    count = math.ceil(epoch_size(records, views) / batch_size) if steps is None else len(steps)
    batches = batches.map(lambda images, labels: (images, label_rows(labels, records)))
    return ready_to_fit(batches, count)


def label_rows(labels: tf.Tensor, records: Records) -> tf.Tensor:
    """A row for each label, with 1 for each class that it allows. No label allows none."""
    allowed = allowed_classes(records.classes, distinct_classes(records.classes))
    return tf.one_hot(labels, len(records.classes)) @ allowed.astype(np.float32)


def ready_to_fit(batches: tf.data.Dataset, count: int) -> tf.data.Dataset:
    """The same `count` batches, prefetched and with a known length."""
    options = tf.data.Options()
    # Closing an iterator waits for the tuner's thread, which can be asleep for up to a minute.
    # Without it, AUTOTUNE means one call for each core.
    options.autotune.enabled = False
    counted = batches.apply(tf.data.experimental.assert_cardinality(count))
    return counted.prefetch(2).with_options(options)


def _augmented(
    records: Records, views: Views, batch_size: int, seed: int, steps: range | None
) -> tf.data.Dataset:
    splits = set(records.index["split"])
    if "unlabelled" in splits or ("test" in splits and len(splits) > 1):
        raise InputError(
            f"training would mix {' and '.join(sorted(splits))} sources; select records['train']"
        )
    stream = ImageStream(records, views, seed)
    sources = stream.read(records.labels)
    if views.rotation == "degrees":
        copies = tf.constant(copies_per_class(records, views), tf.int64)

        def turned(*source: tf.Tensor) -> tf.data.Dataset:
            same = tf.data.Dataset.from_tensors(source).repeat()
            return tf.data.Dataset.zip(same, tf.data.Dataset.range(1, copies[source[-1]] + 1))

        # The copies share their source's pixels, so the buffer can hold many more of them.
        held = stream.buffer * epoch_size(records, views) // len(records)
        items = sources.flat_map(turned).shuffle(held, seed)
    else:
        items = tf.data.Dataset.zip(sources, tf.data.Dataset.from_tensors(0).repeat())

    def view(batch: Any, batch_seed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        (images, noise, labels), degrees = batch
        return draw_views(images, views, batch_seed, degrees, noise, stream.shrunk), labels

    return seeded_batches(items, batch_size, seed, steps).map(view, tf.data.AUTOTUNE)


def seeded_batches(
    items: tf.data.Dataset, batch_size: int, seed: int, steps: range | None
) -> tf.data.Dataset:
    """Pairs of a batch and a seed for its views, for one epoch or these `steps`."""
    seeds = tf.data.Dataset.random(seed, rerandomize_each_iteration=True)
    if steps is not None:
        items = items.repeat().skip(steps.start * batch_size).take(len(steps) * batch_size)
        seeds = seeds.skip(steps.start)
    return tf.data.Dataset.zip(items.batch(batch_size, drop_remainder=steps is not None), seeds)


def draw_views(
    images: tf.Tensor,
    views: Views,
    seed: tf.Tensor,
    degrees: Any,
    noise: tf.Tensor,
    shrunk: int | None,
) -> tf.Tensor:
    """`random_views` inside a pipeline, which would otherwise keep it on the CPU."""
    with tf.device(first_device()):
        return _traced_views(views, shrunk)(images, tf.cast(seed, tf.int32), degrees, noise)


@functools.lru_cache(8)
def _traced_views(views: Views, shrunk: int | None) -> Callable[..., tf.Tensor]:
    """Pipelines with the same views share one function, so XLA compiles it once."""

    def draw(images: tf.Tensor, seed: tf.Tensor, degrees: Any, noise: tf.Tensor) -> tf.Tensor:
        return random_views(images, views, seed, degrees, noise, shrunk, _compiled)

    return tf.function(draw, autograph=False)


def _compiled(stage: Callable[[], tf.Tensor]) -> tf.Tensor:
    """Given all the stages at once, XLA on a CPU repeats the early ones for each sample."""
    return tf.function(stage, jit_compile=True, autograph=False)()
