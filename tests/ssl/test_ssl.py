import dataclasses
import json

import numpy as np
import pytest
from astropy.table import Table

import radgalkeras as rg
from radgalkeras.cli import options as cli_options
from radgalkeras.networks import NETWORKS
from radgalkeras.networks.efficientnet import efficientnet_stand_in
from radgalkeras.training.pool import gather_pool
from tests import tiny
from tests.helpers import galaxy, interrupted_training, point_source, python, write_fits

VIEWS = rg.Views(8, 100)


@pytest.mark.parametrize("method", tiny.METHODS)
def test_every_method_learns_under_xla(method):
    model, history = tiny.fitted(method, steps=30, jit_compile=True)
    assert model.jit_compile and np.isfinite(history["loss"][0])
    if method == "contrastive":
        assert history["unlabelled_loss"][0] < history["loss"][0]
        return
    assert model.evaluate(tiny.batches(model, 5), verbose=0, return_dict=True)["accuracy"] == 1
    assert (history["unlabelled_loss"][0] > 0) == (method != "supervised")
    if "accepted_0" in history:
        assert min(history["accepted_0"] + history["accepted_1"]) > 30


def test_the_average_warms_up():
    start, (model, _) = (
        tiny.learner("supervised").network.get_weights()[0],
        tiny.fitted("supervised", 1),
    )
    live, mean = model.network.get_weights()[0], model.averaged.get_weights()[0]
    np.testing.assert_allclose(mean, (2 * start + 9 * live) / 11, atol=1e-6)


def test_two_devices_take_thresholds_and_losses_over_the_whole_batch(records_folder):
    code = """import json, sys, radgalkeras as rg, tensorflow as tf
cpu, half = tf.config.list_physical_devices("CPU")[0], tf.config.LogicalDeviceConfiguration()
tf.config.set_logical_device_configuration(cpu, [half, half])
from tests import tiny
both, found = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"]), {}
for method in ("dta", "flexmatch", "darp", "contrastive"):
    for strategy in (tf.distribute.get_strategy(), both):
        with strategy.scope():
            model, history = tiny.fitted(method, 12)
        state = [value for weight in model.get_weights() for value in weight.ravel().tolist()]
        found.setdefault(method, []).append(history["loss"] + state)
with both.scope():
    mixed = rg.train(sys.argv[1], ssl="remixmatch", labels=20, steps=2, mixed_precision=True)
print(json.dumps([found, [layer.compute_dtype for layer in mixed.network.layers]]))"""
    found, precisions = json.loads(python(code, records_folder))
    for method, (one, two) in found.items():
        np.testing.assert_allclose(one, two, atol=2e-4, err_msg=method)
    assert set(precisions) == {"float32"}


@pytest.fixture
def recipe(monkeypatch):
    monkeypatch.setitem(NETWORKS, "tiny", tiny.network)
    small = {"network": "tiny", "views": VIEWS, "strong": VIEWS, "learning_rate": 0.3}
    return dataclasses.replace(rg.choose_recipe("quick", 1, True), steps=20, pretraining=4, **small)


@pytest.mark.parametrize("method", ["darp", "remixmatch"])
def test_a_resumed_run_keeps_all_of_its_state(records, recipe, method, tmp_path):
    options = {"recipe": recipe, "ssl": method, "labels": 10}
    unbroken = rg.train(records, **options)
    with interrupted_training(rounds=8):
        rg.train(records, tmp_path / "m.keras", **options)
    assert len(list(tmp_path.glob("*.checkpoint"))) == 2
    assert rg.train(records, tmp_path / "m.keras", **options).digest == unbroken.digest
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.curves.png", "m.keras"]


def test_labels_are_drawn_afresh_for_each_seed_and_the_rest_are_hidden(records):
    few, more, other = (rg.draw_labels(records, *draw) for draw in ((10, 0), (30, 0), (10, 1)))
    assert np.bincount(few["train"].labels).tolist() == [5, 5] and not len(few["validation"])
    assert few["unlabelled"].labels.tolist() == [-1] * 74
    ids = [set(each["train"].index["id"]) for each in (few, more, other)]
    assert ids[0] < ids[1] and ids[0] != ids[2]
    np.testing.assert_array_equal(few["test"].index["id"], records["test"].index["id"])


def test_the_pool_holds_no_noise_point_or_held_out_galaxy(records, classifier, tmp_path):
    twin = records["test"].index["position"][0]
    images = {"galaxy": galaxy(), "noise": galaxy(signal_to_noise=0), "point": point_source(40)}
    files = [
        write_fits(tmp_path / f"{n}.fits", images[n], 10 * k, -40) for k, n in enumerate(images)
    ]
    files.append(write_fits(tmp_path / "twin.fits", galaxy(seed=1), *twin))
    others = rg.build_records(files, tmp_path / "others")
    pool = gather_pool(records, records["train"], records["validation"], others, VIEWS)
    assert set(pool.index["id"]) - set(records["train"].index["id"]) == {"galaxy"}

    adapted = rg.train(records, parent=classifier, transfer="A", unlabelled=others, steps=3)
    assert adapted.card.training["ssl"]["method"] == "DTA"
    assert sorted(others.index["id"][adapted.card.has_seen(others)]) == ["galaxy"]
    same = map(
        np.array_equal, adapted.network.get_weights(), classifier.network.get_weights(), strict=True
    )
    assert list(same) == [True] * 30 + [False] * 2


def test_what_cannot_be_learnt_is_refused(records):
    cases = {
        "no usable unlabelled source": {"ssl": "dta"},
        "no method 'best'": {"ssl": "best"},
        "`labels` must be from 2, one for each class, to 84": {"labels": 85},
        "cannot go with `labels`": {"labels": 10, "folds": 2},
    }
    for cause, options in cases.items():
        with pytest.raises(rg.InputError, match=cause):
            rg.train(records, **options)
    assert set(cli_options.SSL_METHODS.choices) == set(rg.SSL_METHODS)


def test_the_stand_in_has_about_the_size_of_g3():
    assert 2.6e6 < efficientnet_stand_in().count_params() < 2.9e6


def test_kaggles_layout_gives_the_clean_classes(real_data, tmp_path):
    folder = real_data / "galaxy_zoo" / "kaggle"
    records = rg.build_records(folder / "training_solutions_rev1.csv", tmp_path, pixels="jpeg")
    expected = Table.read(folder / "expected_classes.csv").filled("")
    found = dict(
        zip(records.index["id"], np.take([*records.classes, ""], records.labels), strict=True)
    )
    assert found == {str(name): label for name, label in expected.iterrows()} and len(found) == 601
    assert len(records["test"]) == pytest.approx(29.5, abs=2) and records.manifest.side == 298


@pytest.mark.parametrize("method", tiny.METHODS)
def test_no_state_is_of_the_type_that_stays_on_the_host(method):
    assert "int32" not in {weight.dtype for weight in tiny.learner(method).weights}


def test_each_image_of_a_large_pool_has_a_slot_of_its_own():
    model = rg.SSL_METHODS["darp"](tiny.network(), (2, 1), 50_032, 10)
    model.compile("sgd", "categorical_crossentropy")
    batches = tiny.batches(model, 1)
    batches = batches.map(
        lambda views, labels: (views | {"slots": views["slots"] + 50_000}, labels)
    )
    model.fit(batches, verbose=0, shuffle=False)
    guessed = np.flatnonzero(model.last_guesses.numpy()[:, 0] != 0.5)
    assert len(guessed) == 16 and guessed.min() >= 50_000
