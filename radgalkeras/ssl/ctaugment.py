"""CTAugment (Berthelot et al. 2020), which learns how far each change to a view may go.

Each change has a level from 0 to 1, in bins. A bin's rating is how well the network has classified
labelled views that were changed by that much, and only the best rated bins are trained on. Turns,
shifts and zooms are left to the views themselves.
"""

from typing import NamedTuple

import keras
import numpy as np
from keras import ops

from radgalkeras.views.resampling import EACH_IMAGE
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.preprocessing import Array

BINS = 17
_DEPTH = 2  # Changes to each view.
_DECAY, _LOWEST_RATING = 0.99, 0.8


def _blend(start: Array, end: Array, share: Array) -> Array:
    return start + (end - start) * share


def _enhance(plain: Array, views: Array, level: Array) -> Array:
    return _blend(plain, views, 0.1 + 1.9 * level)


def _blurred(views: Array) -> Array:
    return ops.average_pool(views, 3, 1, "same")


def _cut_out(views: Array, level: Array, place: Array) -> Array:
    rows, columns = (np.linspace(0, 1, side, dtype=np.float32) for side in views.shape[1:3])
    down, across = rows[:, None, None] - place[..., :1], columns[:, None] - place[..., 1:]
    return ops.where(ops.maximum(ops.abs(down), ops.abs(across)) < level / 4, 0.5, views)


def _posterised(views: Array, level: Array) -> Array:
    shades = ops.power(2.0, 1 + ops.floor(7.999 * level))
    return ops.floor(views * shades) / shades


# Each takes views in 0-1, a level, and a random place in the view.
_CHANGES = (
    lambda views, level, _: views,
    lambda views, level, _: _blend(views, preprocessing.scale(views, ops), level),
    lambda views, level, _: _blend(views, _blurred(views), level),
    lambda views, level, _: _blend(views, 1 - views, level),
    lambda views, level, _: _enhance(0.0, views, level),
    lambda views, level, _: _enhance(ops.mean(views, axis=-1, keepdims=True), views, level),
    lambda views, level, _: _enhance(ops.mean(views, **EACH_IMAGE), views, level),
    lambda views, level, _: _enhance(_blurred(views), views, level),
    lambda views, level, _: _posterised(views, level),
    lambda views, level, _: ops.where(views > level, 1 - views, views),
    _cut_out,
)
RATINGS_SHAPE = (len(_CHANGES), BINS)


class Changed(NamedTuple):
    """Views, and how many of each one's changes came from each `(change, bin)`."""

    views: Array
    uses: Array


def bin_chances(ratings: Array) -> Array:
    """The chance of each bin of each change. One that is rated well under the best has none."""
    weights = ratings + (1 - _DECAY)
    weights /= ops.max(weights, axis=-1, keepdims=True)
    weights = ops.where(weights < _LOWEST_RATING, 0.0, weights)
    return weights / ops.sum(weights, axis=-1, keepdims=True)


def augment(views: Array, ratings: Array, seeds: keras.random.SeedGenerator) -> Changed:
    """Make two random changes to each view, at levels that `ratings` allow."""
    ceilings, uses = ops.cumsum(bin_chances(ratings), axis=-1), 0.0
    for _ in range(_DEPTH):
        draws = keras.random.uniform((ops.shape(views)[0], 5), seed=seeds)
        change = ops.cast(draws[:, 0] * len(_CHANGES), "int32")
        is_below = ops.take(ceilings, change, axis=0)[:, :-1] <= draws[:, 1:2]
        number = ops.sum(ops.cast(is_below, "int32"), axis=1)
        level = ((ops.cast(number, "float32") + draws[:, 2]) / BINS)[:, None, None, None]
        changed = views
        for which, apply in enumerate(_CHANGES):
            is_chosen = ops.equal(change, which)[:, None, None, None]
            changed = ops.where(is_chosen, apply(views, level, draws[:, None, None, 3:]), changed)
        views = ops.clip(changed, 0.0, 1.0)
        uses += ops.one_hot(change, len(_CHANGES))[:, :, None] * ops.one_hot(number, BINS)[:, None]
    return Changed(views, uses)


def rate(ratings: Array, uses: Array, labels: Array, answers: Array) -> Array:
    """Move each used bin's rating towards how near the `answers` to its views came to `labels`."""
    nearness = 1 - ops.sum(ops.abs(answers - labels), axis=-1) / 2
    counts = ops.sum(uses, axis=0)
    means = ops.sum(uses * nearness[:, None, None], axis=0) / ops.maximum(counts, 1.0)
    return _blend(means, ratings, ops.power(_DECAY, counts))
