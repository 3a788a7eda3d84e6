"""Tells when a source is unlike the training data."""

from typing import Any, NamedTuple, Self

import numpy as np

from radgalkeras.checks.calibration import FEWEST_HELD_OUT
from tfrecords_builder.imaging.preprocessing import Array

_USUAL_SHARE = 0.99
_SHRINKAGE = 1 / 21  # Adds a twentieth of the mean variance to each direction's.


class Novelty(NamedTuple):
    """The usual range of embeddings: those within 1 of `centre`, once `whitening` is applied."""

    centre: Array
    whitening: Array

    @classmethod
    def fit(cls, embeddings: np.ndarray) -> Self:
        """The range that holds 99% of such `embeddings`. With too few, nothing is unusual.

        The shape comes from one half of them and the limit from the other, since a sample lies
        closer to its own fit than new sources do.
        """
        from sklearn.covariance import ShrunkCovariance  # Slow, and `predict` needs none of it.

        fitted, others = embeddings[::2].astype(float), embeddings[1::2]
        if len(others) < FEWEST_HELD_OUT:
            width = embeddings.shape[1]
            return cls(fitted.mean(axis=0), np.zeros((width, width)))
        spread = ShrunkCovariance(store_precision=False, shrinkage=_SHRINKAGE).fit(fitted)
        variances, axes = np.linalg.eigh(spread.covariance_)
        whitening = axes / np.sqrt(variances + 1e-12)
        distances = np.linalg.norm((others - spread.location_) @ whitening, axis=1)
        # Just past that source, or rounding would decide whether it is flagged.
        limit = 1.001 * np.quantile(distances, _USUAL_SHARE, method="higher")
        return cls(spread.location_, whitening / (limit + 1e-12))

    def is_unusual(self, embeddings: Array, xp: Any = np) -> Array:
        """Whether each embedding lies outside the range, for NumPy or `keras.ops`."""
        whitened = xp.matmul(embeddings - xp.array(self.centre), xp.array(self.whitening))
        return xp.sum(xp.square(whitened), axis=1) > 1
