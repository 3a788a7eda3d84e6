"""Opens an image file of any format, which its name tells."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from tfrecords_builder.cutouts.bands.colour_image import ColourImage
from tfrecords_builder.cutouts.bands.siblings import siblings_of
from tfrecords_builder.cutouts.formats import array_image, band_names, picture
from tfrecords_builder.cutouts.formats.array_file import ARRAY_SUFFIXES, is_array_file
from tfrecords_builder.cutouts.formats.fits_image import FitsImage
from tfrecords_builder.cutouts.formats.image import NOTHING_GIVEN, Facts, SkyImage
from tfrecords_builder.cutouts.formats.picture import PICTURE_SUFFIXES
from tfrecords_builder.util.errors import InputError, UnusableImage

FITS_SUFFIXES = tuple(
    base + packed
    for base in (".fits", ".fit", ".fts", ".imfits")
    for packed in (".gz", ".bz2", ".xz", ".fz", "")
)
IMAGE_SUFFIXES = (*PICTURE_SUFFIXES, *FITS_SUFFIXES, ".fz", *ARRAY_SUFFIXES)
_ZERO_POINTS = (5, 40)  # Magnitudes.


def given_facts(
    pixel_scale: float | None = None,
    beam: float | None = None,
    bands: str | None = None,
    zero_point: float | Sequence[float] | None = None,
) -> Facts:
    """The user's values for files that do not state them, as `ImageOptions` describes.

    Raises:
        InputError: One of them is impossible, or the beam is far below a pixel.
    """
    for name, value in {"pixel_scale": pixel_scale, "beam": beam}.items():
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"`{name}={value}` must be a number of arcseconds above zero")
    if beam and pixel_scale and beam < pixel_scale / 10:
        raise InputError(
            f"`beam={beam}` is far below `pixel_scale={pixel_scale}`; give both in arcseconds"
        )
    axes = None if beam is None else (beam, beam)
    return Facts(pixel_scale, axes, bands=_planes(bands), zero_points=_zero_points(zero_point))


def _planes(bands: str | None) -> str:
    letters = band_names.band_list(bands) if bands else []
    if bands and any(letters.count(band) != 1 for band in band_names.COLOUR_BANDS):
        raise InputError(f"`bands={bands!r}` must name each plane in order, with one g, r and i")
    return "".join(letter or "?" for letter in letters)


def _zero_points(zero_point: float | Sequence[float] | None) -> tuple[float, ...]:
    points = [] if zero_point is None else np.ravel(zero_point).astype(float).tolist()
    lowest, highest = _ZERO_POINTS
    if len(points) not in (0, 1, 3) or not all(lowest <= point <= highest for point in points):
        raise InputError(
            f"`zero_point` must be a magnitude from {lowest} to {highest}, or three for g, r and i"
        )
    return tuple(points * 3 if len(points) == 1 else points)


def open_image(
    path: Path, given: Facts = NOTHING_GIVEN, item: tuple[str, int] | None = None
) -> SkyImage:
    """Open a FITS file, a picture or an array for slicing. Optical bands become a colour picture.

    Args:
        path: The file. One with an unknown suffix is read as FITS.
        given: What to take where the file is silent; see `given_facts`.
        item: For a stack of images, the array's name and the image's number in it.

    Raises:
        UnusableImage: The file holds no image that can be used. The message says why.
        OSError: The file cannot be opened.
    """
    image: SkyImage
    if is_fits(path):
        image = _open_fits(path, given)
    elif is_array_file(path):
        image = array_image.ArrayImage(path, item)
    else:
        image = picture.Picture(path)
    image.given = given
    return image


def _open_fits(path: Path, given: Facts) -> SkyImage:
    if siblings := siblings_of(path):
        named = [band for band in band_names.COLOUR_BANDS if siblings.files.get(band) == path]
        return ColourImage(siblings.files, named[0] if named else "r", given)
    try:
        return FitsImage(path, given=given)
    except band_names.SeveralBands:
        return ColourImage(dict.fromkeys(band_names.COLOUR_BANDS, path), "r", given)


def is_fits(path: Path) -> bool:
    """Whether a file is read as FITS, as any is whose suffix names no other format."""
    return not path.name.lower().endswith((*PICTURE_SUFFIXES, *ARRAY_SUFFIXES))


def is_picture(path: Path) -> bool:
    """Whether a file holds display levels, and not measurements. No pixels are read."""
    if is_array_file(path):
        with suppress(UnusableImage, OSError):  # Reading it will give the reason.
            return array_image.holds_pictures(path)
    return path.name.lower().endswith(PICTURE_SUFFIXES) and not picture.holds_measurements(path)


def image_stem(path: Path) -> str | None:
    """The file's name without its image suffix, or None if it has none."""
    name = path.name.lower()
    return next((path.name[: -len(end)] for end in IMAGE_SUFFIXES if name.endswith(end)), None)
