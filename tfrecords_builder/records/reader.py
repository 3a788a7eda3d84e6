"""Opens records, and reads them as arrays."""

import dataclasses
import functools
import logging
import math
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, Self

import numpy as np

from tfrecords_builder.catalogue.labels import join_classes, unify_labels
from tfrecords_builder.imaging import matching, preprocessing
from tfrecords_builder.records import joining, split
from tfrecords_builder.records.example import decode_pixels
from tfrecords_builder.records.identity import twins
from tfrecords_builder.records.identity.fingerprint import take_fingerprints
from tfrecords_builder.records.manifest import INDEX, MANIFEST, Manifest, damaged
from tfrecords_builder.records.split import SPLITS, UNLABELLED
from tfrecords_builder.records.tfrecord import DamagedRecord, read_record
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArg, PathArgs, as_list
from tfrecords_builder.util.result_folder import restore_if_killed

logger = logging.getLogger(__name__)

SPLIT_NAMES = (*reversed(SPLITS), UNLABELLED)


@dataclasses.dataclass(frozen=True, eq=False)
class Records:
    """Stored sources, or a selection of them: `records["train"]`, or `records[mask]`.

    Get them from `build_records` or `load_records`. Pixels stay on disk until they are read.

    Attributes:
        manifest: What the records say about themselves. Its counts are not those of a selection.
        shards: The TFRecord files.
        index: Arrays with one row a source: `id`, `split`, `label`, `position` (ICRS degrees),
            `noise`, and the rest that docs/records.md lists.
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
        """Select evenly spread sources, the same each time.

        Args:
            most: The greatest number to keep.

        Returns:
            The selection, in its old order.
        """
        step = max(1, math.ceil(len(self) / most))
        return self[::step]

    def unlabelled(self) -> Self:
        """The same sources, with their labels hidden."""
        hidden = {"label": np.full(len(self), -1), "split": np.full(len(self), UNLABELLED)}
        return dataclasses.replace(self, index=self.index | hidden)

    def with_labels(self, labels: Sequence[str] | Mapping[str, str]) -> Self:
        """The same sources with new labels. Nothing on disk changes.

        A source keeps its split. One that gains its first label is given a split, or is left out
        if its galaxy is held out.

        Args:
            labels: A class name for each source, or a mapping from some ids to their new names.
                An empty name makes a source unlabelled, and `FRI|bent` means one of these.

        Returns:
            Records whose classes are the names now in use.

        Raises:
            InputError: The number of labels is wrong, or an id is not among the sources.
        """
        if isinstance(labels, Mapping):
            labels = self._renamed(labels)
        if len(labels) != len(self):
            raise InputError(f"there are {len(labels)} `labels` for {len(self)} sources")
        spelling = unify_labels(map(str, labels))
        classes = sorted(set(spelling.values()) - {""})
        number_of = {name: number for number, name in enumerate(classes)} | {"": -1}
        numbers = np.array([number_of[spelling[str(label)]] for label in labels], int)

        splits = np.where(numbers >= 0, self.index["split"], UNLABELLED)
        is_new = (numbers >= 0) & (splits == UNLABELLED)
        leaks = np.zeros(len(self), bool)
        if is_new.any():
            keys = split.shuffle_keys(self.index["digest"].tolist(), self.manifest.seed)
            galaxies = self.index["position"], self.image_numbers(), self.manifest.separation
            splits = split.assign_splits(np.where(is_new, "", splits), keys, numbers, *galaxies)
            leaks = split.leaking(splits, *galaxies)
        changed = dataclasses.replace(self, index=self.index | {"label": numbers, "split": splits})
        return changed[~leaks]._recounted(classes)

    def _renamed(self, changes: Mapping[str, str]) -> list[str]:
        ids = self.index["id"].tolist()
        if unknown := changes.keys() - set(ids):
            raise InputError(f"`labels` names {min(unknown)!r}, and no source has that id")
        return [changes.get(id, name) for id, name in zip(ids, self.label_names, strict=True)]

    def _recounted(self, classes: list[str]) -> Self:
        counts = split.count_sources(self.index["split"], self.labels, classes)
        manifest = dataclasses.replace(self.manifest, classes=classes, counts=counts)
        return dataclasses.replace(self, manifest=manifest)

    def twins_of(self, others: Records) -> np.ndarray:
        """Which of these sources are also among other records.

        A twin lies within the records' separation of the other, or is a copy of its image, which
        may be flipped, turned, re-saved or re-cropped.

        Args:
            others: The records to look in.

        Returns:
            One boolean for each of these sources.
        """
        return twins.are_twins(self.identities, others.identities)

    def image_numbers(self) -> np.ndarray:
        """A number from 1 for each source, which all copies of one image share."""
        return twins.image_numbers(self.identities)

    def distinct(self) -> Self:
        """The sources without repeats: of the copies of one image or position, the first."""
        return self[twins.first_of_each(self.identities)]

    @functools.cached_property
    def identities(self) -> twins.Identities:
        """The positions, digests and fingerprints that tell these sources apart."""
        fingerprints = self.index.get("fingerprint")
        if fingerprints is None:  # Format 1 has none, and they are too slow to take on opening.
            fingerprints = take_fingerprints(self.iter_whole_images())
        positions, digests = self.index["position"], self.index["digest"]
        return twins.Identities(positions, digests, fingerprints, self.manifest.separation)

    @property
    def label_names(self) -> list[str]:
        """Each source's class, or "" if it is unlabelled."""
        return [self.classes[label] if label >= 0 else "" for label in self.labels]

    @property
    def classes(self) -> list[str]:
        """The names of the labels. A partial label, such as `FRI|bent`, is one of them."""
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
        """Read every record.

        Raises:
            InputError: A shard's checksums fail. The first such shard is named.
        """
        for _ in self._features():
            pass

    def iter_whole_images(self) -> Iterator[np.ndarray]:
        """The images at the sizes that they were stored in, with row 0 to the south.

        A source that is larger than the field has a wider square than the manifest's `side`. A
        beam-matched image gets its survey's noise, the same each time.
        """
        side = self.manifest.side
        kernel = self.noise_kernel(side) if self.index["noiseless"].any() else np.empty(0)
        for row, features in enumerate(self._features()):
            image = decode_pixels(features, self.manifest.pixels)
            if self.index["noiseless"][row]:
                rng = np.random.default_rng(self.index["digest"][row])
                white = rng.standard_normal(kernel.shape[1:] * 2, np.float32)
                noise = self.index["noise"][row] * matching.correlate(white, kernel)
                image = preprocessing.fit_square(image, side, 0) + noise
            yield image

    def iter_images(self) -> Iterator[np.ndarray]:
        """The images with their values as stored, each `(side, side, channels)`."""
        manifest = self.manifest
        shape = (manifest.side, manifest.side, manifest.channels)
        fill = np.nan if manifest.pixels == "float" else 0
        for image in self.iter_whole_images():
            square = preprocessing.fit_square(image, manifest.side, fill)
            yield np.broadcast_to(square.astype(image.dtype, copy=False), shape)

    def iter_levelled(self) -> Iterator[np.ndarray]:
        """`iter_images`, less each image's background: the images that `clip_noise` is for."""
        for image, background in zip(self.iter_images(), self.index["background"], strict=True):
            yield image - background if background else image

    def images(self) -> np.ndarray:
        """Read the images as they are stored.

        Returns:
            `(sources, side, side, channels)`: float32 in the files' units with NaN where blank,
            or uint8 from PNG and JPEG records.

        Raises:
            InputError: A shard is damaged.
        """
        manifest = self.manifest
        dtype = np.float32 if manifest.pixels == "float" else np.uint8
        shape = (manifest.side, manifest.side, manifest.channels)
        return np.fromiter(self.iter_images(), np.dtype((dtype, shape)), len(self))

    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """Read MNIST-style arrays. Images lose their background, and are clipped and cropped.

        Returns:
            The images, `(sources, field, field, channels)`: float32 in 0-1 from float records,
            and uint8 from PNG and JPEG records. Then the one-hot labels, in which an unlabelled
            source has a row of zeros.

        Raises:
            InputError: A shard is damaged.
        """
        manifest = self.manifest
        is_float = manifest.pixels == "float"
        shape = (len(self), manifest.field, manifest.field, manifest.channels)
        images = np.empty(shape, np.float32 if is_float else np.uint8)
        noises = self.clip_noise
        for row, image in enumerate(self.iter_levelled()):
            image = preprocessing.fit_square(image, manifest.field, 0)
            if is_float:
                image = preprocessing.scale(preprocessing.clip(image, noises[row]))
            images[row] = image
        one_hot = self.labels[:, None] == np.arange(len(self.classes))
        return images, one_hot.astype(np.float32)


