"""Tells sky that was not observed from sky that is empty, however a file marks them."""

import numpy as np

from tfrecords_builder.imaging import preprocessing

_MARKER_GAP = 10  # A marker lies this many times the range of the real pixels below them.
_MASKED_SHARE = 0.75


def with_true_blanks(pixels: np.ndarray) -> np.ndarray:
    """Measurements, `(side, side, 1)`, with NaN only where the sky was not observed.

    Fills of zeros, or of a marker such as -999, become NaN. Empty sky that was masked becomes 0,
    as it is in a clipped image.
    """
    pixels = _blank_marker(preprocessing.blank_zero_fill(pixels))
    return np.nan_to_num(pixels) if _has_masked_sky(pixels[..., 0]) else pixels


def _blank_marker(pixels: np.ndarray) -> np.ndarray:
    lowest, highest = np.fmin.reduce(pixels, None), np.fmax.reduce(pixels, None)
    if not lowest < -abs(highest):
        return pixels
    next_lowest = pixels.min(where=pixels > lowest, initial=highest)
    is_marker = float(next_lowest) - float(lowest) > _MARKER_GAP * float(highest - next_lowest)
    return np.where(pixels > lowest, pixels, np.nan) if is_marker else pixels


def _has_masked_sky(plane: np.ndarray) -> bool:
    """Whether only islands of emission are left. Unlike a survey's edge, their rims are faint."""
    is_known = np.isfinite(plane)
    if not 0 < np.count_nonzero(is_known) < (1 - _MASKED_SHARE) * plane.size or (plane < 0).any():
        return False
    from scipy import ndimage  # Slow to import.

    is_inner = ndimage.binary_erosion(is_known)
    rims, inner = plane[is_known & ~is_inner], plane[is_inner]
    return bool(inner.size and np.median(rims) < np.percentile(inner, 20))
