"""Opens the records of a run, and brings those of different surveys to one sampling."""

import dataclasses
import logging
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from radgalkeras.classifier.classifier import Classifier
from radgalkeras.classifier.source_images import source_images
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.framing import Framing
from tfrecords_builder.imaging.surveys import beam_width, beams_differ, scales_differ
from tfrecords_builder.records.deriving import derive_records
from tfrecords_builder.records.reader import Records, join_records, load_records
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArg
from tfrecords_builder.util.progress import tracked

logger = logging.getLogger(__name__)

RecordsArg = Records | PathArg | Sequence[Records | PathArg]

BY_BEAM_FIELD = 128  # At three pixels a beam, that is 43 beams.
BY_BEAM = Framing(preprocessing.rotation_side(BY_BEAM_FIELD), BY_BEAM_FIELD, by_beam=True)
STORED_SIDE = 152  # All that a zoomed and shifted polar view of that field can touch.
_SAMPLING: dict[str, Any] = {
    "side": STORED_SIDE,
    "field": BY_BEAM_FIELD,
    "pixel_scale": 1.0,
    "beam": BY_BEAM.beam_pixels,
}


class TrainingRecords(NamedTuple):
    """With `by_beam`, every image has been resampled to the same number of pixels a beam."""

    labelled: Records
    unlabelled: Records | None
    by_beam: bool


@contextmanager
def open_training_records(
    records: RecordsArg, unlabelled: RecordsArg | None, parent: Classifier | None
) -> Iterator[TrainingRecords]:
    """Join each kind of records. Resampled ones lie in a temporary folder until the block ends."""
    labelled = _parts(records)
    others = [] if unlabelled is None else _parts(unlabelled)
    every = [*labelled, *others]
    is_grey = all(part.manifest.channels == 1 for part in every)
    wants_any_beam = any(map(_is_by_beam, every)) or bool(parent and parent.card.by_beam)
    if not (is_grey and (wants_any_beam or _are_of_several_surveys(every))):
        yield TrainingRecords(_joined(labelled), _joined(others) if others else None, False)
        return
    logger.info("Resampling the images to three pixels a beam, for a model that takes any beam.")
    with tempfile.TemporaryDirectory(prefix="radgalkeras-") as folder:
        parts = [resample_by_beam(part, Path(folder, str(n))) for n, part in enumerate(every)]
        labelled, others = parts[: len(labelled)], parts[len(labelled) :]
        yield TrainingRecords(_joined(labelled), _joined(others) if others else None, True)


def resample_by_beam(records: Records, out: Path) -> Records:
    """The same sources as a model that is framed by beam sees them, written to `out` if need be."""
    if _is_by_beam(records):
        return records
    assumed = 0

    def images() -> Iterator[tuple[np.ndarray, float]]:
        nonlocal assumed
        for image in tracked(source_images(records), "Resampling", len(records)):
            framed = BY_BEAM.frame(image)
            assumed += bool(np.isnan(framed.original_beam).any())
            yield preprocessing.fit_square(framed.pixels, STORED_SIDE), framed.noise

    resampled = by_beam_records(records, images(), out)
    if assumed:
        logger.warning(
            "%d images have no known beam, and are taken to have three pixels a beam. If that is "
            "wrong, run `build_records` again with `beam` and `pixel_scale`.",
            assumed,
        )
    return resampled


def by_beam_records(
    records: Records, images: Iterable[tuple[np.ndarray, float]], out: Path
) -> Records:
    """Write these sources with new pixels, at three a beam, and the noise to clip each at."""
    # A large source's field has been widened already, and must not be widened again.
    sizeless = dataclasses.replace(
        records, index=records.index | {"size": np.full(len(records), np.nan, np.float32)}
    )
    return derive_records(sizeless, images, out, **_SAMPLING)


def _is_by_beam(records: Records) -> bool:
    beam = BY_BEAM.beam_pixels
    stored = _SAMPLING | {"beam": [beam, beam]}
    return all(getattr(records.manifest, name) == value for name, value in stored.items())


def _parts(records: RecordsArg) -> list[Records]:
    given = [records] if isinstance(records, Records | str | PathLike) else dict.fromkeys(records)
    if not given:
        raise InputError("no records folder was given")
    return [part if isinstance(part, Records) else load_records(part) for part in given]


def _joined(parts: list[Records]) -> Records:
    return parts[0] if len(parts) == 1 else join_records(parts)


def _are_of_several_surveys(parts: list[Records]) -> bool:
    first, *others = (part.manifest for part in parts)
    return any(
        beams_differ(beam_width(first.beam), beam_width(other.beam))
        or scales_differ(first.pixel_scale, other.pixel_scale)
        for other in others
    )
