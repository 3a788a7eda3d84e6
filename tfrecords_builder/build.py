"""From a catalogue and its images to records."""

import dataclasses
import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TypedDict, Unpack

import numpy as np
from astropy.table import Table

from tfrecords_builder.catalogue import galaxy_zoo
from tfrecords_builder.catalogue.inputs import TableOptions, read_catalogue
from tfrecords_builder.catalogue.labels import choose_classes
from tfrecords_builder.cutouts.cutting import Location
from tfrecords_builder.cutouts.readers import ImageOptions, choose_reader
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.matching import MatchOptions, Target, choose_target
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.imaging.surveys import beam_width, beams_differ, find_survey, scales_differ
from tfrecords_builder.records import layout, spool, writer
from tfrecords_builder.records.example import PixelFormat
from tfrecords_builder.records.folder import records_folder
from tfrecords_builder.records.identity import twins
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
_FEWEST_IN_COLOUR = 0.2  # Of the images.
_ODD_IMAGES = '%d images have another %s than the usual %g". They are not resampled.'


class RecordOptions(TypedDict, total=False):
    """Which sources are stored, in what form, and how they are split.

    Attributes:
        label: The label for sources that have none.
        classes: The classes to keep. Sources with other labels are skipped.
        pixels: "float" keeps FITS pixels as they are; "png" and "jpeg" clip and scale them.
            The default is "float" for FITS files and "png" for pictures, of which those in
            colour keep their own PNG or JPEG bytes.
        field: The side, in pixels, of the largest view. A margin for rotation is kept beyond it.
            The default is 150, or 210 for colour pictures.
        separation: Sources within this many arcseconds are one galaxy when splitting. The
            default is 120.
        npz: Also write MNIST-style `arrays.npz`.
        seed: Fixes the split and the order of the records. The default is 0.
    """

    label: str | None
    classes: Sequence[str] | None
    pixels: PixelFormat | None
    field: int | None
    separation: float
    npz: bool
    seed: int


class BuildOptions(RecordOptions, ImageOptions, TableOptions, MatchOptions, EngineOptions):
    """All the keywords of `build_records`."""


@dataclasses.dataclass(frozen=True)
class _Plan:
    """All that is settled before the images are read. Rows are in the order of storage."""

    located: list[tuple[Source, Location]]
    keys: np.ndarray
    labels: np.ndarray
    classes: list[str]
    encoding: spool.Encoding
    seed: int
    separation: float
    test_share: float
    skipped: list[tuple[str, str]]
    image_files: set[Path]

    @property
    def sources(self) -> list[Source]:
        return [source for source, _ in self.located]


def build_records(
    inputs: PathArgs | Table,
    out: PathArg,
    *,
    overwrite: bool = False,
    **options: Unpack[BuildOptions],
) -> Records:
    """Cut out every source of `inputs`, split them, and write records into the folder `out`.

    Args:
        inputs: Tables, folders of images, image files, batch archives, VizieR ids or data sets;
            or an astropy table.
        out: The folder for the records.
        overwrite: Replace the records that are in `out`. Any other file there is left alone.
        **options: Those of `RecordOptions` (`label`, `classes`, `pixels`, `field`, `separation`,
            `npz`, `seed`). Also `images`, `mosaic` or `survey`, for where the pixels are, with
            `pixel_scale` and `beam` in arcseconds, and `bands` and `zero_point` for optical
            images; `columns` and `ra_unit`, for how to read a table; `match_survey`,
            `match_beam`, `match_pixel` and `match_noise`, for beam matching; and
            `workers` or `scheduler`, for Dask.

    Returns:
        The records. Their manifest lists each source that was skipped, with the reason.

    Raises:
        InputError: An input cannot be read, no source has a usable image, or `out` is taken.
    """
    groups = RecordOptions, ImageOptions, TableOptions, MatchOptions, EngineOptions
    wanted, where, reading, matching, cluster = split_options(options, *groups)
    on_dask, target = parallel.wants_dask(cluster), choose_target(matching)
    _check(wanted, target)
    destination = records_folder(Path(out), wanted.get("npz", False))
    with destination.staged(overwrite) as folder:
        plan = _plan(inputs, wanted, where, reading, target)
        named = [] if isinstance(inputs, Table) else as_list(inputs)
        read = [*map(Path, named), *plan.image_files]
        refuse_replacing_inputs(destination.earlier_files(), read)

        effort = sum(layout.effort(location) for _, location in plan.located)
        with parallel.dask(cluster) if on_dask else parallel.cores(effort) as engine:
            spooled = spool.spool(folder, plan.located, plan.labels, plan.encoding, engine)
        _write(folder, plan, spooled, _split(plan, spooled))
        if wanted.get("npz"):
            _write_npz(load_records(folder), folder / ARRAYS)
    return load_records(out)


