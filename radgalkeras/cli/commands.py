"""Each command parses its options and calls one public function."""

from pathlib import Path
from typing import Any

import click

import radgalkeras
from radgalkeras.cli import options
from radgalkeras.cli.terminal import Commands, printable
from radgalkeras.quiet_import import load_tensorflow

_POSITIVE = click.IntRange(1)
_METHODS = click.Choice(
    ["dta", "fixmatch", "mixmatch", "remixmatch", "flexmatch", "adsh", "darp", "supervised"],
    case_sensitive=False,
)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="radgalkeras")
def main() -> None:
    """Classify galaxies by shape. Start with: radgalkeras demo"""


@main.command()
@click.option("--out", default="demo", show_default=True, metavar="DIR")
@options.overwrite
def demo(**arguments: Any) -> None:
    """Run the whole job on simulated galaxies."""
    load_tensorflow()
    radgalkeras.run_demo(**arguments)


@main.command("build-records")
@options.sources
@options.out("DIR", "The folder for the records.")
@click.option(
    "--pixels",
    type=click.Choice(["float", "png", "jpeg"]),
    help="float keeps FITS pixels as they are; png and jpeg clip and scale them.  "
    "[default: float, or png for pictures]",
)
@click.option(
    "--field", type=int, help="The widest view, in pixels.  [default: 150, or 210 in colour]"
)
@click.option("--label", metavar="NAME", help="The label for sources that have none.")
@click.option("--classes", metavar="A,B", help="Keep only these classes.")
@click.option(
    "--separation",
    type=click.FloatRange(0, 36000),
    default=120.0,
    metavar="ARCSEC",
    help="Sources this close stay on one side of the split.  [default: 120]",
)
@click.option("--match-survey", metavar="NAME", help="Store what this coarser survey would see.")
@click.option("--match-beam", type=float, metavar="ARCSEC", help="Its beam's FWHM.")
@click.option("--match-pixel", type=float, metavar="ARCSEC", help="Its pixel size.")
@click.option("--match-noise", type=float, metavar="MJY", help="Its noise, in mJy/beam.")
@click.option("--npz", is_flag=True, help="Also write MNIST-style arrays.npz.")
@options.engine
@options.seed
@options.overwrite
def build_records(classes: str | None, **arguments: Any) -> None:
    """Turn a catalogue and its images into TFRecords.

    INPUT is a table, a folder of images (sub-folders name the classes, or the splits and then the
    classes), image files, a batch archive, a VizieR id, or one of the data sets frdeep-first,
    frdeep-nvss and tang2019.
    """
    from radgalkeras.summaries import describe_records

    records = radgalkeras.build_records(classes=classes and classes.split(","), **arguments)
    click.echo(printable(f"{describe_records(records)}\nRecords: {arguments['out']}"))


@main.command()
@click.argument("path", metavar="RECORDS|MODEL")
@click.option("--sheet", metavar="FILE.png", help="[default: RECORDS/contact_sheet.png]")
@options.overwrite
def inspect(**arguments: Any) -> None:
    """Describe a model, or check, describe and draw records."""
    if not Path(arguments["path"]).is_dir():
        load_tensorflow()
    click.echo(printable(radgalkeras.inspect(**arguments)))


@main.command()
@click.argument("records", nargs=-1, required=True)
@options.out("MODEL.keras", "The file for the classifier.")
@click.option(
    "--recipe",
    type=click.Choice(["default", "quick", "paper"]),
    help="[default: that of the --from model, or default]",
)
@click.option("--from", "parent", metavar="MODEL", help="A classifier to start from.")
@click.option(
    "--transfer",
    type=click.Choice(["0", "A", "B"], case_sensitive=False),
    metavar="0|A|B",
    help="0 trains all its layers, A only the dense ones, B new dense ones.  [default: 0]",
)
@click.option(
    "--ssl",
    type=_METHODS,
    help="Also learn from unlabelled images.  [default: dta with --unlabelled]",
)
@click.option("--labels", type=_POSITIVE, metavar="N", help="Keep N labels, and hide the rest.")
@click.option(
    "--unlabelled", multiple=True, metavar="RECORDS", help="More images. May be repeated."
)
@click.option("--epochs", type=_POSITIVE, metavar="N", help="The length, in passes.")
@click.option("--steps", type=_POSITIVE, metavar="N", help="The length, in batches.")
@click.option(
    "--field",
    type=click.IntRange(8, 1024),
    metavar="PIXELS",
    help="The central square that the network sees.  [default: fitted to the sources]",
)
@click.option("--folds", type=click.IntRange(2), metavar="K", help="Cross-validate first.")
@click.option("--mixed-precision", is_flag=True, help="Train in bfloat16, for a recent GPU.")
@options.seed
@options.overwrite
def train(**arguments: Any) -> None:
    """Train a classifier. The same command resumes an interrupted run."""
    load_tensorflow()
    from radgalkeras.summaries import describe_classifier
    from radgalkeras.training import curves_path

    arguments["unlabelled"] = arguments["unlabelled"] or None
    classifier, out = radgalkeras.train(**arguments), Path(arguments["out"])
    click.echo(printable(describe_classifier(classifier)))
    click.echo(f"Model: {out}\nLearning curves: {curves_path(out)}")


