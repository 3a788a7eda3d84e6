"""Writes records in two passes, because the split depends on what the images turn out to hold.

The first pass encodes every source into spool files, in parallel. The second deals the finished
records into each split's shards, deleting the spool as it goes.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfrecords_builder.cutouts.cutting import Location, read_cutouts
from tfrecords_builder.imaging.matching import Target, match
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.records.example import PixelFormat, encode_example
from tfrecords_builder.util.parallel import CHUNK, Engine
from tfrecords_builder.util.progress import progress_bar

SHARD_BYTES = 64_000_000

SPOOLED = np.dtype(
    [
        ("length", "i8"),  # Of the record, or 0 if the source has none.
        ("side", "i4"),
        ("channels", "i4"),
        ("position", "f8", 2),
        ("noise", "f4"),
        ("noiseless", "?"),
        ("pixel_scale", "f4"),
        ("beam", "f4", 2),
        ("digest", "u8"),
        ("survey", "O"),
        ("reason", "O"),
    ]
)


class _Chunk(NamedTuple):
    spool: Path
    located: Sequence[tuple[Source, Location]]
    labels: list[int]
    side: int
    pixels: PixelFormat
    target: Target | None


def _spool_file(folder: Path, row: int) -> Path:
    return folder / f"{row // CHUNK}.spool"


def _spool_chunk(chunk: _Chunk) -> np.ndarray:
    rows: list[tuple[object, ...]] = []
    cutouts = read_cutouts(chunk.located, chunk.side)
    with chunk.spool.open("wb") as file:
        for (source, _), label, cutout in zip(chunk.located, chunk.labels, cutouts, strict=True):
            digest = 0
            if not isinstance(cutout, str):
                digest = cutout.digest  # Before matching, which leaves it the same galaxy.
                cutout = match(cutout, chunk.target, chunk.side) if chunk.target else cutout
            if isinstance(cutout, str):
                rows.append((0, 0, 0, (source.ra, source.dec), 0, 0, 0, 0, digest, "", cutout))
                continue
            length = file.write(encode_example(source, cutout, label, chunk.pixels))
            side, _, channels = cutout.pixels.shape
            position = (cutout.ra, cutout.dec)
            measured = (cutout.noise, cutout.is_noiseless, cutout.pixel_scale, cutout.beam, digest)
            rows.append((length, side, channels, position, *measured, cutout.survey, ""))
    return np.array(rows, SPOOLED)


def spool(
    folder: Path,
    located: Sequence[tuple[Source, Location]],
    labels: np.ndarray,
    side: int,
    pixels: PixelFormat,
    target: Target | None,
    engine: Engine,
) -> np.ndarray:
    """Encode the sources into `folder`, and give a `SPOOLED` row for each."""

    def chunks() -> Iterator[_Chunk]:
        for start in range(0, len(located), CHUNK):
            rows = slice(start, start + CHUNK)
            file = _spool_file(folder.absolute(), start)
            yield _Chunk(file, located[rows], labels[rows].tolist(), side, pixels, target)

    done = []
    with progress_bar("Reading images", len(located)) as advance:
        for rows in engine.map(_spool_chunk, chunks()):
            done.append(rows)
            advance(len(rows))
    return np.concatenate(done)


def write_shards(
    folder: Path, lengths: np.ndarray, splits: np.ndarray
) -> tuple[list[str], dict[str, np.ndarray]]:
    """Move spooled records into shards, dropping those whose split is empty.

    Gives the shards' names, and each source's `shard`, `row` in it and byte `offset`.
    """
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

    for _, chunk in groupby(range(len(splits)), key=lambda source: source // CHUNK):
        sources = list(chunk)
        spooled = _spool_file(folder, sources[0])
        with spooled.open("rb") as records, ExitStack() as stack:
            files = {
                number: stack.enter_context((folder / names[number]).open("ab"))
                for number in {shard[source] for source in sources if splits[source]}
            }
            for source in sources:
                record = records.read(lengths[source])
                if splits[source]:
                    files[shard[source]].write(record)
        spooled.unlink()
    return names, {"shard": shard, "row": row, "offset": offset}
