"""Embeddings of the labelled data sets. Each is made once, and kept in the work folder."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import keras
import numpy as np
from astropy.table import Table

import radgalkeras as rg
from radgalkeras.reproduce.workspace import records_in
from radgalkeras.reviewing import orders
from radgalkeras.ssl.contrastive import Contrastive
from radgalkeras.training.fitting import fit_in_rounds
from radgalkeras.views.light import Light

# The pictures of these sets state no beam or pixel scale.
_SAMPLING = {"emu": {"beam": 13, "pixel_scale": 2}, "first_four": {"beam": 5.4, "pixel_scale": 1.8}}
_PRETRAINING = {
    "views": rg.Views(24, zoom=0.4, shift=0.008, polar=True),
    "strong": rg.Views(
        zoom=0.6, shift=0.016, light=Light(gamma=0.3, saturation=0.6, tint=0.15, grain=0.03)
    ),
    "learning_rate": 0.003,
    "pretraining": 1000,
}


class Embedded(NamedTuple):
    """One row a source. The `labels` are the set's own, which the orders never see unasked."""

    embeddings: np.ndarray
    probabilities: np.ndarray
    labels: np.ndarray
    is_test: np.ndarray

    def observe(self, rows):
        """Stands in for the model, on a set whose sources are all resolved."""
        kinds = np.full(len(rows), orders.Kind.SHAPE)
        yield orders.Batch(rows, self.embeddings[rows], self.probabilities[rows], kinds)


def by_model(model, name, data, work, test_only=False):
    """What `predict` makes of a data set."""
    classifier = rg.load_classifier(model)

    def embed():
        sources = Table.read(data / name / "sources.csv")
        sources = sources[sources["split"] == "test"] if test_only else sources
        sources["file"] = [str(data / name / file) for file in sources["file"]]
        found = rg.predict(classifier, sources, embeddings=True, **_SAMPLING.get(name, {}))
        found = found[np.isfinite(found["embedding"][:, 0])]
        probabilities = np.column_stack([found[f"p_{each}"] for each in classifier.classes])
        columns = found["embedding"], probabilities, found["label"], found["split"] == "test"
        return Embedded(*map(np.asarray, columns))

    return _cached(work / f"{name}{'-test' * test_only}-{classifier.digest}.npz", embed)


def galaxy_zoo_without_labels(data, work):
    """From a network that has met the pictures of the training part, and no label."""

    def embed():
        records = records_in(work / "galaxy-zoo", data / "galaxy_zoo/sources.csv", pixels="jpeg")
        found = _pretrained(records).judge(records)
        is_test = records.index["split"] == "test"
        return Embedded(found.embeddings, found.probabilities, records.labels, is_test)

    return _cached(work / "galaxy_zoo-without-labels.npz", embed)


def _cached(path, embed):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, **embed()._asdict())
    with np.load(path) as arrays:
        return Embedded(**arrays)


def _pretrained(records):
    """Contrastive pre-training of the polar network, with nothing after it."""
    keras.utils.set_random_seed(0)
    pool = records[records.index["split"] != "test"].unlabelled()
    # Batches and model cards need labels, so they get meaningless ones. The loss ignores them.
    classes = len(records.classes)
    stand_in = replace(pool, index=pool.index | {"label": np.arange(len(pool)) % classes})

    recipe = replace(rg.choose_recipe("default", channels=3, has_pool=True), **_PRETRAINING)
    recipe = replace(recipe, views=rg.fit_views(recipe.views, pool))
    network = rg.polar_network(classes, recipe.views.size, channels=3)
    learner = Contrastive(network, [1] * classes, len(pool), recipe.pretraining)
    recipe.compile(learner, recipe.pretraining)
    batches = partial(rg.make_ssl_dataset, stand_in, pool, recipe, learner)
    fit_in_rounds(learner, batches, None, recipe.pretraining, None, name="Pre-training")
    return rg.Classifier.wrap(network, recipe.views, stand_in)
