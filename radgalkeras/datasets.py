"""`tf.data` pipelines from records to batches for `model.fit`."""

import math
from typing import Any

import numpy as np
import tensorflow as tf
from keras import ops

from radgalkeras.views import Views, random_views, upright_views
from tfrecords_builder import matching, preprocessing
from tfrecords_builder.errors import InputError
from tfrecords_builder.records.reader import Records

# The paper turns its largest class 50 times, and the other as often as makes them equal.
_COPIES_OF_LARGEST_CLASS = 50
_CACHE_BYTES = 400_000_000
_SHUFFLE_BYTES = 200_000_000
_SHARDS_AT_ONCE = 8
_NOT_SELECTED = -2
_FEATURES = {
    "image": tf.io.FixedLenFeature((), tf.string),
    "side": tf.io.FixedLenFeature((), tf.int64),
    "noise": tf.io.FixedLenFeature((), tf.float32),
    "noiseless": tf.io.FixedLenFeature((), tf.int64),
}


def copies_per_class(records: Records, views: Views) -> np.ndarray:
    """How many views of a source of each class make one epoch."""
    counts = np.bincount(records.labels[records.labels >= 0], minlength=len(records.classes))
    if views.rotation != "degrees":
        return np.ones_like(counts)
    return np.minimum(-(-_COPIES_OF_LARGEST_CLASS * counts.max() // np.maximum(counts, 1)), 360)


def epoch_size(records: Records, views: Views) -> int:
    if views.rotation != "degrees":
        return len(records)
    return int(copies_per_class(records, views)[records.labels].sum())


def make_dataset(
    records: Records,
    views: Views,
    batch_size: int = 32,
    seed: int = 0,
    steps: range | None = None,
) -> tf.data.Dataset:
    """Batches of `(views, one-hot labels)`, with views `(batch, size, size, channels)` in 0-1.

    One pass is one epoch. Upright views come in the order of `records`. Others are shuffled, and
    drawn afresh on each pass.

    Args:
        records: A selection such as `records["train"]`.
        steps: Instead of one epoch, give these batches of an endless run of full batches. They
            depend only on `seed`, so a resumed run sees what an unbroken one would.
    """
    if not len(records):
        raise InputError("there are no sources to make a dataset of")
    if views.is_upright and steps is None:
        sources = _read(records, views, seed=None).batch(batch_size)
        batches = sources.map(lambda images, labels: (upright_views(images, views), labels))
    else:
        batches = _augmented(records, views, batch_size, seed, steps)
    count = math.ceil(epoch_size(records, views) / batch_size) if steps is None else len(steps)
    batches = batches.map(lambda images, labels: (images, tf.one_hot(labels, len(records.classes))))
    return batches.apply(tf.data.experimental.assert_cardinality(count)).prefetch(2)


def _augmented(
    records: Records, views: Views, batch_size: int, seed: int, steps: range | None
) -> tf.data.Dataset:
    splits = set(records.index["split"])
    if "unlabelled" in splits or ("test" in splits and len(splits) > 1):
        raise InputError(
            f"training would mix {' and '.join(sorted(splits))} sources; select records['train']"
        )
    sources = _read(records, views, seed)
    if views.rotation == "degrees":
        copies = tf.constant(copies_per_class(records, views), tf.int64)

        def turned(image: tf.Tensor, label: tf.Tensor) -> tf.data.Dataset:
            same = tf.data.Dataset.from_tensors((image, label)).repeat()
            return tf.data.Dataset.zip(same, tf.data.Dataset.range(1, copies[label] + 1))

        # The copies share their source's pixels, so the buffer can hold many more of them.
        held = _shuffle_buffer(records, views) * epoch_size(records, views) // len(records)
        items = sources.flat_map(turned).shuffle(held, seed)
    else:
        items = tf.data.Dataset.zip(sources, tf.data.Dataset.from_tensors(0).repeat())

    seeds = tf.data.Dataset.random(seed, rerandomize_each_iteration=True)
    if steps is not None:
        items = items.repeat().skip(steps.start * batch_size).take(len(steps) * batch_size)
        seeds = seeds.skip(steps.start)
    draw = tf.function(random_views, jit_compile=True, autograph=False)

    def view(batch: Any, batch_seed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        (images, labels), degrees = batch
        return draw(images, views, tf.cast(batch_seed, tf.int32), degrees), labels

    batches = items.batch(batch_size, drop_remainder=steps is not None)
    return tf.data.Dataset.zip(batches, seeds).map(view)


def _kept_side(records: Records, views: Views) -> int:
    return min(views.reach, records.manifest.side)


def _image_bytes(records: Records, views: Views) -> int:
    return 4 * _kept_side(records, views) ** 2 * records.manifest.channels


def _shuffle_buffer(records: Records, views: Views) -> int:
    fitting = _CACHE_BYTES // _image_bytes(records, views)
    return (
        len(records) if len(records) <= fitting else _SHUFFLE_BYTES // _image_bytes(records, views)
    )


def _read(records: Records, views: Views, seed: int | None) -> tf.data.Dataset:
    """Clipped images and their labels, shuffled if there is a seed. They are cached if they fit."""
    manifest, side = records.manifest, _kept_side(records, views)
    needs_noise = records.index["noiseless"].any()
    numbers, shard = np.unique(records.index["shard"], return_inverse=True)
    labels = np.full((len(numbers), records.index["row"].max() + 1), _NOT_SELECTED, np.int32)
    labels[shard, records.index["row"]] = records.labels

    def selected(path: tf.Tensor, labels: tf.Tensor) -> tf.data.Dataset:
        rows = tf.data.TFRecordDataset(path), tf.data.Dataset.from_tensor_slices(labels)
        return tf.data.Dataset.zip(rows).filter(lambda _, label: label != _NOT_SELECTED)

    def decode(record: tf.Tensor, label: tf.Tensor) -> tuple[tf.Tensor, ...]:
        features = tf.io.parse_single_example(record, _FEATURES)
        if manifest.pixels == "float":
            shape = (features["side"], features["side"], 1)
            image = tf.reshape(tf.io.decode_raw(features["image"], tf.float32), shape)
        else:
            image = decode_picture(features["image"], manifest.channels)
        image = tf.image.resize_with_crop_or_pad(image, side, side)
        image = tf.ensure_shape(image, (side, side, manifest.channels))
        if needs_noise:
            return image, label, features["noise"], features["noiseless"]
        if manifest.pixels == "float":
            image = preprocessing.clip(image, features["noise"], ops)
        return image, label

    paths = [str(records.shards[number]) for number in numbers]
    shards = tf.data.Dataset.from_tensor_slices((paths, labels))
    buffer = _shuffle_buffer(records, views)
    if seed is not None and buffer < len(records):
        rows = shards.shuffle(len(paths), seed).interleave(selected, _SHARDS_AT_ONCE)
        sources = rows.map(decode)
    else:
        sources = shards.flat_map(selected).map(decode)
    sources = sources.cache() if buffer == len(records) else sources
    sources = sources if seed is None else sources.shuffle(buffer, seed)
    return _with_noise(sources, records.noise_kernel(side), seed) if needs_noise else sources


def _with_noise(sources: tf.data.Dataset, kernel: np.ndarray, seed: int | None) -> tf.data.Dataset:
    """Give beam-matched images their survey's noise, fresh on each pass if there is a seed."""

    def observe(source: Any, noise_seed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        image, label, noise, noiseless = source
        white = tf.random.stateless_normal(kernel.shape[1:] * 2, [noise_seed, 0])
        image += noise * tf.cast(noiseless, tf.float32) * matching.correlate(white, kernel, ops)
        return preprocessing.clip(image, noise, ops), label

    seeds = tf.data.Dataset.random(seed or 0, rerandomize_each_iteration=seed is not None)
    return tf.data.Dataset.zip(sources, seeds).map(observe)


def decode_picture(encoded: tf.Tensor, channels: int) -> tf.Tensor:
    """PNG or JPEG bytes as float32 0-255. The op reads both, and this method matches Pillow's."""
    return tf.cast(tf.io.decode_jpeg(encoded, channels, dct_method="INTEGER_ACCURATE"), tf.float32)
