"""Reads records into `tf.data`, one image at a time, holding no more than the views need."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow as tf
from keras import ops

from radgalkeras.views.galaxy_size import find_galaxy, frame_galaxy
from radgalkeras.views.views import Views, shrink
from tfrecords_builder.imaging import matching, preprocessing
from tfrecords_builder.imaging.preprocessing import Array
from tfrecords_builder.records.reader import Records

_CACHE_BYTES = 1_200_000_000
_SHUFFLE_BYTES = 200_000_000
_SHARDS_AT_ONCE = 8
_NOT_SELECTED = -1
_FEATURES = {
    "image": tf.io.FixedLenFeature((), tf.string),
    "side": tf.io.FixedLenFeature((), tf.int64),
    "top_first": tf.io.FixedLenFeature((), tf.int64, 0),
}


def images_in_order(records: Records, views: Views) -> tf.data.Dataset:
    """What `views` reach of each source, its noise and its label, in the order of the selection."""
    side = views.reach

    def sources() -> Iterator[tuple[np.ndarray, float, int]]:
        images = records.iter_whole_images() if views.by_size else records.iter_levelled()
        for image, noise, label in zip(images, records.clip_noise, records.labels, strict=True):
            if views.by_size:
                image = _by_size(image.astype(np.float32), views, np)
            yield np.nan_to_num(preprocessing.fit_square(image, side, 0)), noise, label

    shape = (side, side, records.manifest.channels)
    kinds = tf.TensorSpec(shape), tf.TensorSpec(()), tf.TensorSpec((), tf.int32)
    return tf.data.Dataset.from_generator(sources, output_signature=kinds)


class ImageStream:
    """The sources of `records`, shuffled by `seed`, and cached if they fit.

    A source that the selection holds several times comes as many times in each pass.

    Attributes:
        shrunk: Colour images come as uint8, already reduced by this block.
        buffer: How many sources are shuffled at a time.
    """

    def __init__(self, records: Records, views: Views, seed: int) -> None:
        self._records, self._views, self._seed = records, views, seed
        places = np.stack([records.index["shard"], records.index["row"]], axis=1)
        _, self._first, self._repeats = np.unique(
            places, axis=0, return_index=True, return_counts=True
        )
        self._distinct = records[self._first]
        channels = records.manifest.channels
        self._side = views.reach if views.by_size else min(views.reach, records.manifest.side)
        self.shrunk = views.block(channels) if channels == 3 else None
        each = channels * self._side**2 * (1 / self.shrunk**2 if self.shrunk else 4)
        self._is_held = len(self._distinct) * each <= _CACHE_BYTES
        self.buffer = len(records) if self._is_held else int(_SHUFFLE_BYTES / each)

    def read(self, tags: np.ndarray) -> tf.data.Dataset:
        """Each source's levelled image, the noise to clip it at, and its number in `tags`."""
        distinct = self._distinct
        backgrounds, noises = map(tf.constant, (distinct.index["background"], distinct.clip_noise))
        tags, repeats = tf.constant(tags[self._first], tf.int32), tf.constant(self._repeats)

        def decode(record: tf.Tensor, source: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            return self._decode(record, backgrounds[source]), source

        def repeated(image: tf.Tensor, source: tf.Tensor) -> tf.data.Dataset:
            return tf.data.Dataset.from_tensors((image, source)).repeat(repeats[source])

        threads = tf.data.AUTOTUNE if self.shrunk else None  # Only large pictures repay them.
        sources = self._stored().map(decode, threads)
        if self._is_held:
            sources = sources.cache()
        if len(distinct) < len(self._records):
            sources = sources.flat_map(repeated)
        sources = sources.shuffle(self.buffer, self._seed)
        if distinct.index["noiseless"].any():
            sources = self._with_noise(sources)
        return sources.map(lambda image, source: (image, noises[source], tags[source]))

    def _stored(self) -> tf.data.Dataset:
        """Each distinct source's record, and its number among them."""
        index = self._distinct.index
        numbers, shard = np.unique(index["shard"], return_inverse=True)
        table = np.full((len(numbers), index["row"].max() + 1), _NOT_SELECTED, np.int32)
        table[shard, index["row"]] = np.arange(len(shard))
        paths = [str(self._records.shards[number]) for number in numbers]
        shards = tf.data.Dataset.from_tensor_slices((paths, table))
        if self._is_held:
            return shards.flat_map(_selected)
        return shards.shuffle(len(paths), self._seed).interleave(_selected, _SHARDS_AT_ONCE)

    def _decode(self, record: tf.Tensor, background: tf.Tensor) -> tf.Tensor:
        manifest, side = self._records.manifest, self._side
        features = tf.io.parse_single_example(record, _FEATURES)
        if manifest.pixels == "float":
            shape = (features["side"], features["side"], 1)
            image = tf.reshape(tf.io.decode_raw(features["image"], tf.float32), shape)
            image = tf.where(tf.math.is_finite(image), image - background, 0.0)
        else:
            image = decode_picture(features["image"], manifest.channels)
            image = tf.cond(
                features["top_first"] > 0,
                lambda: _stored_square(image, tf.cast(features["side"], tf.int32)),
                lambda: image,
            )
        if self._views.by_size:
            image = _by_size(image, self._views, ops)
        else:
            image = tf.image.resize_with_crop_or_pad(image, side, side)
        image = tf.ensure_shape(image, (side, side, manifest.channels))
        if self.shrunk:
            return tf.cast(shrink(image[None], self.shrunk)[0] + 0.5, tf.uint8)
        return image

    def _with_noise(self, sources: tf.data.Dataset) -> tf.data.Dataset:
        """Give beam-matched images their survey's noise, fresh on each pass."""
        index, kernel = self._distinct.index, self._records.noise_kernel(self._side)
        missing = tf.constant(index["noise"] * index["noiseless"])

        def observe(stored: Any, seed: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            image, source = stored
            white = tf.random.stateless_normal(kernel.shape[1:] * 2, [seed, 0])
            return image + missing[source] * matching.correlate(white, kernel, ops), source

        seeds = tf.data.Dataset.random(self._seed, rerandomize_each_iteration=True)
        return tf.data.Dataset.zip(sources, seeds).map(observe)


def _by_size(picture: Array, views: Views, xp: Any) -> Array:
    return frame_galaxy(picture, find_galaxy(picture, xp), views.fixed_field, views.reach, xp)


def _selected(path: tf.Tensor, sources: tf.Tensor) -> tf.data.Dataset:
    rows = tf.data.TFRecordDataset(path), tf.data.Dataset.from_tensor_slices(sources)
    return tf.data.Dataset.zip(rows).filter(lambda _, source: source != _NOT_SELECTED)


def _stored_square(picture: tf.Tensor, side: tf.Tensor) -> tf.Tensor:
    """The centre of a picture's own file, with its bottom row first."""
    height, width = tf.shape(picture)[0], tf.shape(picture)[1]
    top, left = (height - side + 1) // 2, (width - side) // 2
    return tf.reverse(picture[top : top + side, left : left + side], [0])


def decode_picture(encoded: tf.Tensor, channels: int) -> tf.Tensor:
    """PNG or JPEG bytes as float32 0-255. The op reads both, and this method matches Pillow's."""
    return tf.cast(tf.io.decode_jpeg(encoded, channels, dct_method="INTEGER_ACCURATE"), tf.float32)
