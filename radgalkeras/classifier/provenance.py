"""A hashed record of the sources that a model has seen, so that they are never scored."""

import base64
import dataclasses
import math
import zlib
from typing import Self

import numpy as np

from tfrecords_builder.imaging import sky
from tfrecords_builder.records.identity.fingerprint import FINGERPRINT
from tfrecords_builder.records.identity.twins import copies_among
from tfrecords_builder.records.reader import Records

_CELLS_PER_SEPARATION = 30
_CHUNK = 256
_MOST_FINGERPRINTS = 10_000_000  # A forged model file cannot unpack to more.


@dataclasses.dataclass(frozen=True)
class Seen:
    """What identifies the sources, as base64. No image can be redrawn from it.

    Attributes:
        pixels: Hashes of their pixels.
        cells: Hashes of the small cells of sky that hold them.
        separation: Within this many arcseconds, another source is the same galaxy.
        placed: The fingerprints of the sources that have a position. Format 1 has none.
        unplaced: The fingerprints of the others.
    """

    pixels: str
    cells: str
    separation: float
    placed: str = ""
    unplaced: str = ""

    @classmethod
    def of(cls, *parts: Records) -> Self:
        """The record of all the sources in these `parts`."""
        separation = parts[0].manifest.separation
        positions = np.concatenate([part.index["position"] for part in parts])
        digests = np.concatenate([part.index["digest"] for part in parts])
        cells = np.empty(0, np.uint64)
        if separation:
            cells, _ = _cells_around(positions[sky.is_known(positions)], separation, 0)
        fingerprints = np.concatenate([part.identities.fingerprints for part in parts])
        is_placed = np.concatenate([part.identities.is_placed for part in parts]) & bool(separation)
        placed, unplaced = (
            _pack_fingerprints(fingerprints[rows]) for rows in (is_placed, ~is_placed)
        )
        return cls(_pack(digests), _pack(cells), separation, placed, unplaced)

    def includes(self, records: Records) -> np.ndarray:
        """Which sources lie near one that was seen, or are a copy of its image."""
        found = np.isin(records.index["digest"], _unpack(self.pixels))
        found |= self._is_near(records.index["position"])
        if self.placed or self.unplaced:
            others = records[~found].identities
            seen = _unpack_fingerprints(self.placed), _unpack_fingerprints(self.unplaced)
            found[~found] = copies_among(others.fingerprints, others.is_placed, *seen)
        return found

    def _is_near(self, positions: np.ndarray) -> np.ndarray:
        """Near means within `separation`, less at most 5% for the size of a cell.

        So whatever the split kept apart is never counted.
        """
        found, seen_cells = np.zeros(len(positions), bool), _unpack(self.cells)
        known = np.flatnonzero(sky.is_known(positions) & bool(len(seen_cells)))
        limit = sky.chord(self.separation * (1 - 0.75 / _CELLS_PER_SEPARATION))
        for start in range(0, len(known), _CHUNK):
            rows = known[start : start + _CHUNK]
            cells, centres = _cells_around(positions[rows], self.separation, _CELLS_PER_SEPARATION)
            nearest = np.searchsorted(seen_cells, cells).clip(max=len(seen_cells) - 1)
            source, cell = np.nonzero(seen_cells[nearest] == cells)
            hit_rows, hit_centres = rows[source], centres[source, cell]
            gaps = sky.unit_vectors(hit_centres) - sky.unit_vectors(positions[hit_rows])
            found[hit_rows[np.linalg.norm(gaps, axis=1) <= limit]] = True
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


def _pack_fingerprints(fingerprints: np.ndarray) -> str:
    fingerprints = np.unique(fingerprints)
    if not fingerprints.size:
        return ""
    rows = fingerprints.view(np.uint8).reshape(-1, FINGERPRINT.itemsize)
    by_column = rows.T.tobytes()  # Like bytes side by side pack better.
    return base64.b64encode(zlib.compress(by_column)).decode()


def _unpack_fingerprints(text: str) -> np.ndarray:
    if not text:
        return np.empty(0, FINGERPRINT)
    most = _MOST_FINGERPRINTS * FINGERPRINT.itemsize
    by_column = zlib.decompressobj().decompress(base64.b64decode(text), most)
    rows = np.frombuffer(by_column, np.uint8).reshape(FINGERPRINT.itemsize, -1).T
    return np.frombuffer(rows.tobytes(), FINGERPRINT)
