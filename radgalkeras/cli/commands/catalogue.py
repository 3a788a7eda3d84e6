"""`radgalkeras catalogue`."""

from typing import Any

import click

import radgalkeras
from radgalkeras.cli import options
from radgalkeras.cli.terminal import printable


@click.command()
@click.argument("mosaics", nargs=-1, required=True, metavar="MOSAIC...")
@options.out("TABLE", "The catalogue, ending in .csv, .ecsv, .fits, .vot or .parquet.")
@click.option(
    "--model", default="radio", show_default=True, metavar="MODEL", help="A file or a shipped name."
)
@click.option(
    "--components",
    metavar="TABLE",
    help="Join the sources of this PyBDSF, Aegean or Selavy list, in place of finding them.",
)
@options.table_reading
@options.resolution
@options.shares
@options.engine
@options.overwrite
def catalogue(**arguments: Any) -> None:
    """Find, join, measure and classify the galaxies in mosaics. The same command resumes.

    A MOSAIC is a FITS image, a grey picture, or a folder of them. A page of outlines and DS9
    regions go beside the table.
    """
    from radgalkeras.inspection.summaries import describe_predictions

    click.echo(printable(describe_predictions(radgalkeras.catalogue(**arguments))))
    out = arguments["out"]
    click.echo(printable(f"Table: {out}\nPage: {out}.html"))
