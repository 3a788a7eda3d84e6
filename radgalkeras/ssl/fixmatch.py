"""FixMatch (Sohn et al. 2020): a sure guess on a weak view becomes the label of a strong one."""

from keras import ops

from radgalkeras.networks.losses import label_loss
from radgalkeras.ssl.base import Batch, SemiSupervised, cross_entropy, whole_batch
from tfrecords_builder.imaging.preprocessing import Array

THRESHOLD = 0.95
_REFRESHES, _LONGEST_GAP = 50, 512


def pseudo_label_loss(labels: Array, accepted: Array, answers: Array) -> Array:
    """The mean over all the unlabelled images, in which a rejected one counts as zero."""
    targets = ops.one_hot(labels, answers.shape[-1])
    return ops.mean(ops.cast(accepted, "float32") * cross_entropy(targets, answers))


class FixMatch(SemiSupervised):
    """The methods that adapt its threshold override `select` and `observe`."""

    weak_views = strong_views = 1

    def add_state(self) -> None:
        super().add_state()
        self.thresholds = self.state(self.counts.shape, THRESHOLD)
        self.accepted = self.state(self.counts.shape, 0, "int64")

    def observe(self, guesses: Array, slots: Array) -> None:
        """Update any state from the guesses of the whole batch, on every replica alike."""

    def select(self, guesses: Array, slots: Array) -> tuple[Array, Array]:
        """Each image's pseudo-label, and whether it is accepted."""
        labels = ops.argmax(guesses, axis=-1)
        return labels, ops.max(guesses, axis=-1) >= ops.take(self.thresholds, labels)

    def is_open(self, supervised: Array) -> Array:
        """Whether pseudo-labels count at this step."""
        return True

    def is_due(self) -> Array:
        """Whether to refresh thresholds that are set over the whole pool."""
        gap = min(max(self.steps // _REFRESHES, 1), _LONGEST_GAP)
        step = ops.cast(self.optimizer.iterations, "int32")
        return ops.equal(step % gap, 0) & (step >= 2 * gap)

    def losses_of(self, batch: Batch) -> tuple[Array, Array, Array]:
        guesses = self.guess(batch.weak[0])
        self.observe(whole_batch(guesses), whole_batch(batch.slots))
        labels, accepted = self.select(guesses, batch.slots)
        answers, strong = self.learn(batch.labelled, batch.strong[0])
        each = label_loss(batch.labels, answers)
        accepted &= self.is_open(ops.mean(whole_batch(ops.stop_gradient(each))))
        chosen = ops.one_hot(ops.where(accepted, labels, -1), len(self.counts), dtype="float32")
        fresh = ops.cast(ops.sum(whole_batch(chosen), axis=0), "int64")
        self.accepted.assign(self.accepted + fresh)
        return ops.mean(each), pseudo_label_loss(labels, accepted, strong), answers

    def readings(self) -> dict[str, Array]:
        """Each class's threshold, and its pseudo-labels so far."""
        return {
            f"{name}_{number}": ops.cast(values[number], "float32")
            for name, values in (("threshold", self.thresholds), ("accepted", self.accepted))
            for number in range(len(self.counts))
        }
