"""MixMatch (Berthelot et al. 2019): sharpened guesses, and images mixed in pairs."""

import keras
import numpy as np
from keras import ops
from scipy.special import betaincinv

from radgalkeras.ssl.base import Batch, SemiSupervised, cross_entropy
from tfrecords_builder.imaging.preprocessing import Array

_ALPHA, _WEIGHT = 0.75, 75.0
# Not scaled to the run, since at full weight a barely trained network collapses to one class.
_RAMP_STEPS = 16_384
# Quantiles of max(x, 1 - x) for x from Beta(alpha, alpha), since XLA cannot draw from it.
_OWN_WEIGHTS = betaincinv(_ALPHA, _ALPHA, 0.5 + (np.arange(1024) + 0.5) / 2048).astype(np.float32)


def sharpen(probabilities: Array) -> Array:
    squares = ops.square(probabilities)
    return squares / ops.sum(squares, axis=-1, keepdims=True)


class MixMatch(SemiSupervised):
    weak_views = cost = 2

    def add_state(self) -> None:
        super().add_state()
        self.seeds = keras.random.SeedGenerator()

    def mix(self, views: list[Array], targets: list[Array]) -> tuple[Array, Array]:
        """Blend each image and its target with a random partner's, keeping more of its own."""
        images, labels = ops.concatenate(views), ops.concatenate(targets)
        order, quantile = ops.unstack(
            keras.random.uniform((2, ops.shape(images)[0]), seed=self.seeds), 2
        )
        partner = ops.argsort(order)
        own = ops.take(_OWN_WEIGHTS, ops.cast(quantile * len(_OWN_WEIGHTS), "int32"))[:, None]
        labels = own * labels + (1 - own) * ops.take(labels, partner, axis=0)
        own = own[..., None, None]
        return own * images + (1 - own) * ops.take(images, partner, axis=0), labels

    def losses_of(self, batch: Batch) -> tuple[Array, Array, Array]:
        guesses = sharpen(sum(map(self.guess, batch.weak)) / len(batch.weak))
        views, targets = self.mix([batch.labelled, *batch.weak], [batch.labels, guesses, guesses])
        (answers,), count = self.learn(views), ops.shape(batch.labels)[0]
        supervised = ops.mean(cross_entropy(targets[:count], answers[:count]))
        error = ops.mean(ops.square(targets[count:] - answers[count:]))
        ramp = ops.minimum(self.progress * self.steps / _RAMP_STEPS, 1.0)
        return supervised, _WEIGHT * ramp * error, answers[:count]
