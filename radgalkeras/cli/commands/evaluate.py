"""`radgalkeras evaluate`."""

from pathlib import Path
from typing import Any

import click

import radgalkeras
from radgalkeras.cli import options
from radgalkeras.cli.terminal import printable
from radgalkeras.quiet_import import load_tensorflow


@click.command()
@click.argument("model")
@click.argument("records", nargs=-1, required=True)
@options.out("DIR", "The folder for the report, the scores, the answers and the figures.")
@options.overwrite
def evaluate(**arguments: Any) -> None:
    """Score a classifier on the test part of records."""
    load_tensorflow()
    from radgalkeras.evaluation.evaluate import REPORT
    from radgalkeras.inspection.summaries import describe_scores

    click.echo(printable(describe_scores(radgalkeras.evaluate(**arguments))))
    click.echo(f"Report: {Path(arguments['out'], REPORT)}")
