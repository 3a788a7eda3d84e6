"""Tells the sidelobes that imperfect calibration leaves around a bright source from real ones."""

import math

import numpy as np

from tfrecords_builder.finding.field import Field, apart_by_panel
from tfrecords_builder.finding.islands import Islands
from tfrecords_builder.finding.links import pairs_within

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
    x, y = islands.peaks[is_artefact].T
    places = zip(y.tolist(), x.tolist(), strict=True)
    boxes = (field.box(row, row, column, column, reach) for row, column in places)
    depths = -np.array([np.fmin.reduce(field.pixels[box], None) for box in boxes])
    least = np.maximum(_TROUGH_SHARE * field.pixels[y, x], _TROUGH_SIGMAS * field.usual_noise)
    is_artefact[is_artefact.copy()] = depths > least
    return is_artefact


def lies_in_glare(field: Field, islands: Islands) -> np.ndarray:
    """Which islands are right beside one that is a hundred times brighter."""
    return _is_outshone(field, islands, _FAINT_SHARE, _CLOSE_BEAMS)


def _is_outshone(field: Field, islands: Islands, share: float, beams: float) -> np.ndarray:
    """Which islands are within `beams` of a bright one, and under this `share` of its peak."""
    is_outshone = np.zeros(len(islands.starts), bool)
    if field.is_clipped:
        return is_outshone
    x, y = islands.peaks.T
    peaks, (panels, rows) = field.pixels[y, x], field.panel_and_row(y)
    bright = np.flatnonzero(peaks > _BRIGHT_SIGMAS * field.usual_noise)
    if len(bright) and peaks.min() < share * peaks.max():
        points = apart_by_panel(x + 1j * rows, panels)
        source, near = pairs_within(points, bright, beams * field.beam.width)
        is_outshone[near[peaks[near] < share * peaks[source]]] = True
    return is_outshone
