"""FlexMatch (Zhang et al. 2021): a class's threshold rises with its number of sure images."""

from keras import ops

from radgalkeras.ssl.base import remember
from radgalkeras.ssl.fixmatch import THRESHOLD, FixMatch
from tfrecords_builder.imaging.preprocessing import Array

UNUSED = -1


def flexmatch_thresholds(sure_classes: Array, classes: int) -> Array:
    learnt = ops.sum(ops.one_hot(sure_classes, classes), axis=0)
    unused = ops.sum(ops.cast(ops.equal(sure_classes, UNUSED), "float32"))
    effect = learnt / ops.maximum(ops.max(learnt), unused)
    return THRESHOLD * effect / (2 - effect)


class FlexMatch(FixMatch):
    def add_state(self) -> None:
        super().add_state()
        self.sure_classes = self.state((self.slot_count,), UNUSED, "int64")

    def observe(self, guesses: Array, slots: Array) -> None:
        """A batch is masked by the thresholds from before it."""
        self.thresholds.assign(flexmatch_thresholds(self.sure_classes, len(self.counts)))
        is_sure = ops.max(guesses, axis=-1) >= THRESHOLD
        guessed = ops.cast(ops.argmax(guesses, -1), "int64")
        classes = ops.where(is_sure, guessed, ops.take(self.sure_classes, slots))
        remember(self.sure_classes, slots, classes)
