"""A loss and an accuracy for labels that may allow several classes, such as `FRI|bent`.

A label is a row with 1 for each class that it allows. With one class, these are the usual ones.
"""

import keras
from keras import ops

from tfrecords_builder.imaging.preprocessing import Array


@keras.saving.register_keras_serializable("radgalkeras")
def label_loss(labels: Array, probabilities: Array) -> Array:
    """Minus the logarithm of the probability given to all that each label allows."""
    return -ops.log(ops.sum(labels * probabilities, axis=-1) + 1e-30)


@keras.saving.register_keras_serializable("radgalkeras")
def is_allowed(labels: Array, probabilities: Array) -> Array:
    """1 where the most probable class is one that the label allows."""
    chosen = ops.one_hot(ops.argmax(probabilities, axis=-1), probabilities.shape[-1])
    return ops.sum(labels * chosen, axis=-1)
