"""Classifies galaxies that have been found and measured, among the classes that they can have."""

import math
from collections.abc import Iterator
from itertools import batched
from typing import TYPE_CHECKING

import numpy as np

from radgalkeras.cataloguing.mosaic import Mosaic
from radgalkeras.cataloguing.tile_rows import Scene
from radgalkeras.checks.class_kinds import is_compact_class, needs_structure
from radgalkeras.flags import WITHHOLDING, Flag, flag_text, told_flags
from radgalkeras.prediction.answers import Answers, answer_cutouts
from tfrecords_builder.finding.galaxies import owner_map
from tfrecords_builder.imaging.cutout import Cutout
from tfrecords_builder.imaging.preprocessing import window

if TYPE_CHECKING:
    from radgalkeras.classifier.classifier import Classifier

# Jets and lobes cannot be told in anything smaller or fainter.
_STRUCTURE_BEAMS, _STRUCTURE_SIGMAS = 2.0, 6.0
# These flags guess from a cutout what the finding knows.
_SUPERSEDED = int(Flag.NO_EMISSION | Flag.LOBE | Flag.UNCERTAIN)
_PLAIN = int(Flag.UNRESOLVED | Flag.SMOOTH)
# Of the single peaks in a whole field, more are discs than of those in a labelled sample.
_PLAINER_THAN_TRAINING = 2.0
_CUTOUTS_AT_ONCE = 64


def classified(classifier: Classifier, mosaic: Mosaic, scene: Scene) -> Answers:
    """The answers for a tile's galaxies, with no probability for a class that is ruled out.

    A point can only be compact and an artefact has no class, so the network sees neither. They
    are nine in ten of a survey's sources.
    """
    measures = scene.measures
    owners = owner_map(scene.field, scene.galaxies + scene.neighbours)
    is_point = np.array([each.is_point for each in measures], bool)
    is_artefact = np.array([galaxy.is_artefact for galaxy in scene.galaxies], bool)
    weights = np.ones((len(measures), len(classifier.classes)), np.float32)
    codes = np.zeros(len(measures), int)
    asked = np.flatnonzero(~is_point & ~is_artefact).tolist()
    for rows in map(list, batched(asked, _CUTOUTS_AT_ONCE, strict=False)):
        sizes = [measures[row].size * mosaic.pixel_scale for row in rows]
        cutouts = list(_cutouts(classifier, mosaic, scene, owners, rows))
        answers = answer_cutouts(classifier, cutouts, sizes, measure=False)
        weights[rows] = answers["probabilities"].clip(np.finfo(np.float32).eps)
        codes[rows] = [told_flags(text) & ~_SUPERSEDED for text in answers["flags"].tolist()]

    is_small = np.array(
        [each.size < _STRUCTURE_BEAMS * mosaic.beam.major for each in measures], bool
    )
    is_faint = np.array([each.snr < _STRUCTURE_SIGMAS for each in measures], bool)
    has_one_peak = np.array([len(galaxy.peaks) == 1 for galaxy in scene.galaxies], bool)
    is_plain = is_small | is_faint | (has_one_peak & (codes & _PLAIN > 0))
    has_structure = list(map(needs_structure, classifier.classes))
    weights[np.ix_(has_one_peak, has_structure)] /= _PLAINER_THAN_TRAINING
    weights[np.ix_(is_plain, has_structure)] = 0
    weights[is_point] = list(map(is_compact_class, classifier.classes))
    weights[is_artefact] = 0

    has_class = weights.any(axis=1)
    with np.errstate(invalid="ignore"):  # With no class left, the probabilities are unknown.
        probabilities = weights / weights.sum(axis=1, keepdims=True)
    is_unusual = codes & int(Flag.UNUSUAL) > 0
    codes = classifier.flagging.finish(codes & ~_PLAIN, probabilities, is_unusual)
    reasons = np.where(is_small, int(Flag.UNRESOLVED), int(Flag.SMOOTH))
    codes |= np.where(has_class | is_artefact, 0, reasons)
    likeliest = np.take(classifier.classes, weights.argmax(axis=1))
    return {
        "classes": np.where(has_class & (codes & WITHHOLDING == 0), likeliest, ""),
        "probabilities": probabilities,
        "flags": np.array(list(map(flag_text, codes.tolist())), str),
    }


def _cutouts(
    classifier: Classifier, mosaic: Mosaic, scene: Scene, owners: np.ndarray, rows: list[int]
) -> Iterator[Cutout]:
    """What the model's field needs around each galaxy, without the other galaxies' islands."""
    scale, beam = mosaic.pixel_scale, mosaic.beam
    for row in rows:
        measured = scene.measures[row]
        side = classifier.card.framing.reading_side(
            scale, measured.size * scale, beam.width * scale
        )
        top, left = math.ceil(measured.y - side / 2), math.ceil(measured.x - side / 2)
        pixels = window(scene.field.pixels, top, left, side)
        near = window(owners, top, left, side, -1)
        pixels[(near >= 0) & (near != row)] = 0
        yield Cutout(
            pixels=pixels[..., None],
            noise=0.0 if scene.field.is_clipped else measured.noise,
            is_picture=False,
            ra=math.nan,
            dec=math.nan,
            pixel_scale=scale,
            beam=(beam.major * scale, beam.minor * scale),
            survey=mosaic.facts.survey,
        )
