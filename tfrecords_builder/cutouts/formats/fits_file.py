"""Finds the image among the parts of a FITS file, without reading its pixels."""

import math
import re
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from astropy.io import fits

from tfrecords_builder.cutouts.formats import band_names, fits_tiles
from tfrecords_builder.cutouts.formats.fits_header import BLOCK, Header
from tfrecords_builder.cutouts.formats.raw_array import RawArray, check_length
from tfrecords_builder.cutouts.formats.sky_grid import sky_axes
from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import UnusableImage

_PACKED_STARTS = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ")
_PARTS_SEARCHED = 100
_COMPANION = re.compile(
    r"MASK|WEIGHT|WHT|WGT|RMS|NOISE|SIGMA|VAR|ERR|UNCERT|FLAG|DQ|EXPOS|BKG|BACKG|PSF|SEG", re.I
)


class FitsParts(NamedTuple):
    """An image's header and its sliceable pixels, and what else in the file may describe it."""

    header: Header
    pixels: Any
    primary: Header
    beam_table: fits.BinTableHDU | None = None


def find_image(path: Path, opened: ExitStack, band: str = "") -> FitsParts:
    """The image of the sky, and not a mask or a map of weights. `opened` keeps it readable.

    Raises:
        SeveralBands: The parts are optical bands, and no `band` was asked for.
    """
    with path.open("rb") as file:
        start = file.peek(6)[:6]
        is_packed = start.startswith(_PACKED_STARTS)
        if not is_packed:
            if start != b"SIMPLE":
                raise UnusableImage("not a FITS file")
            if parts := _lone_image(path, file, opened):
                return parts
    return _search_parts(path, is_packed, opened, band)


def _lone_image(path: Path, file: IO[bytes], opened: ExitStack) -> FitsParts | None:
    """Nearly all files hold one image, plain or in tiles, which needs none of astropy's set-up."""
    primary, length = Header(file), path.stat().st_size
    shape = _shape(primary, "NAXIS")
    if _is_image(shape) and _is_plain(primary):
        if length < file.tell() + math.prod(shape) * abs(primary["BITPIX"]) // 8 + BLOCK:
            return FitsParts(primary, _map(path, file.tell(), shape, primary, opened), primary)
    elif not shape and length > file.tell() + BLOCK:
        header = Header(file)
        is_tiled = fits_tiles.is_readable(header) and _is_image(_shape(header, "ZNAXIS"))
        if is_tiled and length < file.tell() + fits_tiles.table_bytes(header) + BLOCK:
            return FitsParts(header, _tiles(path, file.tell(), header, opened), primary)
    return None


def _shape(header: Header, stem: str) -> tuple[int, ...]:
    return tuple(header[f"{stem}{axis}"] for axis in range(header[stem], 0, -1))


def _search_parts(path: Path, is_packed: bool, opened: ExitStack, band: str) -> FitsParts:
    file = opened.enter_context(path.open("rb"))
    hdus = opened.enter_context(fits.open(file, memmap=False))
    images, beam_table = [], None
    for hdu in islice(hdus, _PARTS_SEARCHED):
        if is_packed:  # Checked before the search unpacks its way to the next part.
            values = hdu.size * 8 // abs(hdu.header["BITPIX"])
            what = "packed with {} pixels (unpack it first)"
            limits.enforce(values, limits.DECODED_PIXELS, what, UnusableImage)
        if hdu.is_image and _is_image(hdu.shape):
            images.append((hdu, _header_of(hdu)))
        elif hdu.name == "BEAMS":
            beam_table = hdu
    if not images:
        raise UnusableImage("holds no image, or is truncated")
    bands = [band_names.stated_band(header) for _, header in images]
    if band_names.are_optical(set(bands) - {""}):
        band_names.require_colours(bands)
        if not band:
            raise band_names.SeveralBands
        images = [image for image, stated in zip(images, bands, strict=True) if stated == band]
    hdu, header = max(images, key=lambda image: _likeness_to_sky(*image))
    primary = _header_of(hdus[0])
    is_tiled = isinstance(hdu, fits.CompImageHDU)
    if is_tiled:
        what = "compressed in tiles of {} pixels"
        limits.enforce(math.prod(hdu.tile_shape), limits.DECODED_PIXELS, what, UnusableImage)
    if is_packed:
        return FitsParts(header, hdu.data, primary, beam_table)
    extent = hdu.fileinfo()
    check_length(path.stat().st_size, extent["datLoc"] + extent["datSpan"] - BLOCK + 1)
    if fits_tiles.is_readable(header):
        pixels = _tiles(path, extent["datLoc"], header, opened)
        return FitsParts(header, pixels, primary, beam_table)
    if is_tiled or not _is_plain(header):
        return FitsParts(header, hdu.section, primary, beam_table)
    pixels = _map(path, extent["datLoc"], hdu.shape, header, opened)
    return FitsParts(header, pixels, primary, beam_table)


def _header_of(hdu: Any) -> Header:
    extent = hdu.fileinfo()
    extent["file"].seek(extent["hdrLoc"])
    return Header(extent["file"])


def _likeness_to_sky(hdu: Any, header: Header) -> tuple[bool, ...]:
    """Signs that a part holds the sky, the surest first."""
    return (
        sky_axes(header, len(hdu.shape)) is not None,
        not _COMPANION.search(hdu.name),
        bool(header.get("BUNIT")),
        "BMAJ" in header,
        hdu.header["BITPIX"] < 0 or header.get("BSCALE", 1) != 1,  # A mask holds whole numbers.
        hdu.header["BITPIX"] != 8,
    )


def _is_image(shape: tuple[int, ...]) -> bool:
    return len(shape) >= 2 and min(shape) > 0


def _is_plain(header: Header) -> bool:
    """Whether the pixels are floats that are stored as they are meant."""
    return header["BITPIX"] < 0 and header.get("BSCALE", 1) == 1 and header.get("BZERO", 0) == 0


def _map(
    path: Path, offset: int, shape: tuple[int, ...], header: Header, opened: ExitStack
) -> RawArray:
    dtype = np.dtype(f">f{-header['BITPIX'] // 8}")
    return opened.enter_context(closing(RawArray(path, offset, shape, dtype)))


def _tiles(path: Path, offset: int, header: Header, opened: ExitStack) -> Any:
    return opened.enter_context(closing(fits_tiles.TiledArray(path, offset, header)))
