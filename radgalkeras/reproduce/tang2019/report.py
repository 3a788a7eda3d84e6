"""The reproduction as one self-contained page."""

from collections.abc import Mapping, Sequence
from typing import Any

from radgalkeras.classifier.classifier import Classifier
from radgalkeras.reports.pages import render_page
from radgalkeras.reproduce.tang2019 import plots, tables
from tfrecords_builder.records.reader import Records


def render_report(
    runs: Sequence[tables.Run],
    records: Mapping[tuple[Any, str], Records],
    example: Classifier,
    quick: bool,
) -> str:
    repeats = {run.pixels: run.seed + 1 for run in runs}
    return render_page(
        "tang2019.html",
        runs=runs,
        repeats=repeats,
        others=[pixels for pixels in repeats if pixels != "png"],
        records=records,
        test=records["png", "FIRST"]["test"],
        example=example,
        quick=quick,
        tables=tables,
        plots=plots,
    )
