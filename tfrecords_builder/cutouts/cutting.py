"""Cuts the square around one source from an image file."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tfrecords_builder.cutouts.formats.fits_image import FitsImage
from tfrecords_builder.cutouts.formats.picture import read_picture
from tfrecords_builder.cutouts.open_mosaics import OpenMosaics
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.cutout import BLANK, BLANK_CENTRE, Cutout
from tfrecords_builder.imaging.framing import Framing
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.imaging.surveys import Survey
from tfrecords_builder.util.errors import UnusableImage

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
FITS_SUFFIXES = tuple(
    base + packed for base in (".fits", ".fit", ".fts", ".imfits") for packed in (".gz", ".fz", "")
)
IMAGE_SUFFIXES = (*PICTURE_SUFFIXES, *FITS_SUFFIXES, ".fz")


# Services round positions, so a cutout this close to its source was made for it: keep it as it is.
_CENTRED_PIXELS = 2.0
_BAND_ROWS = 256


class Place(NamedTuple):
    """Where a source may be found: a file and, for a mosaic, the x and y in it."""

    file: Path
    pixel: tuple[float, float] | None = None
    survey: Survey | None = None


# The places to try, best first, or the reason why there is none.
Location = Sequence[Place] | str


def mosaic_band(location: Location) -> tuple[str, int]:
    """The mosaic that a source is first looked for in, if any, and the band of its rows.

    In this order a mosaic is read once from start to end, and neighbours share its pages.
    """
    if isinstance(location, str) or not location[0].pixel:
        return "", 0
    return location[0].file.name, int(location[0].pixel[1]) // _BAND_ROWS


def is_picture(path: Path) -> bool:
    return path.name.lower().endswith(PICTURE_SUFFIXES)


def image_stem(path: Path) -> str | None:
    """The file's name without its image suffix, or None if it has none."""
    name = path.name.lower()
    return next((path.name[: -len(end)] for end in IMAGE_SUFFIXES if name.endswith(end)), None)


def read_cutouts(
    located: Sequence[tuple[Source, Location]],
    side: int | Framing,
    mosaics: OpenMosaics | None = None,
) -> Iterator[Cutout | str]:
    """Each source's cutout, or the reason why it has none.

    It is at most `side` pixels wide, or as wide as a model's framing needs.
    """
    with ExitStack() as open_files:
        opened = mosaics or open_files.enter_context(closing(OpenMosaics()))

        def read(source: Source, place: Place) -> Cutout:
            if is_picture(place.file):
                return _from_picture(source, place, side)
            if place.pixel is None:
                with FitsImage(place.file) as image:
                    return _from_fits(source, place, image, side)
            return _from_fits(source, place, opened[place.file], side)

        def best(source: Source, places: Sequence[Place]) -> Cutout | str:
            chosen: Cutout | None = None
            reason, most = "", 0.0
            for place in places:
                try:
                    cutout = read(source, place)
                except (UnusableImage, OSError) as error:
                    cause = getattr(error, "strerror", None) or error
                    reason = reason or f"{place.file.name}: {cause}"
                    continue
                if len(places) == 1:
                    return cutout
                area = _side_for(side, source, cutout.pixel_scale) ** 2
                if (covered := np.isfinite(cutout.pixels[..., 0]).sum() / area) > most:
                    chosen, most = cutout, covered
                if covered == 1:
                    break
            return chosen or reason

        for source, location in located:
            yield location if isinstance(location, str) else best(source, location)


def _side_for(side: int | Framing, source: Source, pixel_scale: float) -> int:
    return side.reading_side(pixel_scale, source.size) if isinstance(side, Framing) else side


def _from_picture(source: Source, place: Place, side: int | Framing) -> Cutout:
    survey = place.survey or Survey("", "")
    scale = survey.pixel_scale or math.nan
    pixels = _cut(read_picture(place.file), None, _side_for(side, source, scale))
    _check_usable(pixels)
    return Cutout(pixels, 0.0, True, source.ra, source.dec, scale, (math.nan,) * 2, survey.name)


def _from_fits(source: Source, place: Place, image: FitsImage, side: int | Framing) -> Cutout:
    side = _side_for(side, source, image.pixel_scale)
    pixels = _cut(image, place.pixel or source_pixel(source, image), side)[..., None]
    pixels = preprocessing.blank_zero_fill(pixels)
    _check_usable(pixels)
    ra, dec = (source.ra, source.dec) if source.has_position else image.centre
    beam, survey = image.beam, image.header.survey
    if place.survey:
        survey = place.survey.name
        if math.isnan(beam[0]) and place.survey.beam:
            beam = (place.survey.beam, place.survey.beam)
    noise = preprocessing.measure_noise(pixels)
    return Cutout(pixels, noise, False, ra, dec, image.pixel_scale, beam, survey, image.unit)


def source_pixel(source: Source, image: FitsImage) -> tuple[float, float] | None:
    """The source's x and y in its own image, or None to take the centre."""
    if not (source.has_position and image.header.has_wcs):
        return None
    ra, dec = image.centre
    east = ((source.ra - ra + 180) % 360 - 180) * math.cos(math.radians(dec))
    offset = 3600 * math.hypot(east, source.dec - dec)
    if offset <= _CENTRED_PIXELS * image.pixel_scale:
        return None
    x, y = image.header.pixel_at(source.ra, source.dec)
    if not is_inside(x, y, image.shape):
        raise UnusableImage(f"the source is off the image, {offset / 60:.1f}' from its centre")
    return float(x), float(y)


def is_inside(x: Any, y: Any, shape: tuple[int, ...]) -> Any:
    return (x >= -0.5) & (x < shape[1] - 0.5) & (y >= -0.5) & (y < shape[0] - 0.5)


def _cut(image: Any, pixel: tuple[float, float] | None, side: int) -> np.ndarray:
    """The square that `Cutout2D(mode="partial")` gives, less any frame that is blank all round."""
    height, width = image.shape[:2]
    x, y = pixel or ((width - 1) / 2, (height - 1) / 2)
    top, left = math.ceil(y - side / 2), math.ceil(x - side / 2)
    frame = max(0, min(-top, -left, top + side - height, left + side - width))
    return preprocessing.window(image, top + frame, left + frame, side - 2 * frame)


def is_blank(pixels: np.ndarray) -> bool:
    """Whether the pixels are all NaN, or all alike."""
    return not np.fmax.reduce(pixels, axis=None) > np.fmin.reduce(pixels, axis=None)


def _check_usable(pixels: np.ndarray) -> None:
    if is_blank(pixels):
        raise UnusableImage(BLANK)
    middle = len(pixels) // 2
    if np.isnan(pixels[middle - 1 : middle + 1, middle - 1 : middle + 1]).all():
        raise UnusableImage(BLANK_CENTRE)
