"""Whether a radio image shows an extended source, whole, at its centre. No network takes part.

Light belongs to the source if it lies close to the centre, or has a counterpart on the other side.
"""

import math
from collections.abc import Sequence

import numpy as np
from keras import ops

from radgalkeras.checks.class_kinds import is_compact_class, needs_structure
from radgalkeras.checks.ellipse import polar_cells
from radgalkeras.checks.structure import NEAR_PAIR_BEAMS, SIDELOBES, find_structure
from radgalkeras.flags import Flag, bits
from radgalkeras.views.polar import opposite, polar_grid
from radgalkeras.views.resampling import EACH_IMAGE, pixel_axes, resample
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.preprocessing import Array
from tfrecords_builder.imaging.surveys import FWHM_PER_SIGMA

_WIDEST_BEAMS = 50  # A wider field holds too many chance pairs.
_CLOSE_BEAMS = 3.0
_WHOLE_BEAMS, _WHOLE_EXTENTS = 10.0, 1.3
_RINGS = 24
_FEWEST_PIXELS = 32
_CLOSE_SIGMAS, _PAIRED_SIGMAS = 4.0, 4.5
_DYNAMIC_RANGE = 1e5  # Keeps the sums of an image with next to no noise finite.
_ONE_SIDED, _RIVAL_FLUX, _RIVAL_BEAMS = 0.9, 0.5, 1.3


def checked_side(field: int, beam: float) -> int:
    return min(max(field, _FEWEST_PIXELS), 2 * round(_WIDEST_BEAMS * beam / 2))


def check_sources(images: Array, noise: Array, beam: Array, unwanted: int = 0) -> Array:
    """The `Flag` bits of square grey images, with NaN where blank.

    Args:
        noise: That of each image, or 0 if it is already clipped.
        beam: Each one's major and minor FWHM, in pixels.
        unwanted: Bits that may be left out. The search for structure is most of the work.
    """
    side = images.shape[1]
    is_blank = ops.isnan(images)
    images = ops.where(is_blank, 0.0, images)
    images /= _noise_level(images, ops.reshape(noise, (-1, 1, 1, 1)))
    major, minor = (ops.reshape(beam[:, axis], (-1, 1, 1, 1)) for axis in (0, 1))
    width = ops.sqrt(major * minor)
    sigma = width / FWHM_PER_SIGMA

    views = resample(images, polar_grid(2 * _RINGS), side)
    rings = ops.max_pool(views, 2, 2)
    radius = polar_cells(_RINGS, side).radius
    rings -= SIDELOBES * ops.relu(ops.max(views[:, :1], **EACH_IMAGE))
    is_close = (radius < _CLOSE_BEAMS * width) & (rings > _CLOSE_SIGMAS)
    paired = ops.minimum(rings, opposite(rings))
    sure = _PAIRED_SIGMAS * ops.maximum(radius / (NEAR_PAIR_BEAMS * width), 1.0)
    is_own = is_close | (paired > sure)
    extent = ops.max(ops.where(is_own, radius, 0.0), **EACH_IMAGE)
    own_peak = ops.max(ops.where(is_own, rings, 0.0), **EACH_IMAGE)

    distance = np.hypot(*pixel_axes(side))
    conditions = {
        Flag.NO_EMISSION: own_peak < preprocessing.SURE_SIGMAS,
        Flag.PARTLY_BLANK: _may_be_cut(is_blank, distance, extent, width),
        Flag.TOO_LARGE: ops.max(paired[:, -1:], **EACH_IMAGE) > 2 * _PAIRED_SIGMAS,
        Flag.LOBE: _has_rival(images, distance > _CLOSE_BEAMS * width, sigma),
    }
    if (Flag.UNRESOLVED | Flag.SMOOTH) & ~unwanted:
        is_small, is_smooth = find_structure(images, views, width, major)
        conditions |= {Flag.UNRESOLVED: is_smooth & is_small, Flag.SMOOTH: is_smooth & ~is_small}
    return ops.reshape(bits(conditions, ops), (-1,))


def _ones_if(condition: Array) -> Array:
    """A product with these is several times quicker than `where` with one number."""
    return ops.cast(condition, "float32")


def _noise_level(images: Array, noise: Array) -> Array:
    """A clipped image's faintest pixel is at the clipping level, or else one step of its 8 bits."""
    faintest = ops.min(ops.where(images > 0, images, 1e30), **EACH_IMAGE)
    peak = ops.max(images, **EACH_IMAGE)
    guess = ops.maximum(faintest / preprocessing.CLIP_SIGMAS, peak / 500)
    return ops.where(noise > 0, ops.maximum(noise, peak / _DYNAMIC_RANGE), guess)


def _may_be_cut(is_blank: Array, distance: Array, extent: Array, width: Array) -> Array:
    """Whether a blank lies at the source's light, or may hide the counterpart of a lobe.

    The edge of a small cutout is as far on one side as on the other, so it hides no counterpart.
    """

    def judge() -> Array:
        nearest, nearest_on_both_sides = (
            ops.min(ops.where(blanks, distance, math.inf), **EACH_IMAGE)
            for blanks in (is_blank, is_blank & ops.flip(is_blank, (1, 2)))
        )
        is_lopsided = nearest < ops.minimum(_WHOLE_BEAMS * width, nearest_on_both_sides - width)
        return is_lopsided | (nearest < _WHOLE_EXTENTS * extent)

    return ops.cond(ops.any(is_blank), judge, lambda: ops.zeros_like(extent, "bool"))


def _has_rival(images: Array, is_far: Array, sigma: Array) -> Array:
    """Whether the far light is extended, rivals the central light, and all lies to one side."""
    light = images * _ones_if(images > _PAIRED_SIGMAS)
    far = light * _ones_if(is_far)
    y, x = pixel_axes(images.shape[1])
    weights = np.stack([axis / np.hypot(y, x) for axis in (np.hypot(y, x), y, x)]).reshape(3, -1)
    sums = ops.matmul(ops.reshape(far, (-1, weights.shape[1])), weights.T)
    flux, *pull = (ops.reshape(each, (-1, 1, 1, 1)) for each in ops.unstack(sums, axis=1))
    return (
        (sum(map(ops.square, pull)) > ops.square(_ONE_SIDED * flux))
        & (flux > _RIVAL_FLUX * (ops.sum(light, **EACH_IMAGE) - flux))
        & (flux > _RIVAL_BEAMS * 2 * math.pi * sigma * sigma * ops.max(far, **EACH_IMAGE))
    )


def own_flags(classes: Sequence[str], labels: np.ndarray, codes: np.ndarray) -> int:
    """The flags that say nothing against a model's answer, since one of its classes raises them.

    Args:
        classes: The names of the labels, which may be partial.
        labels, codes: Each training source's place in `classes`, and its `Flag` bits.

    Returns:
        The bits of those that a class's name implies, or that most of its sources raise.
    """
    own = int(Flag.GREY) if (codes & Flag.GREY).any() else 0
    for number, name in enumerate(classes):
        if is_compact_class(name):
            own |= int(Flag.UNRESOLVED)
        members = codes[labels == number]
        if len(members) and not needs_structure(name):
            for flag in (Flag.NO_EMISSION, Flag.UNRESOLVED):
                if np.count_nonzero(members & flag) > len(members) / 2:
                    own |= int(flag)
    return own
