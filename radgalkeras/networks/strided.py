"""A small strided network, which learns radio morphology in seconds."""

import keras
import numpy as np
from keras import layers, ops

from radgalkeras.networks.conv_block import ConvBlock
from tfrecords_builder.imaging.preprocessing import Array

_FILTERS_AND_STRIDES = ((16, 2), (32, 2), (32, 1), (64, 2), (64, 1), (96, 2), (96, 1))


@keras.saving.register_keras_serializable("radgalkeras")
class RadialChannels(layers.Layer):
    """Adds each channel's root, which shows faint emission, and the root times the radius.

    The FR classes differ in how far out their bright parts lie, which a convolution cannot see.
    """

    def call(self, views: Array) -> Array:
        y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in views.shape[1:3])
        radius = ops.cast(np.hypot(y[:, None, None], x[:, None]), views.dtype)
        root = ops.sqrt(ops.relu(views) + 1e-6)  # The offset keeps the gradient finite.
        return ops.concatenate([views, root, root * radius], axis=-1)


def strided_network(classes: int = 2, size: int = 80, channels: int = 1) -> keras.Model:
    """Seven convolutions, a mean over the image, and one dense layer.

    Args:
        classes: The number of probabilities that it gives.
        size: The side of its views, in pixels.
        channels: 1 for radio images, and 3 for colour pictures.

    Returns:
        An untrained, uncompiled functional model.
    """
    views = keras.Input((size, size, channels), name="views")
    x = RadialChannels(name="radial")(views)
    for number, (filters, strides) in enumerate(_FILTERS_AND_STRIDES, 1):
        x = ConvBlock(filters, 3, strides, use_bias=False, name=f"conv{number}")(x)
    x = layers.Dropout(0.2, name="dropout")(layers.GlobalAveragePooling2D(name="mean")(x))
    return keras.Model(views, layers.Dense(classes, "softmax", name="dense")(x), name="strided")
