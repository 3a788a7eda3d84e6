"""Tells the sidelobes that imperfect calibration leaves around a bright source from real ones."""

import math

import numpy as np
from scipy.spatial import KDTree

from tfrecords_builder.finding.field import Field
from tfrecords_builder.finding.islands import Islands

_BRIGHT_SIGMAS = 50
_REACH_BEAMS = 50
# Sidelobes swing both ways, so one lies beside a trough that is nearly as deep as it is high.
_LARGEST_SHARE, _TROUGH_SHARE, _TROUGH_SIGMAS, _TROUGH_BEAMS = 0.1, 0.4, 4.0, 5
# Cleaning can hide the troughs. Then only the contrast tells, close to the bright source.
_FAINT_SHARE, _CLOSE_BEAMS = 0.01, 12


def lies_among_troughs(field: Field, islands: Islands) -> np.ndarray:
    """Which islands are near a far brighter one, and hardly higher than the troughs around them."""
    is_artefact = _is_outshone(field, islands, _LARGEST_SHARE, _REACH_BEAMS)
    reach = math.ceil(_TROUGH_BEAMS * field.beam.width)
    for number in np.flatnonzero(is_artefact):
        x, y = islands.x[islands.starts[number]], islands.y[islands.starts[number]]
        box = np.s_[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
        depth = -np.nanmin(field.pixels[box])
        is_artefact[number] = depth > max(
            _TROUGH_SHARE * field.pixels[y, x], _TROUGH_SIGMAS * field.usual_noise
        )
    return is_artefact


def lies_in_glare(field: Field, islands: Islands) -> np.ndarray:
    """Which islands are right beside one that is a hundred times brighter."""
    return _is_outshone(field, islands, _FAINT_SHARE, _CLOSE_BEAMS)


def _is_outshone(field: Field, islands: Islands, share: float, beams: float) -> np.ndarray:
    """Which islands are within `beams` of a bright one, and under this `share` of its peak."""
    is_outshone = np.zeros(len(islands.starts), bool)
    if field.is_clipped:
        return is_outshone
    places = islands.peaks
    peaks = field.pixels[places[:, 1], places[:, 0]]
    bright = np.flatnonzero(peaks > _BRIGHT_SIGMAS * field.usual_noise)
    if len(bright) and peaks.min() < share * peaks.max():
        around = KDTree(places).query_ball_point(places[bright], beams * field.beam.width)
        for number, near in zip(bright, around, strict=True):
            is_outshone[near] |= peaks[near] < share * peaks[number]
    return is_outshone
