"""Makes probabilities mean what they say."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfrecords_builder.catalogue.labels import label_key
from tfrecords_builder.imaging.preprocessing import Array
from tfrecords_builder.util.errors import InputError

FEWEST_HELD_OUT = 20
_TEMPERATURES = (0.5, 10.0)


class Calibration(NamedTuple):
    """Turns a network's probabilities into those for a population.

    Attributes:
        temperature: Above 1 it softens them. None leaves them as they are.
        prior: The class shares that the network learnt to expect.
        population: The shares to expect instead, if any.
    """

    temperature: float | None
    prior: Sequence[float]
    population: Sequence[float] | None = None

    def apply(self, probabilities: Array, xp: Any = np) -> Array:
        """The calibrated `(sources, classes)` probabilities, for NumPy or `keras.ops`."""
        weights = np.divide(self.population or self.prior, self.prior, dtype=np.float32)
        return calibrated(probabilities, self.temperature or 1.0, weights, xp)


def calibrated(
    probabilities: Array, temperature: float, weights: Array = 1.0, xp: Any = np
) -> Array:
    """Soften by `temperature`, and weigh each class."""
    powers = xp.power(xp.maximum(probabilities, 1e-12), 1 / temperature) * weights
    return powers / xp.sum(powers, axis=-1, keepdims=True)


def fit_temperature(probabilities: np.ndarray, allowed: np.ndarray) -> float | None:
    """The temperature under which held-out labels are likeliest, or None if they are too few.

    As in Platt's method the labels are slightly softened, so a sample with no mistake does not
    make the model certain.

    Args:
        probabilities: The network's, `(sources, classes)`.
        allowed: Whether each source's label allows each class. A partial label allows several,
            and its likelihood is their sum.
    """
    from scipy import optimize  # Slow to import, and `predict` needs none of it.

    count, classes = probabilities.shape
    if count < FEWEST_HELD_OUT:
        return None

    def loss(temperature: float) -> float:
        softened = calibrated(probabilities.astype(float), temperature)
        of_labels = np.log((softened * allowed).sum(axis=1)).sum()
        of_every_class = np.log(softened).sum() / classes
        return -(count * of_labels + of_every_class) / (count + 1)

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
