"""`radgalkeras review`."""

from pathlib import Path
from typing import Any

import click

import radgalkeras
from radgalkeras.cli import options
from radgalkeras.cli.terminal import printable
from radgalkeras.quiet_import import load_tensorflow


@click.command()
@click.argument("model")
@options.sources
@options.out("PAGE.html", "The page. Its sources are listed beside it, in PAGE.csv.")
@click.option(
    "--count", type=options.POSITIVE, default=100, metavar="N", help="How many.  [default: 100]"
)
@click.option(
    "--order",
    default="useful",
    metavar="ORDER",
    help="Which sources: useful (their labels would teach most), uncertain, unusual, random, "
    "or like:ID.  [default: useful]",
)
@click.option(
    "--classes", metavar="A,B", help="The labels to offer.  [default: the model's and the inputs']"
)
@options.shares
@click.option("--embeddings", is_flag=True, help="Add the sources' vectors to PAGE.csv.")
@options.engine
@options.seed
@options.overwrite
def review(classes: str | None, **arguments: Any) -> None:
    """Make a page on which to look at sources and label them.

    MODEL and INPUT are as for predict. The page is one file, which works offline. It saves your
    labels as a CSV file for build-records. To go on with new sources, add that file to the inputs.
    """
    load_tensorflow()
    from radgalkeras.reviewing.review import table_path

    page = radgalkeras.review(classes=classes and classes.split(","), **arguments)
    click.echo(printable(f"Chose {len(page.table)} sources.\nPage: {page.path}"))
    click.echo(printable(f"Table: {table_path(Path(arguments['out']))}"))
