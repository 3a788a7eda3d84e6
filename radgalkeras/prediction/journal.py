"""The finished chunks of a long run, kept on disk so that the same command can go on from them."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from tfrecords_builder.records.tfrecord import DamagedRecord, encode_record, read_record
from tfrecords_builder.util.atomic import naming_full_disk


class Journal:
    """Named arrays by key, in an append-only file. A torn last entry is dropped."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._places = file, {}
        file.seek(end := 0)
        with suppress(DamagedRecord):
            while True:
                self._places[read_record(file)["key"][0]] = end
                end = file.tell()
        file.truncate(end)

    def get(self, key: bytes) -> dict[str, np.ndarray] | None:
        if key not in self._places:
            return None
        self._file.seek(self._places[key])
        with np.load(io.BytesIO(read_record(self._file)["arrays"][0])) as arrays:
            return dict(arrays)

    def add(self, key: bytes, arrays: dict[str, np.ndarray]) -> None:
        packed = io.BytesIO()
        np.savez_compressed(packed, allow_pickle=False, **arrays)
        self._file.write(encode_record({"key": [key], "arrays": [packed.getvalue()]}))
        self._file.flush()


@contextmanager
def journal_of(result: Path) -> Iterator[Journal]:
    """The journal beside `result`. It is removed if the block succeeds, or it holds nothing."""
    path = result.with_name(f"{result.name}.progress")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with naming_full_disk(result), path.open("a+b") as file:
            yield Journal(file)
    except BaseException:
        if path.is_file() and not path.stat().st_size:
            path.unlink()
        raise
    path.unlink()
