"""K-fold scores, for samples too small to trust one split."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from radgalkeras.classifier.classifier import Classifier
from radgalkeras.datasets.partial_labels import allowed_classes
from radgalkeras.evaluation.metrics import wilson_interval
from tfrecords_builder.records.reader import Records
from tfrecords_builder.records.split import partition_images, shuffle_keys, twins_of
from tfrecords_builder.util.errors import InputError

logger = logging.getLogger(__name__)


def cross_validate(
    records: Records,
    folds: int,
    seed: int,
    fit: Callable[[Records, Records], Classifier],
    parent: Classifier | None,
) -> dict[str, Any]:
    """Score `fit` on each fold of the training and validation sources, trained on the others.

    Sources that the `parent` of the fitted models has seen are trained on, but not scored.
    """
    pool = records[np.isin(records.index["split"], ("train", "validation"))]
    unseen = ~parent.card.has_seen(pool) if parent else np.ones(len(pool), bool)
    if not unseen.any():
        raise InputError("`folds` has nothing to score: the `parent` model has seen every source")
    rarest = np.bincount(pool.labels).min()
    if not 2 <= folds <= rarest:
        raise InputError(f"`folds` must be from 2 to {rarest}, the size of the smallest class")
    positions, images = pool.index["position"], pool.image_numbers()
    separation = pool.manifest.separation
    keys = shuffle_keys(pool.index["digest"].tolist(), seed)
    fold_of = partition_images(keys, pool.labels, positions, images, [1] * folds, separation)
    accuracies, right, count = [], 0, 0
    for fold in np.unique(fold_of[unseen]):
        in_fold = (fold_of == fold) & unseen
        held_out = pool[in_fold].distinct()
        others = pool[~in_fold & ~twins_of(in_fold, positions, images, separation)]
        classifier = fit(others, held_out)
        called = classifier.judge(held_out).probabilities.argmax(axis=1)
        correct = allowed_classes(held_out.classes, classifier.classes)[held_out.labels, called]
        accuracies.append(float(correct.mean()))
        right += int(correct.sum())
        count += len(held_out)
        logger.info("Fold %d of %d: accuracy %.1f%%", fold + 1, folds, 100 * accuracies[-1])
    return {
        "n": count,
        "accuracy": right / count,
        "interval": wilson_interval(right, count),
        "folds": accuracies,
    }