def _check(wanted: RecordOptions, target: Target | None) -> None:
    field, pixels = wanted.get("field"), wanted.get("pixels")
    if field is not None and not _SMALLEST_FIELD <= field <= limits.FIELD_SIDE:
        raise InputError(f"`field={field}` is outside {_SMALLEST_FIELD}-{limits.FIELD_SIDE} pixels")
    if target and pixels not in (None, "float"):
        raise InputError(
            f"matched images get their noise later, so they cannot be `pixels={pixels!r}`"
        )


def _plan(
    inputs: PathArgs | Table,
    wanted: RecordOptions,
    where: ImageOptions,
    reading: TableOptions,
    target: Target | None,
) -> _Plan:
    reader = choose_reader(where)
    catalogue = read_catalogue(inputs, reader, label=wanted.get("label"), merge=True, **reading)
    classes = choose_classes(catalogue.sources, wanted.get("classes"))
    numbers = {name: number for number, name in enumerate(classes)} | {"": -1}
    sources = [source for source in catalogue.sources if source.label in numbers]
    skipped = [
        (source.id, f"its label {source.label!r} is not among the classes")
        for source in catalogue.sources
        if source.label not in numbers
    ]

    # A download needs its size beforehand. Local images are looked at first.
    field = wanted.get("field") or layout.usual_field(find_survey(where.get("survey") or "").colour)
    reach, seed = (
        spool.reach(preprocessing.rotation_side(field), field, target),
        wanted.get("seed", 0),
    )
    locations = reader.locate(sources, reach)
    located, keys = layout.in_storage_order(sources, locations, seed)
    colour = layout.colour_share(located)
    if not (wanted.get("field") or where.get("survey")):
        field = layout.usual_field(colour > 0)
    side = preprocessing.rotation_side(field)
    pixels = layout.choose_format(located, wanted.get("pixels"), colour > 0.5)
    own_files = (pixels,) if wanted.get("pixels") == pixels else ("png", "jpeg")
    keeps_whole = colour > 0.5 and not wanted.get("field")
    is_zoo = galaxy_zoo.is_galaxy_zoo(catalogue.table.colnames)
    return _Plan(
        located=located,
        keys=keys,
        labels=np.array([numbers[source.label] for source, _ in located]),
        classes=classes,
        encoding=spool.Encoding(side, field, pixels, target, own_files, keeps_whole),
        seed=seed,
        separation=wanted.get("separation", SEPARATION),
        test_share=galaxy_zoo.TEST_SHARE if is_zoo else TEST_SHARE,
        skipped=skipped,
        image_files=reader.input_files(locations),
    )


