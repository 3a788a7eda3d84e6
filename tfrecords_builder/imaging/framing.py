"""Brings an image of any pixel scale and beam onto a model's own pixels."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.noise_beam import measure_beam
from tfrecords_builder.imaging.preprocessing import Array
from tfrecords_builder.imaging.surveys import USUAL_BEAM_PIXELS, scales_differ

_SAME_PIXELS = 1.02
_MOST_WIDENING = 4.0
_SIZE_MARGIN = 1.1
_LONGEST_ARM = 0.75  # The share of a source's size that may lie to one side of its position.
_WIDEST_UNKNOWN_BEAM = 12.0  # Pixels. Enough is read for it, as the beam may yet be measured.
_LARGEST_SIDE = 4096
# A measured beam within these factors of the model's is the model's. A model that is framed by beam
# can resample any other, whereas one that is framed by pixel scale can only refuse it.
_ROUGHLY_BY_BEAM, _ROUGHLY_BY_SCALE = 1.25, 1.75


class SourceImage(NamedTuple):
    """An image that is centred on a source, with what is known of it. Unknown angles are NaN.

    Attributes:
        pixels: `(height, width, channels)`, with NaN where blank.
        noise: In the pixels' units. It is 0 for an image that is to be taken as clipped and
            levelled, and None if it is still to be measured.
        pixel_scale: The side of a pixel, in arcseconds.
        beam: The major and minor FWHM, in arcseconds.
        size: The source's catalogued size, in arcseconds.
    """

    pixels: np.ndarray
    noise: float | None = None
    pixel_scale: float = math.nan
    beam: tuple[float, float] = (math.nan, math.nan)
    size: float = math.nan


class FramedImage(NamedTuple):
    """An image on a model's pixels.

    Attributes:
        pixels: Float32 `(side, side, channels)` with no background, and NaN where blank.
        noise: That of these pixels, or 0 if they are already clipped.
        beam: The major and minor FWHM, in these pixels. An unknown beam is the model's.
        original: The image before resampling, levelled, and with its noise.
        original_beam: The beam in the original's pixels, or NaN if it had to be assumed.
        codes: The bits of any flags that the framing itself raises.
    """

    pixels: np.ndarray
    noise: float
    beam: np.ndarray
    original: SourceImage
    original_beam: np.ndarray
    codes: int = 0


class Framing(NamedTuple):
    """A model's pixels. The methods that take `xp` also work in a graph, with `keras.ops`.

    Attributes:
        side: The square that the model reads, in its pixels.
        field: The central square that its network sees.
        pixel_scale: The side of its pixels in arcseconds, if that is known.
        beam_pixels: The FWHM of its beam, in its pixels.
        by_beam: Whether images are resampled to `beam_pixels`, instead of to `pixel_scale`.
    """

    side: int
    field: int
    pixel_scale: float | None = None
    beam_pixels: float = USUAL_BEAM_PIXELS
    by_beam: bool = False

    def frame(self, image: SourceImage) -> FramedImage:
        """Level one image, resample it onto these pixels, and measure its noise there.

        An image that is already clipped stays so. The field widens for a source whose catalogued
        size exceeds it.
        """
        own_beam = self._beam_of(image)
        plain_step = _step(self, image.pixel_scale, math.sqrt(math.prod(own_beam.tolist())))
        widening = self._widening(plain_step, image.pixel_scale, image.size)
        image = _levelled(image, _side_for_step(self, plain_step * widening))
        if widening > 1 and not _bears_out_size(image, self.field * plain_step):
            widening = 1.0
        step = plain_step * widening

        if step == 1:
            pixels, noise = preprocessing.fit_square(image.pixels, self.side), image.noise or 0.0
        else:
            planes = rescale(np.moveaxis(image.pixels, -1, 0), np.float32(step), self.side)
            pixels = np.moveaxis(planes, 0, -1)
            noise = preprocessing.measure_noise(pixels[..., 0]) if image.noise else 0.0
        beam = self.resampled_beam(own_beam, step, widening)
        return FramedImage(pixels, noise, beam, image, own_beam)

    def _beam_of(self, image: SourceImage) -> np.ndarray:
        """The beam's axes in the image's pixels, as stated or else as its noise shows, or NaN."""
        stated = self.beam_in_image(np.float64(image.pixel_scale), np.array(image.beam))
        if np.isfinite(stated).all() or image.noise == 0 or preprocessing.is_colour(image.pixels):
            return stated
        width = measure_beam(np.asarray(image.pixels[..., 0], np.float32))
        if not image.pixel_scale > 0:
            # The measure is rough, and a bare array is most likely at the model's own sampling.
            tolerance = _ROUGHLY_BY_BEAM if self.by_beam else _ROUGHLY_BY_SCALE
            if 1 / tolerance < width / self.beam_pixels < tolerance:
                width = self.beam_pixels
        return np.full(2, width)

    def reading_side(self, pixel_scale: float, size: float, beam: float = math.nan) -> int:
        """How many of an image's pixels `frame` may need.

        Args:
            pixel_scale, size, beam: The side of the image's pixels, the source's catalogued size,
                and the mean FWHM of the beam. They are in arcseconds, and NaN if unknown.
        """
        beam_pixels = beam / pixel_scale if beam > 0 and pixel_scale > 0 else _WIDEST_UNKNOWN_BEAM
        step = _step(self, pixel_scale, beam_pixels)
        return _side_for_step(self, step * self._widening(step, pixel_scale, size))

    def side_for_step(self, step: Array, xp: Any = np) -> Array:
        """How many of an image's pixels resampling by `step` touches."""
        touched = 2 * xp.ceil((self.side + 2) * step / 2) + 2
        return xp.where(xp.equal(step, 1), float(self.side), xp.minimum(touched, _LARGEST_SIDE))

    def step(self, pixel_scale: Array, beam_pixels: Array = math.nan, xp: Any = np) -> Array:
        """The side of a model's pixel in an image's pixels: 1 if they are alike, or unknown.

        Args:
            pixel_scale: The image's, in arcseconds.
            beam_pixels: The mean FWHM of its beam, in its pixels.
        """
        if self.by_beam:
            step = _known(beam_pixels, xp) / self.beam_pixels
        else:
            step = (self.pixel_scale or math.nan) / _known(pixel_scale, xp)
        return xp.where(scales_differ(step, 1.0, _SAME_PIXELS, xp), step, 1.0)

    def _widening(self, step: float, pixel_scale: float, size: float) -> float:
        """The factor by which the field must grow to hold a source of this catalogued size."""
        fields = size / (self.field * step * pixel_scale) if pixel_scale > 0 else math.nan
        return min(_SIZE_MARGIN * fields, _MOST_WIDENING) if fields > 1 else 1.0

    def scale_of_image(self, pixel_scale: Array, xp: Any = np) -> Array:
        """An image's pixel scale or, where that is unknown, the model's."""
        return xp.where(pixel_scale > 0, pixel_scale, self.pixel_scale or math.nan)

    def beam_in_image(self, pixel_scale: Array, beam: Array, xp: Any = np) -> Array:
        """A beam in arcseconds as the image's own pixels, or NaN if that cannot be told."""
        return _known(beam, xp) / self.scale_of_image(pixel_scale, xp)

    def resampled_beam(
        self, beam_pixels: Array, step: Array, widening: float = 1.0, xp: Any = np
    ) -> Array:
        """A beam's axes in the new pixels after `rescale`. An unknown beam is the model's."""
        axes = xp.where(beam_pixels > 0, beam_pixels / step, self.beam_pixels / widening)
        interpolation = xp.where(xp.equal(step, 1), 0.0, xp.maximum(1.0, 1 / step))
        return xp.sqrt(axes * axes + interpolation * interpolation)


