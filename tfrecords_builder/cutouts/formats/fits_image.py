"""Opens the sky plane of a FITS file, of any size, without reading its pixels."""

import math
import warnings
import zlib
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from tfrecords_builder.cutouts.formats import band_names
from tfrecords_builder.cutouts.formats.fits_beam import Beam, beam_in_header, beam_in_table
from tfrecords_builder.cutouts.formats.fits_file import FitsParts, find_image
from tfrecords_builder.cutouts.formats.image import NOTHING_GIVEN, Facts, SkyImage
from tfrecords_builder.cutouts.formats.sky_grid import SkyGrid, sky_axes
from tfrecords_builder.imaging.surveys import SURVEYS, find_survey
from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import UnusableImage


class FitsImage(SkyImage):
    """The total intensity in a FITS file. Row 0 is the file's first.

    Args:
        path: The file.
        band: The optical band to take from it.
        given: What to take where the file says nothing.

    Attributes:
        header: The image's cards, and those that speak for the whole file.

    Raises:
        SeveralBands: It holds optical bands, and no `band` was asked for.
        UnusableImage: It holds no image that can be used.
    """

    def __init__(self, path: Path, band: str = "", given: Facts = NOTHING_GIVEN) -> None:
        self._band, self.given = band, given
        with _reading(), ExitStack() as opened:
            self._describe(find_image(path, opened, band))
            self._opened = opened.pop_all()

    def _describe(self, parts: FitsParts) -> None:
        """Read all that is needed of the header now, so that a fault in it is this file's."""
        header: Mapping[str, Any] = parts.header
        if parts.primary["NAXIS"] == 0:  # Such a primary header speaks for the whole file.
            header = ChainMap(parts.header, parts.primary)  # type: ignore[arg-type]
        self._pixels, self.header = parts.pixels, header
        lengths = dict(enumerate(reversed(parts.pixels.shape), 1))  # By FITS axis number.
        celestial = sky_axes(header, len(lengths))
        axes = celestial or _longest_axes(lengths)
        self._plane = {
            axis: None if axis in axes else self._plane_along(axis, length)
            for axis, length in reversed(lengths.items())
        }
        self.shape = (lengths[axes[1]], lengths[axes[0]])
        is_one_band = self._band and math.prod(parts.pixels.shape) == math.prod(self.shape)
        if is_one_band and (stated := band_names.stated_band(header)) not in ("", self._band):
            raise UnusableImage(f"its header says that it is the {stated} band")
        limits.enforce(max(self.shape), limits.FITS_SIDE, "{} pixels wide", UnusableImage)

        pixel_scale = None
        if celestial:
            grid = SkyGrid(header, celestial, self.shape)
            pixel_scale, self.centre = grid.pixel_scale, grid.centre
            self.grid = grid if pixel_scale and grid.has_position else None
        survey = str(header.get("SURVEY") or "").strip() or _hips_survey(parts.header.history)
        unit = str(header.get("BUNIT") or "").strip()
        self.stated = Facts(pixel_scale, None, unit, find_survey(survey).name)
        if beam := self._beam_in(parts, pixel_scale):
            self.stated = self.stated._replace(beam=(beam.major, beam.minor))
            self.beam_angle = beam.angle

    def _plane_along(self, axis: int, length: int) -> int:
        """The index that picks Stokes I, or the band, along an axis that is not the sky's."""
        if length == 1:
            return 0
        kind = str(self.header.get(f"CTYPE{axis}") or "").strip()
        if kind == "STOKES":
            return _stokes_plane(self.header, axis, length)
        bands = band_names.cube_bands(self.header, length, self.given.bands)
        if not bands:
            raise UnusableImage(
                f"a cube with {length} planes along {kind or f'axis {axis}'}; save one plane or "
                "their mean as an image, or name its optical bands in order, as in `bands='gri'`"
            )
        band_names.require_colours(bands)
        if not self._band:
            raise band_names.SeveralBands
        return bands.index(self._band)

    def _beam_in(self, parts: FitsParts, pixel_scale: float | None) -> Beam | None:
        # Only a Stokes axis can have a plane other than the first.
        stokes_plane = max(index or 0 for index in self._plane.values())
        # A table is preferred, since the HISTORY beside it may tell of an earlier beam.
        if parts.beam_table is not None and (beam := beam_in_table(parts.beam_table, stokes_plane)):
            return beam
        own = beam_in_header(parts.header, pixel_scale)
        return own or beam_in_header(parts.primary, pixel_scale)

    def __getitem__(self, rows_and_columns: tuple[slice, slice]) -> np.ndarray:
        sky = iter(rows_and_columns)
        # A plane is taken as a slice, since astropy keeps some axes that a number should drop.
        index = [next(sky) if at is None else slice(at, at + 1) for at in self._plane.values()]
        spare = tuple(axis for axis, at in enumerate(self._plane.values()) if at is not None)
        with _reading():
            return self._pixels[tuple(index)].squeeze(spare).astype(np.float32, copy=False)

    def close(self) -> None:
        self._opened.close()


@contextmanager
def _reading() -> Iterator[None]:
    # Real headers break the standard in many harmless ways, each worth a warning to astropy.
    with warnings.catch_warnings(action="ignore"):
        try:
            yield
        except UnusableImage, MemoryError:
            raise
        except EOFError, zlib.error:
            raise UnusableImage("truncated or damaged") from None
        except Exception as error:  # astropy has no one error for a damaged file.
            if getattr(error, "errno", None):  # The system's own error is no fault of the file.
                raise
            raise UnusableImage(f"damaged FITS file ({error})") from None


def _hips_survey(history: list[str]) -> str:
    """The known survey that hips2fits made an image from, which only its HISTORY tells."""
    for line in history:
        if line.startswith("From HiPS "):
            survey = find_survey(line.split()[2])
            return survey.name if survey in SURVEYS else ""
    return ""


def _longest_axes(lengths: dict[int, int]) -> tuple[int, int]:
    """The sky's axes where nothing names them. An array may have its bands first or last."""
    first, second = sorted(sorted(lengths, key=lambda axis: -lengths[axis])[:2])
    return (first, second) if min(lengths[first], lengths[second]) > 1 else (1, 2)


def _stokes_plane(header: Mapping[str, Any], axis: int, length: int) -> int:
    steps = (1 - header.get(f"CRVAL{axis}", 1)) / header.get(f"CDELT{axis}", 1)
    index = round(steps + header.get(f"CRPIX{axis}", 1) - 1)
    if not 0 <= index < length:
        raise UnusableImage("it has no Stokes I plane")
    return index
