"""Where training runs."""

import tensorflow as tf


def first_device() -> str:
    return (tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU"))[0].name


def choose_strategy() -> tf.distribute.Strategy:
    """The strategy whose scope the caller is in, or else one over all GPUs if there are several."""
    if not tf.distribute.has_strategy() and len(tf.config.list_logical_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy()
    return tf.distribute.get_strategy()
