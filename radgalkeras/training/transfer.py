"""The three ways in which Tang et al. (2019), section 4.2, start from a trained network."""

from collections.abc import Sequence

import keras

from radgalkeras.classifier.classifier import Classifier, load_classifier
from radgalkeras.networks.copying import clone_network, copy_network, holds_images
from tfrecords_builder.catalogue.labels import label_key
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArg

TRANSFER_METHODS = ("0", "A", "B")


def choose_transfer(method: str | int) -> str:
    if str(method).upper() not in TRANSFER_METHODS:
        raise InputError(f"no transfer method {method!r}; choose {', '.join(TRANSFER_METHODS)}")
    return str(method).upper()


def transfer_network(
    parent: Classifier | keras.Model | PathArg,
    method: str | int = "0",
    classes: Sequence[str] | None = None,
) -> keras.Model:
    """A copy of `parent`'s network, ready to compile and fit on other images.

    Args:
        parent: A classifier, its file or shipped name, or a plain Keras model.
        method: "0" keeps all weights and trains them all. "A" keeps all, and trains only the
            dense layers. "B" keeps and freezes the convolutions, and starts the dense layers anew.
        classes: The new classes, in order. One that the parent knows keeps its output weights.

    Returns:
        An uncompiled Keras model, with `layer.trainable` set by the method.

    Raises:
        InputError: The method is unknown, or the network does not end in a dense layer.
    """
    method = choose_transfer(method)
    if isinstance(parent, keras.Model) and not isinstance(parent, Classifier):
        network, known = copy_network(parent), []
    else:
        classifier = load_classifier(parent)
        network, known = classifier.network, list(map(label_key, classifier.classes))
    head = network.layers[_body_length(network) :]
    dense = [layer for layer in head if isinstance(layer, keras.layers.Dense)]
    if not dense:
        raise InputError("transfer needs a network that ends in a dense layer")

    resized = {} if classes is None else {"units": len(classes)}
    copy = clone_network(network, lambda layer: resized if layer is dense[-1] else {})
    copy.trainable = True
    for old, new in zip(network.layers, copy.layers, strict=True):
        new.trainable = method == "0" or old in head
        if method == "B" and old in head:
            continue
        weights = old.get_weights()
        if old is dense[-1] and classes is not None:
            weights, kept = new.get_weights(), weights
            for column, key in enumerate(map(label_key, classes)):
                for fresh, learned in zip(weights, kept, strict=True) if key in known else ():
                    fresh[..., column] = learned[..., known.index(key)]
        new.set_weights(weights)
    return copy


def _body_length(network: keras.Model) -> int:
    """How many layers come before the head, which neither gives images nor learns from them."""
    spatial = [
        number
        for number, layer in enumerate(network.layers)
        if holds_images(layer.output) or (layer.weights and holds_images(layer.input))
    ]
    return max(spatial, default=-1) + 1


def body_and_head(network: keras.Model) -> tuple[keras.Model, keras.Model]:
    """A network as two that share its layers."""
    features = network.layers[_body_length(network) - 1].output
    return keras.Model(network.inputs[0], features), keras.Model(features, network.outputs[0])


def frozen_and_rest(network: keras.Model) -> tuple[keras.Model, keras.Model] | None:
    """`body_and_head` if the body is frozen, or else None.

    A body with dropout or other random layers gives new features each time, so it does not count.
    """
    body = network.layers[: _body_length(network)]
    is_fixed = not any(
        layer.trainable_weights or len(layer.variables) > len(layer.weights) for layer in body
    )
    if not (is_fixed and any(layer.weights for layer in body)):
        return None
    try:
        return body_and_head(network)
    except ValueError:  # A skip connection passes the cut.
        return None
