"""Turns a cutout into what the page draws: a small image, its stretch, and the galaxy's outline."""

import base64
import io
import math
from typing import Any, cast

import contourpy
import numpy as np
from PIL import Image
from scipy import ndimage

from tfrecords_builder.finding.central import central_galaxy
from tfrecords_builder.imaging.cutout import Cutout
from tfrecords_builder.imaging.framing import Framing, rescale
from tfrecords_builder.imaging.preprocessing import CLIP_SIGMAS, level, measure_noise
from tfrecords_builder.imaging.surveys import USUAL_BEAM_PIXELS, beam_width

# Some 70 beams are read, and more for a source that is catalogued as larger than 50.
FRAMING = Framing(side=214, field=150, by_beam=True)

_WIDEST_PICTURE = 320
_JPEG_QUALITIES = (95, 90, 80, 70, 50, 30, 10)
_MOST_CORNERS = 400
_WHITE = 255
_SOFTENING_WITHOUT_NOISE = 0.04  # Of the peak.
_LOWEST_TOP_SIGMAS = 6  # So that empty sky looks empty.
_FITTED_MARGIN = 1.5
_NARROWEST_BEAMS = 24
_ISOPHOTE_SIGMAS = 2.0
_ISOPHOTE_SMOOTHING = 2.0


def picture_of(cutout: Cutout, most_bytes: int, size: float = math.nan) -> dict[str, Any]:
    """What drawing.js needs. Lengths are in the picture's pixels, and angles in arcseconds.

    Args:
        cutout: The source, read with `FRAMING`.
        most_bytes: The room for its compressed pixels.
        size: Its catalogued size, in arcseconds, or NaN.
    """
    pixels, noise = level(cutout.pixels)
    binning = max(len(pixels) / _WIDEST_PICTURE, 1.0)
    if binning > 1:
        planes = rescale(np.moveaxis(pixels, -1, 0), np.float32(binning), _WIDEST_PICTURE)
        pixels = np.moveaxis(planes, 0, -1)
        noise = noise and measure_noise(pixels)
    pixels = pixels[::-1]  # A screen's first row is its top.
    grey = pixels.mean(axis=-1)
    is_colour = pixels.shape[-1] > 1

    pixel_scale = cutout.pixel_scale * binning
    beam = float(beam_width(cutout.beam)) / pixel_scale
    has_beam = math.isfinite(beam) and not is_colour
    beam = max(beam, 1.0) if has_beam else USUAL_BEAM_PIXELS
    mask = _within_isophote(grey) if is_colour else _radio_galaxy(grey, noise, beam)

    # A bright neighbour must not darken the galaxy, so the stretch ends at the galaxy's own peak.
    peak = float(np.nanmax(pixels[mask] if mask.any() else pixels))
    top = _WHITE if is_colour else max(peak, _LOWEST_TOP_SIGMAS * noise) or 1.0
    soft = CLIP_SIGMAS * noise or _SOFTENING_WITHOUT_NOISE * top
    levels, level_range = (
        (pixels, None) if cutout.is_picture and not noise else _levels(pixels, soft)
    )
    return {
        "url": _data_url(levels, most_bytes),
        "side": len(pixels),
        "isColour": is_colour,
        "range": level_range,
        "black": -noise,
        "soft": soft,
        "top": top,
        "fitted": _fitted_width(mask, beam, size / pixel_scale),
        "outline": _svg_path(mask),
        "blank": _svg_path(np.isnan(grey)),
        "binning": binning,
        "pixelScale": pixel_scale if math.isfinite(pixel_scale) else None,
        "beam": beam if has_beam else None,
    }


def _radio_galaxy(image: np.ndarray, noise: float, beam: float) -> np.ndarray:
    galaxy = central_galaxy(image, noise, beam)
    return galaxy.mask if galaxy else np.zeros(image.shape, bool)


def _within_isophote(image: np.ndarray) -> np.ndarray:
    """The patch at the centre of an optical image that is brighter than the sky."""
    threshold = np.nanmedian(image) + _ISOPHOTE_SIGMAS * measure_noise(image)
    smooth = ndimage.gaussian_filter(np.nan_to_num(image), _ISOPHOTE_SMOOTHING)
    patches, _ = ndimage.label(smooth > threshold)
    central = patches[len(image) // 2, len(image) // 2]
    return ndimage.binary_fill_holes((patches == central) & (central > 0))


def _levels(pixels: np.ndarray, soft: float) -> tuple[np.ndarray, list[float]]:
    """Eight bits on an asinh scale, which keeps both the noise and the peak, and its two ends."""
    compressed = np.arcsinh(pixels / soft)
    low, high = math.asinh(-1), max(float(np.nanmax(compressed)), math.asinh(3))
    return _WHITE * (compressed - low) / (high - low), [low, high]


def _data_url(levels: np.ndarray, most_bytes: int) -> str:
    """The image without loss if that is small enough, or else the best JPEG that is."""
    whole = np.nan_to_num(levels).round().clip(0, _WHITE).astype(np.uint8)
    image = Image.fromarray(whole if whole.shape[-1] > 1 else whole[..., 0])
    attempts = [("png", {}), *(("jpeg", {"quality": quality}) for quality in _JPEG_QUALITIES)]
    for kind, options in attempts:
        file = io.BytesIO()
        image.save(file, kind, **options)
        if file.tell() <= most_bytes:
            break
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def _fitted_width(mask: np.ndarray, beam: float, size: float) -> float:
    """The side of a centred square that shows the whole galaxy, with some sky around it."""
    offsets = np.abs(np.argwhere(mask) + 0.5 - len(mask) / 2)
    width = 2 * offsets.max() if mask.any() else _NARROWEST_BEAMS * beam
    # The outline may miss a lobe that the catalogued size includes.
    return float(max(np.fmax(width, size) * _FITTED_MARGIN, _NARROWEST_BEAMS * beam))


def _svg_path(mask: np.ndarray) -> str:
    """The edges of a mask, where the first pixel reaches from 0 to 1."""
    if not mask.any():
        return ""
    contours = contourpy.contour_generator(z=np.pad(mask, 1), line_type="Separate")
    edges = cast(list[np.ndarray], contours.lines(0.5))
    stride = math.ceil(sum(map(len, edges)) / _MOST_CORNERS)
    loops = [edge[::stride] - 0.5 for edge in edges if len(edge) > 2 * stride]
    return "".join("M" + " ".join(f"{x:g} {y:g}" for x, y in loop) + "Z" for loop in loops)
