"""Runs a network on a source's flips and turns, since the sky has no way up."""

from collections.abc import Callable
from itertools import pairwise

import keras
from keras import ops

from radgalkeras.networks import with_embedding
from radgalkeras.networks.conv_block import ConvBlock
from radgalkeras.networks.polar import OwnLight
from radgalkeras.views.views import orientations
from tfrecords_builder.imaging.preprocessing import Array

_Stage = Callable[[Array], Array]


class Orientations:
    """A `network`, whether its views are `polar`, and whether to `average` over orientations."""

    def __init__(self, network: keras.Model, polar: bool, average: bool) -> None:
        self.polar, self.average = polar, average
        self._network = with_embedding(network)
        self.embedding_width: int = self._network.output_shape[1][-1]

    def run(self, views: Array) -> list[Array]:
        """The probabilities and embeddings of a batch of views, as the mean over orientations."""
        if not self.average:
            # oneDNN convolves a batch of one a hundred times as slowly, so that gets a spare.
            count = ops.shape(views)[0]
            views = ops.concatenate([views, views[: ops.maximum(2 - count, 0)]])
            return [each[:count] for each in self._network(views, training=False)]
        if self.polar:
            # To a network that wraps around in angle, a half turn changes nothing.
            start, rest = _split_at_turn(self._network)
            features = start(ops.concatenate([views, ops.flip(views, 2)]))
            turned = ops.roll(features, features.shape[2] // 4, 2)
            count, outputs = 4, rest(ops.concatenate([features, turned]))
        else:
            count, outputs = 8, self._network(orientations(views), training=False)
        by_orientation = (ops.reshape(each, (count, -1, each.shape[-1])) for each in outputs)
        return [ops.mean(each, axis=0) for each in by_orientation]


def _split_at_turn(network: keras.Model) -> tuple[_Stage, _Stage]:
    """The first layers, whose output a quarter turn of a polar view only rolls, and the rest.

    So the first need not be run again on the turned view, and they are most of the work.
    """
    layers, features = network.layers, network.inputs[0]
    if all(later.input is earlier.output for earlier, later in pairwise(layers)):
        for layer in layers[1:]:
            if not _turns_with_its_input(layer):
                break
            features = layer.output
    if features is network.inputs[0]:
        return ops.convert_to_tensor, lambda views: network(views, training=False)
    return keras.Function(network.inputs[0], features), keras.Function(features, network.outputs)


def _turns_with_its_input(layer: keras.Layer) -> bool:
    if isinstance(layer, ConvBlock):
        step = layer.conv.strides[0] * layer.pool.pool_size[0]
        return layer.wrap and layer.input.shape[2] % (4 * step) == 0
    return isinstance(layer, OwnLight)
