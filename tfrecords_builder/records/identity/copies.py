"""Finds which fingerprints are of one image, in a time that grows about as their number."""

from collections.abc import Iterable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree

from tfrecords_builder.records.identity.fingerprint import FINGERPRINT, HEIGHT_STEPS, POSITION_STEPS
from tfrecords_builder.util import parallel

# These were set on the training parts of real sets. benchmarks/guards/copies.py scores them.
_ENOUGH_EVIDENCE, _CERTAIN_EVIDENCE = 43.0, 60.0
_ALIKE_SHARE = 0.16  # Of a shape's departure from round. Nearer shapes add to the evidence.
_LIKENESS_WEIGHT = 16.0

# A shape's distance over that of its rivals. More is allowed where the peaks are placed alike.
_ENOUGH_RATIO, _CERTAIN_RATIO = 0.2, 0.05
_CENTRED_RATIO, _ONE_PEAK_RATIO = 0.6, 0.35
_FURTHEST_RIVAL = 25.0  # In the levels of a fingerprint.
_FURTHEST_RIVAL_SHARE = 0.18  # Of a shape's departure from round.
_CENTRED_PIXELS = 0.3
_PIXELS_PER_HEIGHT = 3.0  # An error of a factor of e in height counts as this many pixels.
_BRIGHT_LEVEL = 215  # Lower peaks may be the artefacts of an 8-bit picture.

_TRIPLES = np.array(list(combinations(range(6), 3)))
_TRIANGLES_TRIED = 3
_TRIANGLE_TOLERANCE = 1.0  # In pixels, and in factors of e in height.
_SHAPES_TRIED = 48  # Enough to see past the 36 turns of an augmented data set.
_RIVALS = 4
_CHIEF_PEAKS = 4
_SEARCH_AXES = 12
_CHUNK = 500
_SHAPE_LENGTH = FINGERPRINT["shape"].itemsize


class Copies(NamedTuple):
    """Pairs of rows that show one image. A pair may be listed more than once.

    Attributes:
        copy: The row among the fingerprints that were asked about.
        original: The row among the originals.
        is_certain: Whether the match is so close that it outweighs two different positions.
    """

    copy: np.ndarray
    original: np.ndarray
    is_certain: np.ndarray


class _Triangles(NamedTuple):
    owners: np.ndarray  # The fingerprint that each belongs to.
    corners: np.ndarray  # Three of its peaks, in the order of the opposite sides' lengths.
    keys: np.ndarray  # The sides and the corners' relative heights, which no turn changes.


def find_copies(fingerprints: np.ndarray, originals: np.ndarray | None = None) -> Copies:
    """Pair fingerprints with the `originals` that they are copies of, or else with each other.

    Two images are one if their peaks and shapes together match beyond chance, or if the shapes
    are far nearer than the next nearest. Among many copies of one image not every pair is listed,
    but enough are to connect them.
    """
    among_themselves = originals is None
    originals = fingerprints if originals is None else originals
    rows, original_rows = np.flatnonzero(_shows(fingerprints)), np.flatnonzero(_shows(originals))
    if not (rows.size and original_rows.size):
        return Copies(rows[:0], original_rows[:0], np.empty(0, bool))
    fingerprints, originals = fingerprints[rows], originals[original_rows]
    searches = _PeakSearch(originals), _ShapeSearch(originals)

    def pairs_from(start: int) -> Copies:
        chunk = fingerprints[start : start + _CHUNK]
        itself = start + np.arange(len(chunk)) if among_themselves else np.full(len(chunk), -1)
        copy, original, is_certain = _joined(search.pairs(chunk, itself) for search in searches)
        # Two positions with one pattern of peaks, shifted, are neighbours.
        errors = _centring_errors(chunk[copy], originals[original])
        is_certain &= errors[:, :_CHIEF_PEAKS].max(axis=1) < 1
        return Copies(rows[start + copy], original_rows[original], is_certain)

    with parallel.threads() as engine:
        return _joined(engine.map(pairs_from, range(0, len(rows), _CHUNK)))


def _joined(parts: Iterable[Copies]) -> Copies:
    return Copies(*map(np.concatenate, zip(*parts, strict=True)))


