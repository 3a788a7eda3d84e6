"""From cutouts to a classifier's answers, in this process."""

from __future__ import annotations  # So that the signature can be read without `Classifier`.

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from radgalkeras.prediction.measurements import has_no_far_parts, measure_sources
from tfrecords_builder.imaging.cutout import Cutout
from tfrecords_builder.imaging.framing import FramedImage, Framing, SourceImage

if TYPE_CHECKING:  # A catalogue starts its finding before TensorFlow is loaded.
    from radgalkeras.classifier.classifier import Classifier

# Arrays with one row for each source: "classes", "probabilities" and "flags", and maybe
# "measurements" and "embeddings". Numbers are NaN where there is no usable image.
Answers = dict[str, np.ndarray]


# A cutout and what a model's framing made of it, or the reason why there is none.
Framed = tuple[Cutout, FramedImage] | str


def frame_cutouts(
    framing: Framing, cutouts: Iterable[Cutout | str], sizes: Iterable[float]
) -> Iterator[Framed]:
    """Frame each cutout as it comes, while its pixels are still in the processor's cache.

    Args:
        cutouts: As `read_cutouts` gives them.
        sizes: The sources' catalogued sizes, in arcseconds, or NaN.
    """

    def frame(cutout: Cutout | str, size: float) -> Framed:
        if isinstance(cutout, str):
            return cutout
        seen = framing.frame(
            SourceImage(cutout.pixels, None, cutout.pixel_scale, cutout.beam, size)
        )
        return cutout._replace(pixels=seen.original.pixels), seen  # Lets the raw pixels go.

    return map(frame, cutouts, sizes, strict=True)


def answer_framed(
    classifier: Classifier,
    cutouts: Sequence[Framed],
    embeddings: bool = False,
    measure: bool = True,
) -> Answers:
    """Classify and measure the source at the centre of each cutout.

    Args:
        classifier: The model.
        cutouts: As `frame_cutouts` gives them. A reason in place of one becomes its flag.
        embeddings: Whether to keep the embeddings.
        measure: Whether to measure the sources. A model for colour pictures never does.

    Returns:
        The answers, in the order of `cutouts`.
    """
    framing, count = classifier.card.framing, len(cutouts)
    usable = {row: each for row, each in enumerate(cutouts) if not isinstance(each, str)}
    framed = [image for _, image in usable.values()]
    verdicts = classifier.judge_framed(framed)

    classes, flags = [""] * count, [each if isinstance(each, str) else "" for each in cutouts]
    for row, name, flag in zip(usable, verdicts.classes, verdicts.flags, strict=True):
        classes[row], flags[row] = name, flag
    answers = {"classes": np.array(classes, str), "flags": np.array(flags, str)}

    numbers = {"probabilities": verdicts.probabilities}
    if embeddings:
        numbers["embeddings"] = verdicts.embeddings
    if measure and classifier.card.channels == 1:
        are_small = list(map(has_no_far_parts, verdicts.classes, verdicts.flags, strict=True))
        units = [cutout.unit for cutout, _ in usable.values()]
        numbers["measurements"] = measure_sources(framed, units, framing, are_small)
    for name, values in numbers.items():
        answers[name] = np.full((count, values.shape[1]), np.nan, np.float32)
        answers[name][list(usable)] = values
    return answers


def joined_answers(parts: Sequence[Answers]) -> Answers:
    """The rows of these answers, one after another."""
    return {name: np.concatenate([each[name] for each in parts]) for name in parts[0]}
