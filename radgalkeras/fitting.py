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
from radgalkeras.recipes import NETWORKS, Recipe
from tfrecords_builder.errors import InputError
from tfrecords_builder.progress import progress_bar
from tfrecords_builder.records.reader import Records

logger = logging.getLogger(__name__)

# A run is cut into rounds, each of which ends with validation and a checkpoint.
_ROUNDS = 10
_LONGEST_ROUND = 500
_VALIDATION_SAMPLE = 1000


class _Rounds(keras.callbacks.Callback):
    def __init__(
        self,
        steps: range,
        history: History,
        checkpoint: Path | None,
        advance: Callable[[int], None],
    ) -> None:
        super().__init__()
        self._step, self._last = steps.start, steps.stop
        self._history, self._checkpoint, self._advance = history, checkpoint, advance

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        self._step += 1
        self._advance(1)
        if self._step == self._last:  # The last round may be short.
            self.model.stop_training = True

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


def fit_network(
    training: Records, validation: Records, recipe: Recipe, seed: int, checkpoint: Path | None
) -> tuple[keras.Model, History]:
    """Train a new network, going on from `checkpoint` if it exists. The last weights are kept."""
    views, batch_size = recipe.views, recipe.batch_size
    if recipe.epochs:
        total = recipe.epochs * math.ceil(epoch_size(training, views) / batch_size)
    else:
        total = recipe.steps or 0
    round_steps = min(math.ceil(total / _ROUNDS), _LONGEST_ROUND)

    keras.utils.set_random_seed(seed)
    network = NETWORKS[recipe.network](
        len(training.classes), views.size, training.manifest.channels
    )
    recipe.compile(network, total)
    history = restore_checkpoint(checkpoint, network) if checkpoint else []
    steps = range(int(history[-1]["step"]) if history else 0, total)
    if history:
        logger.info("Resuming at step %d of %d.", steps.start, total)
    if not steps:
        return network, history

    sample = validation[:: math.ceil(len(validation) / _VALIDATION_SAMPLE) or 1]
    try:
        with progress_bar("Training", total, steps.start) as advance:
            network.fit(
                make_dataset(training, views, batch_size, seed, steps),
                validation_data=make_dataset(sample, views.upright(), 100) if len(sample) else None,
                epochs=math.ceil(len(steps) / round_steps),
                steps_per_epoch=round_steps,
                callbacks=[_Rounds(steps, history, checkpoint, advance)],
                shuffle=False,
                verbose=0,
            )
    except tf.errors.DataLossError:
        for part in (training, validation):
            part.verify()  # Names the shard.
        raise
    return network, history
