"""The second pass of writing records: spooled records are dealt into each split's shards."""

import os
from contextlib import ExitStack
from itertools import batched
from pathlib import Path

import numpy as np

from tfrecords_builder.records.manifest import INDEX
from tfrecords_builder.records.spool import spool_file
from tfrecords_builder.util import parallel
from tfrecords_builder.util.parallel import CHUNK

SHARD_BYTES = 64_000_000


def write_shards(folder: Path, lengths: np.ndarray, index: dict[str, np.ndarray]) -> dict[str, int]:
    """Move the spooled records into shards and write their index. An empty split drops a source.

    Args:
        folder: Where the spool is. It is deleted as it is read.
        lengths: The bytes of each source's record.
        index: The sources' columns, in the order of the spool.

    Returns:
        The shards' names, and their sizes in bytes.
    """
    is_kept = index["split"] != ""
    names, places = _plan_shards(lengths, index["split"])
    shard = places["shard"]
    last_sources = {number: source for source, number in enumerate(shard) if is_kept[source]}
    for name in names:
        (folder / name).touch()

    def deal(sources: tuple[int, ...]) -> None:
        spooled = spool_file(folder, sources[0])
        with spooled.open("rb") as records, ExitStack() as stack:
            numbers = {shard[source] for source in sources if is_kept[source]}
            files = {n: stack.enter_context((folder / names[n]).open("r+b")) for n in numbers}
            for source in sources:
                record = records.read(lengths[source])
                if is_kept[source]:
                    files[shard[source]].seek(places["offset"][source])
                    files[shard[source]].write(record)
            for number, file in files.items():
                if last_sources[number] in sources:  # The disk takes it while others are dealt.
                    os.fsync(file)
        spooled.unlink()

    with parallel.threads() as engine:
        list(engine.map(deal, batched(range(len(lengths)), CHUNK, strict=False)))

    kept = np.flatnonzero(is_kept)
    as_stored = kept[np.argsort(shard[kept], kind="stable")]
    save_arrays(folder / INDEX, {name: rows[as_stored] for name, rows in (index | places).items()})
    return {name: (folder / name).stat().st_size for name in names}


def _plan_shards(
    lengths: np.ndarray, splits: np.ndarray
) -> tuple[list[str], dict[str, np.ndarray]]:
    """The shards' names, and each source's `shard`, `row` in it and byte `offset`."""
    names: list[str] = []
    shard, row, offset = np.zeros((3, len(splits)), np.int64)
    for split in sorted(set(splits) - {""}):
        members = np.flatnonzero(splits == split)
        starts = np.cumsum(lengths[members]) - lengths[members]
        _, first, number = np.unique(starts // SHARD_BYTES, return_index=True, return_inverse=True)
        shard[members] = len(names) + number
        row[members] = np.arange(len(members)) - first[number]
        offset[members] = starts - starts[first][number]
        names += [f"{split}-{n:05}-of-{len(first):05}.tfrecord" for n in range(len(first))]
    return names, {"shard": shard, "row": row, "offset": offset}


def save_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    np.savez(path, allow_pickle=False, **arrays)
