"""Classifies the sources of a catalogue."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from astropy.table import Table

from radgalkeras.classifier import Classifier, Verdicts, load_classifier
from radgalkeras.result_table import check_table_path, result_table, write_table
from radgalkeras.survey_gap import gap_flags, gap_note
from tfrecords_builder.catalogue.inputs import read_catalogue
from tfrecords_builder.cutouts.cutout import Cutout
from tfrecords_builder.cutouts.readers import PathArg, choose_reader
from tfrecords_builder.cutouts.stream import stream_cutouts
from tfrecords_builder.progress import progress_bar

logger = logging.getLogger(__name__)


def predict(
    model: Classifier | PathArg,
    inputs: PathArg | Table | Sequence[PathArg],
    out: PathArg | None = None,
    *,
    images: PathArg | None = None,
    mosaic: PathArg | Sequence[PathArg] | None = None,
    survey: str | None = None,
    columns: Mapping[str, str] | None = None,
    ra_unit: str | None = None,
    overwrite: bool = False,
) -> Table:
    """Give one row for each input row, in order, and write it to `out` if that is given.

    A row has the input's columns, `id`, `class`, `p_<name>` for each class, and `flag`. A flagged
    row has no class. `inputs` may be an astropy table; the rest is as for `build_records`.
    """
    if out:
        check_table_path(Path(out), overwrite)
    classifier = load_classifier(model)
    reader = choose_reader(images, mosaic, survey)
    sources, table = read_catalogue(inputs, reader, columns=columns, ra_unit=ra_unit)
    side = classifier.card.side
    locations = reader.locate(sources, side)

    probabilities = np.full((len(sources), len(classifier.classes)), np.nan, np.float32)
    flags = np.full(len(sources), "", object)
    said: set[str] = set()
    with progress_bar("Classifying", len(sources)) as advance:
        for chunk in stream_cutouts(sources, locations, side):
            usable = {row: cutout for row, cutout in chunk.items() if not isinstance(cutout, str)}
            flags[list(chunk)] = [
                cutout if isinstance(cutout, str) else "" for cutout in chunk.values()
            ]
            verdicts = _judge(classifier, list(usable.values()), said)
            probabilities[list(usable)], flags[list(usable)] = verdicts
            advance(len(chunk))
    ids = [source.id for source in sources]
    result = result_table(table, ids, classifier.classes, probabilities, flags.tolist())
    if out:
        write_table(result, Path(out))
    return result


def _judge(classifier: Classifier, cutouts: list[Cutout], said: set[str]) -> Verdicts:
    """Classify and flag. Each kind of image that is not the model's is told of once."""
    card = classifier.card
    gaps = gap_flags(card, [each.pixel_scale for each in cutouts], [each.beam for each in cutouts])
    for cutout, gap in zip(cutouts, gaps, strict=True):
        if (kind := f"{cutout.survey} {cutout.pixel_scale:.2g} {bool(gap)}") not in said:
            said.add(kind)
            if note := gap_note(card, cutout.survey, cutout.pixel_scale, cutout.beam):
                logger.warning("%s", note)
    images, noise = [each.pixels for each in cutouts], [each.noise for each in cutouts]
    return classifier.classify(images, noise).flagged(gaps)