def _centring_errors(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """How far each of our peaks is from any of theirs in radius and height; 0 if there is none.

    All are small only if the images share their centre, which most copies do.
    """
    (places, heights), (other_places, other_heights) = _peaks(ours), _peaks(theirs)
    squares = _nearest_squared(
        (abs(places), _PIXELS_PER_HEIGHT * heights),
        (abs(other_places), _PIXELS_PER_HEIGHT * other_heights),
    )
    return np.where(ours["heights"] > 0, np.sqrt(squares), 0)


def _nearest_squared(
    points: Sequence[np.ndarray], others: Sequence[np.ndarray], are_same: bool = False
) -> np.ndarray:
    """The squared distance from each point to the nearest other in its row, or infinity.

    Both come as an array `(rows, peaks)` for each coordinate, with NaN where there is no peak.
    With `are_same` they are one set, and a point is not its own neighbour.
    """
    ours, theirs = (np.array([axis.T for axis in each], order="C") for each in (points, others))
    nearest = np.full(ours.shape[1:], np.inf, ours.dtype)
    for peak in range(theirs.shape[1]):  # With the rows last, each step is one long run.
        squares = np.square(ours - theirs[:, peak, None]).sum(axis=0)
        np.fmin(nearest, np.where(squares > 0, squares, np.inf) if are_same else squares, nearest)
    return nearest.T


def _shows(fingerprints: np.ndarray) -> np.ndarray:
    return fingerprints["shape"].any(axis=(1, 2)) | fingerprints["heights"].any(axis=1)


class _ShapeSearch:
    """Judges a shape's distance against that of its rivals.

    No fixed distance would do: unresolved sources all look alike, and the more sources there are,
    the nearer the nearest stranger comes.
    """

    def __init__(self, originals: np.ndarray) -> None:
        self._originals, self._shapes = originals, _shape_vectors(originals)
        # A tree is slow in many dimensions, so it holds only the chief components.
        spread = self._shapes - self._shapes.mean(axis=0)
        _, axes = np.linalg.eigh(spread.T @ spread)
        self._axes = axes[:, -_SEARCH_AXES:]
        self._tree = KDTree(self._shapes @ self._axes)

    def pairs(self, fingerprints: np.ndarray, itself: np.ndarray) -> Copies:
        """The rows that are copies, and their originals. `itself` is each row's own, or -1."""
        shapes, count = _shape_vectors(fingerprints), len(self._shapes)
        _, near = self._tree.query(shapes @ self._axes, _SHAPES_TRIED, eps=1)
        distances = np.linalg.norm(self._shapes[near % count] - shapes[:, None], axis=-1)
        distances[(near == count) | (near == itself[:, None])] = np.inf
        order = np.argsort(distances, axis=1, kind="stable")
        near, distances = (np.take_along_axis(each, order, 1) for each in (near, distances))

        unround = _unroundness(fingerprints)[:, None]
        furthest = np.minimum(_FURTHEST_RIVAL_SHARE * unround, _FURTHEST_RIVAL)
        # Where there are too few originals to have rivals, the furthest distance stands for them.
        rivals = np.minimum(distances, furthest)
        rivals = sliding_window_view(rivals[:, 1:], _RIVALS, axis=1).mean(axis=-1)
        near, distances = near[:, :-_RIVALS], distances[:, :-_RIVALS]
        ratios = (distances + 1e-6) / (rivals + 1e-6)
        # The rivals of one copy may be further copies. Whatever lies inside a gap shares it.
        ratios = np.minimum.accumulate(ratios[:, ::-1], axis=1)[:, ::-1]
        row, rank = np.nonzero(ratios < _CENTRED_RATIO)
        original, ratio = near[row, rank], ratios[row, rank]

        # Small doubles are often alike by chance, but seldom also placed alike in their images.
        errors = _centring_errors(fingerprints[row], self._originals[original])
        is_bright = fingerprints["heights"][row] > _BRIGHT_LEVEL
        is_centred = errors.max(axis=1, where=is_bright, initial=0) < _CENTRED_PIXELS
        centred_limit = np.where(is_bright.sum(axis=1) > 1, _CENTRED_RATIO, _ONE_PEAK_RATIO)
        is_copy = ratio < np.where(is_centred & (rank == 0), centred_limit, _ENOUGH_RATIO)
        return Copies(row[is_copy], original[is_copy], ratio[is_copy] < _CERTAIN_RATIO)


def _shape_vectors(fingerprints: np.ndarray) -> np.ndarray:
    levels = fingerprints["shape"].reshape(-1, _SHAPE_LENGTH).astype(np.float32)
    return np.sqrt(levels**2 + 18**2)  # The lowest levels are mostly noise, so are drawn together.


def _unroundness(fingerprints: np.ndarray) -> np.ndarray:
    """How much shape there is to compare: the distance from the nearest round one."""
    return np.linalg.norm(fingerprints["shape"][:, :, 1:].astype(np.float32), axis=(1, 2))


class _PeakSearch:
    """Looks up triangles of peaks, as in matching star fields, and then checks the other peaks."""

    def __init__(self, originals: np.ndarray) -> None:
        self._originals = originals
        self._triangles = _triangles(originals)
        self._tree = KDTree(self._triangles.keys)

    def pairs(self, fingerprints: np.ndarray, itself: np.ndarray) -> Copies:
        """The rows that are copies, and their originals. `itself` is each row's own, or -1."""
        ours, theirs = _triangles(fingerprints), self._triangles
        distances, near = self._tree.query(
            ours.keys, _TRIANGLES_TRIED, distance_upper_bound=_TRIANGLE_TOLERANCE
        )
        our, rank = np.nonzero(np.isfinite(distances))
        their = near[our, rank]
        is_other = theirs.owners[their] != itself[ours.owners[our]]
        our, their = our[is_other], their[is_other]
        row, original = ours.owners[our], theirs.owners[their]
        _, first, pair = np.unique(
            row * len(self._originals) + original, return_index=True, return_inverse=True
        )
        likeness = _likeness(fingerprints[row[first]], self._originals[original[first]])

        def evidence_of(tried: np.ndarray) -> np.ndarray:
            here = fingerprints[row[tried]], ours.corners[our[tried]]
            return _evidence(*here, self._originals[original[tried]], theirs.corners[their[tried]])

        # True copies share many triangles, and the first nearly always settles it.
        evidence = evidence_of(first)
        rest = np.setdiff1d(np.flatnonzero(evidence[pair] <= _CERTAIN_EVIDENCE), first)
        np.maximum.at(evidence, pair[rest], evidence_of(rest))
        is_copy = evidence + _LIKENESS_WEIGHT * likeness > _ENOUGH_EVIDENCE
        is_certain = (evidence > _CERTAIN_EVIDENCE) & (likeness > 0)
        return Copies(row[first[is_copy]], original[first[is_copy]], is_certain[is_copy])


def _likeness(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """What the shapes add to the evidence: above 0 where they are alike."""
    distances = np.linalg.norm(_shape_vectors(ours) - _shape_vectors(theirs), axis=1)
    nearness = _ALIKE_SHARE * _unroundness(ours) / (distances + 0.3)
    return np.log(nearness.clip(0.75, 4.5))


def _peaks(fingerprints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The peaks' places as complex numbers, NaN where there is none, and their log heights."""
    down, across = np.moveaxis(fingerprints["peaks"] / np.float32(POSITION_STEPS), -1, 0)
    places = np.where(fingerprints["heights"] > 0, down + 1j * across, np.nan)
    return places, fingerprints["heights"] / np.float32(HEIGHT_STEPS)


def _triangles(fingerprints: np.ndarray) -> _Triangles:
    places, heights = _peaks(fingerprints)
    points = places[:, _TRIPLES]
    sides = abs(np.roll(points, 1, axis=-1) - np.roll(points, 2, axis=-1))
    owners, triple = np.nonzero(np.isfinite(sides).all(axis=-1))
    sides = sides[owners, triple]
    corners = np.take_along_axis(_TRIPLES[triple], np.argsort(sides, axis=1), 1)
    heights = heights[owners[:, None], corners]
    keys = np.hstack([np.sort(sides, axis=1), heights - heights.mean(axis=1, keepdims=True)])
    return _Triangles(owners, corners, keys)


def _about(values: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """Each row of `values`, less its mean at the `corners`."""
    return values - np.take_along_axis(values, corners, 1).mean(axis=1, keepdims=True)


def _evidence(
    ours: np.ndarray, our_corners: np.ndarray, theirs: np.ndarray, their_corners: np.ndarray
) -> np.ndarray:
    """Roughly the log odds against peaks lining up so well by chance, with the corners overlaid."""
    places, heights = (_about(values, our_corners) for values in _peaks(ours))
    other_places, other_heights = (_about(values, their_corners) for values in _peaks(theirs))

    # A match says less where peaks are crowded.
    points = places.real, places.imag
    room = np.sqrt(_nearest_squared(points, points, are_same=True)).clip(max=20)

    evidence = []
    triangle = np.take_along_axis(places, our_corners, 1)
    for others in (other_places, other_places.conj()):  # As they are, and flipped.
        other_triangle = np.take_along_axis(others, their_corners, 1)
        angle = np.angle((triangle * other_triangle.conj()).sum(axis=1, keepdims=True))
        turned = others * np.exp(1j * angle)
        error = _nearest_squared((*points, heights), (turned.real, turned.imag, other_heights))
        odds = 2 * np.log(room) - 1.5 * np.log(error + 0.02)
        evidence.append(np.where(error < 2, odds.clip(min=0), 0).sum(axis=1))
    return np.maximum(*evidence)
