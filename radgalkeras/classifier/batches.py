"""What goes into a classifier's graph, and what comes out."""

from collections.abc import Iterable, Iterator
from itertools import batched
from typing import NamedTuple

import numpy as np

from radgalkeras.checks.flagging import Flagging
from radgalkeras.classifier.card import Card
from radgalkeras.classifier.survey_gap import sampling_flags
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.framing import FramedImage
from tfrecords_builder.imaging.preprocessing import Array

_BATCH, _AVERAGED_BATCH = 128, 32


class Batch(NamedTuple):
    """The arguments of `Classifier.call`, and the `Flag` bits that need no graph."""

    pixels: np.ndarray
    noise: np.ndarray
    beam: np.ndarray
    codes: np.ndarray


class RawAnswers(NamedTuple):
    """The network's own probabilities and embeddings, and the `Flag` bits of the images."""

    probabilities: Array
    embeddings: Array
    codes: Array


class Verdicts(NamedTuple):
    """A classifier's answers, with one row for each source.

    Attributes:
        classes: The most probable class, or "" where a flag withholds it.
        probabilities: `(sources, classes)`, calibrated, in the order of the model's classes.
        flags: The reasons for doubt, or "" where all is well.
        embeddings: The input of the network's last layer. Like sources lie close together.
    """

    classes: list[str]
    probabilities: np.ndarray
    flags: list[str]
    embeddings: np.ndarray


def in_batches(
    images: Iterable[FramedImage], card: Card, flagging: Flagging, side: int
) -> Iterator[Batch]:
    """The central squares of this `side`, in batches that are small enough for the network."""
    size = _AVERAGED_BATCH if card.average_orientations else _BATCH
    for group in batched(images, size, strict=False):
        pixels = np.empty((len(group), side, side, card.channels), np.float32)
        for row, image in enumerate(group):
            pixels[row] = preprocessing.crop_centre(image.pixels[..., : card.channels], side)
        noise = np.array([image.noise for image in group], np.float32)
        beam = np.array([image.beam for image in group], np.float32)
        scales = np.array([image.original.pixel_scale for image in group])
        own_beams = np.array([image.original_beam for image in group])
        codes = np.array([flagging.of_images(image.pixels) | image.codes for image in group])
        yield Batch(pixels, noise, beam, codes | sampling_flags(card, scales, own_beams))
