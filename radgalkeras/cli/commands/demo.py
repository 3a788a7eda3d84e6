"""`radgalkeras demo`."""

from typing import Any

import click

import radgalkeras
from radgalkeras.cli import options
from radgalkeras.quiet_import import load_tensorflow


@click.command()
@click.option("--out", default="demo", show_default=True, metavar="DIR")
@options.overwrite
def demo(**arguments: Any) -> None:
    """Run the whole job on simulated galaxies."""
    load_tensorflow()
    radgalkeras.run_demo(**arguments)
