"""A stand-in for the EfficientNet-G3 of Jiang et al. (2023), whose layers are not known to us."""

import keras
from keras import layers

from tfrecords_builder.imaging.preprocessing import Array

# EfficientNet-B0's stages, narrowed to about G3's size: filters, kernel, stride, repeats.
_STAGES = (
    (16, 3, 1, 1),
    (24, 3, 2, 2),
    (32, 5, 2, 2),
    (64, 3, 2, 3),
    (88, 5, 1, 3),
    (160, 5, 2, 4),
    (256, 3, 1, 1),
)
_EXPANSION = 6


def _normalised(x: Array, activation: str = "swish") -> Array:
    return layers.Activation(activation)(layers.BatchNormalization(momentum=0.9)(x))


def _inverted_bottleneck(x: Array, filters: int, kernel: int, stride: int, expand: bool) -> Array:
    depth, wide = x.shape[-1], x
    if expand:
        wide = _normalised(layers.Conv2D(depth * _EXPANSION, 1, use_bias=False)(x))
    wide = _normalised(layers.DepthwiseConv2D(kernel, stride, "same", use_bias=False)(wide))
    gate = layers.GlobalAveragePooling2D(keepdims=True)(wide)
    gate = layers.Conv2D(depth // 4, 1, activation="swish")(gate)
    wide = layers.Multiply()([wide, layers.Conv2D(wide.shape[-1], 1, activation="sigmoid")(gate)])
    narrow = _normalised(layers.Conv2D(filters, 1, use_bias=False)(wide), "linear")
    return layers.Add()([x, narrow]) if stride == 1 and depth == filters else narrow


def efficientnet_stand_in(classes: int = 5, size: int = 98, channels: int = 3) -> keras.Model:
    """A slim EfficientNet-B0, with 2.7 million parameters."""
    views = keras.Input((size, size, channels), name="views")
    x = _normalised(layers.Conv2D(24, 3, 2, "same", use_bias=False)(views))
    for stage, (filters, kernel, stride, repeats) in enumerate(_STAGES):
        for repeat in range(repeats):
            x = _inverted_bottleneck(x, filters, kernel, 1 if repeat else stride, stage > 0)
    x = _normalised(layers.Conv2D(1024, 1, use_bias=False)(x))
    x = layers.Dropout(0.2, name="dropout")(layers.GlobalAveragePooling2D(name="mean")(x))
    output = layers.Dense(classes, "softmax", name="dense")(x)
    return keras.Model(views, output, name="efficientnet_stand_in")
