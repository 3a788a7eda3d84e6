"""DARP (Kim et al. 2020): the pool's guesses are moved to the labelled class shares."""

import numpy as np
from keras import ops

from radgalkeras.ssl.base import cross_entropy, remember
from radgalkeras.ssl.fixmatch import FixMatch
from tfrecords_builder.imaging.preprocessing import Array

_START, _EVERY = 0.4, 10
_ROUNDS, _NEWTON_STEPS = 10, 5


def _rows_to_one(values: Array) -> Array:
    return values / ops.sum(values, axis=1, keepdims=True)


def trim(guesses: Array, totals: np.ndarray) -> Array:
    """Keep each class's largest entries, twice as many as its total, and scale them to it."""
    ranks = np.minimum(np.maximum(2 * totals, 1), guesses.shape[0]).astype(np.int32) - 1
    ranked = ops.flip(ops.sort(ops.transpose(guesses)), -1)
    kept = ops.where(guesses >= ops.take_along_axis(ranked, ranks[:, None], 1)[:, 0], guesses, 0.0)
    return _rows_to_one(kept * totals / (ops.sum(kept, axis=0) + 1e-30) + 1e-6)


def match_totals(guesses: Array, totals: np.ndarray, rounds: int = _ROUNDS) -> Array:
    """The nearest rows whose columns sum to `totals`. Uncertain rows move the most."""
    entropy = cross_entropy(guesses, guesses)[:, None]

    def tilted(tilt: Array) -> Array:
        return guesses * ops.exp(ops.clip(-tilt * entropy, -30.0, 30.0))

    def one_round(_: Array, tilt: Array) -> Array:
        row_sums = ops.sum(tilted(tilt), axis=1, keepdims=True)
        for _ in range(_NEWTON_STEPS):  # On the logarithm, which is nearly straight.
            rows = tilted(tilt) / row_sums
            sums = ops.sum(rows, axis=0)
            tilt += ops.log(sums / totals) * sums / (ops.sum(rows * entropy, axis=0) + 1e-6)
        return tilt

    return _rows_to_one(tilted(ops.fori_loop(0, rounds, one_round, ops.zeros(len(totals)))))


class DARP(FixMatch):
    def add_state(self) -> None:
        super().add_state()
        shape = (self.slot_count, len(self.counts))
        self.last_guesses = self.state(shape, 1 / shape[1])
        self.refined = self.state(shape, 0.0)

    def observe(self, guesses: Array, slots: Array) -> None:
        pool = remember(self.last_guesses, slots, guesses)
        totals = self.slot_count * self.counts / self.counts.sum()
        is_due = (self.progress >= _START) & ops.equal(self.optimizer.iterations % _EVERY, 0)
        old = ops.convert_to_tensor(self.refined)
        self.refined.assign(
            ops.cond(is_due, lambda: match_totals(trim(pool, totals), totals), lambda: old)
        )

    def select(self, guesses: Array, slots: Array) -> tuple[Array, Array]:
        refined = ops.take(self.refined, slots, axis=0)
        is_solved = ops.sum(refined, axis=1, keepdims=True) > 0
        return super().select(ops.where(is_solved, refined, guesses), slots)
