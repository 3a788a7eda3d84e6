"""The orders, on embeddings whose right choice is known."""

import numpy as np

from radgalkeras.reviewing import orders
from radgalkeras.reviewing.orders import Kind

WIDTH = 16


def observer(embeddings, kinds=None, seen=None):
    """Gives rows in small batches and in reverse, since a job keeps no order."""

    kinds = np.full(len(embeddings), Kind.SHAPE) if kinds is None else np.array(kinds)

    def observe(rows):
        if seen is not None:
            seen.extend(rows)
        for part in np.array_split(rows[::-1], 7):
            share = 1 / (1 + np.exp(embeddings[part, 0]))
            probabilities = np.column_stack([share, 1 - share])
            yield orders.Batch(part, embeddings[part], probabilities, kinds[part])

    return observe


def clumps(sizes, seed=0):
    rng = np.random.default_rng(seed)
    kinds = np.repeat(np.arange(len(sizes)), sizes)
    centres = 10 * rng.standard_normal((len(sizes), WIDTH))
    return centres[kinds] + rng.standard_normal((len(kinds), WIDTH)), kinds


def test_with_no_labels_useful_meets_the_rare_kinds_too():
    embeddings, kinds = clumps([500, 300, 40, 30, 30])
    chosen = orders.useful(observer(embeddings), np.arange(len(kinds)), {}, 10, seed=0)
    assert len(set(chosen)) == 10 and set(kinds[chosen]) == set(kinds)


def test_with_labels_useful_goes_to_the_boundary_between_classes():
    rng = np.random.default_rng(0)
    place = rng.uniform(-1, 1, 2000)
    embeddings = place[:, None] + 0.2 * rng.standard_normal((len(place), WIDTH))
    labels = {row: "ab"[int(place[row] > 0)] for row in range(60)}
    chosen = orders.useful(observer(embeddings), np.arange(60, 2000), labels, 20, seed=0)
    assert len(set(chosen)) == 20 and chosen.min() >= 60
    assert np.abs(place[chosen]).mean() < 0.2  # A random choice gives 0.5.


def test_a_surveys_many_points_get_few_labels():
    embeddings, clump = clumps([900, 50, 50])
    observe = observer(embeddings, np.where(clump == 0, Kind.POINT, Kind.SHAPE))
    rows = np.arange(len(clump))
    assert 1 <= np.sum(orders.useful(observe, rows, {}, 30, seed=0) < 900) <= 10
    assert len(orders.useful(observe, rows, {}, 300, seed=0)) == 300
    assert orders.uncertain(observe, rows, 100).min() >= 900


def test_useful_takes_a_repeated_picture_last():
    embeddings = clumps([10])[0][[*range(10), 0, 0]]
    chosen = orders.useful(observer(embeddings), np.arange(12), {}, 12, seed=0)
    assert sorted(chosen[:10]) == list(range(10)) and sorted(chosen[10:]) == [10, 11]


def test_useful_classifies_only_a_sample_of_a_long_catalogue(monkeypatch):
    monkeypatch.setattr(orders, "MOST_UNLABELLED", 100)
    embeddings, seen = clumps([1000])[0], []
    assert len(orders.useful(observer(embeddings, seen=seen), np.arange(1000), {}, 10, 0)) == 10
    assert len(seen) == 100 and max(seen) > 900


def test_unusual_finds_the_strays_in_and_beyond_its_sample():
    embeddings, kinds = clumps([3000, 2000, 1, 1, 1, 1, 1, 1])
    chosen = orders.unusual(observer(embeddings), np.arange(len(kinds)), 6, seed=0)
    assert sorted(chosen) == list(range(5000, 5006))


def test_like_starts_with_the_example_and_stays_in_its_kind():
    embeddings, kinds = clumps([200, 11, 200])
    observe = observer(embeddings)
    example = orders.joined(observe(np.array([205])))
    chosen = orders.like(observe, np.arange(len(kinds)), example, 11)
    assert chosen[0] == 205 and sorted(chosen) == list(range(200, 211))


def test_like_takes_a_copy_first_and_then_prefers_the_examples_class():
    embeddings = np.full((4, WIDTH), 10.0)
    embeddings[:, 0] = [0.5, -0.5, 4, 0.5]  # Its sign is the class.
    observe = observer(embeddings)
    example = orders.joined(observe(np.array([0])))
    assert list(orders.like(observe, np.arange(4), example, 4)) == [0, 3, 2, 1]


def test_images_of_empty_sky_come_last():
    embeddings, kinds = clumps([30, 1])
    embeddings[30, 0] = 0  # The least certain, and the least usual.
    observe, rows = observer(embeddings, [Kind.SHAPE] * 30 + [Kind.EMPTY]), np.arange(len(kinds))
    assert orders.uncertain(observer(embeddings), rows, 31)[0] == 30
    assert orders.uncertain(observe, rows, 31)[-1] == 30
    assert orders.unusual(observe, rows, 31, 0)[-1] == 30
    assert orders.useful(observe, rows, {}, 31, 0)[-1] == 30
