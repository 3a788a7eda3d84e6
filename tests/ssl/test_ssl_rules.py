"""The worked cases of each method's rule."""

import keras
import numpy as np
import pytest
from keras import ops

from radgalkeras.ssl import ctaugment, darp
from radgalkeras.ssl.adsh import adsh_thresholds
from radgalkeras.ssl.base import cross_entropy
from radgalkeras.ssl.contrastive import matching_loss
from radgalkeras.ssl.dta import dta_thresholds
from radgalkeras.ssl.fixmatch import pseudo_label_loss
from radgalkeras.ssl.flexmatch import flexmatch_thresholds
from radgalkeras.ssl.methods import SSL_METHODS
from radgalkeras.ssl.mixmatch import sharpen
from radgalkeras.training.pool import share_out
from tests.tiny import learner

FIRST, SECOND = [0.99, 0.98, 0.96, 0.90, 0.80], [0.97, 0.93, 0.91, 0.88, 0.70, 0.60]
GUESSES = np.float32([(p, 1 - p) for p in FIRST] + [(1 - p, p) for p in SECOND])
START = np.float32([0.95, 0.95])


def close(found, expected, tolerance=1e-5):
    np.testing.assert_allclose(found, expected, atol=tolerance)


@pytest.mark.parametrize(("exponent", "threshold"), [(1, 0.93), (0, 0.88), (-1, 0.60)])
def test_dta_thresholds(exponent, threshold):
    close(dta_thresholds(GUESSES, np.float32([2, 1]), exponent, START), [0.95, threshold])
    close(dta_thresholds(GUESSES[:, ::-1], np.float32([1, 2]), exponent, START), [threshold, 0.95])


@pytest.mark.parametrize("rows", [slice(5), slice(5, None)])
def test_dta_keeps_a_threshold_that_it_cannot_set(rows):
    close(
        dta_thresholds(GUESSES[rows], np.float32([2, 1]), 1, np.float32([0.95, 0.7])), [0.95, 0.7]
    )


def test_the_entropy_gate_tells_apart_guesses_of_one_confidence():
    guesses = np.float32([[0.9, 0.1, 0, 0, 0], [0.9, 0.025, 0.025, 0.025, 0.025]])
    close(cross_entropy(guesses, guesses), [0.32508, 0.46371])
    model = learner("dta", [1] * 5)
    model.thresholds.assign([0.5] * 5)
    assert np.array(model.select(guesses, None)[1]).tolist() == [True, False]


def test_the_loss_gate_latches():
    model = learner("dta")
    assert [bool(model.is_open(loss)) for loss in (0.9, 0.21, 0.19, 0.9)] == [
        False,
        False,
        True,
        True,
    ]


def test_the_unlabelled_loss_is_a_mean_over_all_images():
    answers = np.float32([[0.7, 0.3], [0.5, 0.5], [0.1, 0.9]])
    close(pseudo_label_loss([0, 1, 0], [True, True, False], answers), 0.34994)


def test_sharpening():
    close(sharpen(np.float32([0.6, 0.3, 0.1])), np.array([36, 9, 1]) / 46)


def test_adsh():
    close(adsh_thresholds(GUESSES, 0, START), [0.95, 0.88])
    model = learner("adsh")
    model.thresholds.assign([0.95, 0.40])
    assert np.ravel(model.select(ops.array([[0.55, 0.45]]), None)).tolist() == [1, True]


def test_flexmatch():
    close(flexmatch_thresholds(np.repeat([0, 1, -1], [40, 10, 50]), 2), [0.63333, 0.10556])


def test_darp():
    rows, totals = np.float32([[0.9, 0.1], [0.8, 0.2], [0.7, 0.3], [0.6, 0.4]]), np.float32([2, 2])
    close(darp.match_totals(rows, totals, 100)[:, 1], [0.1872, 0.4343, 0.6277, 0.7509], 1e-4)
    close(np.array(darp.trim(rows, np.float32([3, 1])))[:2, 1], 0)


