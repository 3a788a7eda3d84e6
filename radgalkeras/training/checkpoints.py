"""Checkpoints from which a run goes on exactly as if it had not stopped."""

import glob
import hashlib
import json
import logging
import zipfile
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np

from tfrecords_builder.records.reader import Records
from tfrecords_builder.util.atomic import staged
from tfrecords_builder.util.paths import PathArg

logger = logging.getLogger(__name__)

_DIGITS = 12

History = list[dict[str, float]]


class RunFiles:
    """Names checkpoints after all that shapes a run, so that no other resumes or replaces them."""

    def __init__(self, model: Path | None, seed: int, kept: PathArg | None = None) -> None:
        self._model, self._seed, self._kept = model, seed, kept
        self._named: set[Path] = set()
        self._explained: set[Path] = set()

    def of(self, network: keras.Model, settings: object, *parts: Records) -> Path | None:
        if not self._model:
            return None
        path = self._model.with_suffix(f".{self._digest(network, settings, parts)}.checkpoint")
        self._named.add(path)
        if not path.exists():
            self._explain_others(self._model)
        return path

    def of_pretraining(self, network: keras.Model, settings: object, pool: Records) -> Path | None:
        if not self._kept:
            return self.of(network, settings, pool)
        return Path(self._kept, f"pretraining.{self._digest(network, settings, [pool])}.checkpoint")

    def remove(self) -> None:
        for path in self._named:
            path.unlink(missing_ok=True)

    def _explain_others(self, model: Path) -> None:
        found = model.parent.glob(f"{glob.escape(model.stem)}.{'?' * _DIGITS}.checkpoint")
        for other in sorted(set(found) - self._named - self._explained):
            self._explained.add(other)
            logger.warning(
                "%s is from a run with other records, settings or seed, so this one starts afresh. "
                "Repeat that run to resume it, or delete the file.",
                other,
            )

    def _digest(self, network: keras.Model, settings: object, parts: Sequence[Records]) -> str:
        manifest, policies = parts[0].manifest, [layer.compute_dtype for layer in network.layers]
        shape = manifest.pixels, manifest.side, len(network.trainable_weights), policies
        digest = hashlib.sha256(repr((settings, self._seed, shape)).encode())
        names = ("digest", "label", "noise", "beam", "pixel_scale")
        for array in (*(part.index[n] for part in parts for n in names), *network.get_weights()):
            digest.update(array.tobytes())
        return digest.hexdigest()[:_DIGITS]


def _state(network: keras.Model) -> list[keras.Variable]:
    # Unlike a weights file, this includes the state of dropout's random generators.
    return [*network.variables, *network.optimizer.variables]


def save_checkpoint(path: Path, network: keras.Model, history: History) -> None:
    values = [variable.numpy() for variable in _state(network)]
    with staged(path) as temporary, temporary.open("wb") as file:
        np.savez(file, *values, history=json.dumps(history))


def restore_checkpoint(path: Path, network: keras.Model) -> History:
    """Load the state into `network` and its built optimiser, and give any history so far."""
    if not path.exists():
        return []
    state = _state(network)
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            values = [stored[f"arr_{number}"] for number in range(len(state))]
            history = json.loads(str(stored["history"]))
        if [value.shape for value in values] != [tuple(variable.shape) for variable in state]:
            raise ValueError
    except zipfile.BadZipFile, ValueError, KeyError, EOFError:
        logger.warning("%s is damaged or from another version, so training starts again.", path)
        return []
    for variable, value in zip(state, values, strict=True):
        variable.assign(value)
    return history
