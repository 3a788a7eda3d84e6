"""An image to be classified, with what is known of it, and its way onto a model's pixels."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from radgalkeras.classifier.card import Card
from radgalkeras.classifier.survey_gap import is_other_beam
from radgalkeras.flags import Flag, bits
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.framing import rescale
from tfrecords_builder.imaging.preprocessing import Array
from tfrecords_builder.records.reader import Records
from tfrecords_builder.util.errors import InputError

_FEWEST_PIXELS = 4


class Subject(NamedTuple):
    """`pixels` is `(height, width, channels)`. Angles are arcseconds, and NaN where unknown.

    `noise` is 0 for an image that is already clipped, and None if it is still to be measured.
    """

    pixels: np.ndarray
    noise: float | None = None
    pixel_scale: float = math.nan
    beam: tuple[float, float] = (math.nan, math.nan)
    size: float = math.nan

    @property
    def is_colour(self) -> bool:
        first, *others = np.moveaxis(self.pixels, -1, 0)
        return any(((first < other) | (first > other)).any() for other in others)


def subjects_of(records: Records) -> Iterator[Subject]:
    known = (records.index[name].tolist() for name in ("pixel_scale", "beam", "size"))
    return map(Subject, records.iter_images(), records.clip_noise.tolist(), *known, strict=True)


def describe_images(
    images: Iterable[np.ndarray], noise: Iterable[float] | None, pixel_scale: float, beam: float
) -> Iterator[Subject]:
    levels = repeat(None) if noise is None else noise
    for image, level in zip(map(np.atleast_3d, images), levels, strict=noise is not None):
        if min(image.shape[:2]) < _FEWEST_PIXELS or image.shape[2:] not in ((1,), (3,)):
            raise InputError(
                f"an image has the shape {image.shape}; give a list or array of images, each "
                "(height, width) or (height, width, 1 or 3), even for one source"
            )
        is_picture = image.dtype == np.uint8 or image.shape[-1] > 1
        yield Subject(image, 0.0 if is_picture else level, pixel_scale, (beam, beam))


def frame(subject: Subject, card: Card) -> tuple[np.ndarray, float, np.ndarray]:
    """The image on the model's pixels, its noise there, and its beam in those pixels."""
    image, noise = subject.pixels, subject.noise
    step = card.framing.widened_step(subject.pixel_scale, subject.size)
    if noise is None:
        side = card.framing.reading_side(subject.pixel_scale, subject.size)
        image = preprocessing.blank_zero_fill(preprocessing.fit_square(image, side))
    if step != 1:
        planes = rescale(np.moveaxis(image, -1, 0).astype(np.float32), np.float32(step), card.side)
        image, noise = np.moveaxis(planes, 0, -1), 0.0 if noise == 0 else None
    beam = beam_on_model(card, np.array(subject.beam), subject.pixel_scale, step)
    return image, preprocessing.measure_noise(image) if noise is None else noise, beam


def stack(subjects: Sequence[Subject], card: Card, side: int) -> tuple[np.ndarray, ...]:
    """What `frame` gives, as one batch of squares."""
    count = len(subjects)
    pixels = np.empty((count, side, side, card.channels), np.float32)
    noise, beam = np.empty(count, np.float32), np.empty((count, 2), np.float32)
    for row, subject in enumerate(subjects):
        image, noise[row], beam[row] = frame(subject, card)
        pixels[row] = preprocessing.fit_square(image[..., : card.channels], side)
    return pixels, noise, beam


def mismatches(subjects: Sequence[Subject], card: Card) -> np.ndarray:
    """The `Flag` bits of images that are not of the model's kind."""
    is_colour = np.array([subject.is_colour for subject in subjects])
    scales = np.array([subject.pixel_scale for subject in subjects])
    beams = np.array([subject.beam for subject in subjects])
    return kind_flags(card, is_colour, is_other_beam(card, scales, beams))


def kind_flags(card: Card, is_colour: Array, other_beam: Array, xp: Any = np) -> Array:
    problems = {
        Flag.COLOUR: is_colour & (card.channels == 1),
        Flag.GREY: ~is_colour & (card.channels > 1),
        Flag.OTHER_BEAM: other_beam,
    }
    return bits(problems, xp)


def beam_on_model(card: Card, beam: Array, pixel_scale: Array, step: Array, xp: Any = np) -> Array:
    """A beam's axes after `rescale`, in the new pixels. An unknown one is the model's own."""
    scale = xp.where(pixel_scale > 0, pixel_scale, card.pixel_scale or math.nan) * step
    usual = card.beam_pixels * card.framing.step(pixel_scale, xp) / step
    axes = xp.where(beam / scale > 0, beam / scale, usual)
    blur = xp.where(xp.equal(step, 1), 0.0, xp.maximum(1.0, 1 / step))  # That of interpolating.
    return xp.sqrt(axes * axes + blur * blur)
