"""Finds, joins, measures and classifies the galaxies of mosaics, and gives one table."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from contextlib import closing, nullcontext
from importlib.metadata import version
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Unpack

from astropy.table import Table

from radgalkeras.cataloguing.components import marked_tiles, match_components, read_components
from radgalkeras.cataloguing.galaxy_table import galaxy_table
from radgalkeras.cataloguing.merging import merge_tiles
from radgalkeras.cataloguing.mosaic import Mosaic, describe_mosaics
from radgalkeras.cataloguing.results import Results
from radgalkeras.cataloguing.tile_rows import TileRows, catalogue_tile
from radgalkeras.cataloguing.tiles import Tile, tiles_of
from radgalkeras.classifier.classifier import Classifier, load_classifier
from radgalkeras.classifier.survey_gap import gap_note
from radgalkeras.prediction.chunks import ChunkClassifier
from radgalkeras.prediction.journal import Journal
from radgalkeras.quiet_import import load_tensorflow
from tfrecords_builder.catalogue.inputs import TableOptions
from tfrecords_builder.cutouts.opening import given_facts
from tfrecords_builder.finding.joining import rules_digest
from tfrecords_builder.imaging.preprocessing import CLIP_SIGMAS, SURE_SIGMAS
from tfrecords_builder.util import parallel
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.options import split_options
from tfrecords_builder.util.parallel import EngineOptions
from tfrecords_builder.util.paths import PathArg, PathArgs
from tfrecords_builder.util.progress import progress_bar

logger = logging.getLogger(__name__)

_THREADS = 2  # One finds while the other classifies. Each holds a tile in memory.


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
        classifier = _radio_classifier(model, shares, images)
        meta = _settings(model, classifier, components)
        tiles = [marked_tiles(image, listed) if listed else tiles_of(image) for image in images]
        rows = _work(list(chain(*tiles)), classifier, engine, journal, repr(meta))
        numbers = [number for number, own in enumerate(tiles) for _ in own]
        galaxies = merge_tiles(images, numbers, rows)

        table = galaxy_table(images, galaxies.columns, classifier.classes)
        table.meta.update(meta)
        joined = match_components(listed, galaxies.owners, table) if listed else None
        if results:
            results.write(table, joined, galaxies, classifier.classes)
    return table


def _radio_classifier(
    model: Classifier | PathArg, shares: Mapping[str, float] | None, mosaics: Sequence[Mosaic]
) -> Classifier:
    classifier = load_classifier(model)
    if classifier.card.channels != 1:
        raise InputError("this `model` is for colour pictures; choose one for radio images")
    facts = (mosaic.facts for mosaic in mosaics)
    notes = (gap_note(classifier.card, each.survey, each.pixel_scale, each.beam) for each in facts)
    if note := next(filter(None, notes), ""):
        logger.warning("%s", note)
    return classifier.for_population(shares) if shares else classifier


def _settings(
    model: Classifier | PathArg, classifier: Classifier, components: PathArg | Table | None
) -> dict[str, str]:
    """All that fixes the table besides the mosaics, whose beam and pixel scale are in its rows."""
    name = "in memory" if isinstance(model, Classifier) else Path(model).stem
    finding = f"peaks over {SURE_SIGMAS:g} sigma"
    if components is not None:
        finding = (
            "listed" if isinstance(components, Table) else f"listed in {Path(components).name}"
        )
    joining = f"joining rules {rules_digest()}"
    return {
        "model": f"{name} {classifier.digest} (radgalkeras {version('radgalkeras')})",
        "settings": f"{finding}; islands over {CLIP_SIGMAS:g} sigma; {joining}",
    }


def _work(
    tiles: Sequence[Tile],
    classifier: Classifier,
    options: EngineOptions,
    journal: Journal | None,
    settings: str,
) -> list[TileRows]:
    """Each tile's rows: from the journal if it holds them, and else from an engine."""
    keys = [_key(tile, settings) for tile in tiles]
    done = {key: rows for key in keys if journal and (rows := journal.get(key))}
    left = {key: tile for key, tile in zip(keys, tiles, strict=True) if key not in done}
    shared = ChunkClassifier(classifier, embeddings=False, measure=False)
    is_dask = parallel.wants_dask(options)
    with (
        progress_bar("Cataloguing tiles", len(tiles), len(done)) as advance,
        closing(shared.mosaics),
        parallel.dask(options, load_tensorflow)
        if is_dask
        else parallel.threads(_THREADS) as engine,
        closing(
            engine.map(catalogue_tile, left.values(), shared.packed() if is_dask else shared)
        ) as results,
    ):
        for key, rows in zip(left, results, strict=True):
            if journal:
                journal.add(key, rows)
            done[key] = rows
            advance(1)
    return [done[key] for key in keys]


def _key(tile: Tile, settings: str) -> bytes:
    """A hash of all that a tile's rows depend on."""
    text = repr((settings, tile._replace(marks=None))).encode(errors="replace")
    return hashlib.sha256(text + (b"" if tile.marks is None else tile.marks.tobytes())).digest()
