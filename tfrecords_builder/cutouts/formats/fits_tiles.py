"""Reads parts of an image that is compressed in tiles, as section 10 of the FITS standard has it.

astropy takes ten times as long to set such an image up as to decode it. It still reads the rarer
kinds, such as HCOMPRESS and PLIO.
"""

import functools
import math
import re
import zlib
from itertools import accumulate, product
from pathlib import Path

import imagecodecs
import numpy as np

from tfrecords_builder.cutouts.formats.fits_header import Header
from tfrecords_builder.cutouts.formats.raw_array import RawArray
from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import UnusableImage

_METHODS = ("RICE_1", "RICE_ONE", "GZIP_1", "GZIP_2")
_COLUMNS = {"COMPRESSED_DATA", "GZIP_COMPRESSED_DATA", "ZSCALE", "ZZERO", "ZBLANK"}
_COLUMN_TYPES = {"PB": "2>u4", "QB": "2>u8", "D": ">f8", "E": ">f4", "J": ">i4"}
_INTEGERS = {1: "u1", 2: "i2", 4: "i4", 8: "i8"}
_EXACT_ZERO = -2_147_483_646  # In the second kind of dithering.
_RANDOM_COUNT = 10_000
_BLOCK_PIXELS = 50_000
_KEPT_PIXELS = 16_000_000  # Of decoded tiles. Neighbours in a mosaic share theirs.


def is_readable(header: Header) -> bool:
    """Whether this is the header of a compressed image that `TiledArray` can read."""
    if header.get("ZIMAGE") is not True or header.get("ZCMPTYPE") not in _METHODS:
        return False
    columns = _columns(header)
    has_seed = "ZDITHER0" in header or not _dithering(header)
    is_narrow = _setting(header, "BYTEPIX", 4) <= 4
    return has_seed and is_narrow and columns.keys() <= _COLUMNS and all(columns.values())


def table_bytes(header: Header) -> int:
    """The length of a binary table with its heap."""
    return header["NAXIS1"] * header["NAXIS2"] + header["PCOUNT"]


