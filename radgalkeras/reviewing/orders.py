"""The ways to choose sources. Each takes at most one pass, and holds few embeddings at a time."""

import enum
import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from sklearn.metrics import euclidean_distances
from sklearn.preprocessing import StandardScaler, normalize

from radgalkeras.reviewing.useful import most_useful

# `useful` needs no more than a fair sample, so it classifies at most this many of each kind.
MOST_UNLABELLED, MOST_LABELLED = 50_000, 20_000
_REFERENCE_SAMPLE = 2000
_NEIGHBOURS = 10
# Most of a survey's sources are points, and a few labels teach all there is to know of those.
_POINTS_PER_SHAPE = 0.1


class Kind(enum.IntEnum):
    """How much an image has to show."""

    SHAPE = 0
    BLOB = 1  # Resolved and smooth, so that none of the model's classes fits it.
    COMPACT = 2  # A point, which gets the model's class for points.
    POINT = 3  # A point, for which the model has no class.
    EMPTY = 4  # Only noise.


class Batch(NamedTuple):
    """Some rows of a catalogue, and what the model makes of each.

    Attributes:
        kinds: A `Kind` for each.
    """

    rows: np.ndarray
    embeddings: np.ndarray
    probabilities: np.ndarray
    kinds: np.ndarray

    def where(self, chosen: np.ndarray) -> Batch:
        """The part that a mask or a list of places selects."""
        return Batch(*(values[chosen] for values in self))


# Classifies these rows, and gives them a batch at a time, in any order.
Observe = Callable[[np.ndarray], Iterable[Batch]]
Score = Callable[[Batch], np.ndarray]


def useful(
    observe: Observe, rows: np.ndarray, labels: dict[int, str], count: int, seed: int
) -> np.ndarray:
    """Those of `rows` whose labels would teach most, given the `labels` of other rows."""
    rng = np.random.default_rng(seed)
    candidates = rng.permutation(rows)[:MOST_UNLABELLED]
    known = rng.permutation(np.fromiter(labels, int))[:MOST_LABELLED]
    sample = joined(observe(np.concatenate([candidates, known])))
    if sample is None:
        return rows[:0]
    is_labelled = np.isin(sample.rows, known)
    labelled, unlabelled = sample.where(is_labelled), sample.where(~is_labelled)
    offered = unlabelled.where(_with_few_points(unlabelled.kinds, count, rng))
    names = np.array([labels[row] for row in labelled.rows.tolist()])
    best = offered.rows[most_useful(offered.embeddings, labelled.embeddings, names, count)]
    rest = unlabelled.rows[np.argsort(unlabelled.kinds, stable=True)]
    return np.concatenate([best, rest[~np.isin(rest, best)]])[:count]


def _with_few_points(kinds: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """The places of all the shapes, and of some points: a few, or as many as a page needs."""
    shapes = np.flatnonzero(kinds <= Kind.BLOB)
    points = np.flatnonzero((kinds == Kind.COMPACT) | (kinds == Kind.POINT))
    kept = max(math.ceil(_POINTS_PER_SHAPE * len(shapes)), count - len(shapes))
    return np.concatenate([shapes, rng.permutation(points)[:kept]])


def uncertain(observe: Observe, rows: np.ndarray, count: int) -> np.ndarray:
    """The rows whose two likeliest classes are closest. Those that fit no class come last."""

    def doubt(batch: Batch) -> np.ndarray:
        ordered = np.sort(batch.probabilities, axis=1)
        margin = ordered[:, -1] - ordered[:, -2]
        return -margin - np.isin(batch.kinds, [Kind.BLOB, Kind.POINT])

    return _highest(observe(rows), doubt, count)


def unusual(observe: Observe, rows: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The rows that lie farthest from their nearest neighbours in a sample of the catalogue."""
    shuffled = np.random.default_rng(seed).permutation(rows)
    sampled, rest = _observe_until(observe, shuffled, _REFERENCE_SAMPLE)
    reference = joined(sampled)
    if reference is None:
        return rows[:0]
    scaled = StandardScaler().fit(reference.embeddings).transform
    points = scaled(reference.embeddings)
    neighbours = max(min(_NEIGHBOURS, len(points) - 1), 1)

    def isolation(batch: Batch) -> np.ndarray:
        squares = euclidean_distances(scaled(batch.embeddings), points, squared=True)
        in_sample = np.flatnonzero(np.isin(batch.rows, reference.rows))
        itself = np.searchsorted(reference.rows, batch.rows[in_sample])
        squares[in_sample, itself] = np.inf
        nearest = np.partition(squares, neighbours - 1, axis=1)[:, :neighbours]
        return np.sqrt(nearest).mean(axis=1)

    return _highest(chain(sampled, observe(rest)), isolation, count)


def random(observe: Observe, rows: np.ndarray, count: int, seed: int) -> np.ndarray:
    """A fair sample of the rows that have an image."""
    shuffled = np.random.default_rng(seed).permutation(rows)
    sample = joined(_observe_until(observe, shuffled, count)[0])
    return rows[:0] if sample is None else shuffled[np.isin(shuffled, sample.rows)][:count]


def like(observe: Observe, rows: np.ndarray, example: Batch, count: int) -> np.ndarray:
    """The one row of `example`, and then the rows most like it.

    Likeness is the cosine between embeddings, plus the probability of the example's class. That
    counts only up to the example's own, so nothing is more like a source than a copy of it.
    """
    (direction,), (probabilities,) = normalize(example.embeddings), example.probabilities
    likeliest = probabilities.argmax()

    def similarity(batch: Batch) -> np.ndarray:
        shared = np.minimum(batch.probabilities[:, likeliest], probabilities[likeliest])
        return normalize(batch.embeddings) @ direction + shared

    others = _highest(observe(rows[rows != example.rows[0]]), similarity, count - 1)
    return np.concatenate([example.rows, others])


def joined(batches: Iterable[Batch]) -> Batch | None:
    """All the batches as one, in the order of their rows, or None if they hold no row."""
    filled = list(_filled(batches))
    if not filled:
        return None
    whole = Batch(*map(np.concatenate, zip(*filled, strict=True)))
    return whole.where(np.argsort(whole.rows))


def _observe_until(
    observe: Observe, rows: np.ndarray, enough: int
) -> tuple[list[Batch], np.ndarray]:
    """The first rows, until `enough` of them have had an image, and the rows that are left."""
    batches: list[Batch] = []
    found, taken = 0, 0
    while found < enough and taken < len(rows):
        share_with_image = (found + 1) / (taken + 1)
        more = rows[taken : taken + math.ceil((enough - found) / share_with_image)]
        batches += _filled(observe(more))
        found, taken = sum(len(batch.rows) for batch in batches), taken + len(more)
    return batches, rows[taken:]


def _filled(batches: Iterable[Batch]) -> Iterator[Batch]:
    return (batch for batch in batches if len(batch.rows))


def _highest(batches: Iterable[Batch], score: Score, count: int) -> np.ndarray:
    """The `count` rows that score highest, from the top down, and empty images last."""
    rows, scores = np.empty(0, int), np.empty(0)
    for batch in _filled(batches):
        rows = np.concatenate([rows, batch.rows])
        found = np.where(batch.kinds == Kind.EMPTY, -np.inf, score(batch))
        scores = np.concatenate([scores, found])
        best = np.lexsort((rows, -scores))[:count]
        rows, scores = rows[best], scores[best]
    return rows
