"""Pre-training with no labels, as in SimCLR: two views of one galaxy must find each other."""

from typing import Any

import keras
from keras import layers, ops

from radgalkeras.networks import with_embedding
from radgalkeras.ssl.base import Batch, SemiSupervised, cross_entropy, whole_batch
from tfrecords_builder.imaging.preprocessing import Array

_TEMPERATURE = 0.2


def matching_loss(first: Array, second: Array) -> Array:
    """How badly each row picks out its twin from all the other rows of both."""
    points = ops.normalize(ops.concatenate([first, second]))
    itself = ops.eye(ops.shape(points)[0])
    choice = ops.softmax(ops.matmul(points, ops.transpose(points)) / _TEMPERATURE - 1e4 * itself)
    return ops.mean(cross_entropy(ops.concatenate(ops.split(itself, 2)[::-1]), choice))


class Contrastive(SemiSupervised):
    strong_views = 2

    def add_state(self) -> None:
        super().add_state()
        embedder = with_embedding(self.network)
        projected = layers.Dense(64)(layers.Dense(128, "relu")(embedder.outputs[1]))
        self.projector = keras.Model(embedder.inputs[0], projected)

    def losses_of(self, batch: Batch) -> tuple[Array, Array, Array]:
        twins = ops.split(self.projector(ops.concatenate(batch.strong), training=True), 2)
        return 0.0, matching_loss(*map(whole_batch, twins)), batch.labels

    def compile(self, *arguments: Any, **options: Any) -> None:
        super().compile(*arguments, **options | {"metrics": None})  # It has no accuracy to log.
