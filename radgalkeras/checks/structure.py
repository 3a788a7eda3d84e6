"""Whether a radio source has jets or lobes, or is only a point or a smooth blob.

The smooth ellipse that fits it is taken away, and what is left is searched for them. The limits
were chosen on the training parts of the samples in benchmarks/guards/plain_sources.py.
"""

import math
from typing import NamedTuple

from keras import ops

from radgalkeras.checks.ellipse import Cells, fit_ellipse, polar_cells, smooth_light
from radgalkeras.views.polar import opposite
from radgalkeras.views.resampling import EACH_IMAGE
from tfrecords_builder.imaging.preprocessing import Array
from tfrecords_builder.imaging.surveys import FWHM_PER_SIGMA

NEAR_PAIR_BEAMS = 5.0
SIDELOBES = 0.005  # As a share of the peak.
# A point's fitted width, in beams, is under the first plus the second over its signal-to-noise.
_POINT_BEAMS, _POINT_ERROR = 1.4, 5.0

# Lobes and knots. Light is left over beyond this factor of the ellipse's, as no beam is exact.
_LEEWAY = 1.25
_CLOSE_BEAMS, _CLOSE_DEVIATIONS = 2.0, 3.0
_CLOSE_SIGMAS, _CLOSE_SHARE = 3.5, 0.01
_SHARE_BESIDE_POINT = 0.03  # A compact source often has a faint knot to one side.
_PAIRED_SIGMAS, _PAIRED_SHARE = 3.0, 0.01
_OFF_CENTRE_BEAMS = 0.7
# Jets that are too faint to show in any one beam.
_JET_LEEWAY, _JET_SIDELOBES = 1.1, 0.0015
_JET_START_DEVIATIONS, _JET_END_BEAMS, _JET_CORE_BEAMS = 2.0, 11.0, 1.3
_JET_SIGMAS, _BRIGHTEST_JET_SIGMAS = 2.6, 3.0


class Structure(NamedTuple):
    """Whether each source's smooth part `is_small` as a point, and is all of it."""

    is_small: Array
    is_smooth: Array


def find_structure(images: Array, views: Array, width: Array, major: Array) -> Structure:
    """Fit each image's central source, and look for jets and lobes in what is left.

    Args:
        images: In units of the noise, with 0 where blank.
        views: Their polar views.
        width, major: The beam's mean and greatest FWHM, in pixels.
    """
    side, rings = images.shape[1], views.shape[1]
    sigma = width / FWHM_PER_SIGMA
    ellipse = fit_ellipse(views, polar_cells(rings, side), sigma)

    views, cells = ops.average_pool(views, 2, 2), polar_cells(rings // 2, side)
    radius = ellipse.radius_of(cells)
    smooth = smooth_light(images, ellipse, radius)
    peak = ops.max(smooth, **EACH_IMAGE)
    flux = ops.sum(smooth * cells.area, **EACH_IMAGE)

    widest_point = (_POINT_BEAMS + _POINT_ERROR / (peak + 1)) * major / FWHM_PER_SIGMA
    is_small = ellipse.major < widest_point

    rest = views - _LEEWAY * smooth - SIDELOBES * peak
    is_close = (cells.radius < _CLOSE_BEAMS * width) | (radius < _CLOSE_DEVIATIONS)
    # In a deep survey, faint neighbours pair up by chance, and the more so the further out.
    far = ops.sqrt(ops.maximum(cells.radius / (NEAR_PAIR_BEAMS * width), 1.0))
    is_paired = ops.minimum(rest, opposite(rest)) > _PAIRED_SIGMAS * far
    close_flux, paired_flux = (
        ops.sum(ops.where(is_own, rest * cells.area, 0.0), **EACH_IMAGE)
        for is_own in (is_close & (rest > _CLOSE_SIGMAS), is_paired)
    )
    close_share = ops.where(is_small, _SHARE_BESIDE_POINT, _CLOSE_SHARE)
    has_lobes = (close_flux > close_share * flux) | (paired_flux > _PAIRED_SHARE * flux)

    faint_rest = views - _JET_LEEWAY * smooth - _JET_SIDELOBES * peak
    may_be_jet = (radius > _JET_START_DEVIATIONS) & (cells.radius < _JET_END_BEAMS * width)
    has_jets = _best_line(faint_rest, may_be_jet, cells, sigma) > _JET_SIGMAS
    has_jets &= ellipse.minor < _JET_CORE_BEAMS * sigma

    offset = ops.sqrt(ellipse.y * ellipse.y + ellipse.x * ellipse.x)
    is_off_centre = offset > _OFF_CENTRE_BEAMS * ops.maximum(width, ellipse.major)
    return Structure(is_small, ~(has_lobes | has_jets | is_off_centre))


def _best_line(rest: Array, is_used: Array, cells: Cells, sigma: Array) -> Array:
    """The highest signal-to-noise of the light along any straight line through the centre."""
    weights = ops.where(is_used, cells.area / ops.maximum(cells.radius, FWHM_PER_SIGMA * sigma), 0)
    # The limit keeps one bright neighbour from passing for a jet.
    signal = weights * ops.clip(rest, -_BRIGHTEST_JET_SIGMAS, _BRIGHTEST_JET_SIGMAS)
    cells_a_grain = ops.maximum(4 * math.pi * sigma * sigma / cells.area, 1.0)  # Of the noise.
    signal, variance = _along_lines(signal), _along_lines(weights * weights * cells_a_grain)
    return ops.max(signal / ops.sqrt(variance + 1e-6), **EACH_IMAGE)


def _along_lines(views: Array) -> Array:
    """The sums over each two opposite wedges, three cells wide."""
    rays = ops.sum(views, axis=1, keepdims=True)
    lines = rays + ops.roll(rays, views.shape[2] // 2, axis=2)
    return lines + ops.roll(lines, 1, axis=2) + ops.roll(lines, -1, axis=2)
