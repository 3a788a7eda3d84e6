"""Stacks of images in .npy, .npz and HDF5 files, with the labels that are stored beside them."""

import functools
import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from astropy.table import Table

from tfrecords_builder.catalogue.catalogue import from_table
from tfrecords_builder.catalogue.splits import split_mentioned, splits_among
from tfrecords_builder.catalogue.tables import cells
from tfrecords_builder.catalogue.tables.names import words_of
from tfrecords_builder.cutouts.formats.array_file import list_arrays, read_array
from tfrecords_builder.cutouts.formats.array_image import count_images
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import InputError, UnusableImage

logger = logging.getLogger(__name__)

# What an array is called, less the words that it shares with its stack's name.
_USUAL_NAMES = {
    "label": "label labels y ans target targets class classes labelliterature morphology",
    "id": "id ids name names objectid objid filename filenames",
    "ra": "ra",
    "dec": "dec",
    "split": "split splits splitliterature",
    "class names": "classnames labelnames targetnames classes",
}
_KNOWN_NAMES = {name for names in _USUAL_NAMES.values() for name in names.split()}
_NOT_THE_SKY = {"mask", "masks", "weight", "weights", "ivar", "rms", "psf", "seg", "segmentation"}


class _Array(NamedTuple):
    file: Path
    name: str
    shape: tuple[int, ...]

    @property
    def title(self) -> str:
        """The array of a .npy file goes by the file's name."""
        return self.name or self.file.stem

    def read(self) -> np.ndarray:
        return np.atleast_1d(read_array(self.file, self.name))


def sources_in_arrays(path: Path, chosen: Mapping[str, str]) -> list[Source]:
    """A source for each image in a file of arrays, and none if it holds only labels or the like.

    Args:
        path: A .npy, .npz or HDF5 file. The labels of a .npy file are in another beside it.
        chosen: The array that the user named for each role, or "" to ignore the role.

    Raises:
        InputError: The labels cannot be read.
    """
    try:
        counts = count_images(path)
        arrays = [_Array(path, name, info.shape) for name, info in list_arrays(path).items()]
    except UnusableImage, OSError:  # Its row will say what is wrong.
        return [Source(path.stem, file=path)]
    stacks = [array for array in arrays if array.name in counts]
    stacks = [each for each in stacks if not _NOT_THE_SKY & set(words_of(each.name))] or stacks
    limits.enforce(sum(counts.values()), limits.TABLE_ROWS, "it has {} images")
    others = [array for array in arrays if array.name not in counts]
    if not stacks or _labels_another_file(stacks[0]):
        return []
    if not others and sum(counts.values()) == 1:
        return [Source(path.stem, file=path)]

    by_group = defaultdict(list)
    for array in others:
        by_group[PurePosixPath(array.name).parent].append(array)
    files_split = _splits_of_files(path.parent.absolute(), path.parent.stat().st_mtime_ns)
    sources = []
    for stack in stacks:
        beside = by_group.get(PurePosixPath(stack.name).parent, others)
        beside = beside if stack.name else _files_beside(stack, chosen)
        table = _table_of(stack, counts[stack.name], beside, chosen)
        split = split_mentioned(stack.name) or files_split.get(path.name, "")
        listed = from_table(table, Path(), {}, "deg").sources
        sources += [source._replace(split=source.split or split, file=path) for source in listed]
    return sources


@functools.lru_cache(4)  # A folder may hold thousands of these files.
def _splits_of_files(folder: Path, _changed: int) -> dict[str, str]:
    return splits_among(file.name for file in folder.iterdir())


@functools.lru_cache(4)
def _files_named_with(words: frozenset[str], folder: Path, _changed: int) -> list[Path]:
    """The folder's .npy files whose names hold one of `words`."""
    files = sorted(folder.glob("*.npy"))
    return [file for file in files if words & {*_words(file.stem), "".join(_words(file.stem))}]


def _words(title: str) -> list[str]:
    return [split_mentioned(word) or word for word in words_of(title)]


def _own_name(title: str, stack_title: str) -> str:
    """Beside x_train, y_train is "y" and y_test is "ytest"."""
    shared = set(_words(stack_title))
    return "".join(word for word in _words(title) if word not in shared)


