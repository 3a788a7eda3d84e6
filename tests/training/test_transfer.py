import dataclasses

import keras
import numpy as np
import pytest

import radgalkeras as rg
from radgalkeras.training import fitting
from radgalkeras.training.frozen_features import feature_batches
from radgalkeras.training.transfer import frozen_and_rest

SMALL_PAPER = dataclasses.replace(
    rg.RECIPES["paper"], views=dataclasses.replace(rg.RECIPES["paper"].views, size=30, field=60)
)


def changed_layers(before, after):
    return {
        old.name
        for old, new in zip(before.layers, after.layers, strict=True)
        if not all(map(np.array_equal, old.get_weights(), new.get_weights(), strict=True))
    }


@pytest.mark.parametrize("build", [rg.paper_network, rg.strided_network])
@pytest.mark.parametrize("method", [0, "A", "b"])
def test_what_each_method_keeps_and_trains(build, method, tmp_path):
    parent = build(2, 30)
    weighted = {layer.name for layer in parent.layers if layer.weights}
    dense = {name for name in weighted if name.startswith("dense")}
    rg.transfer_network(parent, method).save(tmp_path / "child.keras")
    child = keras.saving.load_model(tmp_path / "child.keras")
    assert changed_layers(parent, child) == (dense if method == "b" else set())
    child.compile("sgd", "sparse_categorical_crossentropy", run_eagerly=True)
    child.train_on_batch(np.random.default_rng(0).random((8, 30, 30, 1), "f"), np.arange(8) % 2)
    assert changed_layers(parent, child) == (dense if method else weighted)
    again = rg.transfer_network(child, 0)
    assert len(again.trainable_weights) == len(parent.trainable_weights)


def test_a_known_class_keeps_its_output_weights(classifier):
    child = rg.transfer_network(classifier, "A", ["bent", "fr 2", "FRI"])
    old, new = (
        network.get_layer("dense").kernel.numpy() for network in (classifier.network, child)
    )
    np.testing.assert_array_equal(new[:, [2, 1]], old)
    assert child.output_shape == (None, 3)


def test_frozen_features_are_those_of_the_views(records):
    few, views = records["train"][:4], SMALL_PAPER.views
    network = rg.transfer_network(rg.paper_network(2, 30), "A")
    _, rest = halves = frozen_and_rest(network)
    count = sum(len(labels) for _, labels in rg.make_dataset(few, views))

    def answers(model, batches):
        images, labels = next(iter(batches))
        return np.sort(model(images)[:, 1] + labels[:, 1])

    np.testing.assert_allclose(
        answers(rest, feature_batches(halves[0], few, views, count, 0, range(1))),
        answers(network, rg.make_dataset(few, views, count)),
        atol=1e-6,
    )
    assert frozen_and_rest(rg.paper_network(2, 30)) is None


def test_a_run_on_frozen_features_learns_and_resumes(classifier, records, tmp_path, monkeypatch):
    options = {"recipe": SMALL_PAPER, "parent": classifier, "transfer": "B", "steps": 100}
    options["field"] = classifier.card.field
    caches, save = [], fitting.save_checkpoint
    monkeypatch.setattr(
        fitting, "feature_batches", lambda *a: caches.append(1) or feature_batches(*a)
    )
    unbroken = rg.train(records, **options)
    assert caches and changed_layers(classifier.network, unbroken.network) == {"dense"}
    assert rg.evaluate(unbroken, records)["accuracy"] >= 0.9

    def interrupt(path, network, history):
        save(path, network, history)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fitting, "save_checkpoint", interrupt)
        rg.train(records, tmp_path / "m.keras", **options)
    resumed = rg.train(records, tmp_path / "m.keras", **options)
    assert not changed_layers(unbroken.network, resumed.network)


def test_what_the_parent_saw_is_never_scored(run, model_file, table, records, tmp_path):
    resplit = rg.build_records(table, tmp_path / "records", seed=1)
    arguments = "--from", model_file, "--transfer", "a", "--steps", 2, "--out", tmp_path / "m.keras"
    assert "quick recipe" in run("train", tmp_path / "records", *arguments, "--folds", 2)
    unseen = np.isin(resplit.index["id"], records["test"].index["id"])
    is_test = resplit.index["split"] == "test"
    child = rg.load_classifier(tmp_path / "m.keras")
    assert rg.evaluate(child, resplit)["n"] == (unseen & is_test).sum()
    assert child.card.training["cross_validation"]["n"] == (unseen & ~is_test).sum()


def test_the_parent_is_never_replaced(records, model_file):
    with pytest.raises(rg.InputError, match="input"):
        rg.train(records, model_file, parent=model_file, overwrite=True)


def test_refusals(classifier, records):
    colour = dataclasses.replace(
        records, manifest=dataclasses.replace(records.manifest, channels=3)
    )
    cases = {
        "give one with `parent`": {"transfer": "A"},
        "no transfer method 'C'": {"parent": classifier, "transfer": "C"},
        "has seen every source": {"parent": classifier, "folds": 2},
        "the records have 3": {"parent": classifier, "records": colour},
    }
    for cause, arguments in cases.items():
        with pytest.raises(rg.InputError, match=cause):
            rg.train(**{"records": records} | arguments)


def test_a_child_does_not_validate_on_what_its_parent_learnt(classifier, records, caplog):
    child = rg.train(records, parent=classifier, steps=2)
    learnt = len(records["train"]) + len(records["validation"])
    assert f"already seen {learnt} of these sources" in caplog.text
    assert child.card.training["sources"] == learnt
    assert "val_accuracy" not in child.card.training["history"][-1]
