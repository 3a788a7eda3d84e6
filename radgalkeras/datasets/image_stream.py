"""Reads records into `tf.data`, one image at a time, holding no more than the views need."""

from typing import Any

import numpy as np
import tensorflow as tf
from keras import ops

from radgalkeras.views.views import Views, shrink
from tfrecords_builder.imaging import matching
from tfrecords_builder.records.reader import Records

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


class ImageStream:
    """The sources of `records`, shuffled if there is a `seed`, and cached if they fit.

    Attributes:
        shrunk: For training, colour images come as uint8, already reduced by this block.
        buffer: How many sources are shuffled at a time.
    """

    def __init__(self, records: Records, views: Views, seed: int | None) -> None:
        self._records, self._seed = records, seed
        channels = records.manifest.channels
        self._side = min(views.reach, records.manifest.side)
        self.shrunk = views.block(channels) if channels == 3 and seed is not None else None
        each = channels * self._side**2 * (1 / self.shrunk**2 if self.shrunk else 4)
        fits = len(records) * each <= _CACHE_BYTES
        self.buffer = len(records) if fits else int(_SHUFFLE_BYTES / each)

    def read(self, tags: np.ndarray) -> tf.data.Dataset:
        """Each source's unclipped image, the noise to clip it at, and its number in `tags`."""
        records, seed = self._records, self._seed
        numbers, shard = np.unique(records.index["shard"], return_inverse=True)
        table = np.full((len(numbers), records.index["row"].max() + 1), _NOT_SELECTED, np.int32)
        table[shard, records.index["row"]] = tags
        paths = [str(records.shards[number]) for number in numbers]
        shards = tf.data.Dataset.from_tensor_slices((paths, table))
        is_held = self.buffer == len(records)
        threads = tf.data.AUTOTUNE if self.shrunk else None  # Only large pictures repay them.
        if seed is None or is_held:
            sources = shards.flat_map(_selected).map(self._decode, threads)
        else:
            rows = shards.shuffle(len(paths), seed).interleave(_selected, _SHARDS_AT_ONCE)
            sources = rows.map(self._decode, threads)
        sources = sources.cache() if is_held else sources
        sources = sources if seed is None else sources.shuffle(self.buffer, seed)
        return self._with_noise(sources) if records.index["noiseless"].any() else sources

    def _decode(self, record: tf.Tensor, tag: tf.Tensor) -> tuple[tf.Tensor, ...]:
        manifest, side = self._records.manifest, self._side
        features = tf.io.parse_single_example(record, _FEATURES)
        if manifest.pixels == "float":
            shape = (features["side"], features["side"], 1)
            image = tf.reshape(tf.io.decode_raw(features["image"], tf.float32), shape)
            image, noise = tf.where(tf.math.is_finite(image), image, 0.0), features["noise"]
        else:
            image, noise = decode_picture(features["image"], manifest.channels), 0.0
        image = tf.image.resize_with_crop_or_pad(image, side, side)
        image = tf.ensure_shape(image, (side, side, manifest.channels))
        if self.shrunk:
            image = tf.cast(shrink(image[None], self.shrunk)[0] + 0.5, tf.uint8)
        if self._records.index["noiseless"].any():
            return image, noise, tag, features["noiseless"]
        return image, noise, tag

    def _with_noise(self, sources: tf.data.Dataset) -> tf.data.Dataset:
        """Give beam-matched images their survey's noise, fresh on each pass if there is a seed."""
        kernel, seed = self._records.noise_kernel(self._side), self._seed

        def observe(source: Any, noise_seed: tf.Tensor) -> tuple[tf.Tensor, ...]:
            image, noise, tag, noiseless = source
            white = tf.random.stateless_normal(kernel.shape[1:] * 2, [noise_seed, 0])
            image += noise * tf.cast(noiseless, tf.float32) * matching.correlate(white, kernel, ops)
            return image, noise, tag

        seeds = tf.data.Dataset.counter()  # Random ones would also follow the global seed.
        if seed is not None:
            seeds = tf.data.Dataset.random(seed, rerandomize_each_iteration=True)
        return tf.data.Dataset.zip(sources, seeds).map(observe)


def _selected(path: tf.Tensor, tags: tf.Tensor) -> tf.data.Dataset:
    rows = tf.data.TFRecordDataset(path), tf.data.Dataset.from_tensor_slices(tags)
    return tf.data.Dataset.zip(rows).filter(lambda _, tag: tag != _NOT_SELECTED)


def decode_picture(encoded: tf.Tensor, channels: int) -> tf.Tensor:
    """PNG or JPEG bytes as float32 0-255. The op reads both, and this method matches Pillow's."""
    return tf.cast(tf.io.decode_jpeg(encoded, channels, dct_method="INTEGER_ACCURATE"), tf.float32)
