"""The whole job on simulated galaxies, with no network."""

import logging
from collections import Counter
from pathlib import Path
from typing import Any

from radgalkeras.cataloguing.catalogue import catalogue
from radgalkeras.evaluation.evaluate import REPORT, evaluate
from radgalkeras.inspection.inspect import inspect
from radgalkeras.inspection.summaries import describe_predictions, describe_scores
from radgalkeras.prediction.predict import predict
from radgalkeras.serving.export import export
from radgalkeras.training.train import train
from tfrecords_builder.build import build_records
from tfrecords_builder.imaging.simulate import simulate_survey
from tfrecords_builder.imaging.simulated_mosaic import simulate_mosaic
from tfrecords_builder.util.atomic import claimed
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArg

logger = logging.getLogger(__name__)

_MARK = "SIMULATED.txt"
_NOTICE = (
    "These galaxies are simulated, and easier than real ones. The scores say nothing of the sky."
)
_COMMANDS = """To do the same with real galaxies, from a table with id, label and file columns:

  radgalkeras build-records sources.csv --out records
  radgalkeras inspect records
  radgalkeras train records --out model.keras
  radgalkeras evaluate model.keras records --out report
  radgalkeras predict model.keras new_sources.csv --out classes.csv
  radgalkeras export model.keras --out serving

With no table of your own, frdeep-first in place of sources.csv downloads the paper's sample.
To catalogue a mosaic of your own:

  radgalkeras catalogue mosaic.fits --out galaxies.csv"""


def run_demo(
    out: PathArg = "demo", *, sources: int = 400, steps: int = 400, overwrite: bool = False
) -> dict[str, Any]:
    """Train, evaluate, use and export a model on simulated galaxies, and catalogue a mosaic.

    Args:
        out: The folder for all results.
        sources: How many galaxies to simulate for training and testing.
        steps: How long to train.
        overwrite: Replace an earlier run of the demo. No other files are ever replaced.

    Returns:
        The model's scores, as `evaluate` gives them.

    Raises:
        InputError: `out` holds other files, or another run is writing it.
    """
    out = Path(out)
    # The demo's file names are the usual ones, so it may replace only its own earlier run.
    if any(out.glob("*")) and not (overwrite and (out / _MARK).exists()):
        way_out = " or pass `overwrite=True`" if (out / _MARK).exists() else ""
        raise InputError(f"{out} is not empty; choose another folder{way_out}")
    out.mkdir(parents=True, exist_ok=True)
    with claimed(out / _MARK):
        (out / _MARK).write_text(_NOTICE + "\n")
        scores = _train_and_use(out, sources, steps)
        _catalogue_a_mosaic(out)
    logger.info("\n%s\n%s", _NOTICE, _COMMANDS)
    return scores


def _train_and_use(out: Path, sources: int, steps: int) -> dict[str, Any]:
    logger.info("Simulating %d FR I and FR II galaxies.", sources)
    table = simulate_survey(out / "galaxies", sources, overwrite=True)
    records = build_records(table, out / "records", overwrite=True)
    logger.info("%s", inspect(out / "records"))
    model = train(records, out / "model.keras", recipe="quick", steps=steps, overwrite=True)
    scores = evaluate(model, records, out / "report", overwrite=True)
    logger.info("%s\nReport: %s", describe_scores(scores), out / "report" / REPORT)
    fresh = simulate_survey(out / "new_galaxies", 20, seed=1, overwrite=True)
    classes = predict(model, fresh, out / "classes.csv", overwrite=True)
    logger.info("%s", describe_predictions(classes))
    logger.info("Table: %s\nSavedModel: %s", out / "classes.csv", export(model, out / "serving"))
    return scores


def _catalogue_a_mosaic(out: Path) -> None:
    kinds = Counter(simulate_mosaic(out / "mosaic.fits")["kind"].tolist())
    held = ", ".join(f"{kind} {count}" for kind, count in sorted(kinds.items()))
    logger.info("\nCataloguing a simulated mosaic with the shipped model. It holds: %s.", held)
    table = out / "mosaic_galaxies.csv"
    logger.info("%s", describe_predictions(catalogue(out / "mosaic.fits", table, overwrite=True)))
    logger.info("Table: %s\nPage: %s.html", table, table)
