"""One resumable run with unlabelled images: pre-training, and then a method."""

import dataclasses
import logging
from functools import partial

import keras

from radgalkeras.classifier.priors import class_shares
from radgalkeras.datasets.batches import make_dataset
from radgalkeras.datasets.partial_labels import allowed_classes, distinct_classes
from radgalkeras.ssl.base import SemiSupervised
from radgalkeras.ssl.contrastive import Contrastive
from radgalkeras.ssl.mixmatch import MixMatch
from radgalkeras.training.checkpoints import History, RunFiles
from radgalkeras.training.fitting import (
    fit_in_rounds,
    naming_damage,
    settle_statistics,
    validation_batches,
)
from radgalkeras.training.pool_batches import make_ssl_dataset
from radgalkeras.training.recipes import Recipe
from tfrecords_builder.records.reader import Records
from tfrecords_builder.util.errors import InputError

logger = logging.getLogger(__name__)

_PRETRAINING_RATE = 0.003


def fit_with_pool(
    network: keras.Model,
    method: type[SemiSupervised],
    training: Records,
    validation: Records,
    pool: Records,
    recipe: Recipe,
    seed: int,
    files: RunFiles,
) -> History:
    """Train `network`, and leave it with the moving average of its weights."""
    counts = _label_counts(training, method)
    with naming_damage(training, validation, pool):
        if length := recipe.pretraining:
            logger.info("Pre-training on %d images.", len(pool))
            first = dataclasses.replace(
                recipe, learning_rate=_PRETRAINING_RATE, epochs=None, steps=length, most_steps=None
            )
            settings = (
                first.strong_views(),
                first.batch_size * first.ratio,
                first.optimizer,
                first.weight_decay,
                first.cosine,
                length,
            )
            checkpoint = files.of_pretraining(network, settings, pool)
            model = Contrastive(network, counts, len(pool), length)
            first.compile(model, length)
            batches = partial(make_ssl_dataset, training, pool, first, model, seed=seed + 2)
            fit_in_rounds(model, batches, None, length, checkpoint, name="Pre-training")

        total = recipe.length(len(training))
        checkpoint = files.of(network, (recipe.as_data(), method), training, validation, pool)
        learner = method(network, counts, len(pool), total)
        recipe.compile(learner, total)
        batches = partial(make_ssl_dataset, training, pool, recipe, learner, seed=seed)
        held_out = validation_batches(validation, recipe.views)
        history = fit_in_rounds(learner, batches, held_out, total, checkpoint)
    network.set_weights(learner.averaged.get_weights())
    if not recipe.cosine:  # Averaged statistics are not quite those of the averaged weights.
        shown = partial(
            make_dataset, training, recipe.views, recipe.batch_size * recipe.ratio, seed
        )
        settle_statistics(network, shown, total)
    accepted = [count for name, count in history[-1].items() if name.startswith("accepted_")]
    if accepted and not any(accepted):
        logger.warning("No pseudo-label was accepted, so only the labels were used; train longer.")
    return history


def _label_counts(training: Records, method: type[SemiSupervised]) -> list[float]:
    """The labelled sources of each class. One with a partial label is shared among its classes."""
    allowed = allowed_classes(training.classes, distinct_classes(training.classes))
    if issubclass(method, MixMatch) and allowed.sum(axis=1).max() > 1:
        raise InputError(
            f"{method.__name__} blends labels, so it cannot take partial ones; use `ssl='dta'`"
        )
    return (class_shares(training) * len(training)).tolist()
