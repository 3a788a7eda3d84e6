"""Checkpoints from which a run goes on exactly as if it had not stopped."""

import json
import logging
import zipfile
from pathlib import Path

import keras
import numpy as np

from tfrecords_builder.atomic import staged

logger = logging.getLogger(__name__)

History = list[dict[str, float]]


def _state(network: keras.Model) -> list[keras.Variable]:
    if not network.optimizer.built:
        network.optimizer.build(network.trainable_variables)
    # Unlike a weights file, this includes the state of dropout's random generators.
    return [*network.variables, *network.optimizer.variables]


def save_checkpoint(path: Path, network: keras.Model, history: History) -> None:
    values = [variable.numpy() for variable in _state(network)]
    with staged(path) as temporary, temporary.open("wb") as file:
        np.savez(file, *values, history=json.dumps(history))


def restore_checkpoint(path: Path, network: keras.Model) -> History:
    """Load the state into a compiled `network`, and give the history so far, if there is one."""
    if not path.exists():
        return []
    state = _state(network)
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            values = [stored[f"arr_{number}"] for number in range(len(state))]
            history = json.loads(str(stored["history"]))
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError):
        logger.warning("%s is damaged, so training starts again.", path)
        return []
    for variable, value in zip(state, values, strict=True):
        variable.assign(value)
    return history
