"""A hashed record of the sources that a model has seen, so that they are never scored."""

import base64
import dataclasses
import math
from typing import Self

import numpy as np

from tfrecords_builder.imaging import sky
from tfrecords_builder.records.reader import Records

_CELLS_PER_SEPARATION = 30
_CHUNK = 256


@dataclasses.dataclass(frozen=True)
class Seen:
    """Hashes of pixels, and of the small cells of sky that hold the sources, as base64."""

    pixels: str
    cells: str
    separation: float

    @classmethod
    def of(cls, *parts: Records) -> Self:
        separation = parts[0].manifest.separation
        positions, digests = (
            np.concatenate([part.index[name] for part in parts]) for name in ("position", "digest")
        )
        cells = np.empty(0, np.uint64)
        if separation:
            cells, _ = _cells_around(positions[sky.is_known(positions)], separation, 0)
        return cls(_pack(digests), _pack(cells), separation)

    def includes(self, records: Records) -> np.ndarray:
        """Which sources have pixels that were seen, or lie near a source that was.

        Near means within `separation`, less at most 5% for the size of a cell. So whatever the
        split kept apart is never counted.
        """
        found = np.isin(records.index["digest"], _unpack(self.pixels))
        seen_cells, positions = _unpack(self.cells), records.index["position"]
        known = np.flatnonzero(sky.is_known(positions) & bool(len(seen_cells)))
        limit = sky.chord(self.separation * (1 - 0.75 / _CELLS_PER_SEPARATION))
        for start in range(0, len(known), _CHUNK):
            rows = known[start : start + _CHUNK]
            cells, centres = _cells_around(positions[rows], self.separation, _CELLS_PER_SEPARATION)
            nearest = np.searchsorted(seen_cells, cells).clip(max=len(seen_cells) - 1)
            source, cell = np.nonzero(seen_cells[nearest] == cells)
            gap = sky.unit_vectors(centres[source, cell]) - sky.unit_vectors(
                positions[rows[source]]
            )
            found[rows[source[np.linalg.norm(gap, axis=1) <= limit]]] = True
        return found


def _cells_around(
    positions: np.ndarray, separation: float, reach: int
) -> tuple[np.ndarray, np.ndarray]:
    """The hashes and centres of the cells up to `reach` cells from each position's own."""
    height = separation / _CELLS_PER_SEPARATION / 3600
    offsets = np.arange(-reach, reach + 1)
    ra, dec = positions.T[..., None, None]
    band = (np.floor((dec + 90) / height) + offsets[:, None]).clip(0, math.ceil(180 / height) - 1)
    band_dec = (band + 0.5) * height - 90
    per_band = np.ceil(360 / height * np.cos(np.radians(band_dec))).clip(1)
    column = (np.floor(ra / 360 * per_band) + offsets) % per_band
    number = band.astype(np.uint64) << np.uint64(32) | column.astype(np.uint64)
    hashes = (number * np.uint64(0x9E3779B97F4A7C15)) ^ (number >> np.uint64(29))
    centres = np.stack(np.broadcast_arrays((column + 0.5) / per_band * 360, band_dec), axis=-1)
    shape = (len(positions), len(offsets) ** 2)
    return hashes.reshape(shape), centres.reshape(*shape, 2)


def _pack(hashes: np.ndarray) -> str:
    return base64.b64encode(np.unique(hashes).astype("<u8").tobytes()).decode()


def _unpack(text: str) -> np.ndarray:
    return np.frombuffer(base64.b64decode(text), "<u8")
