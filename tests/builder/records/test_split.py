import numpy as np
import pytest

from tfrecords_builder.imaging import sky
from tfrecords_builder.records.split import assign_splits, leaking, partition, shuffle_keys


def scattered(count, seed=0, width=40.0):
    rng = np.random.default_rng(seed)
    return rng.uniform(0, width, (count, 2)) + np.array([100, 0]), (rng.random(count) < 0.4).astype(
        int
    )


def split(positions, labels, seed=0, given=None, digests=None):
    keys = shuffle_keys([str(position) for position in positions], seed)
    given = np.full(len(labels), "") if given is None else np.array(given)
    digests = np.zeros(len(labels), np.uint64) if digests is None else digests
    splits = assign_splits(given, keys, labels, positions, digests)
    return np.where(leaking(splits, positions, digests, 120), "", splits)


def test_shares_hold_in_each_class():
    positions, labels = scattered(1000)
    splits = split(positions, labels)
    for label in (0, 1):
        for name, share in (("test", 0.3), ("validation", 0.14), ("train", 0.56)):
            assert np.mean(splits[labels == label] == name) == pytest.approx(share, abs=0.005)


def test_split_follows_the_seed_and_not_the_row_order():
    positions, labels = scattered(300, width=2)
    order = np.random.default_rng(1).permutation(300)
    assert (split(positions[order], labels[order]) == split(positions, labels)[order]).all()
    assert (split(positions, labels, seed=1) != split(positions, labels)).mean() > 0.3


@pytest.mark.parametrize("centre", [(150, 20), (0, 0), (10, 89.9)])
def test_neighbours_stay_together_and_none_is_lost(centre):
    positions, labels = scattered(200)
    positions[:2] = np.array(centre) + np.array([[-0.01, 0], [0.01, 0.01]])
    positions[:, 0] %= 360
    positions[100:] = positions[:100] + np.array([0, 100 / 3600])
    for seed in range(5):
        splits = split(positions, labels, seed)
        assert (splits[:100] == splits[100:]).all() and "" not in splits


def test_copies_of_an_image_stay_together():
    positions, labels = scattered(100)
    splits = split(positions, labels, digests=np.arange(100, dtype=np.uint64) // 2 + 1)
    assert (splits[::2] == splits[1::2]).all() and "" not in splits


@pytest.mark.parametrize("seed", range(3))
def test_a_dense_field_is_split_by_region(seed):
    positions, labels = scattered(4000, seed, width=1)
    splits = split(positions, labels, seed)
    assert np.mean(splits == "test") == pytest.approx(0.3, abs=0.02)
    assert np.mean(splits == "train") > 0.45
    assert not sky.is_near(positions[splits == "train"], positions[splits == "test"], 120).any()


def test_a_given_split_loses_only_its_training_twin():
    positions, labels = scattered(50)
    positions[0] = positions[-1] + (0, 0.01)
    splits = split(positions, labels, given=["train"] * 40 + ["test"] * 10)
    assert splits[0] == "" and (splits[40:] == "test").all()
    assert sorted(set(splits[1:40])) == ["train", "validation"]


def test_unlabelled_sources_take_no_part():
    positions, labels = scattered(100)
    labels[50:] = -1
    splits = split(positions, labels)
    assert (splits[50:] == "unlabelled").all()
    assert (splits[:50] == split(positions[:50], labels[:50])).all()


def test_folds_are_even():
    positions, labels = scattered(103)
    folds = partition(shuffle_keys(range(103), 0), labels, positions, [1] * 5)
    assert np.ptp(np.bincount(folds[labels == 1])) <= 1
