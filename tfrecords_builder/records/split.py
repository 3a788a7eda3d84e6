"""Splits by source that keep every view of one galaxy on one side."""

import hashlib
from collections.abc import Sequence

import numpy as np

from tfrecords_builder.imaging import sky
from tfrecords_builder.records.identity.twins import neighbour_groups

SEPARATION = 120.0
TEST_SHARE = 0.3
VALIDATION_SHARE = 0.2  # Of what the test part leaves.
# Where one galaxy would stand on two sides, it stays on the earlier of these.
SPLITS = ("test", "validation", "train")
UNLABELLED = "unlabelled"

_LARGEST_GROUP_SHARE = 0.1
_LARGEST_GROUP_FLOOR = 20
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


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
        neighbour_groups(positions, separation),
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


def partition_images(
    keys: np.ndarray,
    labels: np.ndarray,
    positions: np.ndarray,
    images: np.ndarray,
    shares: Sequence[float],
    separation: float = SEPARATION,
) -> np.ndarray:
    """`partition`, in which the copies of one image count once, and go together.

    Copies share their number in `images`, and 0 is unknown.
    """
    order = np.lexsort((labels, keys))
    lead = order.copy()  # For each row in `order`, the first row that has its image.
    known = images[order] != 0
    _, first, same = np.unique(images[order][known], return_index=True, return_inverse=True)
    lead[known] = order[known][first][same]
    leads, followed, copies = np.unique(lead, return_inverse=True, return_counts=True)
    # The lowest of many keys is low, and would send every much-copied image to the first part.
    lead_keys = np.where(copies > 1, keys[leads] * _SCRAMBLE, keys[leads])
    parts = partition(lead_keys, labels[leads], positions[leads], shares, separation)
    return parts[followed][np.argsort(order)]


def _deal(sizes: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Lay the groups end to end, and give each the part in which its middle falls."""
    middles = np.cumsum(sizes) - sizes / 2
    return np.searchsorted(edges * sizes.sum(), middles, side="right")


def twins_of(
    held_out: np.ndarray, positions: np.ndarray, images: np.ndarray, separation: float
) -> np.ndarray:
    """Which other sources lie near a `held_out` one, or have its number in `images`."""
    same_image = np.isin(images, images[held_out]) & (images != 0)
    return ~held_out & (same_image | sky.is_near(positions, positions[held_out], separation))


def leaking(
    splits: np.ndarray, positions: np.ndarray, images: np.ndarray, separation: float
) -> np.ndarray:
    """Which sources must go, because their galaxy also stands in a part that is held out."""
    leaks = np.zeros(len(splits), bool)
    for rank, held_out in enumerate(SPLITS[:-1]):
        twins = twins_of((splits == held_out) & ~leaks, positions, images, separation)
        leaks |= twins & np.isin(splits, SPLITS[rank + 1 :])
    return leaks


def assign_splits(
    given: np.ndarray,
    keys: np.ndarray,
    labels: np.ndarray,
    positions: np.ndarray,
    images: np.ndarray,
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
    columns = keys[free], labels[free], positions[free], images[free]
    parts = partition_images(*columns, shares, separation)

    splits = np.where(labelled, given, UNLABELLED).astype("U10")
    splits[free] = np.array(SPLITS)[parts]
    return splits


def count_sources(
    splits: np.ndarray, labels: np.ndarray, classes: list[str]
) -> dict[str, dict[str, int]]:
    """How many sources each split has of each class."""
    counts = {}
    for split in reversed(SPLITS):
        per_class = np.bincount(labels[splits == split], minlength=len(classes))
        counts[split] = dict(zip(classes, per_class.tolist(), strict=True))
    return counts | {UNLABELLED: {UNLABELLED: int((splits == UNLABELLED).sum())}}
