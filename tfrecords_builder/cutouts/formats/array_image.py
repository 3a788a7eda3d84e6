"""Images that are kept as arrays: one to a file, or in stacks of many."""

import functools
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfrecords_builder.cutouts.formats import array_file
from tfrecords_builder.cutouts.formats.array_file import ArrayInfo
from tfrecords_builder.cutouts.formats.image import SkyImage
from tfrecords_builder.cutouts.formats.picture import without_spare_channels
from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import UnusableImage

_CHANNEL_COUNTS = (1, 3, 4)
_SMALLEST_SIDE = 8


class _Stack(NamedTuple):
    """An array of images. `axes` has a letter for each: n(umber), y, x and c(hannel)."""

    axes: str
    info: ArrayInfo

    def length(self, axis: str) -> int:
        return self.info.shape[self.axes.index(axis)] if axis in self.axes else 1

    @property
    def is_picture(self) -> bool:
        return self.info.dtype == np.uint8 or self.length("c") > 1


def count_images(path: Path) -> dict[str, int]:
    """The arrays of a .npy, .npz or HDF5 file that hold images, and how many each one holds.

    An image is `(height, width)` or `(height, width, channels)`. A stack has one more axis in
    front, and may also have its channels before its rows.

    Raises:
        UnusableImage: The file is damaged.
    """
    return {name: stack.length("n") for name, stack in _stacks(path).items()}


def holds_pictures(path: Path) -> bool:
    """Whether a file's images are bytes or in colour. Any others are treated as FITS pixels."""
    return any(stack.is_picture for stack in _stacks(path).values())


class ArrayImage(SkyImage):
    """One image of a file of arrays, with its rows in their stored order.

    `item` is the array's name and the image's number in it. A file with one image needs none.
    """

    def __init__(self, path: Path, item: tuple[str, int] | None = None) -> None:
        stacks = _stacks(path)
        name, self._number = item or _only_item(stacks)
        if name not in stacks or not 0 <= self._number < stacks[name].length("n"):
            raise UnusableImage(f"it has no image {self._number} in an array named {name!r}")
        stack = stacks[name]
        self._axes, self.is_picture = stack.axes, stack.is_picture
        self.shape = (stack.length("y"), stack.length("x"))
        limits.enforce(max(self.shape), limits.FITS_SIDE, "{} pixels wide", UnusableImage)
        self._levels: np.ndarray | None = None
        with array_file.reading_arrays(), ExitStack() as opened:
            self._array = array_file.open_array(path, name, opened)
            if stack.length("c") > 1:
                self._levels = self._colour_levels()
                self.shape = self._levels.shape
            self._opened = opened.pop_all()

    def _colour_levels(self) -> np.ndarray:
        area = self.shape[0] * self.shape[1]
        limits.enforce(area, limits.DECODED_PIXELS, "it has {} pixels", UnusableImage)
        levels = self._read(slice(None), slice(None), channels=slice(None))
        levels = np.moveaxis(levels, self._axes.removeprefix("n").index("c"), -1)
        if levels.dtype.kind == "f" and not (levels > 1).any():
            levels = levels * 255
        return without_spare_channels(levels)

    def _read(self, rows: slice, columns: slice, channels: int | slice = 0) -> np.ndarray:
        parts = {"n": self._number, "y": rows, "x": columns, "c": channels}
        return self._array[tuple(parts[axis] for axis in self._axes)]

    def __getitem__(self, rows_and_columns: tuple[slice, slice]) -> np.ndarray:
        with array_file.reading_arrays(), np.errstate(over="ignore"):
            if self._levels is None:
                return self._read(*rows_and_columns).astype(np.float32)
            return self._levels[rows_and_columns].astype(np.float32)

    def close(self) -> None:
        self._opened.close()


def _only_item(stacks: dict[str, _Stack]) -> tuple[str, int]:
    count = sum(stack.length("n") for stack in stacks.values())
    if count == 0:
        raise UnusableImage("it holds no array of numbers with the shape of an image")
    if count > 1:
        raise UnusableImage(f"it holds {count:,} images; give the file itself as an input")
    return next(name for name, stack in stacks.items() if stack.length("n")), 0


def _stacks(path: Path) -> dict[str, _Stack]:
    state = path.stat()
    return _stacks_of_version(path.absolute(), state.st_size, state.st_mtime_ns)


@functools.lru_cache(16)
def _stacks_of_version(path: Path, _size: int, _changed: int) -> dict[str, _Stack]:
    arrays = array_file.list_arrays(path)
    found = {name: _Stack(axes, info) for name, info in arrays.items() if (axes := _axes(info))}
    # Beside a stack, an array with two axes is a table, such as one-hot labels.
    if any("n" in stack.axes for stack in found.values()):
        return {name: stack for name, stack in found.items() if stack.axes != "yx"}
    return found


def _axes(info: ArrayInfo) -> str | None:
    """What each axis of an array stands for, or None if it cannot hold images."""
    if info.dtype.kind not in "iuf":
        return None
    for axes in ("yx", "yxc", "nyx", "nyxc", "ncyx"):
        if len(axes) == len(info.shape):
            stack = _Stack(axes, info)
            is_wide = min(stack.length("y"), stack.length("x")) >= _SMALLEST_SIDE
            if is_wide and stack.length("c") in _CHANNEL_COUNTS:
                return axes
    return None
