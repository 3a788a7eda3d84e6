"""`radgalkeras predict`."""

from typing import Any

import click

import radgalkeras
from radgalkeras.cli import options
from radgalkeras.cli.terminal import printable
from radgalkeras.quiet_import import load_tensorflow


@click.command()
@click.argument("model")
@options.sources
@options.out("TABLE", "The result, ending in .csv, .ecsv, .fits, .vot or .parquet.")
@options.shares
@click.option("--embeddings", is_flag=True, help="Add vectors for finding similar sources.")
@click.option(
    "--measure/--no-measure",
    default=True,
    show_default=True,
    help="Add each radio source's size, peak, flux and signal-to-noise.",
)
@options.engine
@options.overwrite
def predict(**arguments: Any) -> None:
    """Classify the sources of tables, folders or image files. The same command resumes.

    MODEL is a file, or a shipped model: radio, first, nvss, galaxy-zoo, paper-first or paper-nvss.
    """
    load_tensorflow(lean=True)
    from radgalkeras.inspection.summaries import describe_tally

    click.echo(printable(describe_tally(radgalkeras.predict_to_file(**arguments))))
    click.echo(f"Table: {arguments['out']}")
