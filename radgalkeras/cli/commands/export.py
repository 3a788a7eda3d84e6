"""`radgalkeras export`."""

from typing import Any

import click

import radgalkeras
from radgalkeras.cli import options
from radgalkeras.quiet_import import load_tensorflow


@click.command()
@click.argument("model")
@options.out("DIR", "The base folder of the numbered versions.")
@options.shares
def export(**arguments: Any) -> None:
    """Write a SavedModel for TF Serving."""
    load_tensorflow()
    click.echo(f"SavedModel: {radgalkeras.export(**arguments)}")
