"""Classifies galaxies that have been found and measured, among the classes that they can have."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from itertools import batched

import numpy as np

from radgalkeras.cataloguing.mosaic import Mosaic
from radgalkeras.cataloguing.tiles import Found
from radgalkeras.checks.class_kinds import is_compact_class, needs_structure
from radgalkeras.classifier.classifier import Classifier
from radgalkeras.flags import WITHHOLDING, Flag, flag_names, flag_text, told_flags
from radgalkeras.prediction.answers import Answers, answer_cutouts
from tfrecords_builder.finding.measuring import Measures
from tfrecords_builder.imaging.cutout import Cutout
from tfrecords_builder.imaging.preprocessing import window

# These flags guess from a cutout what the finding knows.
_SUPERSEDED = Flag.NO_EMISSION | Flag.UNRESOLVED | Flag.LOBE
# Jets and lobes cannot be told in anything smaller or fainter.
_STRUCTURE_BEAMS, _STRUCTURE_SIGMAS = 2.0, 6.0
_CUTOUTS_AT_ONCE = 64


def for_found_galaxies(classifier: Classifier) -> Classifier:
    """A copy that leaves it to the measurements whether a source is there, whole and resolved."""
    own_flags = sorted({*classifier.card.own_flags, *flag_names(_SUPERSEDED)})
    copy = Classifier(classifier.network, dataclasses.replace(classifier.card, own_flags=own_flags))
    copy.set_weights(classifier.get_weights())
    return copy


def classify_found(
    classifier: Classifier, mosaic: Mosaic, found: Found, measures: Sequence[Measures]
) -> Answers:
    """The answers for a tile's galaxies. The network is asked only where it has a choice."""
    pairs = zip(found.galaxies, measures, strict=True)
    rules = [
        _possible(classifier.classes, each, mosaic.beam.major, galaxy.is_artefact)
        for galaxy, each in pairs
    ]
    is_possible = np.reshape([rule[0] for rule in rules], (-1, len(classifier.classes)))
    codes = np.array([rule[1] for rule in rules], int)

    weights = is_possible.astype(np.float32)
    is_unusual = np.zeros(len(codes), bool)
    asked = [row for row, each in enumerate(measures) if _is_asked(is_possible[row], each)]
    for rows in map(list, batched(asked, _CUTOUTS_AT_ONCE, strict=False)):
        sizes = [measures[row].size * mosaic.pixel_scale for row in rows]
        cutouts = list(_cutouts(classifier, mosaic, found, rows, measures))
        answers = answer_cutouts(classifier, cutouts, sizes, measure=False)
        weights[rows] *= answers["probabilities"].clip(np.finfo(np.float32).eps)
        codes[rows] = list(map(told_flags, answers["flags"].tolist()))

    with np.errstate(invalid="ignore"):  # With no possible class, the probabilities are unknown.
        probabilities = weights / weights.sum(axis=1, keepdims=True)
    doubts = classifier.flagging.finish(np.zeros_like(codes), probabilities, is_unusual)
    codes = (codes & ~int(Flag.UNCERTAIN)) | doubts
    likeliest = np.take(classifier.classes, weights.argmax(axis=1))
    has_class = is_possible.any(axis=1) & (codes & WITHHOLDING == 0)
    return {
        "classes": np.where(has_class, likeliest, ""),
        "probabilities": probabilities,
        "flags": np.array(list(map(flag_text, codes.tolist())), str),
    }


def _possible(
    classes: list[str], measures: Measures, beam: float, is_artefact: bool
) -> tuple[list[bool], int]:
    """Which classes the measurements allow and, if they allow none, the `Flag` that says why."""
    if is_artefact:
        return [False] * len(classes), 0
    if measures.is_point:
        is_possible = list(map(is_compact_class, classes))
    elif measures.size < _STRUCTURE_BEAMS * beam or measures.snr < _STRUCTURE_SIGMAS:
        is_possible = [not needs_structure(name) for name in classes]
    else:
        is_possible = [True] * len(classes)
    is_small = measures.size < _STRUCTURE_BEAMS * beam
    reason = Flag.UNRESOLVED if is_small else Flag.SMOOTH
    return is_possible, 0 if any(is_possible) else int(reason)


def _is_asked(is_possible: np.ndarray, measures: Measures) -> bool:
    return is_possible.sum() > measures.is_point


def _cutouts(
    classifier: Classifier,
    mosaic: Mosaic,
    found: Found,
    rows: list[int],
    measures: Sequence[Measures],
) -> Iterator[Cutout]:
    """Each galaxy alone, about the middle of its box, with what the model's field needs."""
    scale, beam = mosaic.pixel_scale, mosaic.beam
    for row in rows:
        galaxy, measured = found.galaxies[row], measures[row]
        side = classifier.card.framing.reading_side(
            scale, measured.size * scale, beam.width * scale
        )
        x, y = (galaxy.x.min() + galaxy.x.max()) / 2, (galaxy.y.min() + galaxy.y.max()) / 2
        top, left = math.ceil(y - side / 2), math.ceil(x - side / 2)
        pixels = window(found.field.pixels, top, left, side)
        owners = window(found.owners, top, left, side, -1)
        pixels[(owners >= 0) & (owners != row)] = 0
        yield Cutout(
            pixels=pixels[..., None],
            noise=0.0 if found.field.is_clipped else measured.noise,
            is_picture=False,
            ra=math.nan,
            dec=math.nan,
            pixel_scale=scale,
            beam=(beam.major * scale, beam.minor * scale),
            survey=mosaic.facts.survey,
        )
