"""A network and batches so small that a method's own work is all that takes time."""

import keras
import numpy as np
import tensorflow as tf

import radgalkeras as rg
from radgalkeras.ssl.contrastive import Contrastive

METHODS = rg.SSL_METHODS | {"contrastive": Contrastive}


def network(classes=2, size=4, channels=1):
    layers = [keras.layers.Flatten(), keras.layers.Dense(classes, "softmax")]
    return keras.Sequential([keras.Input((size, size, channels)), *layers])


def learner(method, counts=(2, 1), steps=10, **options):
    keras.utils.set_random_seed(0)
    model = METHODS[method](network(len(counts)), counts, 32, steps)
    model.compile(
        keras.optimizers.SGD(0.5), "categorical_crossentropy", metrics=["accuracy"], **options
    )
    return model


def batches(model, steps):
    """Two classes, of which one is bright on the left and the other on the right."""
    rng = np.random.default_rng(0)

    def images(classes):
        is_lit = (np.arange(4) // 2 == classes[..., None, None])[..., None]
        return np.float32(is_lit * rng.uniform(0.2, 2, (*classes.shape, 4, 1, 1)))

    labels = rng.integers(2, size=(steps, 4))
    slots = np.int32([rng.permutation(32)[:16].reshape(4, 4) for _ in range(steps)])
    views = {"labelled": images(labels), "slots": slots}
    for kind, count in (("weak", model.weak_views), ("strong", model.strong_views)):
        views[kind] = tuple(images(slots % 2) for _ in range(count))
    return tf.data.Dataset.from_tensor_slices((views, np.eye(2, dtype=np.float32)[labels]))


def fitted(method, steps=10, **options):
    model = learner(method, steps=steps, **options)
    return model, model.fit(batches(model, steps), verbose=0, shuffle=False).history
