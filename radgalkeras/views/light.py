"""Random changes of light that leave a galaxy's class as it is."""

import dataclasses
import functools
import math

import numpy as np
from keras import ops
from scipy import ndimage

from radgalkeras.views.draws import Draws
from radgalkeras.views.resampling import EACH_IMAGE, pixel_axes, spot
from tfrecords_builder.imaging import matching, preprocessing
from tfrecords_builder.imaging.preprocessing import Array
from tfrecords_builder.imaging.surveys import FWHM_PER_SIGMA, USUAL_BEAM_PIXELS

_FAINTEST = 20.0  # The peak signal-to-noise down to which a source is dimmed.
_RANGE_OF_8_BITS = 255 * preprocessing.CLIP_SIGMAS
_SHEET_ROWS = 1024
_CROWD_PER_SQUARE_BEAM = 0.03  # About as many as the EMU survey has above 3 sigma.
_BRIGHTEST_IN_CROWD = 300.0


@dataclasses.dataclass(frozen=True)
class Light:
    """The first five suit radio images. The rest are the largest changes, either way, of a view.

    Attributes:
        dim: The share of sources that are dimmed into fresh noise, so brightness is no clue.
        neighbours: The share that get an unrelated source, up to 12 times as bright, beyond them.
        crowd: The share that get the many faint points of a deep survey around them.
        logarithmic: The share that are shown on a logarithmic scale, as some pictures are.
        beam: The FWHM of that noise and those sources, in pixels. `fit_views` sets it.
        gamma: The logarithm of a power, which changes the dynamic range.
        brightness, contrast, saturation: Factors about 1.
        hue: A share of the colour circle.
        tint: Each channel's own factor about 1.
        grain: The deviation of white noise, as a share of the peak.
    """

    dim: float = 0.0
    neighbours: float = 0.0
    beam: float = USUAL_BEAM_PIXELS
    gamma: float = 0.0
    brightness: float = 0.0
    contrast: float = 0.0
    saturation: float = 0.0
    hue: float = 0.0
    tint: float = 0.0
    grain: float = 0.0
    crowd: float = 0.0
    logarithmic: float = 0.0

    @property
    def needs_beam(self) -> bool:
        return bool(self.dim or self.neighbours or self.crowd)


UNCHANGED = Light()


def degrade(images: Array, noise: Array, light: Light, field: int, draws: Draws) -> Array:
    """Dim the images and add neighbours, as `light` says, and then clip them."""
    noise = ops.reshape(ops.cast(noise, "float32"), (-1, 1, 1, 1))
    if light.needs_beam:
        peak = ops.maximum(ops.max(images, **EACH_IMAGE), 1e-20)
        level = ops.where(noise > 0, noise, peak / _RANGE_OF_8_BITS)
    if light.neighbours:
        images += _neighbours(images, peak, level, light, field, draws)
    if light.dim:
        deeper = ops.power(ops.maximum(peak / level / _FAINTEST, 1.0), draws.between(0, 1))
        total = ops.where(draws.chance(light.dim) > 0, level * deeper, noise)
        fresh = total * ops.sqrt(ops.relu(1 - ops.square(noise / ops.maximum(total, 1e-30))))
        grain = _cut(_noise_sheet(images.shape[1], light.beam), draws)
        sign = 2 * draws.chance(0.5) - 1
        images, noise = images + fresh * sign * grain, total
    if light.crowd:
        points = ops.maximum(noise, level) * _cut(_crowd_sheet(images.shape[1], light.beam), draws)
        images += draws.chance(light.crowd) * ops.minimum(points, 2 * peak)
    return preprocessing.clip(images, noise[:, 0, 0, 0], ops)


