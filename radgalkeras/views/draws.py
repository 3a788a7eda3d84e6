"""Random numbers from a hash, as `keras.random` takes no tensor for a TensorFlow seed."""

import math

from keras import ops

from tfrecords_builder.imaging.preprocessing import Array

_STREAMS = 64


class Draws:
    """Numbers for each of `count` images, which depend only on `seed` and the order of asking."""

    def __init__(self, seed: Array, count: Array) -> None:
        self._seed, self._count, self._stream = ops.cast(seed, "int32"), count, 0

    def between(self, low: float, high: float, shape: tuple[int, ...] = (1, 1, 1)) -> Array:
        """Uniform numbers, `(count, *shape)`."""
        self._stream += 1
        bits = ops.arange(self._count * math.prod(shape), dtype="int32")
        bits = bits * _STREAMS + self._stream
        for _ in range(3):
            bits = (bits + self._seed) * 0x45D9F3B
            bits = ops.bitwise_xor(bits, ops.bitwise_and(ops.right_shift(bits, 16), 0xFFFF))
        unit = ops.cast(ops.right_shift(bits, 8), "float32") / 2**24 + 0.5
        return ops.reshape(low + (high - low) * unit, (-1, *shape))

    def chance(self, share: float) -> Array:
        """1 for about this share of the images, and 0 for the rest."""
        return ops.cast(self.between(0, 1) < share, "float32")
