"""A convolution before pooling by 2, computed only where a grey image is not black.

A clipped radio image is nearly all zeros. It is cut into tiles that are one pooling window high,
and one dark tile stands for all that see no light. The others are one matrix product.
"""

from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

_SMALLEST_KERNEL = 7  # With a smaller one, finding the tiles costs as much as it saves.


def suits(images: tf.Tensor, kernel: tf.Tensor) -> bool:
    """Whether the shapes allow it. XLA would need the number of tiles beforehand."""
    size, _, depth, _ = kernel.shape
    fits = (
        depth == 1 and size >= _SMALLEST_KERNEL and size % 2 and images.shape[2] % (size - 1) == 0
    )
    return bool(fits) and tf.__internal__.get_enclosing_xla_context() is None


class LitTiles(NamedTuple):
    """The tiles of a batch. No gradient reaches the images through them.

    Attributes:
        padded: The images with their margins, as `(images, rows, runs, pixels)`. A run is as wide
            as a tile, and a tile sees two.
        is_lit: Whether each tile sees any light, as `(images, rows, columns)`.
    """

    padded: tf.Tensor
    is_lit: tf.Tensor

    @classmethod
    def of(cls, images: tf.Tensor, size: int) -> LitTiles:
        """Those that a kernel of this `size` needs."""
        _, height, width, _ = images.shape
        margin, run = size // 2, size - 1
        planes = tf.reshape(tf.stop_gradient(images), (-1, height, width))
        padded = tf.pad(planes, [(0, 0), (margin, margin), (margin, margin)])
        runs_beyond = np.arange(width + run)[:, None] // run - np.arange(width // run)
        sees = np.isin(runs_beyond, (0, 1)).astype(np.float32)
        light = tf.reshape(tf.abs(padded), (-1, width + run)) @ sees
        light = tf.reshape(light, (-1, height + run, 1, width // run))
        light = tf.nn.avg_pool2d(light, (size + 1, 1), (2, 1), "VALID")
        is_lit = tf.reshape(light != 0, (-1, height // 2, width // run))
        return cls(tf.reshape(padded, (-1, height + run, width // run + 1, run)), is_lit)

    @property
    def lit_share(self) -> tf.Tensor:
        return tf.reduce_mean(tf.cast(self.is_lit, tf.float32))

    def convolved(self, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
        """A row for the dark tile, and then for each lit one.

        A row holds the four corners of pooling windows in turn, each for all the tile's windows
        and all the filters.
        """
        _, rows, runs, run = self.padded.shape
        size = run + 1
        places = tf.cast(tf.where(self.is_lit), tf.int32)
        first_runs = tf.reduce_sum(places * [rows * runs, 2 * runs, 1], axis=1, keepdims=True)
        seen = first_runs + (runs * np.arange(size + 1)[:, None] + (0, 1)).ravel()
        seen = tf.pad(seen, [(1, 0), (0, 0)])  # The very first run lies in the margin.
        pixels = tf.gather(tf.reshape(self.padded, (-1, run)), seen)
        products = tf.reshape(pixels, (-1, (size + 1) * 2 * run)) @ _as_matrix(kernel)
        return tf.nn.bias_add(products, tf.tile(bias, [2 * run]))

    def counts(self) -> tf.Tensor:
        """How many tiles each row of `convolved` stands for."""
        lit = tf.math.count_nonzero(self.is_lit, dtype=tf.int32)
        dark = tf.cast(tf.size(self.is_lit) - lit, tf.float32)
        return tf.concat([[dark], tf.ones([lit])], 0)

    def spread(self, rows: tf.Tensor) -> tf.Tensor:
        """From the dark tile's row and the lit ones', a row for every tile."""
        is_lit = tf.cast(tf.reshape(self.is_lit, [-1]), tf.int32)
        return _gather(rows, tf.cumsum(is_lit) * is_lit)


def _as_matrix(kernel: tf.Tensor) -> tf.Tensor:
    """The weight of each pixel that a tile sees, in each of its outputs."""
    size, run = kernel.shape[0], kernel.shape[0] - 1
    y, x, down, across, window = np.ogrid[: size + 1, : 2 * run, :2, :2, : run // 2]
    row, column = y - down, x - 2 * window - across
    is_within = (row >= 0) & (row < size) & (column >= 0) & (column < size)
    taps = np.where(is_within, row * size + column + 1, 0).astype(np.int32).ravel()
    weights = tf.pad(tf.reshape(kernel, (size * size, -1)), [(1, 0), (0, 0)])
    return tf.reshape(_gather(weights, taps), ((size + 1) * 2 * run, -1))


def _gather(rows: tf.Tensor, numbers: Any) -> tf.Tensor:
    """`tf.gather`, with a dense gradient. TensorFlow warns when it must convert its sparse one."""

    @tf.custom_gradient
    def gathered(rows: tf.Tensor) -> Any:
        def gradient(upstream: tf.Tensor) -> tf.Tensor:
            return tf.math.unsorted_segment_sum(upstream, numbers, tf.shape(rows)[0])

        return tf.gather(rows, numbers), gradient

    return gathered(rows)
