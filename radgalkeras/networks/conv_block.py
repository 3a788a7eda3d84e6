"""Convolution, ReLU, batch normalisation and max pooling as one layer."""

from typing import Any

import keras
from keras import layers

from radgalkeras.networks.wrapping import wrap_around
from tfrecords_builder.imaging.preprocessing import Array


@keras.saving.register_keras_serializable("radgalkeras")
class ConvBlock(layers.Layer):
    """The four plain Keras layers, which hold the weights and define the function.

    On a CPU under TensorFlow the same function is computed by `fast_block`.

    Radio images are mostly one flat background, whose level moves with every update. Statistics
    kept at Keras's usual momentum, 0.99, lag so far behind it that answers can fall to chance.

    With `wrap`, the last column is next to the first, as the angles of a polar view are.
    """

    def __init__(
        self,
        filters: int,
        kernel_size: int,
        strides: int = 1,
        pool_size: int = 1,
        use_bias: bool = True,
        momentum: float = 0.9,
        wrap: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.wrap = wrap
        dtype, padding = self.dtype_policy, "valid" if wrap else "same"
        self.conv = layers.Conv2D(
            filters,
            kernel_size,
            strides,
            padding,
            activation="relu",
            use_bias=use_bias,
            dtype=dtype,
        )
        self.norm = layers.BatchNormalization(momentum=momentum, dtype=dtype)
        self.pool = layers.MaxPooling2D(pool_size, dtype=dtype)
        self.conv.trainable = self.norm.trainable = self.trainable  # As when loaded frozen.

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        self.conv.build(input_shape)
        self.norm.build((None, None, None, self.conv.filters))

    def compute_output_shape(self, input_shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        batch, *sides, _ = input_shape
        step = self.conv.strides[0]
        convolved = (batch, *(side and -(-side // step) for side in sides), self.conv.filters)
        return self.pool.compute_output_shape(convolved)

    def call(self, images: Array, training: bool = False) -> Array:
        if keras.backend.backend() == "tensorflow":
            from radgalkeras.networks import fast_block

            if fast_block.suits(self, images):
                return fast_block.apply(self, images, bool(training) and self.norm.trainable)
        return self.plain(images, training)

    def plain(self, images: Array, training: bool = False) -> Array:
        if self.wrap:
            images = wrap_around(images, self.conv.kernel_size[0] // 2)
        features = self.norm(self.conv(images), training=training)
        return self.pool(features) if self.pool.pool_size[0] > 1 else features

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {
            "filters": self.conv.filters,
            "kernel_size": self.conv.kernel_size[0],
            "strides": self.conv.strides[0],
            "pool_size": self.pool.pool_size[0],
            "use_bias": self.conv.use_bias,
            "momentum": self.norm.momentum,
            "wrap": self.wrap,
        }
