"""What to say when images come from another survey than a model's."""

import math
from collections.abc import Sequence

import numpy as np

from radgalkeras.card import Card
from tfrecords_builder.surveys import beam_width, beams_differ, find_survey, scales_differ

_SAME_PIXELS = 1.02


def gap_flags(
    card: Card, pixel_scales: Sequence[float] | np.ndarray, beams: Sequence[object] | np.ndarray
) -> list[str]:
    """For each image, why the model's answer does not hold for its beam or pixels, or ""."""
    scales, axes = np.array(pixel_scales, float), np.array(beams, float).reshape(-1, 2)
    flags = [""] * len(scales)
    for row in np.flatnonzero(scales_differ(scales, card.pixel_scale)):
        flags[row] = f'its pixels are {scales[row]:.3g}" and the model\'s {card.pixel_scale:.3g}"'
    for row in np.flatnonzero(beams_differ(axes, card.beam)):
        theirs, ours = beam_width(axes[row]), beam_width(card.beam)
        flags[row] = f'its beam is {theirs:.3g}" and the model\'s {ours:.3g}"'
    return flags


def gap_note(card: Card, survey: str | None, pixel_scale: float | None, beam: object) -> str:
    """The gap between the model's survey and this one, with the remedies, or "" if none shows."""
    too_far = beams_differ(beam, card.beam) or scales_differ(pixel_scale, card.pixel_scale)
    if survey and card.survey:
        is_other = survey != card.survey
    else:  # Most mosaics do not name their survey.
        is_other = scales_differ(pixel_scale, card.pixel_scale, _SAME_PIXELS)
    if not (too_far or is_other):
        return ""
    target = f"--match-survey {survey}" if find_survey(survey or "").noise else "--match-beam"
    return (
        f"The model is for {_describe(card.survey, card.pixel_scale, card.beam)}, and these are "
        f"{_describe(survey, pixel_scale, beam)}. "
        + ("Its answers do not hold, so each is flagged. " if too_far else "")
        + "With labels in this survey, adapt the model: train --from MODEL. With none, train on "
        f"sharper labelled images: build-records {target}."
    )


def _describe(survey: str | None, pixel_scale: float | None, beam: object) -> str:
    def arcsec(value: float | None) -> str:
        return "unknown" if value is None or math.isnan(value) else f'{value:.3g}"'

    figures = f"beam {arcsec(beam_width(beam))}, pixels {arcsec(pixel_scale)}"
    return f"{survey or ''} images ({figures})".lstrip()
