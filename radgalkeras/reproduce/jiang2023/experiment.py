"""Jiang et al. (2023): eight methods at six numbers of labels, on Galaxy Zoo."""

import dataclasses
import json
import logging
import time
from collections.abc import Sequence
from itertools import product
from pathlib import Path

from radgalkeras.evaluation.evaluate import evaluate
from radgalkeras.reproduce.jiang2023.report import LABELS, Run, render_report
from radgalkeras.reproduce.workspace import claim, records_in, write
from radgalkeras.ssl.methods import SSL_METHODS, choose_ssl_method
from radgalkeras.training.recipes import COLOUR_RECIPES, Recipe, choose_recipe
from radgalkeras.training.train import train
from tfrecords_builder.records.reader import Records
from tfrecords_builder.records.split import UNLABELLED
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArg

logger = logging.getLogger(__name__)

_TABLES = ("training_solutions_rev1.csv", "sources.csv", "galaxy_zoo/sources.csv")
_QUICK_STEPS, _QUICK_SOURCES = 10, 1000

# The paper's views and its random start, with a network and an optimiser that suit a CPU.
FROM_SCRATCH = dataclasses.replace(
    COLOUR_RECIPES["paper"],
    name="scratch",
    network="strided",
    views=dataclasses.replace(COLOUR_RECIPES["paper"].views, size=48),
    optimizer="AdamW",
    learning_rate=0.002,
    momentum=None,
    weight_decay=0.05,
    cosine=True,
    steps=4000,
    ratio=4,
    average_orientations=True,
)


def reproduce_jiang2023(
    out: PathArg,
    data: PathArg | None = None,
    *,
    repeats: int | None = None,
    methods: Sequence[str] = (),
    labels: Sequence[int] = (),
    recipe: str | None = None,
    steps: int | None = None,
    quick: bool = False,
) -> Path:
    """Train and score whatever `out` still lacks, and give the path of its report on all it holds.

    Args:
        data: Kaggle's Galaxy Zoo folder, or one with a labelled `sources.csv`.
        repeats: The number of seeds, each with its own draw of labels. 1 by default.
        methods, labels: Only these methods, and numbers of labels.
        recipe: "scratch" (if None), for the paper's views on a small network; "paper", which
            needs a GPU; or "default", that of `train`, whose pre-training a seed's runs share.
        steps: The length of each run, after any pre-training.
        quick: A few steps of each method on a few sources, which shows only that everything runs.
    """
    out, table = Path(out), _find_table(data)
    learners = [choose_ssl_method(name, None, None) for name in methods or SSL_METHODS]
    names = [name for name, learner in SSL_METHODS.items() if learner in learners]
    full = FROM_SCRATCH if recipe in (None, FROM_SCRATCH.name) else choose_recipe(recipe, 3, True)
    plan = choose_recipe(full, 3, steps=_QUICK_STEPS if quick else steps)
    if not quick:
        plan = dataclasses.replace(plan, most_steps=None, pretraining=full.pretraining)
    settings = {"table": table, "recipe": plan.name, "steps": plan.steps, "quick": quick}
    with claim(out / "jiang2023.json", settings):
        records = records_in(out / "records", table, pixels="jpeg")
        records = records[records.index["split"] != UNLABELLED]  # The paper uses clean galaxies.
        records = records.sample(_QUICK_SOURCES) if quick else records
        available = len(records) - len(records["test"])
        counts = labels or [count for count in LABELS[: 1 if quick else None] if count < available]
        if not counts:
            raise InputError(f"{table} has only {available} labelled sources to train on")
        planned = list(product(range(repeats or 1), counts, names))
        _complete(out / "runs", records, plan, planned)
        runs = [Run(**json.loads(path.read_bytes())) for path in sorted(out.glob("runs/*.json"))]
        write(out / "report.html", render_report(runs, settings))
    return out / "report.html"


def _complete(
    folder: Path, records: Records, plan: Recipe, planned: Sequence[tuple[int, int, str]]
) -> None:
    """Train and score each seed, number of labels and method that has no result in `folder`."""
    for number, (seed, count, method) in enumerate(planned, 1):
        model = folder / f"{method}-{count}-seed{seed}.keras"
        if (result := model.with_suffix(".json")).exists():
            continue
        logger.info("Run %d of %d: %s", number, len(planned), model.stem)
        start = time.perf_counter()
        classifier = train(
            records,
            model,
            recipe=plan,
            ssl=method,
            labels=count,
            keep_pretraining=folder,
            seed=seed,
            overwrite=True,
        )
        seconds, history = time.perf_counter() - start, classifier.card.training["history"]
        run = Run(method, count, seed, seconds, history, evaluate(classifier, records))
        write(result, json.dumps(run._asdict()))


def _find_table(data: PathArg | None) -> str:
    for name in _TABLES if data else ():
        if (table := Path(data or "", name)).is_file():
            return str(table.resolve())
    raise InputError(
        f"give `data` the folder that holds {_TABLES[0]} and its images. They come from Kaggle's "
        "Galaxy Zoo challenge, which needs an account"
    )
