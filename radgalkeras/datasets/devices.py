"""Where training runs."""

import tensorflow as tf


def first_device() -> str:
    return (tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU"))[0].name


def choose_strategy() -> tf.distribute.Strategy:
    """The strategy whose scope the caller is in, or else one over all GPUs if there are several."""
    if not tf.distribute.has_strategy() and len(tf.config.list_logical_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy()
    return tf.distribute.get_strategy()


def describe_devices() -> str:
    count = len(tf.config.list_logical_devices("GPU"))
    if not count:
        return "the CPU"
    details = tf.config.experimental.get_device_details(tf.config.get_visible_devices("GPU")[0])
    name = details.get("device_name", "unknown model")
    return f"the GPU ({name})" if count == 1 else f"{count} GPUs ({name})"
