"""Scores a classifier on the test part of records."""

import json
import logging
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from radgalkeras.classifier.classifier import Classifier, load_classifier
from radgalkeras.classifier.source_images import source_images
from radgalkeras.classifier.survey_gap import gap_note
from radgalkeras.evaluation.metrics import score
from radgalkeras.evaluation.report import render_report
from radgalkeras.evaluation.shortcut import check_shortcut
from radgalkeras.flags import SEPARATOR
from tfrecords_builder.catalogue.labels import label_key
from tfrecords_builder.records.reader import Records, as_records
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArg, PathArgs
from tfrecords_builder.util.progress import tracked
from tfrecords_builder.util.result_folder import ResultFolder

logger = logging.getLogger(__name__)

METRICS, REPORT = "metrics.json", "report.html"


def evaluate(
    model: Classifier | PathArg,
    records: Records | PathArgs,
    out: PathArg | None = None,
    *,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Score the most probable class of every test source that the model has not seen.

    Gives the scores. With `out`, also writes them there as `metrics.json` and `report.html`.
    """
    classifier = load_classifier(model)
    records = as_records(records)
    numbers = _class_numbers(classifier, records)
    notes = _check_images(classifier, records)
    test = records["test"]
    if not len(test):
        raise InputError("the records have no test part; mark sources as test, or give no split")
    seen = classifier.card.has_seen(test)
    if seen.all():
        raise InputError(f"the model has seen all {len(test)} test sources; use other records")
    if seen.any():
        notes.append(f"Left out {seen.sum()} test sources that the model has seen.")
    for note in notes:
        logger.warning("%s", note)
    test = test[~seen]

    verdicts = classifier.judge(tracked(source_images(test), "Evaluating", len(test)))
    labels = numbers[test.labels]
    scores = score(labels, verdicts.probabilities, classifier.classes)
    scores |= {
        "already_seen": int(seen.sum()),
        "flags": dict(
            Counter(part for flag in verdicts.flags if flag for part in flag.split(SEPARATOR))
        ),
        "without_class": verdicts.classes.count(""),
        "shortcut": None,
    }
    if test.manifest.channels == 1:
        right = verdicts.probabilities.argmax(axis=1) == labels
        scores["shortcut"] = check_shortcut(classifier.card.brightness_rule, test, labels, right)
    if out:
        names = METRICS, REPORT
        with ResultFolder(Path(out), names, lambda _: names).staged(overwrite) as folder:
            (folder / METRICS).write_text(json.dumps(scores, indent=1, allow_nan=False), "utf-8")
            page = render_report(classifier, test, labels, verdicts, scores, notes)
            (folder / REPORT).write_text(page, "utf-8")
    return scores


def _class_numbers(classifier: Classifier, records: Records) -> np.ndarray:
    """The model's number for each of the records' classes."""
    known = {label_key(name): number for number, name in enumerate(classifier.classes)}
    if unknown := [name for name in records.classes if label_key(name) not in known]:
        raise InputError(
            f"the model knows {', '.join(classifier.classes)}, but the records have "
            f"{', '.join(unknown)}; use another model, or rebuild the records with `classes`"
        )
    return np.array([known[label_key(name)] for name in records.classes])


def _check_images(classifier: Classifier, records: Records) -> list[str]:
    card, manifest = classifier.card, records.manifest
    if manifest.channels != card.channels:
        raise InputError(
            f"the model takes images with {card.channels} channels, and the records have "
            f"{manifest.channels}; train a model on images of that kind"
        )
    note = gap_note(card, manifest.survey, manifest.pixel_scale, manifest.beam)
    return [note] if note else []