def test_remixmatch_aligns_guesses_to_the_labelled_shares():
    close(learner("remixmatch", [3, 1]).align(ops.array([[0.5, 0.5]])), [[0.75, 0.25]])


def test_mixing_keeps_images_and_targets_together():
    targets = np.eye(50, dtype=np.float32)
    images, mixed = map(np.array, learner("mixmatch").mix([targets[:, None, :, None]], [targets]))
    close(images[:, 0, :, 0], mixed)
    assert mixed.diagonal().min() >= 0.5 and 0.7 < mixed.diagonal().mean() < 0.85


def test_the_matching_loss():
    points = np.eye(2, dtype=np.float32)
    close(matching_loss(points, 3 * points), np.log(1 + 2 * np.exp(-5)))


def test_labels_are_shared_out_as_the_classes_are():
    sizes = np.array([7592, 7262, 521, 3513, 7025])
    assert [share_out(total, sizes).tolist() for total in (5, 250, 500, 1000, 2500, 5000)] == [
        [1, 1, 1, 1, 1],
        [73, 70, 5, 34, 68],
        [146, 140, 10, 68, 136],
        [293, 280, 20, 136, 271],
        [732, 701, 50, 339, 678],
        [1465, 1401, 101, 678, 1355],
    ]


def test_ctaugment_rates_a_bin_by_how_near_its_answers_came():
    uses = np.zeros((3, *ctaugment.RATINGS_SHAPE), np.float32)
    uses[:2, 4, 7] = uses[2, 1, 0] = 1
    labels, answers = np.float32([[1, 0]] * 3), np.float32([[0.2, 0.8], [0.4, 0.6], [1, 0]])
    expected = np.ones(ctaugment.RATINGS_SHAPE, np.float32)
    found = ctaugment.rate(expected.copy(), uses, labels, answers)
    expected[4, 7] = 0.3 + 0.7 * 0.99**2
    close(found, expected)


def test_ctaugment_trains_only_on_well_rated_bins():
    ratings = np.full(ctaugment.RATINGS_SHAPE, 0.7, np.float32)
    ratings[:, 3], ratings[:, 16] = 0.99, 0.79 + 1e-4
    close(ctaugment.bin_chances(ratings)[0], (np.eye(17)[3] + 0.8 * np.eye(17)[16]) / 1.8, 1e-4)
    views = np.random.default_rng(0).random((400, 6, 6, 3), np.float32)
    changed = ctaugment.augment(views, ratings, keras.random.SeedGenerator(0))
    uses = np.asarray(changed.uses)
    assert (uses.sum(axis=(1, 2)) == 2).all() and uses.sum(axis=(0, 2)).all()
    assert np.flatnonzero(uses.sum(axis=(0, 1))).tolist() == [3, 16]
    is_untouched = uses[:, 0].sum(axis=1) == 2  # The first change is none.
    assert is_untouched.any() and (changed.views[is_untouched].numpy() == views[is_untouched]).all()
    assert (np.abs(changed.views - views).max(axis=(1, 2, 3)) > 0.01).mean() > 0.9


def test_guesses_use_the_statistics_of_their_own_batch():
    layers = keras.layers.Flatten(), keras.layers.BatchNormalization(), keras.layers.Softmax()
    network = keras.Sequential([keras.Input((1, 2, 1)), *layers])
    views = np.float32([[100, 5], [102, 3]]).reshape(2, 1, 2, 1)
    guesses = SSL_METHODS["fixmatch"](network, (1, 1), 2, 10).guess(views)
    close(guesses[:, 0], 1 / (1 + np.exp([2, -2])), 1e-3)


def test_each_part_of_dta_can_be_turned_off():
    model = learner("dta")
    model.aligns, model.most_entropy, model.opening_loss = False, np.inf, np.inf
    model.observe(GUESSES, None)
    close(model.thresholds, START)
    model.thresholds.assign([0.95, 0.5])
    assert (
        np.asarray(model.select(GUESSES, None)[1]).tolist() == [True] * 3 + [False] * 2 + [True] * 6
    )
    assert model.is_open(ops.convert_to_tensor(5.0))
