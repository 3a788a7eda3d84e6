"""One resumable run with unlabelled images: pre-training, and then a method."""

import dataclasses
import logging
from functools import partial

import keras
import numpy as np

from radgalkeras.datasets.batches import make_dataset
from radgalkeras.ssl.base import SemiSupervised
from radgalkeras.ssl.contrastive import Contrastive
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
    counts = np.bincount(training.labels, minlength=len(training.classes)).tolist()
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
        checkpoint = files.of(network, (recipe, method), training, validation, pool)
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
    last = [layer for layer in network.layers if layer.weights][-1]
    if getattr(last, "use_bias", False):
        last.bias.assign(
            last.bias - recipe.logit_adjustment * np.log(np.divide(counts, sum(counts), dtype="f"))
        )
    accepted = [count for name, count in history[-1].items() if name.startswith("accepted_")]
    if accepted and not any(accepted):
        logger.warning("No pseudo-label was accepted, so only the labels were used; train longer.")
    return history
