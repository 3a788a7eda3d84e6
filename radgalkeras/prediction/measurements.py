"""The size and brightness of a classified source, on which astronomers select."""

import functools
import math
from collections.abc import Sequence

import numpy as np
from astropy import units

from radgalkeras.checks.class_kinds import is_compact_class
from radgalkeras.flags import Flag, told_flags
from tfrecords_builder.finding.central import Seen, central_galaxies
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.framing import FramedImage, Framing
from tfrecords_builder.imaging.matching import janskys_in

UNITS = {"size": units.arcsec, "peak": units.Jy / units.beam, "flux": units.Jy, "snr": None}
_AROUND_POINT_BEAMS = 8


@functools.lru_cache(256)
def has_no_far_parts(name: str, flag: str) -> bool:
    """Whether a source's class or flag says that it is a point, or nothing."""
    return is_compact_class(name) or bool(told_flags(flag) & (Flag.UNRESOLVED | Flag.NO_EMISSION))


def measure_sources(
    images: Sequence[FramedImage],
    pixel_units: Sequence[str],
    framing: Framing,
    are_small: Sequence[bool],
) -> np.ndarray:
    """Measure the galaxy at the centre of each image, on the image's own pixels.

    Args:
        images: What `framing` made of them.
        pixel_units: The unit of each one's pixels, as its header spells it.
        are_small: Whether to look only near the centre. Seeking far lobes takes most of the time.

    Returns:
        A row of the quantities of `UNITS` for each image. Each is NaN if nothing is detected, or
        if it rests on a pixel scale, a unit, a beam or a noise that is not known.
    """
    grey = [row for row, each in enumerate(images) if not preprocessing.is_colour(each.pixels)]
    galaxies = central_galaxies([_searched(images[row], framing, are_small[row]) for row in grey])
    janskys_of = {unit: janskys_in(unit) for unit in set(pixel_units)}
    found = np.full((len(images), len(UNITS)), np.nan)
    for row, galaxy in zip(grey, galaxies, strict=True):
        if galaxy:
            image, janskys = images[row], janskys_of[pixel_units[row]]
            flux = galaxy.flux * janskys if _has_beam(image) else math.nan
            size = galaxy.size * image.original.pixel_scale
            found[row] = size, galaxy.peak * janskys, flux, galaxy.snr
    return found


def _has_beam(image: FramedImage) -> bool:
    return math.isfinite(math.prod(image.original_beam.tolist()))


def _searched(image: FramedImage, framing: Framing, is_small: bool) -> Seen:
    """The pixels in which to seek the galaxy, with their noise and their beam."""
    pixels, noise, pixel_scale, *_ = image.original
    major, minor = image.original_beam.tolist()
    if not _has_beam(image):
        major = minor = framing.beam_pixels * float(framing.step(pixel_scale))
    if is_small:
        side = 2 * math.ceil(_AROUND_POINT_BEAMS * max(major, minor) / 2)
        pixels = preprocessing.crop_centre(pixels, side)
    return pixels[..., 0], noise or 0.0, (major, minor)
