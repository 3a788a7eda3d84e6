"""What someone who knows Keras would try first."""

import dataclasses

import keras
import numpy as np
import pytest
from keras import callbacks, layers

import radgalkeras as rg
from tests import tiny

VIEWS = rg.Views(8, 60)


def own_network(*first):
    head = layers.Flatten(), layers.Dense(2, "softmax")
    return keras.Sequential([keras.Input((8, 8, 1)), *first, *head])


def test_a_method_works_with_callbacks_evaluate_and_predict(records, tmp_path):
    few = rg.draw_labels(records, 20)
    recipe = dataclasses.replace(rg.choose_recipe("quick", 1, True), views=VIEWS, strong=None)
    keras.utils.set_random_seed(0)
    dta = rg.SSL_METHODS["dta"](own_network(), counts=[10, 10], pool_size=64, steps=120)
    dta.compile(keras.optimizers.Adam(0.1), "categorical_crossentropy", metrics=["accuracy"])
    batches = rg.make_ssl_dataset(few["train"], few["unlabelled"], recipe, dta, range(30))
    held_out = rg.make_dataset(records["validation"], VIEWS.upright())
    watchers = [
        callbacks.EarlyStopping(patience=9, restore_best_weights=True),
        callbacks.ReduceLROnPlateau(),
        callbacks.ModelCheckpoint(tmp_path / "best.keras", save_best_only=True),
        callbacks.CSVLogger(tmp_path / "log.csv"),
    ]
    options = {"shuffle": False, "verbose": 0}
    history = dta.fit(batches, validation_data=held_out, epochs=4, callbacks=watchers, **options)
    loss, accuracy = dta.evaluate(held_out, verbose=0)
    assert loss == pytest.approx(min(history.history["val_loss"])) and accuracy > 0.8
    assert "threshold_1" in (tmp_path / "log.csv").read_text()
    best = keras.saving.load_model(tmp_path / "best.keras")
    assert np.allclose(best.predict(held_out, verbose=0), dta.predict(held_out, verbose=0))
    with pytest.raises(rg.InputError, match="make_ssl_dataset"):
        dta.fit(held_out, **options)


@pytest.mark.parametrize("method", rg.SSL_METHODS)
def test_each_method_is_stored_with_its_state(method, tmp_path):
    model = rg.SSL_METHODS[method](tiny.network(), [2, 1], 32, 10)
    model.set_weights([weight + 1 for weight in model.get_weights()])
    model.save(tmp_path / "m.keras")
    opened = keras.saving.load_model(tmp_path / "m.keras")
    assert type(opened) is type(model)
    np.testing.assert_equal(opened.get_weights(), model.get_weights())


def test_a_network_with_a_backbone_a_shared_layer_and_bare_ops(records, tmp_path):
    inner = keras.Input((8, 8, 1))
    backbone = keras.Model(inner, layers.GlobalMaxPooling2D()(layers.Conv2D(3, 3)(inner)))
    views = keras.Input((8, 8, 1))
    features = backbone(views) + backbone(keras.ops.flip(views, 1))
    network = keras.Model(views, layers.Dense(2, "softmax")(features))
    rg.Classifier.wrap(network, VIEWS, records["train"][:8]).save(tmp_path / "m.keras")
    opened, batch = rg.load_classifier(tmp_path / "m.keras"), np.random.rand(2, 8, 8, 1)
    assert np.allclose(opened.network(batch), network(batch))
    adapted = rg.transfer_network(opened, "B")
    assert [tuple(weight.shape) for weight in adapted.trainable_weights] == [(3, 2), (2,)]
    assert np.array_equal(adapted.get_weights()[0], network.get_weights()[0])


def test_networks_that_cannot_be_stored_say_why(records):
    class Subclassed(keras.Model):
        pass

    for network, cause in (
        (Subclassed(), "keras.Input"),
        (own_network(keras.Sequential([layers.Lambda(lambda x: x)])), "Lambda layer"),
    ):
        with pytest.raises(rg.InputError, match=cause):
            rg.Classifier.wrap(network, VIEWS, records["train"])


def test_a_classifiers_predict_gives_probabilities(classifier, records):
    test = records["test"][:4]
    expected = classifier.judge(test).probabilities
    assert np.allclose(classifier.predict(test.images(), verbose=0), expected, atol=1e-5)
    with pytest.raises(rg.InputError, match="even for one source"):
        classifier.predict(test.images()[0])
    with pytest.raises(rg.InputError, match="transfer_network"):
        classifier.compile("adam")
