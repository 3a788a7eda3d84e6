"""Our runs as the paper's tables, and as tests of its conclusions."""

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from radgalkeras.reproduce.tang2019 import published
from radgalkeras.reproduce.tang2019.published import GROUPS, METHODS, SURVEYS
from tfrecords_builder.records.reader import Records

Rows = list[list[str]]  # The first is the header.
PAIRS = list(product(SURVEYS, SURVEYS))


class Run(NamedTuple):
    """One model. `survey` is the one it was last trained on, and `tests` has an entry for each."""

    pixels: str
    seed: int
    method: str
    survey: str
    seconds: float | None
    history: list[dict[str, float]]
    tests: dict[str, dict[str, Any]]


def select(runs: Sequence[Run], pixels: str, method: str, survey: str) -> list[Run]:
    return [run for run in runs if (run.pixels, run.method, run.survey) == (pixels, method, survey)]


def correct(runs: Sequence[Run], tested: str) -> np.ndarray:
    """1 where a run gets an upright source right, `(runs, sources)`."""
    tests = [run.tests[tested] for run in runs]
    return np.array([(np.array(test["p_FRII"]) > 0.5) == test["labels"] for test in tests], float)


def _cell(values: Any, paper: float | None, digits: int = 1) -> str:
    spread = f" \N{PLUS-MINUS SIGN} {np.std(values, ddof=1):.{digits}f}" if len(values) > 1 else ""
    return f"{np.mean(values):.{digits}f}{spread}" + ("" if paper is None else f" [{paper:g}]")


def per_class_table(runs: Sequence[Run]) -> Rows:
    measures = list(product(("precision", "recall", "f1"), enumerate(("FRI", "FRII"))))
    rows = [["Trained", "Tested", *(f"{name} {measure}" for measure, (_, name) in measures)]]
    for trained, tested in PAIRS:
        chosen = select(runs, "png", "Xavier", trained)
        scores = [run.tests[tested]["copies"]["per_class"] for run in chosen]
        paper = published.PER_CLASS[trained, tested]
        cells = (
            _cell([each[name][measure] or 0 for each in scores], paper[measure][number], 2)
            for measure, (number, name) in measures
        )
        rows.append([trained, tested, *cells])
    return rows


def method_table(runs: Sequence[Run], pixels: str, measure: str) -> Rows:
    """In per cent: "accuracy" or "auc" on the rotated copies, or accuracy on the "sources"."""
    rows = [["Trained", "Tested", *METHODS]]
    for trained, tested in PAIRS:
        paper = published.BY_METHOD.get((pixels, measure), {}).get((trained, tested))
        rows.append([trained, tested])
        for number, method in enumerate(METHODS):
            chosen = select(runs, pixels, method, trained)
            if measure == "sources":
                values = correct(chosen, tested).mean(axis=1)
            else:
                values = np.array([run.tests[tested]["copies"][measure] for run in chosen])
            rows[-1].append(_cell(100 * values, paper[number] if paper else None))
    return rows


def change(before: np.ndarray, after: np.ndarray) -> str:
    """The change in accuracy between two `correct` arrays, and whether it is clear at 95%.

    The error joins the draw of the sources, which are paired, and the scatter between seeds.
    """
    gains = after.mean(axis=0) - before.mean(axis=0)
    variance = gains.var(ddof=1) / len(gains)
    for each in (before, after):
        variance += each.mean(axis=1).var(ddof=1) / len(each) if len(each) > 1 else 0
    gain, margin = 100 * gains.mean(), 196 * math.sqrt(variance)
    verdict = "unclear" if abs(gain) <= margin else "helps" if gain > 0 else "hurts"
    return f"{gain:+.1f} \N{PLUS-MINUS SIGN} {margin:.1f}, {verdict}"


def transfer_table(runs: Sequence[Run]) -> Rows:
    rows = [["Transfer", "Tested", *METHODS[1:]]]
    for trained, tested in PAIRS:
        (other,) = set(SURVEYS) - {trained}
        scratch, *each = (correct(select(runs, "png", m, trained), tested) for m in METHODS)
        paper_scratch, *paper = published.BY_METHOD["png", "accuracy"][trained, tested]
        cells = (
            f"{change(scratch, ours)} [{theirs - paper_scratch:+.1f}]"
            for ours, theirs in zip(each, paper, strict=True)
        )
        rows.append([f"{other} to {trained}", tested, *cells])
    return rows


def format_table(runs: Sequence[Run], formats: Sequence[str]) -> Rows:
    rows = [["Trained", "Tested", *formats]]
    for trained, tested in PAIRS:
        png, *each = (
            correct(select(runs, f, "Xavier", trained), tested) for f in ("png", *formats)
        )
        rows.append([trained, tested, *(change(png, other) for other in each)])
    return rows


def time_table(runs: Sequence[Run]) -> Rows:
    seconds = [
        [run.seconds for run in runs if run.method == method and run.seconds] for method in METHODS
    ]
    cells = (_cell(values, None, 0) if values else "interrupted" for values in seconds)
    return [["", *METHODS], ["Seconds", *cells]]


def entropy(image: np.ndarray) -> float:
    """Of the histogram of pixel values, in bits."""
    return float(stats.entropy(np.unique(image, return_counts=True)[1], base=2))


def entropy_table(records: Mapping[tuple[Any, str], Records]) -> Rows:
    rows = [["Survey", "Format", *GROUPS]]
    for (pixels, survey), paper in published.ENTROPY.items():
        sample = records[pixels, survey]
        bits = np.array([entropy(image) for image in sample.arrays()[0]])
        # FRICAT names its sources after their hosts, and CoNFIG does not.
        group = np.where(np.char.startswith(sample.index["id"], "SDSS J"), 2, sample.labels)
        cells = (
            _cell(bits[group == number], theirs, 2) if number in group else ""
            for number, theirs in enumerate(paper)
        )
        rows.append([survey, pixels, *cells])
    return rows
