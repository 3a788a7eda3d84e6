"""Splits by source that keep every view of one galaxy on one side."""

import hashlib
from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from tfrecords_builder.imaging import sky

SEPARATION = 120.0
TEST_SHARE = 0.3
VALIDATION_SHARE = 0.2  # Of what the test part leaves.
# Where one galaxy would stand on two sides, it stays on the earlier of these.
SPLITS = ("test", "validation", "train")
UNLABELLED = "unlabelled"

_LINKS_PER_SOURCE = 16
_LARGEST_GROUP_SHARE = 0.1
_LARGEST_GROUP_FLOOR = 20


def shuffle_keys(names: Sequence[str], seed: int) -> np.ndarray:
    """A random number for each name, which depends on nothing else but the seed."""
    digests = (hashlib.blake2b(f"{seed}:{name}".encode(), digest_size=8) for name in names)
    return np.frombuffer(b"".join(digest.digest() for digest in digests), "<u8")


def partition(
    keys: np.ndarray,
    labels: np.ndarray,
    positions: np.ndarray,
    shares: Sequence[float],
    separation: float = SEPARATION,
) -> np.ndarray:
    """Deal sources into parts with the given `shares` of each class, in the order of `keys`.

    Neighbours go together. A dense field that chains into one large group is cut into strips of
    sky, so `twins_of` must then clear the borders.
    """
    order = np.lexsort((labels, keys))  # From here on the row order has no effect.
    labels, positions = labels[order], positions[order]
    edges = np.cumsum(shares)[:-1] / np.sum(shares)
    _, first, group, size = np.unique(
        _neighbour_groups(positions, separation),
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    dense = size > max(_LARGEST_GROUP_FLOOR, _LARGEST_GROUP_SHARE * len(keys))
    group_parts = np.zeros(len(size), int)
    for label in np.unique(labels):
        groups = np.flatnonzero((labels[first] == label) & ~dense)
        groups = groups[np.argsort(first[groups])]
        group_parts[groups] = _deal(size[groups], edges)
    parts = group_parts[group]
    for field in np.flatnonzero(dense):
        members = np.flatnonzero(group == field)
        vectors = sky.unit_vectors(positions[members])
        direction = np.random.default_rng(keys[order[members[0]]]).normal(size=3)
        across = members[np.argsort(vectors @ direction, kind="stable")]
        parts[across] = _deal(np.ones(len(members)), edges)
    return parts[np.argsort(order)]


def _deal(sizes: np.ndarray, edges: np.ndarray) -> np.ndarray:
    return np.searchsorted(edges * sizes.sum(), np.cumsum(sizes) - sizes / 2, side="right")


def _neighbour_groups(positions: np.ndarray, separation: float) -> np.ndarray:
    groups = np.arange(len(positions)) + len(positions)
    known = sky.is_known(positions)
    if not (separation and known.any()):
        return groups
    vectors, inverse = np.unique(sky.unit_vectors(positions[known]), axis=0, return_inverse=True)
    # A bounded number of links keeps a crowded field linear; `twins_of` catches what it misses.
    distance, neighbour = KDTree(vectors).query(
        vectors, _LINKS_PER_SOURCE, distance_upper_bound=sky.chord(separation)
    )
    linked = np.isfinite(distance)
    links = (np.nonzero(linked)[0], neighbour[linked])
    graph = coo_array((np.ones(len(links[0]), bool), links), shape=(len(vectors),) * 2)
    groups[known] = connected_components(graph, directed=False)[1][inverse.ravel()]
    return groups


def twins_of(
    held_out: np.ndarray, positions: np.ndarray, digests: np.ndarray, separation: float
) -> np.ndarray:
    """Which other sources lie near a `held_out` one, or share its pixels. Digest 0 is unknown."""
    same_pixels = np.isin(digests, digests[held_out]) & (digests != 0)
    return ~held_out & (same_pixels | sky.is_near(positions, positions[held_out], separation))


def leaking(
    splits: np.ndarray, positions: np.ndarray, digests: np.ndarray, separation: float
) -> np.ndarray:
    """Which sources must go, because their galaxy also stands in a part that is held out."""
    leaks = np.zeros(len(splits), bool)
    for rank, held_out in enumerate(SPLITS[:-1]):
        twins = twins_of((splits == held_out) & ~leaks, positions, digests, separation)
        leaks |= twins & np.isin(splits, SPLITS[rank + 1 :])
    return leaks


def assign_splits(
    given: np.ndarray,
    keys: np.ndarray,
    labels: np.ndarray,
    positions: np.ndarray,
    digests: np.ndarray,
    separation: float = SEPARATION,
    test_share: float = TEST_SHARE,
) -> np.ndarray:
    """Name each source's split, filling in what `given` leaves empty. Label -1 is unlabelled.

    Sources whose image failed take part too, so the split is the same in every survey.
    """
    labelled = labels >= 0
    free = labelled & (given == "")
    test_share = test_share if (free == labelled).all() else 0.0
    validation_share = 0.0 if "validation" in given[labelled] else VALIDATION_SHARE
    if validation_share:
        free |= labelled & (given == "train")
    rest = 1 - test_share
    shares = (test_share, rest * validation_share, rest * (1 - validation_share))
    parts = partition(keys[free], labels[free], positions[free], shares, separation)

    # Copies of one image follow the first of them.
    order = np.argsort(keys[free], kind="stable")
    _, first, copy = np.unique(digests[free][order], return_index=True, return_inverse=True)
    parts[order] = np.where(digests[free][order] != 0, parts[order][first][copy], parts[order])

    splits = np.where(labelled, given, UNLABELLED).astype("U10")
    splits[free] = np.array(SPLITS)[parts]
    return splits
