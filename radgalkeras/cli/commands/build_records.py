"""`radgalkeras build-records`."""

from typing import Any

import click

import radgalkeras
from radgalkeras.cli import options
from radgalkeras.cli.terminal import printable


@click.command("build-records")
@options.sources
@options.out("DIR", "The folder for the records.")
@click.option(
    "--pixels",
    type=click.Choice(["float", "png", "jpeg"]),
    help="float keeps FITS pixels as they are; png and jpeg clip and scale them.  "
    "[default: float, or png for pictures]",
)
@click.option(
    "--field", type=int, help="The widest view, in pixels.  [default: 150, or 210 in colour]"
)
@click.option("--label", metavar="NAME", help="The label for sources that have none.")
@click.option("--classes", metavar="A,B", help="Keep only these classes.")
@click.option(
    "--separation",
    type=click.FloatRange(0, 36000),
    default=120.0,
    metavar="ARCSEC",
    help="Sources this close stay on one side of the split.  [default: 120]",
)
@click.option("--match-survey", metavar="NAME", help="Store what this coarser survey would see.")
@click.option("--match-beam", type=float, metavar="ARCSEC", help="Its beam's FWHM.")
@click.option("--match-pixel", type=float, metavar="ARCSEC", help="Its pixel size.")
@click.option("--match-noise", type=float, metavar="MJY", help="Its noise, in mJy/beam.")
@click.option("--npz", is_flag=True, help="Also write MNIST-style arrays.npz.")
@options.engine
@options.seed
@options.overwrite
def build_records(classes: str | None, **arguments: Any) -> None:
    """Turn a catalogue and its images into TFRecords.

    INPUT is a table, a folder of images (sub-folders name the classes, or the splits and then the
    classes), image files, a batch archive, a VizieR id, or one of the data sets frdeep-first,
    frdeep-nvss and tang2019.
    """
    from radgalkeras.inspection.summaries import describe_records

    records = radgalkeras.build_records(classes=classes and classes.split(","), **arguments)
    click.echo(printable(f"{describe_records(records)}\nRecords: {arguments['out']}"))
