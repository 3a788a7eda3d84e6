"""The tables and figures of Jiang et al. (2023), from our runs, as one self-contained page."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from radgalkeras.reports import plots
from radgalkeras.reports.pages import render_page
from radgalkeras.ssl.methods import SSL_METHODS
from radgalkeras.training.checkpoints import History

LABELS = (100, 250, 500, 1000, 2500, 5000)
# The accuracies that the paper's text gives or implies. Our copy lacks its tables.
_PUBLISHED = {
    ("dta", 100): 91.8,
    ("supervised", 100): 79.0,
    ("dta", 1000): 94.5,
    ("dta", 5000): 95.6,
}
_SHOWN_LABELS = 1000  # Those of Figures 11 and 12.


class Run(NamedTuple):
    method: str
    labels: int
    seed: int
    seconds: float
    history: History
    scores: dict[str, Any]


def _values(runs: Sequence[Run], method: str, labels: int, measure: str) -> list[float]:
    """Each seed's score in per cent. A class's name stands for its recall."""
    return [
        100
        * (
            run.scores[measure]
            if measure in run.scores
            else run.scores["per_class"][measure]["recall"] or 0
        )
        for run in runs
        if (run.method, run.labels) == (method, labels)
    ]


def table(runs: Sequence[Run], methods: Sequence[str], measure: str) -> list[list[str]]:
    counts = sorted({run.labels for run in runs})

    def cell(method: str, labels: int) -> str:
        values = _values(runs, method, labels, measure)
        text = f"{np.mean(values):.1f}" if values else ""
        text += f" \N{PLUS-MINUS SIGN} {np.std(values, ddof=1):.1f}" if len(values) > 1 else ""
        published = _PUBLISHED.get((method, labels)) if measure == "accuracy" else None
        return f"{text} [{published}]".strip() if published else text

    rows = [[SSL_METHODS[name].__name__, *(cell(name, n) for n in counts)] for name in methods]
    return [["Labels", *map(str, counts)], *rows]


def against_labels(runs: Sequence[Run], panels: dict[str, dict[str, tuple[str, str]]]) -> bytes:
    """Each panel has a line for each of its names, which map to a method and a measure."""
    figure = Figure((4.5 * len(panels), 3.4), layout="constrained")
    grid = figure.subplots(1, len(panels), squeeze=False)[0]
    for axes, (title, lines) in zip(grid, panels.items(), strict=True):
        for name, (method, measure) in lines.items():
            counts = sorted({run.labels for run in runs if run.method == method})
            means = [np.mean(_values(runs, method, count, measure)) for count in counts]
            axes.plot(counts, means, "o-", label=plots.label(name))
        axes.set(xlabel="labels", ylabel=f"{title} (%)")
    axes.legend(fontsize=8, **plots.BESIDE)
    return plots.to_png(figure)


def _pseudo_labels(run: Run) -> bytes:
    figure = Figure((8, 3), layout="constrained")
    thresholds, counts = figure.subplots(1, 2)
    plots.draw_pseudo_labels(thresholds, counts, run.history, run.scores["classes"])
    return plots.to_png(figure)


def render_report(runs: Sequence[Run], settings: dict[str, Any]) -> str:
    methods = [name for name in SSL_METHODS if any(run.method == name for run in runs)]
    pair = [name for name in methods if name in ("supervised", "dta")]
    others = [name for name in methods if name != "supervised"]
    classes = runs[0].scores["classes"]
    shown = min({run.labels for run in runs}, key=lambda count: abs(count - _SHOWN_LABELS))
    examples = {SSL_METHODS[r.method].__name__: r for r in runs if (r.labels, r.seed) == (shown, 0)}

    def curves(names: list[str]) -> bytes | None:
        panels = {
            title: {SSL_METHODS[name].__name__: (name, measure) for name in names}
            for title, measure in (("accuracy", "accuracy"), ("macro F1", "macro_f1"))
        }
        return against_labels(runs, panels) if names else None

    recalls = {"recall": {name: ("mixmatch", name) for name in classes}}
    return render_page(
        "jiang2023.html",
        settings=settings,
        runs=runs,
        classes=classes,
        baseline={
            m: table(runs, pair, m)
            for m in ("accuracy", "macro_precision", "macro_recall", "macro_f1")
        },
        compared={measure: table(runs, others, measure) for measure in ("accuracy", "macro_f1")},
        baseline_curves=curves(pair),
        compared_curves=curves(others),
        recalls=against_labels(runs, recalls) if "mixmatch" in methods else None,
        shown=shown,
        examples=examples,
        pseudo_labels={
            n: _pseudo_labels(examples[n]) for n in ("DTA", "FixMatch") if n in examples
        },
    )
