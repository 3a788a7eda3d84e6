"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click

Command = Callable[..., Any]

POSITIVE = click.IntRange(1)
SSL_METHODS = click.Choice(
    ["dta", "fixmatch", "mixmatch", "remixmatch", "flexmatch", "adsh", "darp", "supervised"],
    case_sensitive=False,
)

overwrite = click.option("--overwrite", is_flag=True, help="Replace an earlier result.")
seed = click.option(
    "--seed", type=click.IntRange(0, 2**31 - 1), default=0, metavar="N", help="[default: 0]"
)


def out(metavar: str, what: str) -> Callable[[Command], Command]:
    return click.option("--out", required=True, metavar=metavar, help=what)


def _roles(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"{wrong[0]!r} is not ROLE=NAME, such as ra=RA_host")
    return {role.lower(): name for role, name in (pair.split("=", 1) for pair in pairs)}


def _shares(_: click.Context, __: click.Parameter, text: str | None) -> dict[str, float] | None:
    if text is None:
        return None
    pairs = [part.rpartition("=") for part in text.split(",")]
    try:
        return {name.strip(): float(share) for name, _, share in pairs}
    except ValueError:
        raise click.BadParameter(f"{text!r} is not like FRI=0.7,FRII=0.3") from None


def _magnitudes(_: click.Context, __: click.Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"{text!r} is not like 22.5 or 25.1,24.9,24.5") from None


shares = click.option(
    "--shares",
    metavar="CLASS=SHARE,...",
    callback=_shares,
    help="The population's class shares.  [default: the training sample's]",
)


def engine(command: Command) -> Command:
    workers = click.option(
        "--workers", type=click.IntRange(1, 1024), metavar="N", help="Use N local Dask workers."
    )
    scheduler = click.option("--scheduler", metavar="ADDRESS", help="Use this Dask cluster.")
    return workers(scheduler(command))


def resolution(command: Command) -> Command:
    """The pixel scale and the beam of images that do not state them."""
    arcseconds = click.FloatRange(0, min_open=True)
    pixel_scale = click.option(
        "--pixel-scale",
        type=arcseconds,
        metavar="ARCSEC",
        help="The side of a pixel, for images that do not state it.",
    )
    beam = click.option(
        "--beam",
        type=arcseconds,
        metavar="ARCSEC",
        help="The beam's FWHM, for images that do not state it.  [default: measured]",
    )
    return pixel_scale(beam(command))


def table_reading(command: Command) -> Command:
    """How to read a table that does not explain itself."""
    for option in (
        click.option(
            "--ra-unit",
            type=click.Choice(["deg", "hour"]),
            help="The unit of right ascension, if the table does not say.",
        ),
        click.option(
            "--column",
            "columns",
            multiple=True,
            metavar="ROLE=NAME",
            callback=_roles,
            help="The column for id, ra, dec, glon, glat, size, label, split or file. "
            "An empty NAME ignores it. May be repeated.",
        ),
    ):
        command = option(command)
    return command


def sources(command: Command) -> Command:
    """The input, how to read it, and where its images are."""
    command = table_reading(resolution(command))
    for option in (
        click.option(
            "--zero-point",
            metavar="MAG",
            callback=_magnitudes,
            help="The AB magnitude of a pixel of 1, or three for g,r,i, for optical FITS images "
            "that do not state their flux.",
        ),
        click.option(
            "--bands", metavar="gri", help="A cube's bands in order, if it does not state them."
        ),
        click.option("--survey", metavar="NAME", help="Download cutouts: FIRST, NVSS, LoTSS..."),
        click.option(
            "--mosaic",
            multiple=True,
            metavar="FILE",
            help="A wide FITS image, or a folder of them, to cut from. May be repeated.",
        ),
        click.option("--images", metavar="DIR", help="A folder of images named after the ids."),
        click.argument("inputs", nargs=-1, required=True, metavar="INPUT..."),
    ):
        command = option(command)
    return command
