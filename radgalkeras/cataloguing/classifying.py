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
from radgalkeras.prediction.answers import Answers, answer_framed, frame_cutouts
from tfrecords_builder.finding.galaxies import owner_map
from tfrecords_builder.imaging.cutout import Cutout
from tfrecords_builder.imaging.preprocessing import window

if TYPE_CHECKING:
    from radgalkeras.classifier.classifier import Classifier

# Jets and lobes cannot be told in anything smaller or fainter.
_STRUCTURE_BEAMS, _STRUCTURE_SIGMAS = 1.5, 6.0
_COMPACT_BEAMS = 3.0  # Nothing longer is compact.
# These flags guess from a cutout what the finding knows.
_SUPERSEDED = int(Flag.NO_EMISSION | Flag.LOBE | Flag.UNCERTAIN)
_PLAIN = int(Flag.UNRESOLVED | Flag.SMOOTH)
# Of the single peaks in a whole field, more are discs than of those in a labelled sample.
_PLAINER_THAN_TRAINING = 2.0
# So are the faint sources. Below this peak, the odds of jets or lobes fall as its square.
_BRIGHT_SIGMAS = 15.0
_CUTOUTS_AT_ONCE = 64


def classified(classifier: Classifier, mosaic: Mosaic, scene: Scene) -> Answers:
    """The answers for a tile's galaxies, with no probability for a class that is ruled out.

    A point can only be compact and an artefact has no class, so the network sees neither. They
    are nine in ten of a survey's sources.
    """
    is_point = np.array([each.is_point for each in scene.measures], bool)
    is_artefact = np.array([galaxy.is_artefact for galaxy in scene.galaxies], bool)
    weights, codes = _ask(classifier, mosaic, scene, np.flatnonzero(~is_point & ~is_artefact))

    beams = np.array([each.size for each in scene.measures], float) / mosaic.beam.major
    sigmas = np.array([each.snr for each in scene.measures], float)
    has_one_peak = np.array([len(galaxy.peaks) == 1 for galaxy in scene.galaxies], bool)
    is_small = beams < _STRUCTURE_BEAMS
    is_plain = is_small | (sigmas < _STRUCTURE_SIGMAS) | (has_one_peak & (codes & _PLAIN > 0))
    odds = np.fmin(sigmas / _BRIGHT_SIGMAS, 1) ** 2 * ~is_plain
    odds[has_one_peak] /= _PLAINER_THAN_TRAINING

    has_structure = np.array(list(map(needs_structure, classifier.classes)))
    is_compact = np.array(list(map(is_compact_class, classifier.classes)))
    weights[:, has_structure] *= odds[:, None]
    _hand_over(weights, beams > _COMPACT_BEAMS, is_compact, ~has_structure & ~is_compact)
    weights[is_point] = is_compact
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


def _ask(
    classifier: Classifier, mosaic: Mosaic, scene: Scene, asked: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The model's probabilities and flags. A galaxy that is not `asked` gets ones, and no flag."""
    weights = np.ones((len(scene.galaxies), len(classifier.classes)), np.float32)
    codes = np.zeros(len(scene.galaxies), int)
    owners = owner_map(scene.field, scene.galaxies + scene.neighbours)
    for rows in map(list, batched(asked.tolist(), _CUTOUTS_AT_ONCE, strict=False)):
        sizes = [scene.measures[row].size * mosaic.pixel_scale for row in rows]
        cutouts = _cutouts(classifier, mosaic, scene, owners, rows)
        framed = list(frame_cutouts(classifier.card.framing, cutouts, sizes))
        answers = answer_framed(classifier, framed, measure=False)
        weights[rows] = answers["probabilities"].clip(np.finfo(np.float32).eps)
        codes[rows] = [told_flags(text) & ~_SUPERSEDED for text in answers["flags"].tolist()]
    return weights, codes


def _hand_over(
    weights: np.ndarray, rows: np.ndarray, givers: np.ndarray, takers: np.ndarray
) -> None:
    """In these rows, share some classes' weight among others, if the model has any such."""
    if takers.any():
        given = weights[np.ix_(rows, givers)].sum(axis=1, keepdims=True)
        weights[np.ix_(rows, takers)] += given / takers.sum()
        weights[np.ix_(rows, givers)] = 0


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
