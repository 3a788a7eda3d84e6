"""ReMixMatch (Berthelot et al. 2020): MixMatch with aligned guesses and strong views.

Its task of telling quarter turns apart is left out, since galaxies have no way up.
"""

from keras import ops

from radgalkeras.ssl.base import Batch, cross_entropy, whole_batch
from radgalkeras.ssl.mixmatch import MixMatch, sharpen
from tfrecords_builder.imaging.preprocessing import Array

_RAMP = 0.4  # The reference's 1/64 would trust the guesses of a short run's first few steps.
_RECENT_BATCHES = 128
_MIXED_WEIGHT, _UNMIXED_WEIGHT = 1.5, 0.5


class ReMixMatch(MixMatch):
    weak_views, strong_views, cost = 1, 2, 4
    strong_labelled = True

    def add_state(self) -> None:
        super().add_state()
        self.recent = self.state((_RECENT_BATCHES, len(self.counts)), 1 / len(self.counts))

    def align(self, guesses: Array) -> Array:
        """Weigh each class by its labelled share over its share of recent guesses."""
        weights = (self.counts / self.counts.sum() + 1e-6) / (ops.mean(self.recent, axis=0) + 1e-6)
        latest = ops.mean(whole_batch(guesses), axis=0, keepdims=True)
        self.recent.assign(ops.concatenate([self.recent[1:], latest]))
        return guesses * weights / ops.sum(guesses * weights, axis=-1, keepdims=True)

    def losses_of(self, batch: Batch) -> tuple[Array, Array, Array]:
        guesses = sharpen(self.align(self.guess(batch.weak[0])))
        unlabelled = [*batch.weak, *batch.strong]
        views, targets = self.mix(
            [batch.labelled, *unlabelled], [batch.labels, *[guesses] * len(unlabelled)]
        )
        answers, unmixed = self.learn(views, batch.strong[0])
        each, count = cross_entropy(targets, answers), ops.shape(batch.labels)[0]
        loss = _MIXED_WEIGHT * ops.mean(each[count:])
        loss += _UNMIXED_WEIGHT * ops.mean(cross_entropy(guesses, unmixed))
        return (
            ops.mean(each[:count]),
            ops.minimum(self.progress / _RAMP, 1.0) * loss,
            answers[:count],
        )
