"""`radgalkeras evaluate`."""

from pathlib import Path
from typing import Any

import click

import radgalkeras
from radgalkeras.cli import options
from radgalkeras.quiet_import import load_tensorflow


@click.command()
@click.argument("model")
@click.argument("records", nargs=-1, required=True)
@options.out("DIR", "The folder for report.html and metrics.json.")
@options.overwrite
def evaluate(**arguments: Any) -> None:
    """Score a classifier on the test part of records."""
    load_tensorflow()
    from radgalkeras.evaluation.evaluate import REPORT
    from radgalkeras.inspection.summaries import describe_scores

    click.echo(describe_scores(radgalkeras.evaluate(**arguments)))
    click.echo(f"Report: {Path(arguments['out'], REPORT)}")
