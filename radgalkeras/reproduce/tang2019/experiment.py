"""Tang, Scaife & Leahy (2019): each survey, method and image format, tested on both surveys."""

import json
import logging
from itertools import product
from pathlib import Path

from radgalkeras.classifier.classifier import load_classifier
from radgalkeras.reproduce.tang2019.published import FORMATS, METHODS, SURVEYS
from radgalkeras.reproduce.tang2019.report import render_report
from radgalkeras.reproduce.tang2019.runs import Experiment, Setting
from radgalkeras.reproduce.tang2019.tables import Run
from radgalkeras.reproduce.workspace import claim, records_in, write
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArg

logger = logging.getLogger(__name__)

_SETTINGS = "tang2019.json"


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
    with claim(out / _SETTINGS, {"quick": quick, "tables": tables}):
        return _complete(out, tables, repeats, quick)


def _complete(out: Path, tables: dict[str, str], repeats: int, quick: bool) -> Path:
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
        Setting(pixels, seed, method, survey)
        for pixels in FORMATS
        for seed in range(repeats if pixels == "png" else repeats // 3)
        for method, survey in product(METHODS, SURVEYS)
    ]
    runs, experiment = [], Experiment(out / "runs", records, quick)
    for number, setting in enumerate(plan, 1):
        result = experiment.model_path(setting).with_suffix(".json")
        if not result.exists():
            logger.info("Run %d of %d: %s", number, len(plan), result.stem)
            write(result, json.dumps(experiment.run(setting)._asdict()))
        runs.append(Run(**json.loads(result.read_bytes())))
    example = load_classifier(experiment.model_path(Setting("png", 0, "Xavier", "FIRST")))
    write(out / "report.html", render_report(runs, records, example, quick))
    return out / "report.html"


def _find_tables(data: PathArg | None) -> dict[str, str]:
    if data is None:
        return {survey: f"frdeep-{survey.lower()}" for survey in SURVEYS}
    for folder in (Path(data), Path(data, "frdeep")):
        tables = {survey: folder.resolve() / f"{survey.lower()}.csv" for survey in SURVEYS}
        if all(table.is_file() for table in tables.values()):
            return {survey: str(table) for survey, table in tables.items()}
    raise InputError(f"{data} lacks first.csv or nvss.csv; leave out `data` to download FR-DEEP")
