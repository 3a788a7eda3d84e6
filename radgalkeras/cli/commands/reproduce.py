"""`radgalkeras reproduce`."""

from typing import Any

import click

import radgalkeras
from radgalkeras.cli import options
from radgalkeras.quiet_import import load_tensorflow


@click.group()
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
    type=options.POSITIVE,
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
@click.option(
    "--repeats", type=options.POSITIVE, metavar="N", help="Draws of the labels.  [default: 1]"
)
@click.option(
    "--ssl", "methods", type=options.SSL_METHODS, multiple=True, help="Only this. May be repeated."
)
@click.option("--labels", type=options.POSITIVE, multiple=True, metavar="N", help="Likewise.")
@click.option(
    "--recipe",
    type=click.Choice(["scratch", "paper", "default"]),
    help="scratch is the paper's views on a small network, paper needs a GPU, and default is "
    "that of train.  [default: scratch]",
)
@click.option(
    "--steps", type=options.POSITIVE, metavar="N", help="Each run's length, after any pre-training."
)
@_QUICK
def jiang2023(**arguments: Any) -> None:
    """DTA and seven other ways to learn Galaxy Zoo from few labels."""
    load_tensorflow()
    click.echo(f"Report: {radgalkeras.reproduce_jiang2023(**arguments)}")