class TiledArray:
    """Indexed with one plain slice for each axis, it gives those pixels as float32.

    Args:
        path: The file.
        offset: The byte at which the table of tiles starts.
        header: The table's header.
    """

    def __init__(self, path: Path, offset: int, header: Header) -> None:
        axes = range(header["ZNAXIS"], 0, -1)
        self.shape = tuple(header[f"ZNAXIS{axis}"] for axis in axes)
        self._tile_shape = tuple(
            header.get(f"ZTILE{axis}", self.shape[-1] if axis == 1 else 1) for axis in axes
        )
        tile_pixels = math.prod(self._tile_shape)
        what = "compressed in tiles of {} pixels"
        limits.enforce(tile_pixels, limits.DECODED_PIXELS, what, UnusableImage)

        self._header, self._dithering = header, _dithering(header)
        self._method, self._blank = header["ZCMPTYPE"], header.get("ZBLANK", header.get("BLANK"))
        self._scaling = header.get("BSCALE", 1), header.get("BZERO", 0)
        self._rice_type = np.dtype(_INTEGERS[_setting(header, "BYTEPIX", 4)])
        self._rice_block = _setting(header, "BLOCKSIZE", 32)
        self._row_type = np.dtype(list(_columns(header).items()))
        self._heap = header.get("THEAP", header["NAXIS1"] * header["NAXIS2"])
        self._bytes = RawArray(path, offset, (table_bytes(header),), np.dtype("u1"))
        # By default each row is a tile, and many of those are decoded as one block.
        is_by_row = self._tile_shape[-1] == tile_pixels == self.shape[-1]
        self._group = max(_BLOCK_PIXELS // tile_pixels, 1) if is_by_row else 1
        *planes, rows, columns = self._tile_shape
        self._block_shape = (*planes, rows * self._group, columns)
        kept = _KEPT_PIXELS // math.prod(self._block_shape)
        self._block = functools.lru_cache(kept)(self._decoded)

    def __getitem__(self, index: tuple[slice, ...]) -> np.ndarray:
        wanted = [range(length)[part] for part, length in zip(index, self.shape, strict=True)]
        pixels = np.empty([len(span) for span in wanted], np.float32)
        overlaps = map(_overlaps, wanted, self.shape, self._block_shape, strict=True)
        for overlap in product(*overlaps):
            place, shape, in_block, in_result = zip(*overlap, strict=True)
            pixels[in_result] = self._block(place, shape)[in_block]
        return pixels

    def _decoded(self, place: tuple[int, ...], shape: tuple[int, ...]) -> np.ndarray:
        counts = -(-np.array(self.shape) // self._tile_shape)
        first = int(np.ravel_multi_index((*place[:-2], place[-2] * self._group, place[-1]), counts))
        count, width = shape[-2] if self._group > 1 else 1, self._row_type.itemsize
        rows = self._bytes[first * width : (first + count) * width,].view(self._row_type)
        size = math.prod(shape) // count
        is_exact = self._header["ZBITPIX"] < 0 and "ZSCALE" not in (self._row_type.names or ())

        values = np.zeros((count, size))
        for tile, packed in self._cells(rows["COMPRESSED_DATA"]):
            if self._method.startswith("RICE"):
                settings = size, self._rice_type
                values[tile] = imagecodecs.rcomp_decode(packed, *settings, nblock=self._rice_block)
            else:
                values[tile] = _gunzipped(packed, size, is_exact, self._method == "GZIP_2")
        if not is_exact:
            values = self._unrounded(values, rows, first)
        # Tiles that could not be rounded, such as blank ones, are in a column of their own.
        (others,) = np.nonzero(rows["COMPRESSED_DATA"][:, 0] == 0)
        if others.size:
            values[others] = np.nan
            for tile, packed in self._cells(rows["GZIP_COMPRESSED_DATA"][others]):
                values[others[tile]] = _gunzipped(packed, size, is_float=True)
        if self._scaling != (1, 0):
            values = values * self._scaling[0] + self._scaling[1]
        return values.astype(np.float32).reshape(shape)

    def _cells(self, descriptors: np.ndarray) -> list[tuple[int, np.ndarray]]:
        """The number and the bytes of each cell that is not empty, from one read of the heap."""
        cells = [(n, at, at + size) for n, (size, at) in enumerate(descriptors.tolist()) if size]
        start = min((at for _, at, _ in cells), default=0)
        end = max((stop for _, _, stop in cells), default=0)
        heap = self._bytes[self._heap + start : self._heap + end,]
        return [(number, heap[at - start : stop - start]) for number, at, stop in cells]

    def _unrounded(self, levels: np.ndarray, rows: np.ndarray, first: int) -> np.ndarray:
        """The measurements that whole numbers stand for, with a tile in each row."""
        values, names = levels, self._row_type.names or ()
        if "ZSCALE" in names:
            if self._dithering:
                seeds = first + self._header["ZDITHER0"] - 1 + np.arange(len(rows))
                values = levels - _dither(seeds, levels.shape[1]) + 0.5
            values = values * rows["ZSCALE"][:, None] + rows["ZZERO"][:, None]
            if self._dithering == "SUBTRACTIVE_DITHER_2":
                values[levels == _EXACT_ZERO] = 0
        blank = rows["ZBLANK"][:, None] if "ZBLANK" in names else self._blank
        if blank is not None:
            values[levels == blank] = np.nan
        return values

    def close(self) -> None:
        self._block.cache_clear()
        self._bytes.close()


def _columns(header: Header) -> dict[str, str]:
    """The NumPy type of each of the table's columns, or "" for a kind that is not known here."""
    columns = {}
    for number in range(1, header["TFIELDS"] + 1):
        form = re.sub(r"^1|\(.*", "", header[f"TFORM{number}"].strip())
        columns[header[f"TTYPE{number}"].strip()] = _COLUMN_TYPES.get(form, "")
    return columns


def _setting(header: Header, name: str, default: int) -> int:
    numbers = (number for number in (1, 2, 3) if header.get(f"ZNAME{number}") == name)
    return next((header[f"ZVAL{number}"] for number in numbers), default)


def _dithering(header: Header) -> str:
    method = header.get("ZQUANTIZ", "")
    return method if method.startswith("SUBTRACTIVE_DITHER") else ""


def _overlaps(span: range, length: int, tile: int) -> list[tuple[int, int, slice, slice]]:
    """Each tile that `span` meets along an axis: its number and length, and the shared pixels.

    Those come as a slice of the tile, and as a slice of the span.
    """
    overlaps = []
    for start in range(span.start // tile * tile, span.stop, tile):
        first, end = max(start, span.start), min(start + tile, span.stop)
        shared = slice(first - start, end - start), slice(first - span.start, end - span.start)
        overlaps.append((start // tile, min(tile, length - start), *shared))
    return overlaps


def _gunzipped(
    packed: np.ndarray, count: int, is_float: bool, is_shuffled: bool = False
) -> np.ndarray:
    unpacker = zlib.decompressobj(zlib.MAX_WBITS + 32)
    raw = np.frombuffer(unpacker.decompress(packed.data, 8 * count + 1), np.uint8)
    if not unpacker.eof:
        raise EOFError
    if is_shuffled:  # Every value's first byte comes first.
        raw = raw.reshape(-1, count).T.ravel()
    width = raw.size // count
    return raw.view(f">f{width}" if is_float else f">{_INTEGERS[width]}")


@functools.cache
def _random_numbers() -> np.ndarray:
    """The standard's fixed sequence, which it keeps in single precision."""
    modulus = 2**31 - 1
    seeds = accumulate(range(_RANDOM_COUNT), lambda seed, _: 16807 * seed % modulus, initial=1)
    return (np.array(list(seeds))[1:] / modulus).astype(np.float32).astype(np.float64)


def _dither(seeds: np.ndarray, count: int) -> np.ndarray:
    """What was added to the `count` pixels of each seed's tile before they were rounded."""
    numbers = _random_numbers()
    firsts = (numbers[seeds % _RANDOM_COUNT].astype(np.float32) * 500).astype(int)
    if count <= _RANDOM_COUNT - firsts.max():
        return numbers[firsts[:, None] + np.arange(count)]
    dithers = np.empty((len(seeds), count))
    for row, seed in zip(dithers, seeds.tolist(), strict=True):
        while row.size:  # Where the numbers end, the next seed goes on.
            run = numbers[int(np.float32(numbers[seed % _RANDOM_COUNT]) * 500) :][: row.size]
            row[: run.size] = run
            row, seed = row[run.size :], seed + 1
    return dithers