# The sources of a mosaic share these answers, and NumPy is slow on single numbers.
@functools.lru_cache
def _step(framing: Framing, pixel_scale: float, beam_pixels: float) -> float:
    return float(framing.step(pixel_scale, beam_pixels))


@functools.lru_cache
def _side_for_step(framing: Framing, step: float) -> int:
    return int(framing.side_for_step(step))


def _known(values: Array, xp: Any) -> Array:
    return xp.where(values > 0, values, math.nan)


def _levelled(image: SourceImage, side: int) -> SourceImage:
    """At most `side` pixels of the image, less their background, and with their noise."""
    pixels = np.asarray(image.pixels, np.float32)
    if max(pixels.shape[:2]) > side:
        pixels = preprocessing.crop_centre(pixels, side)
    if image.noise == 0:
        return image._replace(pixels=pixels)
    pixels, noise = preprocessing.level(preprocessing.blank_zero_fill(pixels))
    return image._replace(pixels=pixels, noise=image.noise or noise)


def _bears_out_size(image: SourceImage, field: float) -> bool:
    """Whether a levelled image can hold its catalogued size, and has light beyond `field` pixels.

    A column of sizes may be in kiloparsecs or pixels, and a needlessly wide field costs detail.
    """
    plane, size = image.pixels[..., 0], image.size / image.pixel_scale
    is_known = np.isfinite(plane)
    if size > math.hypot(is_known.any(axis=0).sum(), is_known.any(axis=1).sum()):
        return False
    y, x = np.nonzero(plane > preprocessing.SURE_SIGMAS * (image.noise or 0.0))
    radii = np.hypot(y - (plane.shape[0] - 1) / 2, x - (plane.shape[1] - 1) / 2)
    return bool(np.any((radii > field / 2 / _SIZE_MARGIN) & (radii < _LONGEST_ARM * size)))


def rescale(planes: Array, step: Array, side: int, xp: Any = np) -> Array:
    """Resample `(..., height, width)` about its centre, to `side` pixels that are `step` wide.

    Each is a weighted mean, so brightness per beam is kept. One that is mostly blank is NaN.
    `step` is `(..., 1, 1)`. With a step of 1 this is `fit_square`.
    """
    *_, height, width = xp.shape(planes)

    def averaged(values: Array) -> Array:
        if xp is np and np.ndim(step) == 0:
            down, across = (_sparse_weights(n, float(step), side) for n in (height, width))
            means = [(across @ (down @ each).T).T for each in values.reshape(-1, height, width)]
            return np.reshape(means, (*values.shape[:-2], side, side))
        down, across = (_weights(length, step, side, xp) for length in (height, width))
        return xp.matmul(xp.matmul(down, values), xp.swapaxes(across, -1, -2))

    is_known = xp.isfinite(planes)
    total, covered = (
        averaged(xp.where(is_known, planes, 0.0)),
        averaged(xp.array(is_known, "float32")),
    )
    return xp.where(covered > 0.5, total / xp.maximum(covered, 0.5), np.nan)


def _weights(length: Array, step: Array, side: int, xp: Any = np) -> Array:
    """Each old pixel's share in each new one, along one axis: `(..., side, length)`."""
    radius = xp.maximum(step, 1.0)
    new = (np.arange(side, dtype=np.float32)[:, None] - (side - 1) / 2) * step
    old = xp.arange(length, dtype="float32") - (xp.array(length // 2, "float32") - 0.5)
    return xp.maximum(1 - xp.abs(new - old) / radius, 0.0) / radius


@functools.lru_cache
def _sparse_weights(length: int, step: float, side: int) -> csr_array:
    """Only a few in each row are not zero, so this takes a tenth of the arithmetic."""
    return csr_array(_weights(length, np.float32(step), side))
