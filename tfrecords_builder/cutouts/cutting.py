"""Cuts the square around one source from an image file."""

import errno
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfrecords_builder.cutouts.bands.siblings import with_siblings
from tfrecords_builder.cutouts.blanks import with_true_blanks
from tfrecords_builder.cutouts.formats.image import Facts, SkyImage
from tfrecords_builder.cutouts.open_mosaics import OpenMosaics
from tfrecords_builder.cutouts.opening import (  # noqa: F401
    NOTHING_GIVEN,
    PICTURE_SUFFIXES,
    image_stem,
    is_picture,
    open_image,
)
from tfrecords_builder.imaging import centring, preprocessing
from tfrecords_builder.imaging.cutout import BLANK, BLANK_CENTRE, Cutout
from tfrecords_builder.imaging.framing import Framing
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util.errors import UnusableImage

# Services round positions, so a cutout this close to its source was made for it: keep it as it is.
_CENTRED_PIXELS = 2.0
_BAND_ROWS = 256
_WHITE = 255
_SHORTAGES = (errno.ENOMEM, errno.ENOSPC, errno.EDQUOT, errno.EMFILE)


class Place(NamedTuple):
    """Where a source may be found.

    Attributes:
        file: The image file.
        pixel: Its x and y there, in the file's own row order. Without them, its position is used.
        given: What to take where the file says nothing.
        is_shared: Whether other sources lie in the same image, which is then kept open.
    """

    file: Path
    pixel: tuple[float, float] | None = None
    given: Facts = NOTHING_GIVEN
    is_shared: bool = False


# The places to try, best first, or the reason why there is none.
Location = Sequence[Place] | str


def files_in(locations: Iterable[Location]) -> set[Path]:
    """Every file that these sources may be read from."""
    found = (places for places in locations if not isinstance(places, str))
    return with_siblings(place.file for places in found for place in places)


def mosaic_band(location: Location) -> tuple[str, int]:
    """The wide image that a source is first looked for in, if any, and the band of its rows.

    In this order a mosaic is read once from start to end, and neighbours share its pages.
    """
    if isinstance(location, str) or not location[0].is_shared:
        return "", 0
    place = location[0]
    return str(place.file), int(place.pixel[1]) // _BAND_ROWS if place.pixel else 0


def read_cutouts(
    located: Sequence[tuple[Source, Location]],
    side: int | Framing,
    mosaics: OpenMosaics | None = None,
) -> Iterator[Cutout | str]:
    """Each source's cutout, or the reason why it has none.

    Args:
        located: Sources, each with what a reader's `locate` gave for it.
        side: The greatest width in pixels, or a model's framing, which sets it for each source.
        mosaics: Keeps wide images open from one call to the next.
    """
    with ExitStack() as open_files:
        mosaics = mosaics or open_files.enter_context(closing(OpenMosaics()))
        for source, location in located:
            yield location if isinstance(location, str) else _best(source, location, side, mosaics)


def side_to_read(
    side: int | Framing, source: Source, pixel_scale: float, beam: tuple[float, float]
) -> int:
    """How many pixels of this scale and beam, in arcseconds, a source needs."""
    if not isinstance(side, Framing):
        return side
    return side.reading_side(pixel_scale, source.size, math.sqrt(math.prod(beam)))


def _best(
    source: Source, places: Sequence[Place], side: int | Framing, mosaics: OpenMosaics
) -> Cutout | str:
    """The cutout with the fewest blank pixels, or the first reason why there is none."""
    best: Cutout | None = None
    reason, best_coverage = "", 0.0
    for place in places:
        try:
            cutout = _read(source, place, side, mosaics)
        except (UnusableImage, OSError) as error:
            if getattr(error, "errno", None) in _SHORTAGES:  # These are no fault of one image.
                raise
            cause = getattr(error, "strerror", None) or error
            reason = reason or f"{place.file.name}: {cause}"
            continue
        if len(places) == 1:
            return cutout
        area = side_to_read(side, source, cutout.pixel_scale, cutout.beam) ** 2
        coverage = np.isfinite(cutout.pixels[..., 0]).sum() / area
        if coverage > best_coverage:
            best, best_coverage = cutout, coverage
        if coverage == 1:
            break
    return best or reason


def _read(source: Source, place: Place, side: int | Framing, mosaics: OpenMosaics) -> Cutout:
    if place.is_shared:
        return _cutout(source, place, mosaics.get(place.file, place.given), side)
    with open_image(place.file, place.given, source.stack_item) as image:
        return _cutout(source, place, image, side)