def _split(plan: _Plan, spooled: np.ndarray) -> np.ndarray:
    """Each source's split, or "" with the reason in `spooled` if it is not to be stored."""
    usable, separation = _drop_stray_colour(spooled), plan.separation
    if not usable.any():
        reason, _ = Counter(spooled["reason"].tolist()).most_common(1)[0]
        raise InputError(
            f"none of the {len(spooled)} sources has a usable image; one says: {reason}"
        )
    given, positions = np.array([source.split for source in plan.sources]), spooled["position"]
    identities = twins.Identities(positions, spooled["digest"], spooled["fingerprint"], separation)
    images = twins.image_numbers(identities)
    splits = assign_splits(
        given, plan.keys, plan.labels, positions, images, separation, plan.test_share
    )
    leaks = leaking(splits, positions, images, separation) & usable
    if leaks.any():
        if not (usable & ~leaks & (splits == "train")).any():
            raise InputError(
                f'every training source lies within {separation:g}" of a held-out one, or has its '
                "pixels; if the positions are placeholders, pass `separation=0`"
            )
        logger.warning("Left out %d sources whose galaxy is also held out.", leaks.sum())
    spooled["reason"][leaks] = f'a held-out source lies within {separation:g}" or has its pixels'
    return np.where(usable & ~leaks, splits, "")


def _write(folder: Path, plan: _Plan, spooled: np.ndarray, splits: np.ndarray) -> None:
    """Deal the spooled records into shards, and write the index and the manifest."""
    sources, encoding, is_kept = plan.sources, plan.encoding, splits != ""
    index = spool.index_columns(spooled) | {"label": plan.labels, "split": splits}
    index["id"] = np.array([source.id for source in sources])
    index["size"] = np.array([source.size for source in sources], np.float32)
    shards = writer.write_shards(folder, spooled["length"], index)

    dropped = [(sources[row].id, spooled["reason"][row]) for row in np.flatnonzero(~is_kept)]
    stored = spooled[is_kept]
    surveys = set(stored["survey"])
    # Empty sky surrounds a matched image, so it is as wide as is asked for.
    widest = encoding.side if encoding.target else min(encoding.side, int(stored["side"].max()))
    Manifest(
        classes=plan.classes,
        pixels=encoding.pixels,
        field=min(encoding.field, widest),
        side=widest,
        channels=int(stored["channels"].max()),
        survey=(surveys.pop() or None) if len(surveys) == 1 else None,
        pixel_scale=_common_scale(stored["pixel_scale"]),
        beam=_common_beam(stored["beam"]),
        seed=plan.seed,
        separation=plan.separation,
        counts=count_sources(splits, plan.labels, plan.classes),
        shards=shards,
        skipped=[{"id": name, "reason": why} for name, why in sorted(plan.skipped + dropped)],
    ).write(folder)


def _drop_stray_colour(spooled: np.ndarray) -> np.ndarray:
    """Which sources are usable. A few colour pictures must not turn grey records into colour."""
    usable, is_colour = spooled["length"] > 0, spooled["channels"] > 1
    if is_colour.sum() >= _FEWEST_IN_COLOUR * usable.sum():
        return usable
    spooled["reason"][is_colour] = spool.STRAY_COLOUR
    return usable & ~is_colour


def _median(values: np.ndarray) -> list[float] | None:
    """That of each column, or None if most rows are unknown."""
    known = values[np.isfinite(values).all(axis=1)].astype(float)
    return np.median(known, axis=0).round(4).tolist() if 2 * len(known) >= len(values) else None


def _common_scale(scales: np.ndarray) -> float | None:
    median = _median(scales[:, None])
    if median and (odd := scales_differ(scales, median[0]).sum()):
        logger.warning(_ODD_IMAGES, odd, "pixel scale", median[0])
    return median[0] if median else None


def _common_beam(beams: np.ndarray) -> list[float] | None:
    median = _median(beams)
    if median and (odd := beams_differ(beam_width(beams), beam_width(median)).sum()):
        logger.warning(_ODD_IMAGES, odd, "beam", beam_width(median))
    return median


def _write_npz(records: Records, path: Path) -> None:
    arrays = {}
    for split in SPLITS:
        arrays[f"x_{split}"], arrays[f"y_{split}"] = records[split].arrays()
    writer.save_arrays(path, arrays)
