import dataclasses
import json
import zipfile

import keras
import numpy as np
import pytest

import radgalkeras as rg
from radgalkeras.training import fitting
from tests.helpers import galaxy, interrupted_training, python


def test_it_learns_shape(classifier, records):
    assert rg.evaluate(classifier, records)["accuracy"] >= 0.9


def test_batch_statistics_are_those_of_the_last_weights(records):
    paper, views = rg.RECIPES["paper"], rg.Views(30, 90)
    network = rg.train(records, recipe=dataclasses.replace(paper, views=views), steps=50).network
    features, _ = next(iter(rg.make_dataset(records["train"], views, 1000, steps=range(1))))
    for block in network.layers[1:6]:
        mean = np.mean(block.conv(features), axis=(0, 1, 2))
        assert np.all(
            np.abs(mean - block.norm.moving_mean) < 0.05 * np.sqrt(block.norm.moving_variance)
        )
        features = block(features)


def test_an_interrupted_run_ends_bit_for_bit_like_an_unbroken_one(records, tmp_path, monkeypatch):
    unbroken = rg.train(records, steps=23, seed=3)
    with interrupted_training(rounds=5):
        rg.train(records, tmp_path / "m.keras", steps=23, seed=3)
    saved = []
    monkeypatch.setattr(fitting, "save_checkpoint", lambda *state: saved.append(state))
    resumed = rg.train(records, tmp_path / "m.keras", steps=23, seed=3)

    assert len(saved) == 4
    assert resumed.card.training == unbroken.card.training
    assert resumed.card.training["history"][-1]["step"] == 23
    for found, expected in zip(resumed.get_weights(), unbroken.get_weights(), strict=True):
        np.testing.assert_array_equal(found, expected)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["m.curves.png", "m.keras"]


def test_a_checkpoint_of_another_run_is_named_and_kept(records, tmp_path, caplog):
    with interrupted_training(rounds=2):
        rg.train(records, tmp_path / "m.keras", steps=3)
    (checkpoint,) = tmp_path.glob("*.checkpoint")
    rg.train(records, tmp_path / "m.keras", steps=3, seed=1)
    assert f"{checkpoint} is from a run with other" in caplog.text and checkpoint.exists()


def test_folds_score_each_source_once_and_never_touch_the_test_part(records, monkeypatch):
    runs = []

    def untrained(network, training, validation, recipe, seed, checkpoint):
        runs.append((set(training.index["id"]), set(validation.index["id"])))
        return []

    monkeypatch.setattr("radgalkeras.training.train.fit_network", untrained)
    scores = rg.train(records, folds=3).card.training["cross_validation"]
    pool = {*records["train"].index["id"], *records["validation"].index["id"]}
    assert sorted(name for _, held_out in runs[:3] for name in held_out) == sorted(pool)
    assert all(training == pool - held_out for training, held_out in runs)
    assert scores["accuracy"] == pytest.approx(np.mean(scores["folds"]))


def test_a_saved_model_gives_the_same_answers_in_a_new_process(records_folder, records, tmp_path):
    trained = rg.train(records, tmp_path / "m.keras", recipe="paper", steps=2)
    code = """import sys, radgalkeras as rg
images = rg.load_records(sys.argv[2])["test"].images()
print(rg.load_classifier(sys.argv[1]).classify(images).probabilities.tolist())"""
    expected = trained.classify(records["test"].images()).probabilities
    assert np.ptp(expected[:, 0]) > 0
    np.testing.assert_array_equal(
        json.loads(python(code, tmp_path / "m.keras", records_folder)), expected
    )


def test_answers_ignore_flips_quarter_turns_units_and_margins(classifier):
    image = galaxy("FRI", size=25, signal_to_noise=8)
    framed = np.pad(image, 60, constant_values=np.nan)
    same = [image, image[::-1], image.T, np.rot90(image), image * 1024, framed]
    assert np.ptp(classifier.classify(same).probabilities[:, 0]) < 1e-5


def test_a_bright_neighbour_beyond_the_field_changes_nothing(classifier):
    image = galaxy("FRI")
    crowded = image.copy()
    crowded[:5, :5] = 100
    assert np.ptp(classifier.classify([image, crowded], [1.5e-4] * 2).probabilities[:, 0]) < 1e-6


def test_a_users_own_network(records, tmp_path):
    views = rg.Views(8, 60)
    layers = [keras.Input((8, 8, 1)), keras.layers.Flatten(), keras.layers.Dense(2)]
    with pytest.raises(rg.InputError, match="softmax"):
        rg.Classifier.wrap(keras.Sequential(layers), views, records["train"])
    network = keras.Sequential([*layers, keras.layers.Softmax()])
    network.compile(keras.optimizers.Adam(0.1), "categorical_crossentropy")
    network.fit(rg.make_dataset(records["train"], views), epochs=15, verbose=0, shuffle=False)
    rg.Classifier.wrap(network, views, records["train"]).save(tmp_path / "m.keras")
    assert rg.evaluate(tmp_path / "m.keras", records)["accuracy"] > 0.8


def test_what_cannot_be_trained_is_refused_before_any_work(records, model_file, tmp_path):
    cases = {
        "already exists": {"out": model_file},
        "must end in .keras": {"out": tmp_path / "m.h5"},
        "not both": {"epochs": 1, "steps": 1},
        "even number": {"field": 33},
        "`folds` must be from 2 to 42": {"folds": 50},
        "has only FRI": {"records": records[records.labels == 0]},
    }
    for cause, arguments in cases.items():
        with pytest.raises(rg.InputError, match=cause):
            rg.train(**{"records": records} | arguments)


def rewritten(model_file, path, change):
    with zipfile.ZipFile(model_file) as old, zipfile.ZipFile(path, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == "config.json" else old.read(name))
    return path


def test_files_that_are_not_our_models(model_file, tmp_path):
    whole = model_file.read_bytes()
    (tmp_path / "cut.keras").write_bytes(whole[:-500])
    (tmp_path / "flipped.keras").write_bytes(whole[:400_000] + b"\xff" * 8 + whole[400_008:])
    rg.strided_network().save(tmp_path / "plain.keras")
    version = b'format_version\\": '
    rewritten(
        model_file,
        tmp_path / "later.keras",
        lambda text: text.replace(version, version + b"9"),
    )
    causes = {
        "cut": "damaged",
        "flipped": "damaged",
        "plain": "plain Keras",
        "later": "upgrade",
        "none": "no model",
    }
    for name, cause in causes.items():
        with pytest.raises(rg.InputError, match=cause):
            rg.load_classifier(tmp_path / f"{name}.keras")


def test_a_model_with_code_in_it_is_refused(model_file, tmp_path):
    def with_code(text):
        config = json.loads(text)
        network = keras.Sequential([keras.Input((2,)), keras.layers.Lambda(lambda x: x)])
        config["config"]["network"] = keras.saving.serialize_keras_object(network)
        return json.dumps(config)

    with pytest.raises(rg.InputError, match="arbitrary code"):
        rg.load_classifier(rewritten(model_file, tmp_path / "m.keras", with_code))
