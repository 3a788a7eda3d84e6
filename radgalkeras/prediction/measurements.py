"""The size and brightness of a classified source, on which astronomers select."""

import math

import numpy as np
from astropy import units

from radgalkeras.checks.class_kinds import is_compact_class
from radgalkeras.flags import Flag, told_flags
from tfrecords_builder.finding.central import central_galaxy
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.framing import FramedImage, Framing
from tfrecords_builder.imaging.matching import janskys_in

UNITS = {"size": units.arcsec, "peak": units.Jy / units.beam, "flux": units.Jy, "snr": None}
_AROUND_POINT_BEAMS = 8


def has_no_far_parts(name: str, flag: str) -> bool:
    """Whether a source's class or flag says that it is a point, or nothing."""
    return is_compact_class(name) or bool(told_flags(flag) & (Flag.UNRESOLVED | Flag.NO_EMISSION))


def measure_source(
    image: FramedImage, unit: str, framing: Framing, is_small: bool
) -> tuple[float, ...]:
    """Measure the galaxy at the centre of an image, on the image's own pixels.

    Args:
        image: What `framing` made of it.
        unit: The unit of its pixels, as its header spells it.
        is_small: Whether to look only near the centre. Seeking far lobes takes most of the time.

    Returns:
        The quantities of `UNITS`. Each is NaN if nothing is detected, or if it rests on a pixel
        scale, a unit, a beam or a noise that is not known.
    """
    pixels, noise, pixel_scale, *_ = image.original
    has_beam = np.isfinite(image.original_beam).all()
    assumed_beam = framing.beam_pixels * float(framing.step(pixel_scale))
    beam = tuple(image.original_beam) if has_beam else assumed_beam
    if is_small:
        side = 2 * math.ceil(_AROUND_POINT_BEAMS * np.max(beam) / 2)
        pixels = preprocessing.crop_centre(pixels, side)
    is_grey = not preprocessing.is_colour(pixels)
    galaxy = central_galaxy(pixels[..., 0], noise or 0.0, beam) if is_grey else None
    if galaxy is None:
        return (math.nan,) * len(UNITS)
    janskys = janskys_in(unit)
    flux = galaxy.flux * janskys if has_beam else math.nan
    return galaxy.size * pixel_scale, galaxy.peak * janskys, flux, galaxy.snr
