"""What to say when images come from another survey than a model's."""

import math
from typing import Any

import numpy as np

from radgalkeras.classifier.card import Card
from radgalkeras.flags import Flag, bits
from tfrecords_builder.imaging.preprocessing import Array
from tfrecords_builder.imaging.surveys import beam_width, beams_differ, find_survey, scales_differ

# Where a beam is unknown, pixels this much larger or smaller are taken to mean another one.
_PIXEL_TOLERANCE = 2.0


def sampling_flags(card: Card, pixel_scale: Array, beam: Array, xp: Any = np) -> Array:
    """The `Flag` bits of images whose sampling is unlike the model's, or had to be assumed.

    Args:
        pixel_scale: Each image's, in arcseconds, or NaN.
        beam: Each one's major and minor FWHM in its own pixels, `(images, 2)`, or NaN.
    """
    beam_pixels = xp.sqrt(xp.prod(beam, axis=-1))
    width = beam_pixels * card.framing.scale_of_image(pixel_scale, xp)
    # A model that does not know its own figure has nothing to assume.
    lacks_scale = ~(pixel_scale > 0) & bool(card.pixel_scale)
    lacks_beam = ~(beam_pixels > 0) & bool(card.by_beam or (card.beam and card.pixel_scale))
    conditions = {
        Flag.OTHER_BEAM: _is_other_beam(card, pixel_scale, width, xp),
        Flag.ASSUMED_SCALE: lacks_scale | lacks_beam,
    }
    return bits(conditions, xp)


def _is_other_beam(card: Card, pixel_scale: Array, width: Array, xp: Any = np) -> Array:
    """Whether the model's answers do not hold for these pixels and beam widths, in arcseconds.

    A model that is framed by beam has neither figure, so its answers always do.
    """
    own_width = float(beam_width(card.beam))
    widths_differ = beams_differ(width, own_width, xp)
    known_scale = card.framing.scale_of_image(pixel_scale, xp)
    pixels_differ = scales_differ(known_scale, card.pixel_scale, _PIXEL_TOLERANCE, xp)
    return xp.where(width / own_width > 0, widths_differ, pixels_differ & (card.channels == 1))


def gap_note(card: Card, survey: str | None, pixel_scale: float | None, beam: object) -> str:
    """The gap between the model's survey and this one, with the remedies, or "" if none shows."""
    scale = np.float64(pixel_scale)
    too_far = _is_other_beam(card, scale, beam_width(beam))
    is_own_survey = bool(survey) and survey == card.survey
    is_other = card.framing.step(scale) != 1 and not is_own_survey
    if not (too_far or is_other):
        return ""
    is_known = find_survey(survey or "").noise and not is_own_survey
    target = f"`match_survey={survey!r}`" if is_known else "`match_beam`"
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
