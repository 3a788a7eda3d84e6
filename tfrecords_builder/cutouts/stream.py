"""Reads many cutouts, a chunk at a time."""

from collections.abc import Iterator, Sequence
from functools import partial

from tfrecords_builder.cutouts.cutout import Cutout, Location, mosaic_band, read_cutouts
from tfrecords_builder.parallel import CHUNK, map_in_order
from tfrecords_builder.source import Source


def stream_cutouts(
    sources: Sequence[Source], locations: Sequence[Location], side: int
) -> Iterator[dict[int, Cutout | str]]:
    """Chunks that map a row to its cutout or the reason for none, mosaic by mosaic."""
    order = sorted(range(len(sources)), key=lambda row: mosaic_band(locations[row]))
    chunks = (
        {row: (sources[row], locations[row]) for row in order[start : start + CHUNK]}
        for start in range(0, len(order), CHUNK)
    )
    return map_in_order(partial(_read, side=side), chunks, len(sources))


def _read(chunk: dict[int, tuple[Source, Location]], side: int) -> dict[int, Cutout | str]:
    return dict(zip(chunk, read_cutouts(list(chunk.values()), side), strict=True))
