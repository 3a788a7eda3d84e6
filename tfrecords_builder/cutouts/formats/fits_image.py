"""Opens the sky plane of a FITS file, of any size, without reading its pixels."""

import math
import warnings
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

import numpy as np
from astropy.io import fits

from tfrecords_builder.cutouts.formats.fits_header import SkyHeader
from tfrecords_builder.cutouts.formats.plain_fits import BLOCK, check_length, map_plain_image
from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import UnusableImage

_GZIP = b"\x1f\x8b"


class FitsImage:
    """The first image in a file, sliced as `image[y0:y1, x0:x1]`. Row 0 is the file's first."""

    _pixels: Any

    def __init__(self, path: Path) -> None:
        self._open = ExitStack()
        try:
            with _reading():
                header, self._pixels = map_plain_image(path) or self._open_with_astropy(path)
                self._plane = _sky_plane(header, self._pixels.shape)
                self.shape: tuple[int, ...] = self._pixels.shape[-2:]
                limits.enforce(max(self.shape), limits.FITS_SIDE, "{} pixels wide", UnusableImage)
                self.header = SkyHeader(header, self.shape)
                # Read now, so that a fault in these cards is reported as this file's.
                self.pixel_scale, self.beam = self.header.pixel_scale, self.header.beam
                self.centre, self.unit = self.header.centre, self.header.unit
        except BaseException:
            self.close()
            raise

    def _open_with_astropy(self, path: Path) -> tuple[fits.Header, Any]:
        file = self._open.enter_context(path.open("rb"))
        start = file.peek(6)[:6]
        if start != b"SIMPLE" and not start.startswith(_GZIP):
            raise UnusableImage("not a FITS file")
        for hdu in self._open.enter_context(fits.open(file, memmap=False)):
            if not (hdu.is_image and len(hdu.shape) >= 2 and min(hdu.shape) > 0):
                continue
            if start.startswith(_GZIP):
                what = "gzipped with {} pixels (gunzip it first)"
                limits.enforce(math.prod(hdu.shape), limits.DECODED_PIXELS, what, UnusableImage)
                return hdu.header, hdu.data
            if isinstance(hdu, fits.CompImageHDU):
                tile, what = math.prod(hdu.tile_shape), "compressed in tiles of {} pixels"
                limits.enforce(tile, limits.DECODED_PIXELS, what, UnusableImage)
            extent = hdu.fileinfo()
            check_length(path.stat().st_size, extent["datLoc"] + extent["datSpan"] - BLOCK + 1)
            return hdu.header, hdu.section
        raise UnusableImage("holds no image, or is truncated")

    def __getitem__(self, rows_and_columns: tuple[slice, slice]) -> np.ndarray:
        with _reading():
            return self._pixels[self._plane + rows_and_columns]

    def close(self) -> None:
        self._open.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


@contextmanager
def _reading() -> Iterator[None]:
    # Real headers break the standard in many harmless ways, each worth a warning to astropy.
    with warnings.catch_warnings(action="ignore"):
        try:
            yield
        except UnusableImage, FileNotFoundError, PermissionError, IsADirectoryError:
            raise
        except EOFError, zlib.error:
            raise UnusableImage("truncated or damaged") from None
        except Exception as error:  # astropy has no one error for a damaged file.
            raise UnusableImage(f"damaged FITS file ({error})") from None


def _sky_plane(header: fits.Header, shape: tuple[int, ...]) -> tuple[int, ...]:
    """The indices that pick total intensity from the axes beyond the first two."""
    plane = []
    for axis, length in zip(range(len(shape), 2, -1), shape, strict=False):
        kind = str(header.get(f"CTYPE{axis}", "")).strip()
        index = 0
        if length > 1 and kind == "STOKES":
            steps = (1 - header.get(f"CRVAL{axis}", 1)) / header.get(f"CDELT{axis}", 1)
            index = round(steps + header.get(f"CRPIX{axis}", 1) - 1)
            if not 0 <= index < length:
                raise UnusableImage("it has no Stokes I plane")
        elif length > 1:
            raise UnusableImage(
                f"a cube with {length} planes along {kind or f'axis {axis}'}; "
                "save one plane or their mean as an image"
            )
        plane.append(index)
    return tuple(plane)