def _neighbours(
    images: Array, peak: Array, noise: Array, light: Light, field: int, draws: Draws
) -> Array:
    """One or two blobs, at least two beams beyond all that is bright in each image."""
    side = images.shape[1]
    is_bright = images > ops.maximum(0.1 * peak, 6 * noise)
    extent = ops.max(ops.where(is_bright, np.hypot(*pixel_axes(side)), 0.0), **EACH_IMAGE)
    distance = extent + 2 * light.beam + ops.power(draws.between(0, 1), 1.5) * 0.35 * field
    angle = draws.between(-math.pi, math.pi)
    y, x = distance * ops.sin(angle), distance * ops.cos(angle)

    def blob(spread: float) -> Array:
        sigma = light.beam / FWHM_PER_SIGMA * ops.exp(ops.relu(draws.between(-0.8, 0.8)))
        down, across = (draws.between(-spread, spread) for _ in "yx")
        return spot(side, y + down, x + across, sigma)

    blobs = blob(0) + ops.relu(draws.between(-1, 1)) * blob(2.5 * light.beam)
    strength = peak * ops.power(10.0, draws.between(-0.7, 1.1)) * draws.chance(light.neighbours)
    return strength * blobs


@functools.cache
def _noise_sheet(side: int, beam: float) -> np.ndarray:
    """A long strip of beam-correlated noise, of deviation 1."""
    kernel = matching.noise_kernel(_SHEET_ROWS + side, beam)
    white = np.random.default_rng(0).standard_normal(kernel.shape[1:] * 2, np.float32)
    return matching.correlate(white, kernel)[:, :side]


@functools.cache
def _crowd_sheet(side: int, beam: float) -> np.ndarray:
    """A long strip of points, in sigmas. As in the sky, twice as bright is half as common."""
    rng, sigma = np.random.default_rng(0), beam / FWHM_PER_SIGMA
    sheet = np.zeros((_SHEET_ROWS + side, side), np.float32)
    count = round(_CROWD_PER_SQUARE_BEAM * sheet.size / beam**2)
    peaks = np.minimum(preprocessing.CLIP_SIGMAS / rng.uniform(1e-6, 1, count), _BRIGHTEST_IN_CROWD)
    sheet.flat[rng.integers(sheet.size, size=count)] = peaks * 2 * math.pi * sigma**2
    return ndimage.gaussian_filter(sheet, sigma)[..., None]


def _cut(sheet: np.ndarray, draws: Draws) -> Array:
    """A square of a long sheet for each image, which is far quicker than drawing a fresh one."""
    first = ops.cast(draws.between(0, _SHEET_ROWS), "int32")[:, :, 0, 0]
    return ops.take(sheet, first + np.arange(sheet.shape[1], dtype=np.int32), axis=0)


def retouch(views: Array, light: Light, draws: Draws) -> Array:
    """Change the tones and colours of views in 0-1."""

    def factor(spread: float, shape: tuple[int, int, int] = (1, 1, 1)) -> Array:
        return draws.between(1 - spread, 1 + spread, shape)

    if light.brightness:
        views *= factor(light.brightness)
    if light.contrast:
        mean = ops.mean(views, **EACH_IMAGE)
        views = mean + (views - mean) * factor(light.contrast)
    if views.shape[-1] == 3 and (light.saturation or light.hue):
        grey = ops.mean(views, axis=-1, keepdims=True)
        chroma = views - grey
        if light.hue:  # A turn about the grey axis of the colour cube.
            turn = draws.between(-1, 1) * (2 * math.pi * light.hue)
            across = (ops.roll(chroma, 1, -1) - ops.roll(chroma, -1, -1)) / math.sqrt(3)
            chroma = chroma * ops.cos(turn) + across * ops.sin(turn)
        views = grey + chroma * factor(light.saturation)
    if light.tint:
        views *= factor(light.tint, (1, 1, views.shape[-1]))
    if light.logarithmic:
        depth = ops.power(10.0, draws.between(0.7, 2.7))
        stretched = ops.log1p(depth * views) / ops.log1p(depth)
        views += draws.chance(light.logarithmic) * (stretched - views)
    if light.gamma:
        views = ops.power(ops.relu(views), ops.exp(draws.between(-light.gamma, light.gamma)))
    if light.grain:
        grain = draws.between(-math.sqrt(3), math.sqrt(3), (*views.shape[1:3], 1))
        views += grain * draws.between(0, light.grain)
    return ops.clip(views, 0.0, 1.0)