@main.command()
@click.argument("model")
@click.argument("records", nargs=-1, required=True)
@options.out("DIR", "The folder for report.html and metrics.json.")
@options.overwrite
def evaluate(**arguments: Any) -> None:
    """Score a classifier on the test part of records."""
    load_tensorflow()
    from radgalkeras.evaluation import REPORT
    from radgalkeras.summaries import describe_scores

    click.echo(describe_scores(radgalkeras.evaluate(**arguments)))
    click.echo(f"Report: {Path(arguments['out'], REPORT)}")


@main.command()
@click.argument("model")
@options.sources
@options.out("TABLE", "The result, ending in .csv, .ecsv, .fits, .vot or .parquet.")
@options.shares
@click.option("--embeddings", is_flag=True, help="Add vectors for finding similar sources.")
@options.engine
@options.overwrite
def predict(**arguments: Any) -> None:
    """Classify the sources of tables, folders or image files. The same command resumes.

    MODEL is a file, or a shipped model: first, nvss, galaxy-zoo, paper-first or paper-nvss.
    """
    load_tensorflow()
    from radgalkeras.summaries import describe_predictions

    click.echo(printable(describe_predictions(radgalkeras.predict(**arguments))))
    click.echo(f"Table: {arguments['out']}")


@main.command()
@click.argument("model")
@options.out("DIR", "The base folder of the numbered versions.")
@options.shares
def export(**arguments: Any) -> None:
    """Write a SavedModel for TF Serving."""
    load_tensorflow()
    click.echo(f"SavedModel: {radgalkeras.export(**arguments)}")


@main.group()
def reproduce() -> None:
    """Run a paper's experiments, and report them beside its own. The same command resumes."""


_EXPERIMENT = options.out("DIR", "The folder for the models and the report.")
_QUICK = click.option(
    "--quick", is_flag=True, help="A few steps of each run, to see that it works."
)


@reproduce.command()
@_EXPERIMENT
@click.option(
    "--data", metavar="DIR", help="FR-DEEP's first.csv and nvss.csv.  [default: download]"
)
@click.option(
    "--repeats",
    type=_POSITIVE,
    metavar="N",
    help="Repeats with PNG input. Other formats get a third as many.  [default: 3]",
)
@_QUICK
def tang2019(**arguments: Any) -> None:
    """Transfer between FIRST and NVSS."""
    load_tensorflow()
    click.echo(f"Report: {radgalkeras.reproduce_tang2019(**arguments)}")


@reproduce.command()
@_EXPERIMENT
@click.option("--data", metavar="DIR", help="Kaggle's Galaxy Zoo folder, or one with sources.csv.")
@click.option("--repeats", type=_POSITIVE, metavar="N", help="Draws of the labels.  [default: 1]")
@click.option("--ssl", "methods", type=_METHODS, multiple=True, help="Only this. May be repeated.")
@click.option("--labels", type=_POSITIVE, multiple=True, metavar="N", help="Likewise.")
@click.option("--recipe", type=click.Choice(["default", "paper"]), help="paper needs a GPU.")
@click.option("--steps", type=_POSITIVE, metavar="N", help="Each run's length, after pre-training.")
@_QUICK
def jiang2023(**arguments: Any) -> None:
    """DTA and seven other ways to learn Galaxy Zoo from few labels."""
    load_tensorflow()
    click.echo(f"Report: {radgalkeras.reproduce_jiang2023(**arguments)}")
