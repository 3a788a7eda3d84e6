"""`tf.data` batches of labelled and unlabelled views, for a semi-supervised method's `fit`."""

from typing import Any

import numpy as np
import tensorflow as tf

from radgalkeras.datasets.batches import draw_views, label_rows, ready_to_fit, seeded_batches
from radgalkeras.datasets.image_stream import ImageStream
from radgalkeras.ssl.base import SemiSupervised
from radgalkeras.training.recipes import Recipe
from tfrecords_builder.records.reader import Records
from tfrecords_builder.util.errors import InputError


def make_ssl_dataset(
    labelled: Records,
    pool: Records,
    recipe: Recipe,
    method: SemiSupervised | type[SemiSupervised],
    steps: range,
    seed: int = 0,
) -> tf.data.Dataset:
    """Make batches of labelled and unlabelled views, for a semi-supervised method's `fit`.

    Args:
        labelled: The training sources that have a label.
        pool: The sources to learn from without one.
        recipe: Gives the weak and the strong views, the batch size and the unlabelled ratio.
        method: One of `SSL_METHODS`, which says how many views of each kind it needs.
        steps: Which batches of an endless run to give.
        seed: Fixes the order and the random changes.

    Returns:
        Pairs of views and one-hot labels. The views map "labelled" to `(batch, ...)`, "weak" and
        "strong" to tuples of `(batch, ratio, ...)`, and "slots" to the unlabelled images' rows in
        `pool`. All start with the same axis, so that a strategy can share them out.

    Raises:
        InputError: A source is from the test part, or a `labelled` one has no label.
    """
    if "test" in {*labelled.index["split"], *pool.index["split"]} or labelled.labels.min() < 0:
        raise InputError("select labelled training sources, and a pool with no test source")
    weak, strong, size = recipe.views, recipe.strong_views(), recipe.batch_size
    ratio = max(recipe.ratio // method.cost, 1)
    widest = max(weak, strong, key=lambda views: views.reach)
    streams = ImageStream(labelled, widest, seed), ImageStream(pool, widest, seed + 1)
    kinds = [("weak", weak)] * method.weak_views + [("strong", strong)] * method.strong_views
    shrunk = streams[0].shrunk
    known = seeded_batches(streams[0].read(labelled.labels), size, seed, steps)

    def view(first: Any, second: Any = None) -> tuple[dict[str, Any], tf.Tensor]:
        (images, noise, labels), batch_seed = first
        views = {"labelled": draw_views(images, weak, batch_seed, 0.0, noise, shrunk)}
        views |= {"weak": (), "strong": (), "slots": tf.zeros((size, ratio), tf.int32)}
        if second:
            (images, noise, rows), batch_seed = second
            views["slots"] = tf.reshape(rows, (size, ratio))
            for number, (name, kind) in enumerate(kinds):
                drawn = draw_views(images, kind, batch_seed + 7919 * number, 0.0, noise, shrunk)
                views[name] += (tf.reshape(drawn, (size, ratio, *drawn.shape[1:])),)
        return views, label_rows(labels, labelled)

    if kinds:
        unknown = seeded_batches(
            streams[1].read(np.arange(len(pool))), size * ratio, seed + 1, steps
        )
        batches = tf.data.Dataset.zip(known, unknown).map(view, tf.data.AUTOTUNE)
    else:
        batches = known.map(lambda *first: view(first), tf.data.AUTOTUNE)
    return ready_to_fit(batches, len(steps))
