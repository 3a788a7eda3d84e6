"""A small network on polar views, which has no preferred direction and ignores neighbours."""

import keras
import numpy as np
from keras import layers, ops

from radgalkeras.networks.conv_block import ConvBlock
from radgalkeras.views.polar import opposite
from tfrecords_builder.imaging.preprocessing import Array
from tfrecords_builder.util.errors import InputError

_FILTERS_AND_STRIDES = ((24, 2), (32, 1), (48, 2), (64, 1), (96, 2), (96, 1))
_TOTAL_STRIDE = 8
_LOPSIDED = 3.0  # One side may outshine the other by this much and still set the scale.


@keras.saving.register_keras_serializable("radgalkeras")
class OwnLight(layers.Layer):
    """Scales a view to the galaxy's own peak, and adds its root and the root times the ring.

    A galaxy shines on both sides of its centre, and a neighbour on only one.
    """

    def call(self, views: Array) -> Array:
        grey = ops.mean(views, axis=-1, keepdims=True)
        paired = ops.minimum(grey, _LOPSIDED * opposite(grey))
        peak = ops.maximum(ops.max(paired, axis=(1, 2, 3), keepdims=True), 1e-4)
        scaled = ops.clip(views / ops.stop_gradient(peak), 0.0, _LOPSIDED)
        root = ops.sqrt(scaled + 1e-6)  # The offset keeps the gradient finite.
        ring = np.linspace(0, 1, views.shape[1], dtype=np.float32)[:, None, None]
        return ops.concatenate([scaled, root, root * ring], axis=-1)


def polar_network(classes: int = 2, size: int = 24, channels: int = 1) -> keras.Model:
    """Six convolutions that wrap around in angle, a mean over the view, and one dense layer.

    Args:
        classes: The number of probabilities that it gives.
        size: The number of rings of its polar views, a multiple of 8.
        channels: 1 for radio images, and 3 for colour pictures.

    Returns:
        An untrained, uncompiled functional model.
    """
    views = keras.Input((size, 2 * size, channels), name="views")
    light = OwnLight(name="own_light")(views)
    return keras.Model(views, convolve_rings(light, classes), name="polar")


def convolve_rings(x: Array, classes: int) -> Array:
    """The layers that lead from channels on a polar grid to probabilities."""
    if (size := x.shape[1]) % _TOTAL_STRIDE:
        raise InputError(f"a polar network's size must be a multiple of 8, not {size}")
    for number, (filters, strides) in enumerate(_FILTERS_AND_STRIDES, 1):
        x = ConvBlock(filters, 3, strides, use_bias=False, wrap=True, name=f"conv{number}")(x)
    x = layers.Dropout(0.2, name="dropout")(layers.GlobalAveragePooling2D(name="mean")(x))
    return layers.Dense(classes, "softmax", name="dense")(x)
