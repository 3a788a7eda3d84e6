"""What to say when images come from another survey than a model's."""

import math
from typing import Any

import numpy as np

from radgalkeras.classifier.card import Card
from tfrecords_builder.imaging.preprocessing import Array
from tfrecords_builder.imaging.surveys import BEAM_TOLERANCE, beam_width, find_survey

# Where a beam is unknown, pixels this much larger or smaller are taken to mean another one.
_PIXEL_TOLERANCE = 2.0


def is_other_beam(card: Card, pixel_scale: Array, beam: Array, xp: Any = np) -> Array:
    """Whether the model's answer does not hold for each image. `beam` is `(..., 2)`."""
    width = xp.sqrt(xp.prod(beam, axis=-1)) / float(beam_width(card.beam))
    by_beam = xp.maximum(width, 1 / xp.where(width > 0, width, 1.0)) > BEAM_TOLERANCE
    by_pixels = xp.abs(xp.log(card.framing.step(pixel_scale, xp))) > math.log(_PIXEL_TOLERANCE)
    return xp.where(width > 0, by_beam, by_pixels & (card.channels == 1))


def gap_note(card: Card, survey: str | None, pixel_scale: float | None, beam: object) -> str:
    """The gap between the model's survey and this one, with the remedies, or "" if none shows."""
    scale = np.float64(pixel_scale)
    too_far = is_other_beam(card, scale, np.array(beam, float).reshape(-1))
    # Most mosaics do not name their survey.
    is_other = survey != card.survey if survey and card.survey else card.framing.step(scale) != 1
    if not (too_far or is_other):
        return ""
    target = f"`match_survey={survey!r}`" if find_survey(survey or "").noise else "`match_beam`"
    return (
        f"The model is for {_describe(card.survey, card.pixel_scale, card.beam)}, and these are "
        f"{_describe(survey, pixel_scale, beam)}. "
        + ("Its answers do not hold, so each is flagged. " if too_far else "")
        + "With labels in this survey, adapt the model: `train` with `parent`. With none, train on "
        f"sharper labelled images: `build_records` with {target}."
    )


def _describe(survey: str | None, pixel_scale: float | None, beam: object) -> str:
    def arcsec(value: float | None) -> str:
        return "unknown" if value is None or math.isnan(value) else f'{value:.3g}"'

    figures = f"beam {arcsec(beam_width(beam))}, pixels {arcsec(pixel_scale)}"
    return f"{survey} images ({figures})" if survey else f"images of no named survey ({figures})"
