"""Which sources are one galaxy: they lie close together, or their images are copies."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from tfrecords_builder.imaging import sky
from tfrecords_builder.records.identity.copies import find_copies

_SAME_PLACE = 3.0  # Arcseconds. Two catalogues seldom differ by more about one galaxy's host.
_LINKS_PER_SOURCE = 16


class Identities(NamedTuple):
    """What tells sources apart, as arrays with one row a source.

    Attributes:
        positions: ICRS degrees, NaN where unknown.
        digests: Hashes of the pixels, 0 where there is no image.
        fingerprints: See `take_fingerprint`.
        separation: Sources within this many arcseconds are one galaxy. With 0 the positions are
            placeholders.
    """

    positions: np.ndarray
    digests: np.ndarray
    fingerprints: np.ndarray
    separation: float

    @property
    def is_placed(self) -> np.ndarray:
        """Which sources have a real position. Between two of these, only a certain copy counts."""
        return sky.is_known(self.positions) & bool(self.separation)


def _connect(count: int, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A number for each of `count` rows, shared by the rows that these pairs link."""
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def neighbour_groups(positions: np.ndarray, separation: float) -> np.ndarray:
    """A number for each source, shared along chains of steps under `separation` arcseconds."""
    groups = np.arange(len(positions)) + len(positions)
    known = sky.is_known(positions)
    if not (separation and known.any()):
        return groups
    vectors, inverse = np.unique(sky.unit_vectors(positions[known]), axis=0, return_inverse=True)
    # A bounded number of links keeps a crowded field linear; `leaking` catches what it misses.
    distance, neighbour = KDTree(vectors).query(
        vectors, _LINKS_PER_SOURCE, distance_upper_bound=sky.chord(separation)
    )
    linked = np.isfinite(distance)
    vector_groups = _connect(len(vectors), np.nonzero(linked)[0], neighbour[linked])
    groups[known] = vector_groups[inverse.ravel()]
    return groups


def image_numbers(sources: Identities) -> np.ndarray:
    """A number from 1 for each source, which all copies of one image share."""
    rows = np.flatnonzero(sources.digests)
    _, first, same = np.unique(sources.digests[rows], return_index=True, return_inverse=True)
    distinct = rows[first]
    is_placed = sources.is_placed[distinct]
    copy, original, is_certain = find_copies(sources.fingerprints[distinct])
    holds = is_certain | ~(is_placed[copy] & is_placed[original])
    pairs = [(rows, distinct[same]), (distinct[copy[holds]], distinct[original[holds]])]
    return 1 + _connect(len(sources.digests), *np.concatenate(pairs, axis=1))


def first_of_each(sources: Identities) -> np.ndarray:
    """The rows that are left when repeats of an image, or of a position, are dropped."""
    _, rows = np.unique(image_numbers(sources), return_index=True)
    rows = np.sort(rows)
    placed = rows[sources.is_placed[rows]]
    places = neighbour_groups(sources.positions[placed], min(_SAME_PLACE, sources.separation))
    _, first = np.unique(places, return_index=True)
    return np.union1d(np.setdiff1d(rows, placed), placed[first])


def copies_among(
    fingerprints: np.ndarray, is_placed: np.ndarray, placed: np.ndarray, unplaced: np.ndarray
) -> np.ndarray:
    """Which `fingerprints` are copies of an original. With two positions, it must be certain.

    Args:
        fingerprints: The sources to ask about.
        is_placed: Which of them have a position.
        placed: The fingerprints of the originals that have a position.
        unplaced: The fingerprints of those that have none.
    """
    originals, first = np.unique(np.append(unplaced, placed), return_index=True)
    is_original_placed = first >= len(unplaced)
    copy, original, is_certain = find_copies(fingerprints, originals)
    holds = is_certain | ~(is_placed[copy] & is_original_placed[original])
    return np.isin(np.arange(len(fingerprints)), copy[holds])


def are_twins(sources: Identities, others: Identities) -> np.ndarray:
    """Which `sources` lie near one of the `others`, or are a copy of its image."""
    found = np.isin(sources.digests, others.digests)
    separation = max(sources.separation, others.separation)
    is_placed, is_other_placed = sources.is_placed, others.is_placed
    found |= is_placed & sky.is_near(
        sources.positions, others.positions[is_other_placed], separation
    )
    originals = others.fingerprints[is_other_placed], others.fingerprints[~is_other_placed]
    return found | copies_among(sources.fingerprints, is_placed, *originals)
