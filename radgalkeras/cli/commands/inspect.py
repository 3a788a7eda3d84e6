"""`radgalkeras inspect`."""

from pathlib import Path
from typing import Any

import click

import radgalkeras
from radgalkeras.cli import options
from radgalkeras.cli.terminal import printable
from radgalkeras.quiet_import import load_tensorflow


@click.command()
@click.argument("path", metavar="RECORDS|MODEL")
@click.option("--sheet", metavar="FILE.png", help="[default: RECORDS/contact_sheet.png]")
@options.overwrite
def inspect(**arguments: Any) -> None:
    """Describe a model, or check, describe and draw records."""
    if not Path(arguments["path"]).is_dir():
        load_tensorflow()
    click.echo(printable(radgalkeras.inspect(**arguments)))
