"""Reads parts of an array that lies uncompressed in a file, in little memory."""

import math
import mmap
from pathlib import Path
from typing import Literal

import numpy as np

from tfrecords_builder.util.errors import UnusableImage

# A map of a whole mosaic would break a cap on memory, so only a window of the file is mapped.
_LONGEST_READ_BYTES = 32_000_000
_MARGIN_BYTES = 16_000_000  # On each side of a read, for its neighbours.


class RawArray:
    """Indexed with one whole number or plain slice for each axis, it gives a copy of that part."""

    def __init__(
        self,
        path: Path,
        offset: int,
        shape: tuple[int, ...],
        dtype: np.dtype,
        order: Literal["C", "F"] = "C",
    ) -> None:
        self.shape, self.dtype = shape, dtype
        self._offset = offset
        self._end = offset + math.prod(shape) * dtype.itemsize
        self._strides = [
            dtype.itemsize * math.prod(shape[axis + 1 :] if order == "C" else shape[:axis])
            for axis in range(len(shape))
        ]
        self._window: tuple[int, mmap.mmap] | None = None
        check_length(path.stat().st_size, self._end)
        self._file = path.open("rb", buffering=0)

    def __getitem__(self, index: tuple[int | slice, ...]) -> np.ndarray:
        first, lengths, strides = self._offset, [], []
        for part, length, stride in zip(index, self.shape, self._strides, strict=True):
            chosen = range(length)[part]
            if isinstance(chosen, range):
                first += chosen.start * stride
                lengths.append(len(chosen))
                strides.append(chosen.step * stride)
            else:
                first += chosen * stride
        result = np.empty(lengths, self.dtype.newbyteorder("="))
        if result.size:
            self._fill(result, first, strides)
        return result

    def _fill(self, result: np.ndarray, first: int, strides: list[int]) -> None:
        """Copy in the values that start at the byte `first`, in halves if they lie far apart."""
        reaches = [(n - 1) * stride for n, stride in zip(result.shape, strides, strict=True)]
        if sum(reaches) > _LONGEST_READ_BYTES:
            axis = reaches.index(max(reaches))
            half = result.shape[axis] // 2
            near, far = np.split(result, [half], axis)
            self._fill(near, first, strides)
            self._fill(far, first + half * strides[axis], strides)
            return
        start, window = self._window_over(first, first + sum(reaches) + self.dtype.itemsize)
        result[...] = np.ndarray(result.shape, self.dtype, window, first - start, strides)

    def _window_over(self, first: int, end: int) -> tuple[int, mmap.mmap]:
        window = self._window
        if window is None or first < window[0] or end > window[0] + len(window[1]):
            start = max(first - _MARGIN_BYTES, 0)
            start -= start % mmap.ALLOCATIONGRANULARITY
            length = min(end + _MARGIN_BYTES, self._end) - start
            mapped = mmap.mmap(self._file.fileno(), length, access=mmap.ACCESS_READ, offset=start)
            self._window = window = (start, mapped)
        return window

    def close(self) -> None:
        if self._window:
            self._window[1].close()
        self._window = None
        self._file.close()


def check_length(length: int, needed: int) -> None:
    if length < needed:
        raise UnusableImage(f"truncated: it has {length:,} bytes and its header needs {needed:,}")
