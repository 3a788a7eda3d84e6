"""`radgalkeras train`."""

from pathlib import Path
from typing import Any

import click

import radgalkeras
from radgalkeras.cli import options
from radgalkeras.cli.terminal import printable
from radgalkeras.quiet_import import load_tensorflow


@click.command()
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
    type=options.SSL_METHODS,
    help="Also learn from unlabelled images.  [default: dta with --unlabelled]",
)
@click.option(
    "--labels", type=options.POSITIVE, metavar="N", help="Keep N labels, and hide the rest."
)
@click.option(
    "--unlabelled", multiple=True, metavar="RECORDS", help="More images. May be repeated."
)
@click.option("--epochs", type=options.POSITIVE, metavar="N", help="The length, in passes.")
@click.option("--steps", type=options.POSITIVE, metavar="N", help="The length, in batches.")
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
    from radgalkeras.inspection.summaries import describe_classifier
    from radgalkeras.training.train import curves_path

    arguments["unlabelled"] = arguments["unlabelled"] or None
    classifier, out = radgalkeras.train(**arguments), Path(arguments["out"])
    click.echo(printable(describe_classifier(classifier)))
    click.echo(f"Model: {out}\nLearning curves: {curves_path(out)}")
