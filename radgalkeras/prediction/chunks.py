"""One chunk of a catalogue, from its images to its answers, on whichever engine runs it.

A Dask worker imports this module to get its job, so TensorFlow is left to be loaded quietly.
"""

from __future__ import annotations

import hashlib
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from radgalkeras.prediction.answers import (
    Answers,
    Framed,
    answer_framed,
    frame_cutouts,
    joined_answers,
)
from radgalkeras.quiet_import import load_tensorflow
from tfrecords_builder.cutouts.cutting import Location, files_in, read_cutouts
from tfrecords_builder.cutouts.open_mosaics import OpenMosaics
from tfrecords_builder.imaging.cutout import Cutout
from tfrecords_builder.imaging.source import Source

if TYPE_CHECKING:
    from radgalkeras.classifier.classifier import Classifier

Chunk = Sequence[tuple[Source, Location]]

_PIXELS_AT_ONCE = 128 * 182**2  # Whole batches, for cutouts of the usual side.
# Reading holds the interpreter and changes its warning filters, so threads take turns at it, and
# the others run the network meanwhile.
_READING = threading.Lock()


class ChunkClassifier:
    """A classifier and its open mosaics. It travels to a worker as the bytes of a model file."""

    def __init__(self, classifier: Classifier, embeddings: bool, measure: bool) -> None:
        self.classifier, self.mosaics = classifier, OpenMosaics()
        self.extras = {"embeddings": embeddings, "measure": measure}
        self._model = b""

    def packed(self) -> Self:
        """Make it ready to travel."""
        with tempfile.TemporaryDirectory() as folder:
            self.classifier.save(path := Path(folder, "model.keras"))
            self._model = path.read_bytes()
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {"_model": self._model, "extras": self.extras, "mosaics": OpenMosaics()}

    def unpack(self) -> None:
        """Only a worker loads the model, and only once; a scheduler never does."""
        if not hasattr(self, "classifier"):
            load_tensorflow()
            from radgalkeras.classifier.classifier import load_classifier

            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder, "model.keras")).write_bytes(self._model)
                self.classifier = load_classifier(path)

    def __del__(self) -> None:
        self.mosaics.close()


def classify_chunk(chunk: Chunk, shared: ChunkClassifier) -> Answers:
    """The chunk's answers, and in `notes` the kinds of image in it that are not the model's."""
    with _READING:
        shared.unpack()
    from radgalkeras.classifier.survey_gap import gap_note

    card, parts = shared.classifier.card, []
    read = read_cutouts(chunk, card.framing, shared.mosaics)
    framed = frame_cutouts(card.framing, read, (source.size for source, _ in chunk))
    while cutouts := _next_few(framed):
        answers = answer_framed(shared.classifier, cutouts, **shared.extras)
        notes = [gap_note(card, one.survey, one.pixel_scale, one.beam) for one in _kinds(cutouts)]
        parts.append(answers | {"notes": np.array(notes, str)})
    return joined_answers(parts)


def _next_few(framed: Iterator[Framed]) -> list[Framed]:
    """As many as fit in a little memory, which is few where a beam spans many pixels."""
    cutouts, pixels = [], 0
    with _READING:
        for each in framed:
            cutouts.append(each)
            pixels += 0 if isinstance(each, str) else each[0].pixels.size
            if pixels >= _PIXELS_AT_ONCE:
                break
    return cutouts


def _kinds(cutouts: Sequence[Framed]) -> list[Cutout]:
    """One cutout for each survey, pixel scale and beam, give or take a little."""
    kinds = {}
    for cutout, _ in (each for each in cutouts if not isinstance(each, str)):
        kinds[cutout.survey, f"{cutout.pixel_scale:.2g}", f"{cutout.beam[0]:.1g}"] = cutout
    return list(kinds.values())


def chunk_key(chunk: Chunk, settings: str) -> bytes:
    """A hash of all that a chunk's answers depend on, the state of its files included."""
    files = sorted(files_in(location for _, location in chunk))
    states = list(map(_file_state, files))
    return hashlib.sha256(repr((settings, chunk, states)).encode(errors="replace")).digest()


def _file_state(file: Path) -> tuple[int, int] | None:
    try:
        found = file.stat()
    except OSError, ValueError:  # Reading it gives the row its reason.
        return None
    return found.st_size, found.st_mtime_ns