def load_records(*folders: PathArg) -> Records:
    """Open one records folder, or several as one.

    Several must agree in pixel format, scale and beam. Their classes are joined by name, and a
    training source that another folder holds out is left out.

    Args:
        *folders: What `build_records` wrote.

    Returns:
        The records. Their pixels stay on disk until they are read.

    Raises:
        InputError: A folder holds no records or damaged ones, or the folders do not agree.
    """
    if not folders:
        raise InputError("no records folder was given")
    parts = [_open(Path(folder)) for folder in dict.fromkeys(folders)]
    return parts[0] if len(parts) == 1 else join_records(parts)


def as_records(records: Records | PathArgs) -> Records:
    """Records as they are, or those in the folders that are named."""
    return records if isinstance(records, Records) else load_records(*as_list(records))


def _open(folder: Path) -> Records:
    restore_if_killed(folder / MANIFEST)
    manifest = Manifest.read(folder)
    shards = [folder / Path(name).name for name in manifest.shards]
    for shard, length in zip(shards, manifest.shards.values(), strict=True):
        if not shard.is_file() or shard.stat().st_size != length:
            raise damaged(shard)
    try:
        with (folder / INDEX).open("rb") as file:
            index = dict(np.load(file, allow_pickle=False))
    except OSError, ValueError, EOFError, zipfile.BadZipFile:
        raise damaged(folder / INDEX) from None
    if manifest.format_version == 1:  # It took every image's sky to be at zero.
        index["background"] = np.zeros_like(index["noise"])
    return Records(manifest, shards, index)


def join_records(parts: Sequence[Records]) -> Records:
    """Several sets of records as one, as `load_records` describes."""
    classes, numbers = join_classes([part.classes for part in parts])
    shards: list[Path] = []
    indices = []
    for part, class_numbers in zip(parts, numbers, strict=True):
        names = f"{parts[0].shards[0].parent} and {part.shards[0].parent}"
        joining.refuse_unlike(parts[0].manifest, part.manifest, names)
        changed = {
            "label": np.array([*class_numbers, -1])[part.labels],  # -1 stays -1.
            "shard": part.index["shard"] + len(shards),
            "fingerprint": part.identities.fingerprints,
        }
        indices.append(part.index | changed)
        shards += part.shards
    index = {name: np.concatenate([part[name] for part in indices]) for name in indices[0]}
    joined = Records(joining.join_manifests([part.manifest for part in parts]), shards, index)

    galaxies = index["position"], joined.image_numbers(), joined.manifest.separation
    leaks = split.leaking(index["split"], *galaxies)
    if leaks.any():
        logger.warning("Left out %d sources that other records hold out.", leaks.sum())
    return joined[~leaks]._recounted(classes)
