"""Polar views: rows are rings about the centre, and columns are angles.

The rings widen outwards, so a small galaxy is seen in detail and a large one whole. A turn of the
sky only rolls the columns.
"""

import numpy as np
from keras import ops

from tfrecords_builder.imaging.preprocessing import Array

_WIDENING = 2.2  # The logarithm of the outermost ring's width over the innermost's.


def ring_radii(rings: int) -> np.ndarray:
    """The middle of each ring, as a share of the field's radius."""
    return np.expm1(_WIDENING * (np.arange(rings) + 0.5) / rings) / np.expm1(_WIDENING)


def polar_grid(rings: int) -> tuple[np.ndarray, np.ndarray]:
    """The y and x of each `(ring, angle)`, as shares of the field's side."""
    angles = (np.arange(2 * rings) + 0.5) * np.pi / rings
    places = ring_radii(rings)[:, None] / 2 * np.exp(1j * angles)
    return places.imag.astype(np.float32), places.real.astype(np.float32)


def opposite(views: Array) -> Array:
    """The brightest value across the centre from each place, give or take a few cells."""
    reach, half = max(views.shape[1] // 8, 1), views.shape[2] // 2
    across = ops.concatenate([views[:, :, half - reach :], views[:, :, : half + reach]], axis=2)
    # Pooling is vectorised over the last axis, so the batch goes there meanwhile.
    across = ops.max_pool(ops.swapaxes(across, 0, 3), (1, 2 * reach + 1), 1)
    return ops.swapaxes(ops.max_pool(across, (2 * reach + 1, 1), 1, "same"), 0, 3)
