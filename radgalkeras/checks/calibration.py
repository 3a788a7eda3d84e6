"""Makes probabilities mean what they say, and tells when a source is unlike the training data."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy import optimize

from tfrecords_builder.catalogue.labels import label_key
from tfrecords_builder.imaging.preprocessing import Array
from tfrecords_builder.util.errors import InputError

FEWEST_HELD_OUT = 20
_TEMPERATURES = (0.5, 10.0)
_USUAL_SHARE = 0.99
_SHRINKAGE = 0.05


def calibrated(
    probabilities: Array, temperature: float, weights: Array = 1.0, xp: Any = np
) -> Array:
    """Soften by `temperature`, and weigh each class."""
    powers = xp.power(xp.maximum(probabilities, 1e-12), 1 / temperature) * weights
    return powers / xp.sum(powers, axis=-1, keepdims=True)


def fit_temperature(probabilities: np.ndarray, labels: np.ndarray) -> float | None:
    """The temperature under which held-out `labels` are likeliest, or None if they are too few.

    As in Platt's method the labels are slightly softened, so a sample with no mistake does not
    make the model certain.
    """
    count, classes = probabilities.shape
    if count < FEWEST_HELD_OUT:
        return None
    targets = (count * np.eye(classes)[labels] + 1 / classes) / (count + 1)

    def loss(temperature: float) -> float:
        return -(targets * np.log(calibrated(probabilities.astype(float), temperature))).sum()

    return float(optimize.minimize_scalar(loss, bounds=_TEMPERATURES).x)


def population_shares(classes: Sequence[str], shares: Mapping[str, float]) -> list[float]:
    """A user's shares or counts, in the order of `classes`, with a sum of 1."""
    given = {label_key(name): share for name, share in shares.items()}
    if len(shares) != len(classes) or given.keys() != set(map(label_key, classes)):
        raise InputError(
            f"give one share for each of {', '.join(classes)}, not for {', '.join(shares)}"
        )
    values = [float(given[label_key(name)]) for name in classes]
    if not all(0 < value < math.inf for value in values):
        raise InputError(f"each class's share must be above 0, and they are {dict(shares)}")
    return [value / sum(values) for value in values]


def fit_usual_range(embeddings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A centre and a matrix that put 99% of such `embeddings` within a distance of 1.

    The shape comes from one half of them and the limit from the other, since a sample lies closer
    to its own fit than new sources do.
    """
    fitted, others = embeddings[::2].astype(float), embeddings[1::2]
    middle = fitted.mean(axis=0)
    variances, axes = np.linalg.eigh((fitted - middle).T @ (fitted - middle) / len(fitted))
    whitening = axes / np.sqrt(variances + _SHRINKAGE * variances.mean() + 1e-12)
    if len(others) < FEWEST_HELD_OUT:
        return middle, 0 * whitening
    distances = np.linalg.norm((others - middle) @ whitening, axis=1)
    return middle, whitening / (np.quantile(distances, _USUAL_SHARE, method="higher") + 1e-12)
