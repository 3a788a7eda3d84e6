"""Scores a classifier on the test part of records."""

import json
import logging
from pathlib import Path
from typing import Any

from radgalkeras.classifier.card import Card
from radgalkeras.classifier.classifier import Classifier, load_classifier
from radgalkeras.classifier.model_file import find_model
from radgalkeras.classifier.source_images import source_images
from radgalkeras.classifier.survey_gap import gap_note
from radgalkeras.evaluation.methods import describe_methods, identify
from radgalkeras.evaluation.outcome import Outcome
from radgalkeras.evaluation.report import draw_figures, render_report
from radgalkeras.evaluation.scored_classes import ScoredClasses
from radgalkeras.reports.plots import to_pdf
from radgalkeras.reports.table_file import write_table
from tfrecords_builder.records.manifest import Manifest
from tfrecords_builder.records.reader import Records, as_records
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArg, PathArgs
from tfrecords_builder.util.progress import tracked
from tfrecords_builder.util.result_folder import ResultFolder

logger = logging.getLogger(__name__)

METRICS, REPORT, ANSWERS, METHODS = "metrics.json", "report.html", "answers.csv", "methods.txt"


def evaluate(
    model: Classifier | PathArg,
    records: Records | PathArgs,
    out: PathArg | None = None,
    *,
    overwrite: bool = False,
) -> dict[str, Any]:
    """Score the most probable class of each distinct test source that the model has not seen.

    A partial label, such as `FRI|bent`, is right for any class that it allows. If no label says
    `bent` or `resolved`, those answers count as `FRI` and `compact`.

    Args:
        model: A classifier, its file, or the name of a shipped model.
        records: Records, or their folders.
        out: A folder for `metrics.json`, `report.html`, `answers.csv`, `methods.txt`, and the
            figures as PDF files.
        overwrite: Replace an earlier evaluation in `out`.

    Returns:
        The content of `metrics.json`, which docs/evaluating.md describes.

    Raises:
        InputError: The records do not fit the model, no test source is left to score, or `out`
            is taken.
    """
    classifier, records = load_classifier(model), as_records(records)
    file = None if isinstance(model, Classifier) else find_model(model)
    if not out:
        return _score(classifier, file, records)[1]
    destination = ResultFolder(Path(out), (METRICS, REPORT, ANSWERS, METHODS), _list_earlier)
    with destination.staged(overwrite) as folder:
        outcome, scores = _score(classifier, file, records)
        _write(folder, outcome, scores, describe_methods(classifier.card, file, scores))
    return scores


def _score(
    classifier: Classifier, file: Path | None, records: Records
) -> tuple[Outcome, dict[str, Any]]:
    if not len(test := records["test"]):
        raise InputError("the records have no test part; mark sources as test, or give no split")
    scored = ScoredClasses.of(classifier.classes, records.classes)
    if gap := _check_images(classifier.card, records.manifest):
        logger.warning("%s", gap)
    for note in scored.notes:
        logger.info("%s", note)

    unseen = test[~classifier.card.has_seen(test)]
    if not len(unseen):
        raise InputError(f"the model has seen all {len(test)} test sources; use other records")
    distinct = unseen.distinct()
    if seen := len(test) - len(unseen):
        logger.warning("Left out %d test sources that the model has seen.", seen)
    if repeats := len(unseen) - len(distinct):
        logger.warning("Left out %d repeats of other test sources.", repeats)
    if (scored.of_label[distinct.labels] < 0).all():
        raise InputError("no test source's label names one class; add some that do")

    verdicts = classifier.judge(tracked(source_images(distinct), "Evaluating", len(distinct)))
    outcome = Outcome(classifier, distinct, verdicts, scored)
    return outcome, outcome.scores() | {
        "already_seen": seen,
        "repeats": repeats,
        "model": identify(classifier, file),
        "notes": scored.notes,
        "survey_gap": gap or None,
    }


def _check_images(card: Card, manifest: Manifest) -> str:
    """What to say of the gap between these images and the model's, if they can be scored."""
    if manifest.channels != card.channels:
        raise InputError(
            f"the model takes images with {card.channels} channels, and the records have "
            f"{manifest.channels}; train a model on images of that kind"
        )
    return gap_note(card, manifest.survey, manifest.pixel_scale, manifest.beam)


def _write(folder: Path, outcome: Outcome, scores: dict[str, Any], methods: str) -> None:
    """Write every file, and list them in `scores`."""
    figures = draw_figures(outcome, scores)
    (folder / REPORT).write_text(render_report(outcome, scores, figures, methods), "utf-8")
    for name, figure in figures.items():
        (folder / f"{name}.pdf").write_bytes(to_pdf(figure))
    (folder / METHODS).write_text(methods, "utf-8")
    answers = outcome.table()
    answers.meta["model"] = "{name} {version} (radgalkeras {radgalkeras})".format(**scores["model"])
    write_table(answers, folder / ANSWERS)
    scores["files"] = sorted(path.name for path in folder.iterdir())
    (folder / METRICS).write_text(json.dumps(scores, indent=1, allow_nan=False), "utf-8")


def _list_earlier(folder: Path) -> list[str]:
    try:
        listed = list(json.loads((folder / METRICS).read_bytes())["files"])
    except OSError, ValueError, KeyError, TypeError:
        listed = []
    return [METRICS, REPORT, *listed] if REPORT in listed else [METRICS, REPORT]
