"""K-fold scores, for samples too small to trust one split."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from radgalkeras.classifier import Classifier
from radgalkeras.metrics import wilson_interval
from tfrecords_builder.errors import InputError
from tfrecords_builder.records.reader import Records
from tfrecords_builder.split import partition, shuffle_keys, twins_of

logger = logging.getLogger(__name__)


def cross_validate(
    records: Records, folds: int, seed: int, fit: Callable[[Records, Records], Classifier]
) -> dict[str, Any]:
    """Score `fit` on each fold of the training and validation sources, trained on the others."""
    pool = records[np.isin(records.index["split"], ("train", "validation"))]
    rarest = np.bincount(pool.labels).min()
    if not 2 <= folds <= rarest:
        raise InputError(f"--folds must be from 2 to {rarest}, the size of the smallest class")
    positions, digests = pool.index["position"], pool.index["digest"]
    separation = pool.manifest.separation
    keys = shuffle_keys(digests.tolist(), seed)
    fold_of = partition(keys, pool.labels, positions, [1] * folds, separation)
    accuracies, right = [], 0
    for fold in np.unique(fold_of):
        in_fold = fold_of == fold
        held_out = pool[in_fold]
        others = pool[~in_fold & ~twins_of(in_fold, positions, digests, separation)]
        verdicts = fit(others, held_out).classify(held_out.iter_images(), held_out.clip_noise)
        correct = verdicts.probabilities.argmax(axis=1) == held_out.labels
        accuracies.append(float(correct.mean()))
        right += int(correct.sum())
        logger.info("Fold %d of %d: accuracy %.1f%%", fold + 1, folds, 100 * accuracies[-1])
    return {
        "n": len(pool),
        "accuracy": right / len(pool),
        "interval": wilson_interval(right, len(pool)),
        "folds": accuracies,
    }
