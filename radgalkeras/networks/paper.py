"""The 13-layer network of Tang, Scaife & Leahy (2019), Table 2."""

import keras
from keras import layers

from radgalkeras.networks.conv_block import ConvBlock
from tfrecords_builder.imaging.preprocessing import PAPER_FIELD


def paper_network(classes: int = 2, size: int = PAPER_FIELD, channels: int = 1) -> keras.Model:
    """Five convolutions with batch normalisation, then four dense layers with dropout.

    The table's 249,998 parameters imply "same" padding and no bias in the last three convolutions.
    Keras's default initialiser is the paper's Xavier.

    Args:
        classes: The number of probabilities that it gives.
        size: The side of its views, in pixels.
        channels: 1 for radio images, and 3 for colour pictures.

    Returns:
        An untrained, uncompiled functional model.
    """
    views = keras.Input((size, size, channels), name="views")
    x = ConvBlock(6, 11, pool_size=2, name="conv1")(views)
    x = ConvBlock(16, 5, pool_size=3, name="conv2")(x)
    x = ConvBlock(24, 3, use_bias=False, name="conv3")(x)
    x = ConvBlock(24, 3, use_bias=False, name="conv4")(x)
    x = ConvBlock(16, 3, pool_size=5, use_bias=False, name="conv5")(x)
    x = layers.Flatten(name="flatten")(x)
    for number in (1, 2, 3):
        x = layers.Dense(256, "relu", name=f"dense{number}")(x)
        x = layers.Dropout(0.5, name=f"dropout{number}")(x)
    return keras.Model(views, layers.Dense(classes, "softmax", name="dense4")(x), name="paper")
