"""One resumable `model.fit` of a recipe's network."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from radgalkeras.datasets.batches import epoch_size, make_dataset, without_autograph
from radgalkeras.training.checkpoints import History, restore_checkpoint, save_checkpoint
from radgalkeras.training.frozen_features import feature_batches, is_worth_caching
from radgalkeras.training.recipes import Recipe
from radgalkeras.training.transfer import frozen_and_rest
from radgalkeras.views.views import Views
from tfrecords_builder.records.reader import Records
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.progress import progress_bar

logger = logging.getLogger(__name__)

# A run is cut into rounds, each of which ends with validation and a checkpoint.
_ROUNDS = 10
_LONGEST_ROUND = 500
_VALIDATION_SAMPLE = 1000
_SETTLING_BATCHES = 50
_TOLD = ("accuracy", "loss", "val_accuracy", "val_loss")

# Gives these steps of an endless run of batches.
Batches = Callable[[range], tf.data.Dataset]


class _Rounds(keras.callbacks.Callback):
    def __init__(
        self,
        steps: range,
        history: History,
        checkpoint: Path | None,
        advance: Callable[[int], None],
        finish: Callable[[], None] | None,
    ) -> None:
        super().__init__()
        self._step, self._last = steps.start, steps.stop
        self._history, self._checkpoint, self._advance = history, checkpoint, advance
        self._finish = finish

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._step += 1
        self._advance(1)
        if self._step == self._last:  # The last round may be short.
            self.model.stop_training = True
            if self._finish:
                self._finish()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if not math.isfinite(logs["loss"]):
            raise InputError("the loss is no longer finite; lower the recipe's learning rate")
        self._history.append({"step": self._step} | {name: float(logs[name]) for name in logs})
        if self._checkpoint:
            save_checkpoint(self._checkpoint, self.model, self._history)
        scores = ", ".join(
            f"{name.replace('val_', 'validation ')} {logs[name]:.3f}"
            for name in _TOLD
            if name in logs
        )
        logger.info("Step %d of %d: %s", self._step, self._last, scores)


def settle_statistics(network: keras.Model, batches: Batches, total: int) -> None:
    """Let batch normalisation catch up with the last weights, which no longer move."""
    show = tf.function(lambda images: network(images, training=True), autograph=False)
    for images, _ in batches(range(min(total, _SETTLING_BATCHES))):
        show(images)


@without_autograph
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
    total = recipe.length(epoch_size(training, views))
    held_out = validation_batches(validation, views)
    batches = partial(make_dataset, training, views, batch_size, seed)
    halves = frozen_and_rest(network)
    if halves and is_worth_caching(halves[0], training, views, total * batch_size):
        frozen, network = halves
        batches = partial(feature_batches, frozen, training, views, batch_size, seed)
        if held_out is not None:
            held_out = held_out.map(lambda images, labels: (frozen(images), labels)).cache()
    recipe.compile(network, total)
    settle = None
    if not (recipe.cosine or halves):  # A rate that falls to zero settles them by itself.
        settle = partial(settle_statistics, network, batches, total)
    with naming_damage(training, validation):
        return fit_in_rounds(network, batches, held_out, total, checkpoint, settle)


def validation_batches(validation: Records, views: Views) -> tf.data.Dataset | None:
    sample = validation.sample(_VALIDATION_SAMPLE)
    return make_dataset(sample, views.upright(), 100).cache() if sample else None


@contextmanager
def naming_damage(*parts: Records) -> Iterator[None]:
    """Turn TensorFlow's complaint about a record into an error that names the shard."""
    try:
        yield
    except tf.errors.DataLossError:
        for part in parts:
            part.verify()
        raise


@without_autograph
def fit_in_rounds(
    model: keras.Model,
    batches: Batches,
    held_out: tf.data.Dataset | None,
    total: int,
    checkpoint: Path | None,
    finish: Callable[[], None] | None = None,
    name: str = "Training",
) -> History:
    """Take a compiled `model` from its `checkpoint` to `total` steps, and then call `finish`."""
    model.optimizer.build(model.trainable_variables)  # Or the step is traced twice.
    history = restore_checkpoint(checkpoint, model) if checkpoint else []
    steps = range(int(history[-1]["step"]) if history else 0, total)
    if not steps:
        return history
    if history:
        logger.info("Resuming at step %d of %d.", steps.start, total)
    round_steps = min(math.ceil(total / _ROUNDS), _LONGEST_ROUND)
    with progress_bar(name, total, steps.start) as advance:
        model.fit(
            batches(steps),
            validation_data=held_out,
            epochs=math.ceil(len(steps) / round_steps),
            steps_per_epoch=round_steps,
            callbacks=[_Rounds(steps, history, checkpoint, advance, finish)],
            shuffle=False,
            verbose=0,
        )
    return history
