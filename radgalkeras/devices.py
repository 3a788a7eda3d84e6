"""Where, and in what precision, training runs."""

from typing import Any

import keras
import tensorflow as tf


def first_device() -> str:
    return (tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU"))[0].name


def choose_strategy() -> tf.distribute.Strategy:
    """The strategy whose scope the caller is in, or else one over all GPUs if there are several."""
    if not tf.distribute.has_strategy() and len(tf.config.list_logical_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy()
    return tf.distribute.get_strategy()


def copy_network(network: keras.Model, precision: str | None = None) -> keras.Model:
    """A functional copy with the same weights, and without the optimiser's state.

    Layers that give images take the dtype policy `precision`, if there is one, and the rest then
    take float32, so that probabilities keep their digits.
    """

    def clone(layer: keras.Layer) -> keras.Layer:
        config: dict[str, Any] = layer.get_config()
        if precision:
            config["dtype"] = precision if len(layer.output.shape) == 4 else "float32"
        return type(layer).from_config(config)

    copy = keras.models.clone_model(network, clone_function=clone, recursive=True)
    copy.set_weights(network.get_weights())
    return keras.Model(copy.inputs[0], copy.outputs[0], name=copy.name)  # A clone is compiled.
