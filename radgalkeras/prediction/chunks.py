"""One chunk of a catalogue, from its images to its answers, on whichever engine runs it."""

import hashlib
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from radgalkeras.classifier.classifier import Classifier, load_classifier
from radgalkeras.classifier.subjects import Subject
from radgalkeras.classifier.survey_gap import gap_note
from tfrecords_builder.cutouts.cutting import Location, read_cutouts
from tfrecords_builder.cutouts.open_mosaics import OpenMosaics
from tfrecords_builder.imaging.source import Source

Chunk = Sequence[tuple[Source, Location]]

# Reading holds the interpreter and changes its warning filters, so threads take turns at it, and
# the others run the network meanwhile.
_READING = threading.Lock()


class Judge:
    """A classifier and its open mosaics. It travels to a worker as the bytes of a model file."""

    def __init__(self, classifier: Classifier, embeddings: bool) -> None:
        self.classifier, self.embeddings, self.mosaics = classifier, embeddings, OpenMosaics()
        self._model = b""

    def packed(self) -> Self:
        with tempfile.TemporaryDirectory() as folder:
            self.classifier.save(path := Path(folder, "model.keras"))
            self._model = path.read_bytes()
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {"_model": self._model, "embeddings": self.embeddings, "mosaics": OpenMosaics()}

    def unpack(self) -> None:
        """Only a worker loads the model, and only once; a scheduler never does."""
        if not hasattr(self, "classifier"):
            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder, "model.keras")).write_bytes(self._model)
                self.classifier = load_classifier(path)

    def __del__(self) -> None:
        self.mosaics.close()


def judge_chunk(chunk: Chunk, judge: Judge) -> dict[str, np.ndarray]:
    """A row of `classes`, `probabilities`, `flags` and maybe `embeddings` for each source.

    `notes` tells of the kinds of image that are not the model's.
    """
    with _READING:
        judge.unpack()
        classifier = judge.classifier
        cutouts = list(read_cutouts(chunk, classifier.card.framing, judge.mosaics))
    usable = {row: each for row, each in enumerate(cutouts) if not isinstance(each, str)}
    verdicts = classifier.judge(
        Subject(each.pixels, each.noise, each.pixel_scale, each.beam, chunk[row][0].size)
        for row, each in usable.items()
    )
    classes, flags = [""] * len(chunk), [each if isinstance(each, str) else "" for each in cutouts]
    for row, name, flag in zip(usable, verdicts.classes, verdicts.flags, strict=True):
        classes[row], flags[row] = name, flag
    kinds = {f"{c.survey} {c.pixel_scale:.2g} {c.beam[0]:.1g}": c for c in usable.values()}
    notes = [gap_note(classifier.card, c.survey, c.pixel_scale, c.beam) for c in kinds.values()]
    answers = {
        "classes": np.array(classes),
        "flags": np.array(flags),
        "notes": np.array(notes, str),
    }
    for name in ("probabilities", "embeddings")[: 1 + judge.embeddings]:
        values = getattr(verdicts, name)
        answers[name] = np.full((len(chunk), values.shape[1]), np.nan, np.float32)
        answers[name][list(usable)] = values
    return answers


def chunk_key(chunk: Chunk, settings: str) -> bytes:
    """A hash of all that a chunk's answers depend on, the state of its files included."""
    files = {place.file: None for _, at in chunk if not isinstance(at, str) for place in at}
    states = list(map(_file_state, files))
    return hashlib.sha256(repr((settings, chunk, states)).encode(errors="replace")).digest()


def _file_state(file: Path) -> tuple[int, int] | None:
    try:
        found = file.stat()
    except OSError, ValueError:  # Reading it gives the row its reason.
        return None
    return found.st_size, found.st_mtime_ns
