"""One resumable `model.fit` of a recipe's network."""

import logging
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from radgalkeras.checkpoints import History, restore_checkpoint, save_checkpoint
from radgalkeras.datasets import epoch_size, make_dataset
from radgalkeras.frozen_features import feature_batches, is_worth_caching
from radgalkeras.recipes import Recipe
from radgalkeras.transfer import frozen_and_rest
from tfrecords_builder.errors import InputError
from tfrecords_builder.progress import progress_bar
from tfrecords_builder.records.reader import Records

logger = logging.getLogger(__name__)

# A run is cut into rounds, each of which ends with validation and a checkpoint.
_ROUNDS = 10
_LONGEST_ROUND = 500
_VALIDATION_SAMPLE = 1000
_SETTLING_BATCHES = 50


class _Rounds(keras.callbacks.Callback):
    def __init__(
        self,
        steps: range,
        history: History,
        checkpoint: Path | None,
        advance: Callable[[int], None],
        settling: tf.data.Dataset | None,
    ) -> None:
        super().__init__()
        self._step, self._last = steps.start, steps.stop
        self._history, self._checkpoint, self._advance = history, checkpoint, advance
        self._settling = settling

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._step += 1
        self._advance(1)
        if self._step == self._last:  # The last round may be short.
            self.model.stop_training = True
            if self._settling is not None:
                _settle_statistics(self.model, self._settling)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if not math.isfinite(logs["loss"]):
            raise InputError("the loss is no longer finite; lower the recipe's learning rate")
        self._history.append({"step": self._step} | {name: float(logs[name]) for name in logs})
        if self._checkpoint:
            save_checkpoint(self._checkpoint, self.model, self._history)
        scores = ", ".join(
            f"{name.replace('val_', 'validation ')} {logs[name]:.3f}" for name in logs
        )
        logger.info("Step %d of %d: %s", self._step, self._last, scores)


def _settle_statistics(network: keras.Model, batches: tf.data.Dataset) -> None:
    """Let batch normalisation catch up with the last weights, which no longer move."""
    show = tf.function(lambda images: network(images, training=True))
    for images, _ in batches:
        show(images)


def fit_network(
    network: keras.Model,
    training: Records,
    validation: Records,
    recipe: Recipe,
    seed: int,
    checkpoint: Path | None,
) -> History:
    """Train `network`, going on from `checkpoint` if it exists. The last weights are kept."""
    views, batch_size = recipe.views, recipe.batch_size
    if recipe.epochs:
        total = recipe.epochs * math.ceil(epoch_size(training, views) / batch_size)
    else:
        total = recipe.steps or 0
    round_steps = min(math.ceil(total / _ROUNDS), _LONGEST_ROUND)

    frozen, halves = None, frozen_and_rest(network)
    if halves and is_worth_caching(halves[0], training, views, total * batch_size):
        frozen, network = halves
    recipe.compile(network, total)
    history = restore_checkpoint(checkpoint, network) if checkpoint else []
    steps = range(int(history[-1]["step"]) if history else 0, total)
    if history:
        logger.info("Resuming at step %d of %d.", steps.start, total)
    if not steps:
        return history

    sample = validation[:: math.ceil(len(validation) / _VALIDATION_SAMPLE) or 1]
    try:
        held_out = make_dataset(sample, views.upright(), 100) if len(sample) else None
        if frozen:
            batches = feature_batches(frozen, training, views, batch_size, seed, steps)
            if held_out is not None:
                held_out = held_out.map(lambda images, labels: (frozen(images), labels)).cache()
        else:
            batches = make_dataset(training, views, batch_size, seed, steps)
        settling = None
        if not (recipe.cosine or halves):  # A rate that falls to zero settles them by itself.
            first_steps = range(min(total, _SETTLING_BATCHES))
            settling = make_dataset(training, views, batch_size, seed, first_steps)
        with progress_bar("Training", total, steps.start) as advance:
            network.fit(
                batches,
                validation_data=held_out,
                epochs=math.ceil(len(steps) / round_steps),
                steps_per_epoch=round_steps,
                callbacks=[_Rounds(steps, history, checkpoint, advance, settling)],
                shuffle=False,
                verbose=0,
            )
    except tf.errors.DataLossError:
        for part in (training, validation):
            part.verify()  # Names the shard.
        raise
    return history
