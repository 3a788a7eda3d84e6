"""Opens records, and reads them as arrays."""

import dataclasses
import logging
import zipfile
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import numpy as np

from tfrecords_builder.imaging import matching, preprocessing
from tfrecords_builder.imaging.surveys import beam_width, beams_differ, scales_differ
from tfrecords_builder.records.example import decode_pixels
from tfrecords_builder.records.manifest import INDEX, Manifest, damaged
from tfrecords_builder.records.split import SPLITS, UNLABELLED, leaking
from tfrecords_builder.records.tfrecord import DamagedRecord, read_record
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArg, PathArgs, as_list

logger = logging.getLogger(__name__)

SPLIT_NAMES = (*reversed(SPLITS), UNLABELLED)


@dataclasses.dataclass(frozen=True, eq=False)
class Records:
    """Stored sources, or a selection of them: `records["train"]`, or `records[mask]`.

    `index` maps `id`, `split`, `label`, `position`, `noise` and the rest that docs/formats.md
    lists to arrays with one row a source. Pixels stay on disk until read.
    """

    manifest: Manifest
    shards: Sequence[Path]
    index: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(self.index["id"])

    def __repr__(self) -> str:
        return f"<Records of {len(self)} sources: {', '.join(self.classes)}>"

    def __getitem__(self, selection: str | slice | np.ndarray) -> Self:
        if isinstance(selection, str):
            if selection not in SPLIT_NAMES:
                raise InputError(f"no split {selection!r}; choose {', '.join(SPLIT_NAMES)}")
            selection = self.index["split"] == selection
        index = {name: column[selection] for name, column in self.index.items()}
        return dataclasses.replace(self, index=index)

    def sample(self, most: int) -> Self:
        """At most this many of the sources, evenly spread."""
        return self[:: -(-len(self) // most) or 1]

    def unlabelled(self) -> Self:
        """The same sources, with their labels hidden."""
        hidden = {"label": np.full(len(self), -1), "split": np.full(len(self), UNLABELLED)}
        return dataclasses.replace(self, index=self.index | hidden)

    @property
    def classes(self) -> list[str]:
        return self.manifest.classes

    @property
    def labels(self) -> np.ndarray:
        """Each source's place in `classes`, or -1 if it is unlabelled."""
        return self.index["label"]

    @property
    def clip_noise(self) -> np.ndarray:
        """The noise to clip each image at: 0 where the pixels were clipped before storage."""
        return self.index["noise"] * (self.manifest.pixels == "float")

    def noise_kernel(self, side: int) -> np.ndarray:
        """The `matching.noise_kernel` of the beam-matched sources."""
        first = self.index["noiseless"].argmax()
        beam, pixel_scale = self.index["beam"][first, 0], self.index["pixel_scale"][first]
        return matching.noise_kernel(side, float(beam / pixel_scale))

    def _features(self) -> Iterator[dict[str, list[Any]]]:
        places = zip(self.index["shard"], self.index["offset"], strict=True)
        for shard, group in groupby(places, key=lambda place: place[0]):
            with self.shards[shard].open("rb") as file:
                for _, offset in group:
                    file.seek(offset)
                    try:
                        yield read_record(file)
                    except DamagedRecord:
                        raise damaged(self.shards[shard]) from None

    def verify(self) -> None:
        """Read every record, and name the first shard whose checksums fail."""
        for _ in self._features():
            pass

    def iter_images(self) -> Iterator[np.ndarray]:
        """The images as stored, each `(side, side, channels)`, with row 0 to the south.

        A beam-matched image gets its survey's noise, the same each time.
        """
        manifest = self.manifest
        shape = (manifest.side, manifest.side, manifest.channels)
        fill = np.nan if manifest.pixels == "float" else 0
        kernel = self.noise_kernel(manifest.side) if self.index["noiseless"].any() else np.empty(0)
        for row, features in enumerate(self._features()):
            image = decode_pixels(features, manifest.pixels)
            if self.index["noiseless"][row]:
                rng = np.random.default_rng(self.index["digest"][row])
                white = rng.standard_normal(kernel.shape[1:] * 2, np.float32)
                image = preprocessing.fit_square(image, manifest.side, 0)
                image = image + self.index["noise"][row] * matching.correlate(white, kernel)
            square = preprocessing.fit_square(image, manifest.side, fill)
            yield np.broadcast_to(square.astype(image.dtype, copy=False), shape)

    def images(self) -> np.ndarray:
        """The images as stored: unclipped float32 with NaN where blank, or uint8."""
        manifest = self.manifest
        dtype = np.float32 if manifest.pixels == "float" else np.uint8
        shape = (manifest.side, manifest.side, manifest.channels)
        return np.fromiter(self.iter_images(), np.dtype((dtype, shape)), len(self))

    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """MNIST-style arrays: images `(N, field, field, channels)` and one-hot labels.

        Images are clipped and cropped as in the paper: float32 in 0-1 from float records, and
        uint8 from PNG and JPEG records. An unlabelled source has a row of zeros.
        """
        manifest = self.manifest
        is_float = manifest.pixels == "float"
        shape = (len(self), manifest.field, manifest.field, manifest.channels)
        images = np.empty(shape, np.float32 if is_float else np.uint8)
        for row, (image, noise) in enumerate(zip(self.iter_images(), self.clip_noise, strict=True)):
            image = preprocessing.fit_square(image, manifest.field, 0)
            images[row] = (
                preprocessing.scale(preprocessing.clip(image, noise)) if is_float else image
            )
        return images, (self.labels[:, None] == np.arange(len(self.classes))).astype(np.float32)


def load_records(*folders: PathArg) -> Records:
    """Open one records folder, or several as one.

    Several must agree in pixel format, scale and beam. Their classes are joined by name, and a
    training source that another folder holds out is left out.
    """
    if not folders:
        raise InputError("no records folder was given")
    parts = [_open(Path(folder)) for folder in dict.fromkeys(folders)]
    return parts[0] if len(parts) == 1 else join_records(parts)


def as_records(records: Records | PathArgs) -> Records:
    return records if isinstance(records, Records) else load_records(*as_list(records))


def _open(folder: Path) -> Records:
    manifest = Manifest.read(folder)
    shards = [folder / Path(name).name for name in manifest.shards]
    for shard, length in zip(shards, manifest.shards.values(), strict=True):
        if not shard.is_file() or shard.stat().st_size != length:
            raise damaged(shard)
    try:
        with (folder / INDEX).open("rb") as file:
            return Records(manifest, shards, dict(np.load(file, allow_pickle=False)))
    except OSError, ValueError, EOFError, zipfile.BadZipFile:
        raise damaged(folder / INDEX) from None


def join_records(parts: list[Records]) -> Records:
    first = parts[0].manifest
    classes = sorted({name for part in parts for name in part.classes})
    shards: list[Path] = []
    indices = []
    for part in parts:
        other = part.manifest
        names = f"{parts[0].shards[0].parent} and {part.shards[0].parent}"
        if (other.pixels, other.channels) != (first.pixels, first.channels):
            raise InputError(
                f"{names} hold different pixels ({first.pixels} with {first.channels} channels, "
                f"{other.pixels} with {other.channels}); rebuild them with the same `pixels`"
            )
        if scales_differ(first.pixel_scale, other.pixel_scale):
            raise InputError(
                f'{names} have different pixel scales ({first.pixel_scale}" and '
                f'{other.pixel_scale}"); rebuild the sharper with `match_survey`'
            )
        if beams_differ(first.beam, other.beam):
            raise InputError(
                f'{names} have different beams ({beam_width(first.beam):.3g}" and '
                f'{beam_width(other.beam):.3g}"); rebuild the sharper with `match_survey`'
            )
        relabel = np.array([*map(classes.index, part.classes), -1])
        moved = {"label": relabel[part.labels], "shard": part.index["shard"] + len(shards)}
        indices.append(part.index | moved)
        shards += part.shards
    index = {name: np.concatenate([part[name] for part in indices]) for name in indices[0]}
    separation = max(part.manifest.separation for part in parts)
    leaks = leaking(index["split"], index["position"], index["digest"], separation)
    if leaks.any():
        logger.warning("Left out %d sources that other records hold out.", leaks.sum())
    manifest = dataclasses.replace(
        first,
        classes=classes,
        field=max(part.manifest.field for part in parts),
        side=max(part.manifest.side for part in parts),
        separation=separation,
        counts=count_sources(index["split"][~leaks], index["label"][~leaks], classes),
        shards={},
        skipped=[entry for part in parts for entry in part.manifest.skipped],
    )
    return Records(manifest, shards, index)[~leaks]


def count_sources(
    splits: np.ndarray, labels: np.ndarray, classes: list[str]
) -> dict[str, dict[str, int]]:
    counts = {}
    for split in reversed(SPLITS):
        per_class = np.bincount(labels[splits == split], minlength=len(classes))
        counts[split] = dict(zip(classes, per_class.tolist(), strict=True))
    return counts | {UNLABELLED: {UNLABELLED: int((splits == UNLABELLED).sum())}}
