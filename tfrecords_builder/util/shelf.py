"""A list that waits on the disk."""

import io
import pickle
import tempfile
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from astropy.utils.masked import Masked


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        """Left to themselves, astropy's masked times and quantities would lose their masks."""
        return (
            (Masked, (value.unmasked, value.mask)) if isinstance(value, Masked) else NotImplemented
        )


class Shelf[Item]:
    """Items to add, and then to go through any number of times. Close it afterwards.

    The first stays in memory. The rest go to a file in `folder` that has no name, so not even a
    killed run leaves it behind, and nobody else can change what is read back.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._first: list[Item] = []
        self._starts: list[int] = []

    @cached_property
    def _file(self) -> IO[bytes]:
        return tempfile.TemporaryFile(dir=self._folder)

    def append(self, item: Item) -> None:
        if not self._first:
            self._first.append(item)
            return
        self._starts.append(self._file.seek(0, io.SEEK_END))
        _Pickler(self._file).dump(item)

    def __len__(self) -> int:
        return len(self._first) + len(self._starts)

    def __iter__(self) -> Iterator[Item]:
        yield from self._first
        for start in self._starts:
            self._file.seek(start)
            yield pickle.load(self._file)

    def close(self) -> None:
        if self._starts:
            self._file.close()
