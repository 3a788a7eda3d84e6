"""Finds, joins, measures and classifies the galaxies of mosaics, and gives one table."""

from __future__ import annotations  # So that the signature can be read without `Classifier`.

from collections.abc import Mapping
from contextlib import nullcontext
from importlib.metadata import version
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from astropy.table import Table

from radgalkeras.cataloguing.components import marked_tiles, match_components, read_components
from radgalkeras.cataloguing.galaxy_table import galaxy_table
from radgalkeras.cataloguing.merging import merge_tiles
from radgalkeras.cataloguing.model import Model
from radgalkeras.cataloguing.mosaic import describe_mosaics
from radgalkeras.cataloguing.results import Results
from radgalkeras.cataloguing.tiles import tiles_of
from radgalkeras.cataloguing.work import work_tiles
from tfrecords_builder.catalogue.inputs import TableOptions
from tfrecords_builder.cutouts.opening import given_facts
from tfrecords_builder.finding.joining import rules_digest
from tfrecords_builder.imaging.preprocessing import CLIP_SIGMAS, SURE_SIGMAS
from tfrecords_builder.util import parallel
from tfrecords_builder.util.options import split_options
from tfrecords_builder.util.parallel import EngineOptions
from tfrecords_builder.util.paths import PathArg, PathArgs

if TYPE_CHECKING:
    from radgalkeras.classifier.classifier import Classifier


class CatalogueOptions(TableOptions, EngineOptions):
    """How to read a list of components, and where the work is done."""


def catalogue(
    mosaics: PathArgs,
    out: PathArg | None = None,
    *,
    model: Classifier | PathArg = "radio",
    components: PathArg | Table | None = None,
    pixel_scale: float | None = None,
    beam: float | None = None,
    shares: Mapping[str, float] | None = None,
    overwrite: bool = False,
    **options: Unpack[CatalogueOptions],
) -> Table:
    """Find the galaxies in radio images, join their parts, and measure and classify each once.

    Args:
        mosaics: FITS images or grey pictures of any size, or folders of them. They may overlap.
        out: The table to write, in the format that its suffix names. A page and DS9 regions go
            beside it. With it, the same call resumes an interrupted run.
        model: A classifier, its file, or the name of a shipped model.
        components: A PyBDSF, Aegean or Selavy list, or any table of positions, to join in place
            of the sources that would be found.
        pixel_scale: The side of a pixel, in arcseconds, for images that do not state it.
        beam: The beam's FWHM, in arcseconds, for images that do not state it.
        shares: Each class's share of this population, if it differs from the training sample's.
        overwrite: Replace an earlier result. An input is never replaced.
        **options: Those of `TableOptions`, for `components`, and of `EngineOptions`.

    Returns:
        One row for each galaxy, with `id`, `file`, `ra`, `dec`, `class`, `p_<name>`, `flag`, its
        measurements and its box. Columns carry units, and what is unknown is masked. With a list,
        `components` holds the ids of each galaxy's. docs/catalogue.md describes every column.

    Raises:
        InputError: A mosaic, the list or the model cannot be used, or a result exists, is an
            input, or is being written by another run.
    """
    reading, engine = split_options(options, TableOptions, EngineOptions)
    parallel.wants_dask(engine)  # Refuses a wrong choice before any slow work.
    images = describe_mosaics(mosaics, given_facts(pixel_scale, beam))
    results = Results(Path(out), images, components is not None) if out else None
    named = [Path(each) for each in (model, components) if isinstance(each, str | PathLike)]
    inputs = [*(image.file for image in images), *named]

    with results.claimed(inputs, overwrite) if results else nullcontext() as journal:
        listed = None if components is None else read_components(components, images, reading)
        chosen, settings = Model(model, shares, images), _settings(components, shares)
        tiles = [marked_tiles(image, listed) if listed else tiles_of(image) for image in images]
        release = f"radgalkeras {version('radgalkeras')}"
        rows = work_tiles(list(chain(*tiles)), chosen, engine, journal, f"{release}; {settings}")
        numbers = [number for number, own in enumerate(tiles) for _ in own]
        galaxies = merge_tiles(images, numbers, rows)

        classifier = chosen.classifier
        table = galaxy_table(images, galaxies.columns, classifier.classes)
        table.meta.update(model=f"{chosen.name} {classifier.digest} ({release})", settings=settings)
        joined = match_components(listed, galaxies.owners, table) if listed else None
        if results:
            results.write(table, joined, galaxies, classifier.classes)
    return table


def _settings(components: PathArg | Table | None, shares: Mapping[str, float] | None) -> str:
    """All that fixes the table besides the model and the mosaics, whose beams are in its rows."""
    if components is None:
        finding = f"peaks over {SURE_SIGMAS:g} sigma"
    elif isinstance(components, Table):
        finding = "listed"
    else:
        finding = f"listed in {Path(components).name}"
    settings = [finding, f"islands over {CLIP_SIGMAS:g} sigma", f"joining rules {rules_digest()}"]
    settings += [f"share of {name} {share}" for name, share in (shares or {}).items()]
    return "; ".join(settings)
