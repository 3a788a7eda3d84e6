"""The finished chunks of a long run, kept on disk so that the same command can go on from them."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from tfrecords_builder.records.tfrecord import DamagedRecord, encode_record, read_record
from tfrecords_builder.util.atomic import claimed, naming_full_disk
from tfrecords_builder.util.errors import InputError

_OPENING = b"journal"  # A short first entry, which tells a journal from any other file.


class Journal:
    """Named arrays by key, in an append-only file. A torn last entry is dropped."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._places = file, {}
        file.seek(end := 0)
        with suppress(DamagedRecord):
            while True:
                self._places[read_record(file)["key"][0]] = end
                end = file.tell()
        if not self._places and file.seek(0, io.SEEK_END):
            raise InputError(f"{file.name} is in the way, and is no record of a run; move it")
        file.truncate(end)
        self.is_empty = not self._places.keys() - {_OPENING}
        if not self._places:
            self._write(_OPENING, b"")

    def get(self, key: bytes) -> dict[str, np.ndarray] | None:
        if key not in self._places:
            return None
        self._file.seek(self._places[key])
        with np.load(io.BytesIO(read_record(self._file)["arrays"][0])) as arrays:
            return dict(arrays)

    def add(self, key: bytes, arrays: dict[str, np.ndarray]) -> None:
        packed = io.BytesIO()
        np.savez_compressed(packed, allow_pickle=False, **arrays)
        self._write(key, packed.getvalue())
        self.is_empty = False

    def _write(self, key: bytes, packed: bytes) -> None:
        self._file.write(encode_record({"key": [key], "arrays": [packed]}))
        self._file.flush()


@contextmanager
def journal_of(result: Path) -> Iterator[Journal]:
    """The journal beside `result`. It is removed if the block succeeds, or it holds nothing.

    Raises:
        InputError: Another run is writing `result`, or another file has the journal's name.
    """
    path = result.with_name(f"{result.name}.progress")
    with claimed(result), naming_full_disk(result):
        journal = None
        try:
            with path.open("a+b") as file:
                yield (journal := Journal(file))
        except BaseException:
            if journal and journal.is_empty:
                path.unlink()
            raise
        path.unlink()
