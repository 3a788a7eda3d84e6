"""Training on several surveys, partial labels and unbalanced classes."""

import dataclasses
import logging

import numpy as np
import pytest

import radgalkeras as rg
from radgalkeras.classifier.priors import favour_rare_classes
from tests import tiny
from tests.helpers import galaxy
from tfrecords_builder.imaging.framing import rescale


@pytest.fixture(scope="module")
def coarse(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coarse")
    table = rg.simulate_survey(folder / "sky", 40, beam=10.8, seed=1)
    return rg.build_records(table, folder / "records")


@pytest.fixture(scope="module")
def any_beam(records, coarse):
    return rg.train([records, coarse], recipe="quick", steps=200)


def test_two_surveys_give_a_model_for_a_third(any_beam):
    labels = ["FRI", "FRII"] * 5
    images = [galaxy(label, seed) for seed, label in enumerate(labels)]
    finer = [rescale(image, np.float32(0.4), 374) for image in images]
    verdicts = any_beam.classify(finer, pixel_scale=0.1, beam=0.75)
    assert verdicts.classes == labels
    assert not any("beam" in flag or "scale" in flag for flag in verdicts.flags)


def test_a_child_of_such_a_model_takes_any_beam_too(any_beam, coarse):
    child = rg.train(coarse, parent=any_beam, steps=2)
    assert child.card.by_beam and child.card.field == any_beam.card.field
    assert child.card.training["recipe"]["learning_rate"] == 0.0005
    assert child.card.training["transfer"]["version"] == any_beam.digest


def test_a_class_is_learnt_from_partial_labels_alone(records):
    # No source is called FR I, but it is the one class that both partial labels allow.
    vague = iter(["FRI|bent", "FRI|FRII"] * len(records))
    labels = [next(vague) if name == "FRI" else name for name in records.label_names]
    trained = rg.train(records.with_labels(labels), recipe="quick", steps=200)
    test = records["test"]
    assert trained.classes == ["FRI", "FRII", "bent"]
    assert np.mean(np.array(trained.judge(test).classes) == test.label_names) >= 0.9


def test_rare_classes_gain_the_root_of_their_odds():
    network = tiny.network()
    favour_rare_classes(network, np.array([0.9, 0.1]), 0.5)
    assert np.array(network(np.zeros((1, 4, 4, 1))))[0] == pytest.approx([0.25, 0.75])


def test_a_recipe_takes_a_network_function_and_its_prior_is_recorded(records, tmp_path, caplog):
    recipe = dataclasses.replace(rg.RECIPES["quick"], network=tiny.network, views=rg.Views(8, 60))
    training = records["train"]
    uneven = training[np.r_[np.flatnonzero(training.labels)[:27], np.argsort(training.labels)[:3]]]
    with caplog.at_level(logging.INFO, "radgalkeras"):
        rg.train(uneven, tmp_path / "m.keras", recipe=recipe, steps=2)
    saved = rg.load_classifier(tmp_path / "m.keras")
    assert saved.network.count_params() == 8 * 8 * 2 + 2
    assert saved.card.prior == pytest.approx([0.25, 0.75])
    assert "CPU" in caplog.text or "GPU" in caplog.text
