"""Adsh (Guo & Li 2022): every class passes the same share of its images as the largest does."""

import numpy as np
from keras import ops

from radgalkeras.ssl.base import remember
from radgalkeras.ssl.fixmatch import THRESHOLD, FixMatch
from radgalkeras.ssl.ranking import at_ranks, ranked_confidences, sure_share
from tfrecords_builder.imaging.preprocessing import Array


def adsh_thresholds(guesses: Array, largest: int, old: Array) -> Array:
    ranked, sizes = ranked_confidences(guesses)
    share = sure_share(ranked, sizes, largest, THRESHOLD)
    share = ops.where(share > 0, share, 1.0)  # As in the authors' code.
    new = ops.minimum(THRESHOLD, at_ranks(ranked, ops.round(share * sizes - 1)))
    return ops.where((sizes > 0) & (np.arange(guesses.shape[-1]) != largest), new, old)


class Adsh(FixMatch):
    def add_state(self) -> None:
        super().add_state()
        self.last_guesses = self.state((self.slot_count, len(self.counts)), 0.0)

    def observe(self, guesses: Array, slots: Array) -> None:
        pool = remember(self.last_guesses, slots, guesses)
        old, largest = ops.convert_to_tensor(self.thresholds), int(self.counts.argmax())
        self.thresholds.assign(
            ops.cond(self.is_due(), lambda: adsh_thresholds(pool, largest, old), lambda: old)
        )

    def select(self, guesses: Array, slots: Array) -> tuple[Array, Array]:
        ratios = guesses / self.thresholds
        return ops.argmax(ratios, axis=-1), ops.max(ratios, axis=-1) >= 1
