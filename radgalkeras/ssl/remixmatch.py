"""ReMixMatch (Berthelot et al. 2020): MixMatch with aligned guesses and CTAugment.

Its task of telling quarter turns apart is left out, since galaxies have no way up.
"""

from keras import ops

from radgalkeras.ssl import ctaugment
from radgalkeras.ssl.base import Batch, cross_entropy, whole_batch
from radgalkeras.ssl.mixmatch import MixMatch, sharpen
from tfrecords_builder.imaging.preprocessing import Array

_RAMP = 0.4  # The reference's 1/64 would trust the guesses of a short run's first few steps.
_RECENT_BATCHES = 128
_MIXED_WEIGHT, _UNMIXED_WEIGHT = 1.5, 0.5


class ReMixMatch(MixMatch):
    weak_views, cost = 3, 4  # One view to guess from, and two to make strong.

    def add_state(self) -> None:
        super().add_state()
        self.recent = self.state((_RECENT_BATCHES, len(self.counts)), 1 / len(self.counts))
        self.ratings = self.state(ctaugment.RATINGS_SHAPE, 1.0)

    def probe(self, batch: Batch) -> None:
        """Rate the levels of change, by trying any of them on the labelled views."""
        tried = ctaugment.augment(batch.labelled, ops.ones(ctaugment.RATINGS_SHAPE), self.seeds)
        answers = ops.stop_gradient(self.averaged(tried.views))
        outcome = map(whole_batch, (tried.uses, batch.labels, answers))
        self.ratings.assign(ctaugment.rate(self.ratings, *outcome))

    def align(self, guesses: Array) -> Array:
        """Weigh each class by its labelled share over its share of recent guesses."""
        weights = (self.counts / self.counts.sum() + 1e-6) / (ops.mean(self.recent, axis=0) + 1e-6)
        latest = ops.mean(whole_batch(guesses), axis=0, keepdims=True)
        self.recent.assign(ops.concatenate([self.recent[1:], latest]))
        return guesses * weights / ops.sum(guesses * weights, axis=-1, keepdims=True)

    def losses_of(self, batch: Batch) -> tuple[Array, Array, Array]:
        guesses = sharpen(self.align(self.guess(batch.weak[0])))
        self.probe(batch)
        labelled, *strong = (
            ctaugment.augment(views, self.ratings, self.seeds).views
            for views in (batch.labelled, *batch.weak[1:])
        )
        unlabelled = [batch.weak[0], *strong]
        views, targets = self.mix(
            [labelled, *unlabelled], [batch.labels, *[guesses] * len(unlabelled)]
        )
        answers, unmixed = self.learn(views, strong[0])
        each, count = cross_entropy(targets, answers), ops.shape(batch.labels)[0]
        loss = _MIXED_WEIGHT * ops.mean(each[count:])
        loss += _UNMIXED_WEIGHT * ops.mean(cross_entropy(guesses, unmixed))
        return (
            ops.mean(each[:count]),
            ops.minimum(self.progress / _RAMP, 1.0) * loss,
            answers[:count],
        )
