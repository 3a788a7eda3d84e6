"""The networks, each an ordinary Keras functional model."""

from collections.abc import Callable

import keras

from radgalkeras.networks import optimizers  # noqa: F401 (a saved network may name it)
from radgalkeras.networks.efficientnet import efficientnet_stand_in
from radgalkeras.networks.folded import folded_network
from radgalkeras.networks.paper import paper_network
from radgalkeras.networks.polar import polar_network
from radgalkeras.networks.strided import strided_network

# Each takes the number of classes, the views' size and the number of channels.
NETWORKS: dict[str, Callable[[int, int, int], keras.Model]] = {
    "efficientnet_stand_in": efficientnet_stand_in,
    "folded": folded_network,
    "paper": paper_network,
    "polar": polar_network,
    "strided": strided_network,
}


def with_embedding(network: keras.Model) -> keras.Model:
    """The same layers, giving their probabilities and the input of the last dense layer."""
    dense = [layer for layer in network.layers if isinstance(layer, keras.layers.Dense)]
    is_flat = dense and len(dense[-1].input.shape) == 2
    embedding = dense[-1].input if is_flat else network.outputs[0]
    return keras.Model(network.inputs[0], (network.outputs[0], embedding))
