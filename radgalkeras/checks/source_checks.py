"""Whether a radio image shows an extended source, whole, at its centre. No network takes part.

A beam-shaped core is fitted and taken away. What is left belongs to the source if it lies close to
the centre, or has a counterpart on the other side.
"""

import math
from collections.abc import Sequence

import numpy as np
from keras import ops

from radgalkeras.checks.class_kinds import is_compact_class, needs_structure
from radgalkeras.flags import Flag, bits
from radgalkeras.views.polar import opposite, polar_grid, ring_radii
from radgalkeras.views.resampling import EACH_IMAGE, centre, pixel_axes, resample, spot
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.preprocessing import Array
from tfrecords_builder.imaging.surveys import FWHM_PER_SIGMA

_WIDEST_BEAMS = 50  # A wider field holds too many chance pairs.
_CLOSE_BEAMS = 3.0
_NEAR_PAIR_BEAMS = 5.0
_WHOLE_BEAMS = 10.0
_RINGS = 24
_CORE_PIXELS = 32
_CLOSE_SIGMAS, _PAIRED_SIGMAS = 4.0, 4.5
_BEAM_ERROR, _SIDELOBES = 0.08, 0.005  # As shares of the core's peak.
_ONE_SIDED, _RIVAL_FLUX, _RIVAL_BEAMS = 0.9, 0.5, 1.3


def checked_side(field: int, beam: float) -> int:
    return min(max(field, _CORE_PIXELS), 2 * round(_WIDEST_BEAMS * beam / 2))


def check_sources(images: Array, noise: Array, beam: Array) -> Array:
    """The `Flag` bits of square grey images, with NaN where blank.

    Args:
        noise: That of each image, or 0 if it is already clipped.
        beam: Each one's major and minor FWHM, in pixels.
    """
    side = images.shape[1]
    is_blank = ops.isnan(images)
    images = ops.where(is_blank, 0.0, images)
    images /= _noise_level(images, ops.reshape(noise, (-1, 1, 1, 1)))
    major, minor = (ops.reshape(beam[:, axis], (-1, 1, 1, 1)) for axis in (0, 1))
    width = ops.sqrt(major * minor)
    sigma = width / FWHM_PER_SIGMA

    peak, y, x = _fit_core(centre(images, min(side, _CORE_PIXELS)), sigma, width)
    error = _BEAM_ERROR + 0.5 * ops.abs(ops.log(major / minor))
    core = spot(side, y, x, sigma) + error * spot(side, y, x, 2 * sigma) + _SIDELOBES
    rest = images - ops.relu(peak) * core

    rings = ops.max_pool(resample(rest, polar_grid(2 * _RINGS), side), 2, 2)
    radius = (ring_radii(_RINGS) * side / 2).astype(np.float32)[:, None, None]
    is_close = (radius < _CLOSE_BEAMS * width) & (rings > _CLOSE_SIGMAS)
    paired = ops.minimum(rings, opposite(rings))
    # In a deep survey, faint neighbours pair up by chance, and the more so the further out.
    sure = _PAIRED_SIGMAS * ops.maximum(radius / (_NEAR_PAIR_BEAMS * width), 1.0)
    is_own = is_close | (paired > sure)
    extent = ops.max(ops.where(is_own, radius, 0.0), **EACH_IMAGE)
    own_peak = ops.maximum(peak, ops.max(ops.where(is_own, rings, 0.0), **EACH_IMAGE))

    distance = np.hypot(*pixel_axes(side))
    nearest_blank = ops.min(ops.where(is_blank, distance, math.inf), **EACH_IMAGE)
    conditions = {
        Flag.NO_EMISSION: own_peak < preprocessing.SURE_SIGMAS,
        Flag.UNRESOLVED: extent <= 0,
        Flag.PARTLY_BLANK: nearest_blank < ops.maximum(1.3 * extent, _WHOLE_BEAMS * width),
        Flag.TOO_LARGE: ops.max(paired[:, -1:], **EACH_IMAGE) > 2 * _PAIRED_SIGMAS,
        Flag.LOBE: _has_rival(images, distance > _CLOSE_BEAMS * width, sigma),
    }
    return ops.reshape(bits(conditions, ops), (-1,))


def _noise_level(images: Array, noise: Array) -> Array:
    """A clipped image's faintest pixel is at the clipping level, or else one step of its 8 bits."""
    faintest = ops.min(ops.where(images > 0, images, 1e30), **EACH_IMAGE)
    guess = ops.maximum(faintest / preprocessing.CLIP_SIGMAS, ops.max(images, **EACH_IMAGE) / 500)
    return ops.where(noise > 0, noise, guess)


def _fit_core(images: Array, sigma: Array, reach: Array) -> tuple[Array, Array, Array]:
    """The peak, y and x of the beam that best fits within `reach` of the centre."""
    side = images.shape[1]
    y = x = ops.zeros_like(sigma)
    for _ in range(3):
        # Seen through its own shape, a beam's centroid lies halfway to its true place.
        seen = ops.relu(images) * spot(side, y, x, sigma)
        total = ops.sum(seen, **EACH_IMAGE) + 1e-9
        y, x = (
            ops.maximum(
                ops.minimum(2 * ops.sum(seen * axis, **EACH_IMAGE) / total - at, reach), -reach
            )
            for axis, at in zip(pixel_axes(side), (y, x), strict=True)
        )
    shape = spot(side, y, x, sigma)
    return ops.sum(images * shape, **EACH_IMAGE) / ops.sum(shape * shape, **EACH_IMAGE), y, x


def _has_rival(images: Array, is_far: Array, sigma: Array) -> Array:
    """Whether the far light is extended, rivals the central light, and all lies to one side."""
    light = ops.where(images > _PAIRED_SIGMAS, images, 0.0)
    far = ops.where(is_far, light, 0.0)
    flux = ops.sum(far, **EACH_IMAGE)
    y, x = pixel_axes(images.shape[1])
    pull = (ops.sum(far * (axis / np.hypot(y, x)), **EACH_IMAGE) for axis in (y, x))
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
