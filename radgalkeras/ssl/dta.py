"""Dynamic threshold alignment (Jiang et al. 2023), reconstructed from the paper's prose."""

import numpy as np
from keras import ops

from radgalkeras.ssl.base import cross_entropy, remember
from radgalkeras.ssl.fixmatch import THRESHOLD, FixMatch
from radgalkeras.ssl.ranking import at_ranks, ranked_confidences, sure_share
from tfrecords_builder.imaging.preprocessing import Array


def dta_thresholds(guesses: Array, counts: np.ndarray, exponent: float, old: Array) -> Array:
    """Equations 8-10. A class with no image, or any class if the largest has none, keeps `old`."""
    largest = int(counts.argmax())
    ranked, sizes = ranked_confidences(guesses)
    share = sure_share(ranked, sizes, largest, THRESHOLD)
    shares = ops.minimum(1.0, share * (counts / counts[largest]) ** np.float32(exponent))
    ranks = ops.minimum(ops.floor(shares * sizes + 1e-4), sizes - 1)  # The offset is for rounding.
    new = ops.minimum(THRESHOLD, at_ranks(ranked, ranks))
    is_set = (sizes > 0) & (sizes[largest] > 0) & (np.arange(len(counts)) != largest)
    return ops.where(is_set, new, old)


class DTA(FixMatch):
    """Subclass it to change the two points that the paper leaves open, or to take it apart.

    Attributes:
        exponent: That of the ratio of label counts in equation 9.
        per_batch: Whether thresholds come from each batch, or from the whole pool's last guesses.
        aligns: Whether the thresholds move at all.
        most_entropy: That of a guess that may become a pseudo-label, in nats.
        opening_loss: Pseudo-labels count once the supervised loss has been under this.
    """

    exponent = 1.0
    per_batch = True
    aligns = True
    most_entropy = 0.4
    opening_loss = 0.2

    def add_state(self) -> None:
        super().add_state()
        self.gate = self.state((), 0.0)
        if not self.per_batch:
            self.last_guesses = self.state((self.slot_count, len(self.counts)), 0.0)

    def observe(self, guesses: Array, slots: Array) -> None:
        if not self.aligns:
            return
        old = ops.convert_to_tensor(self.thresholds)
        if self.per_batch:
            new = dta_thresholds(guesses, self.counts, self.exponent, old)
        else:
            pool = remember(self.last_guesses, slots, guesses)
            new = ops.cond(
                self.is_due(),
                lambda: dta_thresholds(pool, self.counts, self.exponent, old),
                lambda: old,
            )
        self.thresholds.assign(new)

    def select(self, guesses: Array, slots: Array) -> tuple[Array, Array]:
        labels, accepted = super().select(guesses, slots)
        return labels, accepted & (cross_entropy(guesses, guesses) <= self.most_entropy)

    def is_open(self, supervised: Array) -> Array:
        """Once the supervised loss has been low, the gate stays open."""
        gate = ops.maximum(self.gate, ops.cast(supervised < self.opening_loss, "float32"))
        self.gate.assign(gate)
        return gate > 0
