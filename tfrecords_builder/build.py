"""From a catalogue and its images to records."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Unpack

import numpy as np

from tfrecords_builder.catalogue import galaxy_zoo
from tfrecords_builder.catalogue.inputs import TableOptions, read_catalogue
from tfrecords_builder.catalogue.labels import choose_classes
from tfrecords_builder.cutouts.readers import ImageOptions, choose_reader
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.matching import MatchOptions, choose_target
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.imaging.surveys import scales_differ
from tfrecords_builder.records import layout, spool, twins, writer
from tfrecords_builder.records.example import PixelFormat
from tfrecords_builder.records.folder import records_folder
from tfrecords_builder.records.manifest import ARRAYS, Manifest
from tfrecords_builder.records.reader import Records, load_records
from tfrecords_builder.records.split import (
    SEPARATION,
    SPLITS,
    TEST_SHARE,
    assign_splits,
    count_sources,
    leaking,
)
from tfrecords_builder.util import limits, parallel
from tfrecords_builder.util.atomic import refuse_replacing_inputs
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.options import split_options
from tfrecords_builder.util.parallel import EngineOptions
from tfrecords_builder.util.paths import PathArg, PathArgs, as_list

logger = logging.getLogger(__name__)

_SMALLEST_FIELD = 8


class BuildOptions(ImageOptions, TableOptions, MatchOptions, EngineOptions):
    """The keywords that `build_records` hands on."""


def build_records(
    inputs: PathArgs,
    out: PathArg,
    *,
    label: str | None = None,
    classes: Sequence[str] | None = None,
    pixels: PixelFormat | None = None,
    field: int | None = None,
    separation: float = SEPARATION,
    npz: bool = False,
    seed: int = 0,
    overwrite: bool = False,
    **options: Unpack[BuildOptions],
) -> Records:
    """Cut out every source of `inputs`, split them, and write records into the folder `out`.

    Args:
        inputs: Tables, folders of images, image files, batch archives, VizieR ids or data sets.
        out: The folder for the records.
        label: The label for sources that have none.
        classes: The classes to keep. Sources with other labels are skipped.
        pixels: "float" keeps FITS pixels as they are; "png" and "jpeg" clip and scale them.
            The default is "float" for FITS files and "png" for pictures.
        field: The side, in pixels, of the largest view. A margin for rotation is kept beyond it.
            The default is 150, or 210 for colour pictures.
        separation: Sources within this many arcseconds count as one galaxy when splitting.
        npz: Also write MNIST-style `arrays.npz`.
        seed: Fixes the split and the order of the records.
        overwrite: Replace the records that are in `out`.
        **options: `images`, `mosaic` or `survey`, for where the pixels are; `columns` and
            `ra_unit`, for how to read a table; `match_survey`, `match_beam`, `match_pixel` and
            `match_noise`, for beam matching; `workers` or `scheduler`, for Dask.

    Returns:
        The records. Their manifest lists each source that was skipped, with the reason.

    Raises:
        InputError: An input cannot be read, no source has a usable image, or `out` is taken.
    """
    if field is not None and not _SMALLEST_FIELD <= field <= limits.FIELD_SIDE:
        raise InputError(f"`field={field}` is outside {_SMALLEST_FIELD}-{limits.FIELD_SIDE} pixels")
    groups = ImageOptions, TableOptions, MatchOptions, EngineOptions
    where, reading, matching, cluster = split_options(options, *groups)
    on_dask = parallel.wants_dask(cluster)
    target = choose_target(matching)
    if target and pixels not in (None, "float"):
        raise InputError(
            f"matched images get their noise later, so they cannot be `pixels={pixels!r}`"
        )
    destination = records_folder(Path(out), npz)
    with destination.staged(overwrite) as folder:
        reader = choose_reader(where)
        catalogue = read_catalogue(inputs, reader, label=label, merge=True, **reading)
        names = choose_classes(catalogue.sources, classes)
        numbers = {name: number for number, name in enumerate(names)} | {"": -1}
        sources = [source for source in catalogue.sources if source.label in numbers]
        skipped = [
            (source.id, f"its label {source.label!r} is not among the classes")
            for source in catalogue.sources
            if source.label not in numbers
        ]
        field = field or layout.usual_field(sources, reader, where.get("survey"))
        side = preprocessing.rotation_side(field)
        locations = reader.locate(sources, spool.reach(side, field, target))
        read = [*map(Path, as_list(inputs)), *reader.input_files(locations)]
        refuse_replacing_inputs(destination.earlier_files(), read)
        located, keys = layout.in_storage_order(sources, locations, seed)
        sources = [source for source, _ in located]
        labels = np.array([numbers[source.label] for source in sources])
        encoding = spool.Encoding(side, field, layout.choose_format(located, pixels), target)

        effort = sum(layout.effort(location) for _, location in located)
        with parallel.dask(cluster) if on_dask else parallel.cores(effort) as engine:
            spooled = spool.spool(folder, located, labels, encoding, engine)
        is_zoo = galaxy_zoo.is_galaxy_zoo(catalogue.table.colnames)
        test_share = galaxy_zoo.TEST_SHARE if is_zoo else TEST_SHARE
        splits = _split(sources, keys, labels, spooled, separation, test_share)
        kept = splits != ""
        skipped += [(sources[row].id, spooled["reason"][row]) for row in np.flatnonzero(~kept)]

        index = spool.index_columns(spooled) | {"label": labels, "split": splits}
        index["id"] = np.array([source.id for source in sources])
        index["size"] = np.array([source.size for source in sources], np.float32)
        shards = writer.write_shards(folder, spooled["length"], index)

        stored = spooled[kept]
        surveys = set(stored["survey"])
        # Empty sky surrounds a matched image, so it is as wide as is asked for.
        widest = side if target else min(side, int(stored["side"].max()))
        Manifest(
            classes=names,
            pixels=encoding.pixels,
            field=min(field, widest),
            side=widest,
            channels=int(stored["channels"].max()),
            survey=(surveys.pop() or None) if len(surveys) == 1 else None,
            pixel_scale=_common_scale(stored["pixel_scale"]),
            beam=_median(stored["beam"]),
            seed=seed,
            separation=separation,
            counts=count_sources(splits, labels, names),
            shards=shards,
            skipped=[{"id": name, "reason": reason} for name, reason in sorted(skipped)],
        ).write(folder)
        if npz:
            _write_npz(load_records(folder), folder / ARRAYS)
    return load_records(out)


def _split(
    sources: Sequence[Source],
    keys: np.ndarray,
    labels: np.ndarray,
    spooled: np.ndarray,
    separation: float,
    test_share: float,
) -> np.ndarray:
    """Each source's split, or "" with the reason in `spooled` if it is not to be stored."""
    usable = spooled["length"] > 0
    if not usable.any():
        reason, _ = Counter(spooled["reason"].tolist()).most_common(1)[0]
        raise InputError(
            f"none of the {len(sources)} sources has a usable image; one says: {reason}"
        )
    given = np.array([source.split for source in sources])
    columns = spooled["position"], spooled["digest"], spooled["fingerprint"]
    images = twins.image_numbers(twins.Identities(*columns, separation))
    identity = spooled["position"], images, separation
    splits = assign_splits(given, keys, labels, *identity, test_share)
    leaks = leaking(splits, *identity) & usable
    if leaks.any():
        if not (usable & ~leaks & (splits == "train")).any():
            raise InputError(
                f'every training source lies within {separation:g}" of a held-out one, or has its '
                "pixels; if the positions are placeholders, pass `separation=0`"
            )
        logger.warning("Left out %d sources whose galaxy is also held out.", leaks.sum())
    spooled["reason"][leaks] = f'a held-out source lies within {separation:g}" or has its pixels'
    return np.where(usable & ~leaks, splits, "")


def _median(values: np.ndarray) -> list[float] | None:
    known = values[np.isfinite(values).all(axis=1)].astype(float)
    return np.median(known, axis=0).round(4).tolist() if len(known) else None


def _common_scale(scales: np.ndarray) -> float | None:
    median = _median(scales[:, None])
    if median and (odd := scales_differ(scales, median[0]).sum()):
        logger.warning(
            '%d images have another pixel scale than the usual %g". They are not resampled.',
            odd,
            median[0],
        )
    return median[0] if median else None


def _write_npz(records: Records, path: Path) -> None:
    arrays = {}
    for split in SPLITS:
        arrays[f"x_{split}"], arrays[f"y_{split}"] = records[split].arrays()
    writer.save_arrays(path, arrays)