def _files_beside(stack: _Array, chosen: Mapping[str, str]) -> list[_Array]:
    known = _KNOWN_NAMES | {_own_name(name, stack.title) for name in chosen.values()}
    words = known | {word for name in chosen.values() for word in _words(name)}
    folder = stack.file.parent.absolute()
    files = _files_named_with(frozenset(words), folder, folder.stat().st_mtime_ns)
    wanted = [file for file in files if _own_name(file.stem, stack.title) in known - {""}]
    return [_Array(file, "", list_arrays(file)[""].shape) for file in wanted]


def _labels_another_file(array: _Array) -> bool:
    """One-hot labels of many classes have the shape of an image."""
    label_words = _USUAL_NAMES["label"].split()
    if array.name or len(array.shape) != 2 or not set(label_words) & set(words_of(array.title)):
        return False
    return any(
        _own_name(array.title, file.stem) in label_words
        and count_images(file).get("") == array.shape[0]
        for file in array.file.parent.glob("*.npy")
    )


def _table_of(
    stack: _Array, count: int, beside: Iterable[_Array], chosen: Mapping[str, str]
) -> Table:
    """A row for each image of a stack, from the arrays that have a value for each."""
    by_name = {_own_name(array.title, stack.title): array for array in beside}
    if stack.name == "arr_0" and by_name.keys() == {"1"}:  # numpy.savez(file, images, labels)
        by_name = {"label": by_name["1"]}
    fitting = {name: each for name, each in by_name.items() if (each.shape or (1,))[0] == count}
    stem = "-".join(filter(None, [stack.file.stem, stack.name]))
    ids = [f"{stem}-{number}" for number in range(count)] if count > 1 else [stem]
    table = Table({"id": ids, "stack_array": [stack.name] * count, "stack_index": range(count)})
    for role in ("label", "id", "ra", "dec", "split"):
        if role in chosen:
            wanted = [_own_name(chosen[role], stack.title)]
            if chosen[role] and wanted[0] not in fitting:
                raise InputError(f"no array {chosen[role]!r} has a value for each image of {stem}")
        else:
            wanted = _USUAL_NAMES[role].split()
        array = next((fitting[name] for name in wanted if name in fitting), None)
        if array and role == "label":
            table[role] = _labels(array, _class_names(by_name, array))
        elif array and len(array.shape) < 2:
            table[role] = array.read()
    if "label" not in {*table.colnames, *chosen}:
        _refuse_labels_of_another_length(by_name, stack, count)
    if not {"ra", "dec"} <= set(table.colnames):
        table.remove_columns({"ra", "dec"} & set(table.colnames))
    return table


def _refuse_labels_of_another_length(
    by_name: Mapping[str, _Array], stack: _Array, count: int
) -> None:
    for name in ("label", "labels", "y"):
        array = by_name.get(name)
        if array and count > 1 and split_mentioned(array.title) == split_mentioned(stack.title):
            raise InputError(
                f"{stack.title} has {count} images, but {array.title} has the shape {array.shape}; "
                "correct it, or ignore it with `columns={'label': ''}`"
            )


def _class_names(by_name: Mapping[str, _Array], labels: _Array) -> list[str]:
    for name in _USUAL_NAMES["class names"].split():
        if name in by_name and by_name[name] != labels:
            return list(map(cells.cell_text, by_name[name].read().tolist()))
    return []


def _labels(array: _Array, class_names: list[str]) -> list[str]:
    """Labels from text, class numbers or one-hot rows. A negative number or NaN is no label."""
    values = array.read()
    if values.shape[1:] == (1,):
        values = values[:, 0]
    if values.ndim == 1 and values.dtype.kind not in "iuf":
        return list(map(cells.cell_text, values.tolist()))
    if values.ndim == 2 and np.isin(values, (0, 1)).all() and (values.sum(axis=1) <= 1).all():
        values = np.where(values.any(axis=1), values.argmax(axis=1), -1)
    if values.ndim != 1 or (values % 1 > 0).any():
        logger.warning("%s does not give one class an image, so it is not used.", array.title)
        return [""] * len(values)
    numbers = np.nan_to_num(values, nan=-1).astype(int).tolist()
    if class_names and max(numbers) >= len(class_names):
        raise InputError(
            f"{array.title} holds class {max(numbers)}, but the {len(class_names)} names of "
            "classes count from 0"
        )
    names = dict(enumerate(class_names))
    return [names.get(number, str(number)) if number >= 0 else "" for number in numbers]
