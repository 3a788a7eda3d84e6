"""Distances on the sky. Positions are `(N, 2)` arrays of ICRS degrees, with NaN for unknown."""

import numpy as np
from scipy.spatial import KDTree


def unit_vectors(positions: np.ndarray) -> np.ndarray:
    ra, dec = np.radians(positions).T
    return np.stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)], axis=-1)


def chord(arcsec: float) -> float:
    """The straight distance between unit vectors that are `arcsec` apart."""
    return 2 * np.sin(np.radians(arcsec / 3600) / 2)


def is_known(positions: np.ndarray) -> np.ndarray:
    return np.isfinite(positions).all(axis=1)


def is_near(positions: np.ndarray, others: np.ndarray, arcsec: float) -> np.ndarray:
    """Which of `positions` lie within `arcsec` of any of `others`."""
    near, known = np.zeros(len(positions), bool), is_known(positions)
    tree = KDTree(np.unique(unit_vectors(others[is_known(others)]), axis=0))
    distance, _ = tree.query(unit_vectors(positions[known]), distance_upper_bound=chord(arcsec))
    near[known] = np.isfinite(distance)
    return near
