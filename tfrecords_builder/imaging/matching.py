"""Beam matching: what a coarser survey would see of a sharp image."""

import functools
import math
import re
from typing import Any, NamedTuple, TypedDict

import numpy as np

from tfrecords_builder.imaging.cutout import Cutout
from tfrecords_builder.imaging.preprocessing import SURE_SIGMAS, Array, level
from tfrecords_builder.imaging.surveys import FWHM_PER_SIGMA, SURVEYS, beam_width, find_survey
from tfrecords_builder.util.errors import InputError

_JANSKYS = {"jy": 1.0, "mjy": 1e-3, "ujy": 1e-6, "microjy": 1e-6}
_PER_BEAM = re.compile(r"/(beam|bm)|(beam|bm)-1")
_FLOOD_SIGMAS = 1.5
_KERNEL_SIGMAS = 4.0
_FEWEST_PIXELS_A_BEAM, _MOST_PIXELS_A_BEAM = 2, 50
_SAME_BEAM = 1.01


class MatchOptions(TypedDict, total=False):
    """A coarser survey, whose view of the images is stored in place of the images themselves.

    Attributes:
        match_survey: Its name, which gives its nominal figures.
        match_beam: Its beam's FWHM, in arcseconds.
        match_pixel: The side of its pixels, in arcseconds.
        match_noise: Its noise, in mJy/beam.
    """

    match_survey: str | None
    match_beam: float | None
    match_pixel: float | None
    match_noise: float | None


class Target(NamedTuple):
    """The survey to match: a round beam and a pixel in arcseconds, and noise in Jy/beam."""

    name: str
    beam: float
    pixel_scale: float
    noise: float


def choose_target(options: MatchOptions) -> Target | None:
    """The named survey with any figures given in place of its own, or None to match nothing."""
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if not given:
        return None
    known = find_survey(given.get("match_survey", ""))
    beam = given.get("match_beam", known.beam)
    pixel_scale = given.get("match_pixel", known.pixel_scale)
    noise = given.get("match_noise", known.noise)
    if beam is None or pixel_scale is None or noise is None:
        names = ", ".join(survey.name for survey in SURVEYS if survey.noise)
        raise InputError(
            f"matching needs `match_survey` with one of {names}, "
            "or all of `match_beam`, `match_pixel` and `match_noise`"
        )
    if not all(0 < value < math.inf for value in (beam, pixel_scale, noise)):
        raise InputError("the beam, pixel and noise to match must be above zero")
    if not _FEWEST_PIXELS_A_BEAM <= beam / pixel_scale <= _MOST_PIXELS_A_BEAM:
        raise InputError(
            f'a beam of {beam:g}" must span {_FEWEST_PIXELS_A_BEAM} to {_MOST_PIXELS_A_BEAM} '
            f'pixels, and these are {pixel_scale:g}"; change `match_pixel`'
        )
    return Target(known.name, beam, pixel_scale, noise / 1000)


def match(cutout: Cutout, target: Target, side: int) -> Cutout | str:
    """The cutout in the target's beam, pixels and Jy/beam, or the reason why it cannot be.

    The result holds no noise or background, and is at most `side` wide. Its flux density is the
    emission's.
    """
    if reason := _obstacle(cutout, target):
        return reason
    image = _emission(*level(cutout.pixels[..., 0]))
    if not image.any():
        return f"nothing in it reaches {SURE_SIGMAS:g} times the noise, so it cannot be matched"
    beam = float(beam_width(cutout.beam))
    blur = math.sqrt(max(target.beam**2 - beam**2, 0)) / FWHM_PER_SIGMA / cutout.pixel_scale
    weights = _blur_and_regrid(len(image), blur, target.pixel_scale / cutout.pixel_scale, side)
    gain = (target.beam / beam) ** 2 * janskys_in(cutout.unit)
    return cutout._replace(
        pixels=(gain * weights @ image @ weights.T).astype(np.float32)[..., None],
        noise=target.noise,
        is_noiseless=True,
        pixel_scale=target.pixel_scale,
        beam=(target.beam, target.beam),
        survey=target.name,
    )


def janskys_in(unit: str) -> float:
    """The Jy/beam in a header's unit, or NaN. Radio software spells it as astropy cannot read."""
    flux, count = _PER_BEAM.subn("", re.sub(r"[\s.*^()]", "", unit.casefold()))
    return _JANSKYS.get(flux, math.nan) if count == 1 else math.nan


def _obstacle(cutout: Cutout, target: Target) -> str:
    if cutout.is_picture:
        return "a picture has lost its flux scale, so only FITS images can be matched"
    if not math.isfinite(cutout.beam[0] * cutout.pixel_scale):
        return "matching needs its beam and pixel scale; give `beam` and `pixel_scale`"
    if math.isnan(janskys_in(cutout.unit)):
        return f"its BUNIT is {cutout.unit!r}, and matching needs Jy/beam, mJy/beam or uJy/beam"
    if max(cutout.beam) > _SAME_BEAM * target.beam:
        return (
            f'its beam is {max(cutout.beam):.3g}", and the one to match is sharper, '
            f'{target.beam:.3g}"; detail that was not observed cannot be put back'
        )
    return ""


def _emission(image: np.ndarray, noise: float) -> np.ndarray:
    """Islands with a sure peak, down to a faint edge, and zero elsewhere.

    Smoothed with the rest, the image's own noise would outweigh the new survey's. A plain clip
    would lose the wings' flux and keep the noise's peaks.
    """
    from scipy import ndimage  # Slow to import.

    islands, _ = ndimage.label(image > _FLOOD_SIGMAS * noise)
    return np.where(np.isin(islands, np.unique(islands[image > SURE_SIGMAS * noise])), image, 0)


@functools.lru_cache(8)
def _blur_and_regrid(length: int, blur: float, step: float, side: int) -> np.ndarray:
    """The matrix that smooths one axis by a Gaussian and samples it every `step` pixels."""
    from scipy import ndimage

    margin = math.ceil(_KERNEL_SIGMAS * blur) + 1
    count = min(side, 2 * math.ceil((length / 2 + margin) / step))
    centres = step * (np.arange(count) - (count - 1) / 2) + (length - 1) / 2
    linear = (1 - np.abs(centres[:, None] - np.arange(-margin, length + margin))).clip(0)
    return ndimage.gaussian_filter(linear, (0, blur), mode="constant")[:, margin:-margin]


@functools.lru_cache(8)
def noise_kernel(side: int, beam_pixels: float) -> np.ndarray:
    """The matrix with which `correlate` makes `side` pixels of noise, from a wider white square.

    The noise's autocorrelation is the beam, as it is in FIRST and NVSS images.
    """
    sigma = beam_pixels / FWHM_PER_SIGMA / math.sqrt(2)
    margin = math.ceil(_KERNEL_SIGMAS * sigma)
    gaps = np.arange(side)[:, None] - np.arange(-margin, side + margin)
    kernel = np.exp(-0.5 * (gaps / sigma) ** 2) * (np.abs(gaps) <= margin)
    return (kernel / np.linalg.norm(kernel, axis=1, keepdims=True)).astype(np.float32)


def correlate(white: Array, kernel: np.ndarray, xp: Any = np) -> Array:
    """Beam-correlated noise of deviation 1, `(side, side, 1)`."""
    return xp.matmul(xp.matmul(kernel, white), kernel.T)[..., None]
