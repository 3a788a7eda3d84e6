"""The class shares of a training sample, and those that its network learnt to expect."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np

from radgalkeras.datasets.partial_labels import allowed_classes, distinct_classes
from tfrecords_builder.records.reader import Records


def class_shares(train: Records, copies: np.ndarray | int = 1) -> np.ndarray:
    """Each class's share of the sources. A partial label is divided evenly among its parts.

    Args:
        copies: How many times a source of each label counts.
    """
    allowed = allowed_classes(train.classes, distinct_classes(train.classes))
    per_label = np.bincount(train.labels, minlength=len(train.classes)) * copies
    counts = (per_label / allowed.sum(axis=1)) @ allowed
    counts = np.where(counts > 0, counts, 1)  # Shares are divided by, so none may be 0.
    return counts / counts.sum()


def favour_rare_classes(network: keras.Model, shares: np.ndarray, power: float) -> None:
    """Divide each class's odds by this power of its share, through the last layer's bias."""
    last = [layer for layer in network.layers if layer.weights][-1]
    if getattr(last, "use_bias", False):
        last.bias.assign(last.bias - power * np.log(shares).astype(np.float32))


def logit_adjusted(shown: np.ndarray, training: Mapping[str, Any]) -> list[float]:
    """The prior of a network that was shown these shares, given its card's `training`.

    A recipe's `logit_adjustment` is the power that `favour_rare_classes` was given.
    """
    power = training.get("recipe", {}).get("logit_adjustment", 0)
    prior = shown ** (1 - power)
    return (prior / prior.sum()).tolist()
