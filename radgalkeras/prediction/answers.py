"""From cutouts to a classifier's answers, in this process."""

from __future__ import annotations  # So that the signature can be read without `Classifier`.

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from radgalkeras.prediction.measurements import has_no_far_parts, measure_sources
from tfrecords_builder.cutouts.cutting import Location, read_cutouts
from tfrecords_builder.cutouts.open_mosaics import OpenMosaics
from tfrecords_builder.imaging.cutout import Cutout
from tfrecords_builder.imaging.framing import SourceImage
from tfrecords_builder.imaging.source import Source

if TYPE_CHECKING:  # A catalogue starts its finding before TensorFlow is loaded.
    from radgalkeras.classifier.classifier import Classifier

# Arrays with one row for each source: "classes", "probabilities" and "flags", and maybe
# "measurements" and "embeddings". Numbers are NaN where there is no usable image.
Answers = dict[str, np.ndarray]


def answer_cutouts(
    classifier: Classifier,
    cutouts: Sequence[Cutout | str],
    sizes: Sequence[float] | None = None,
    embeddings: bool = False,
    measure: bool = True,
) -> Answers:
    """Classify and measure the source at the centre of each cutout.

    Args:
        classifier: The model.
        cutouts: As `read_cutouts` gives them. A reason in place of one becomes its flag.
        sizes: The sources' catalogued sizes, in arcseconds, or NaN.
        embeddings: Whether to keep the embeddings.
        measure: Whether to measure the sources. A model for colour pictures never does.

    Returns:
        The answers, in the order of `cutouts`.
    """
    framing, count = classifier.card.framing, len(cutouts)
    usable = {row: each for row, each in enumerate(cutouts) if not isinstance(each, str)}
    framed = []
    for row, cutout in usable.items():
        size = math.nan if sizes is None else sizes[row]
        image = SourceImage(cutout.pixels, None, cutout.pixel_scale, cutout.beam, size)
        framed.append(framing.frame(image))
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
        units = [cutout.unit for cutout in usable.values()]
        numbers["measurements"] = measure_sources(framed, units, framing, are_small)
    for name, values in numbers.items():
        answers[name] = np.full((count, values.shape[1]), np.nan, np.float32)
        answers[name][list(usable)] = values
    return answers


def answer_located(
    classifier: Classifier,
    located: Sequence[tuple[Source, Location]],
    embeddings: bool = False,
    mosaics: OpenMosaics | None = None,
) -> Answers:
    """`answer_cutouts` for sources that are still to be read, from any `mosaics` that are open."""
    cutouts = list(read_cutouts(located, classifier.card.framing, mosaics))
    return answer_cutouts(classifier, cutouts, [source.size for source, _ in located], embeddings)
