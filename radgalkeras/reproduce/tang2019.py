"""Tang, Scaife & Leahy (2019): each survey, method and image format, tested on both surveys."""

import json
import logging
import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from radgalkeras.classifier import Classifier, load_classifier
from radgalkeras.datasets import make_dataset
from radgalkeras.metrics import score
from radgalkeras.recipes import RECIPES
from radgalkeras.reproduce.tang2019_published import FORMATS, METHODS, SURVEYS
from radgalkeras.reproduce.tang2019_report import render_report
from radgalkeras.reproduce.tang2019_tables import Run
from radgalkeras.reproduce.workspace import claim, records_in, write
from radgalkeras.training import train
from tfrecords_builder.errors import InputError
from tfrecords_builder.paths import PathArg
from tfrecords_builder.records.reader import Records

logger = logging.getLogger(__name__)

_SETTINGS = "tang2019.json"
_QUICK_STEPS, _QUICK_TEST_BATCHES = 10, 3


def reproduce_tang2019(
    out: PathArg, data: PathArg | None = None, *, repeats: int | None = None, quick: bool = False
) -> Path:
    """Train and score whatever `out` still lacks, and give the path of its report.

    Args:
        data: A folder with the tables `first.csv` and `nvss.csv`. If None, FR-DEEP is downloaded.
        repeats: The number of seeds with PNG input, 3 by default. Other formats get a third as
            many, rounded down.
        quick: One repeat of a few steps, which shows only that everything runs.
    """
    out, repeats = Path(out), repeats or (1 if quick else 3)
    tables = _find_tables(data)
    claim(out / _SETTINGS, {"quick": quick, "tables": tables})
    records = {
        (pixels, survey): records_in(
            out / "records" / f"{pixels}-{survey}",
            tables[survey],
            pixels=pixels,
            classes=("FRI", "FRII"),
        )
        for pixels, survey in product(FORMATS, SURVEYS)
    }
    plan = [
        (pixels, seed, method, survey)
        for pixels in FORMATS
        for seed in range(repeats if pixels == "png" else repeats // 3)
        for method, survey in product(METHODS, SURVEYS)
    ]
    runs = []
    for number, (pixels, seed, method, survey) in enumerate(plan, 1):
        model = _model_path(out, pixels, seed, method, survey)
        result = model.with_suffix(".json")
        if not result.exists():
            logger.info("Run %d of %d: %s", number, len(plan), model.stem)
            (other,) = set(SURVEYS) - {survey}
            parent = _model_path(out, pixels, seed, "Xavier", other)
            classifier, seconds = _train(
                records[pixels, survey], model, parent, method, seed, quick
            )
            tests = {on: _test(classifier, records[pixels, on]["test"], quick) for on in SURVEYS}
            history = classifier.card.training["history"]
            run = Run(pixels, seed, method, survey, seconds, history, tests)
            write(result, json.dumps(run._asdict()))
        runs.append(Run(**json.loads(result.read_bytes())))
    example = load_classifier(_model_path(out, "png", 0, "Xavier", "FIRST"))
    write(out / "report.html", render_report(runs, records, example, quick))
    return out / "report.html"


def _find_tables(data: PathArg | None) -> dict[str, str]:
    if data is None:
        return {survey: f"frdeep-{survey.lower()}" for survey in SURVEYS}
    for folder in (Path(data), Path(data, "frdeep")):
        tables = {survey: folder.resolve() / f"{survey.lower()}.csv" for survey in SURVEYS}
        if all(table.is_file() for table in tables.values()):
            return {survey: str(table) for survey, table in tables.items()}
    raise InputError(f"{data} lacks first.csv or nvss.csv; leave out --data to download FR-DEEP")


def _model_path(out: Path, pixels: str, seed: int, method: str, survey: str) -> Path:
    return out / "runs" / f"{pixels}-{survey}-{method}-seed{seed}.keras"


def _train(
    records: Records, model: Path, parent: Path, method: str, seed: int, quick: bool
) -> tuple[Classifier, float | None]:
    """The classifier, and the seconds that it took unless its run was interrupted."""
    if model.exists():
        return load_classifier(model), None
    is_resumed, start = any(model.parent.glob(f"{model.stem}.*.checkpoint")), time.perf_counter()
    classifier = train(
        records,
        model,
        recipe="paper",
        parent=None if method == "Xavier" else parent,
        transfer=None if method == "Xavier" else method,
        steps=_QUICK_STEPS if quick else None,
        seed=seed,
    )
    return classifier, None if is_resumed else time.perf_counter() - start


def _test(classifier: Classifier, test: Records, quick: bool) -> dict[str, Any]:
    """Scores on the rotated copies, as in the paper, and each source's own upright answer."""
    if classifier.card.has_seen(test).any():
        raise InputError("the two tables must have the same split, as those of FR-DEEP v2 do")
    copies = make_dataset(test, RECIPES["paper"].views, 100).take(
        _QUICK_TEST_BATCHES if quick else -1
    )
    answer = tf.function(classifier.network, reduce_retracing=True)
    pairs = [(labels, answer(images)) for images, labels in copies]
    labels, probabilities = (np.concatenate(part) for part in zip(*pairs, strict=True))
    upright = classifier.judge(test).probabilities
    return {
        "copies": score(labels.argmax(axis=1), probabilities, classifier.classes),
        "labels": test.labels.tolist(),
        "p_FRII": upright[:, 1].tolist(),
    }