def _cutout(source: Source, place: Place, image: SkyImage, side: int | Framing) -> Cutout:
    pixel = _stated_pixel(place.pixel, image) if place.pixel else source_pixel(source, image)
    side = side_to_read(side, source, image.pixel_scale, image.beam)
    shift = (0, 0) if pixel or side % 2 else _shift_to_light(image)
    pixels = np.atleast_3d(_cut(image, pixel, side, shift))
    if not image.is_picture:
        pixels = with_true_blanks(pixels)
    if preprocessing.is_blank(pixels):
        raise UnusableImage(BLANK)
    if preprocessing.is_blank_at_centre(pixels):
        raise UnusableImage(BLANK_CENTRE)
    ra, dec = _position(source, image, pixel)
    return Cutout(
        pixels=_within_8_bits(pixels) if image.is_picture and not image.packed else pixels,
        noise=0.0 if image.is_picture else math.nan,
        is_picture=image.is_picture,
        ra=ra,
        dec=dec,
        pixel_scale=image.pixel_scale,
        beam=image.beam,
        survey=image.survey,
        unit=image.unit,
        file=place.file,
        packed=None if pixel or any(shift) else image.packed,
        shift=shift,
    )


def _stated_pixel(pixel: tuple[float, float], image: SkyImage) -> tuple[float, float]:
    x, y = pixel
    if not is_inside(x, y, image.shape):
        height, width = image.shape[:2]
        raise UnusableImage(f"the pixel ({x:g}, {y:g}) is off the image of {width} by {height}")
    return x, image.file_row(y)


def source_pixel(source: Source, image: SkyImage) -> tuple[float, float] | None:
    """The x and y of the source's position in its own image, or None to take the centre."""
    if not (source.has_position and image.grid):
        return None
    ra, dec = image.centre
    east = ((source.ra - ra + 180) % 360 - 180) * math.cos(math.radians(dec))
    offset = 3600 * math.hypot(east, source.dec - dec)
    if offset <= _CENTRED_PIXELS * image.pixel_scale:
        return None
    x, y = image.grid.pixel_at(source.ra, source.dec)
    if not is_inside(x, y, image.shape):
        raise UnusableImage(f"the source is off the image, {offset / 60:.1f}' from its centre")
    return float(x), float(y)


def _position(
    source: Source, image: SkyImage, pixel: tuple[float, float] | None
) -> tuple[float, float]:
    if source.has_position:
        return source.ra, source.dec
    if pixel is None:
        return image.centre
    ra, dec = image.grid.position_at(*pixel) if image.grid else (math.nan, math.nan)
    return float(ra), float(dec)


def is_inside(x: Any, y: Any, shape: tuple[int, ...]) -> Any:
    return (x >= -0.5) & (x < shape[1] - 0.5) & (y >= -0.5) & (y < shape[0] - 0.5)


def _shift_to_light(image: SkyImage) -> tuple[int, int]:
    """The rows and columns by which to move a central square, to centre it as `centring` does."""
    height, width = image.shape[:2]
    if not (height % 2 or width % 2):
        return 0, 0
    down, across = centring.leanings(np.atleast_3d(image[centring.middle(height, width)]))
    return height % 2 * down.item(), width % 2 * across.item()


def _cut(
    image: SkyImage, pixel: tuple[float, float] | None, side: int, shift: tuple[int, int]
) -> np.ndarray:
    """The square that `Cutout2D(mode="partial")` gives, less any frame that is blank all round."""
    height, width = image.shape[:2]
    x, y = pixel or ((width - 1) / 2, (height - 1) / 2)
    top, left = math.ceil(y - side / 2) + shift[0], math.ceil(x - side / 2) + shift[1]
    frame = max(0, min(-top, -left, top + side - height, left + side - width))
    return preprocessing.window(image, top + frame, left + frame, side - 2 * frame)


def _within_8_bits(levels: np.ndarray) -> np.ndarray:
    """A picture's levels, stretched onto 0-255 if they go beyond, as those of 16 bits may."""
    low, high = np.nanmin(levels), np.nanmax(levels)
    if low >= 0 and high <= _WHITE:
        return levels
    return ((levels.astype(np.float64) - low) * _WHITE / (high - low)).astype(np.float32)
