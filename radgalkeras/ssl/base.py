"""What every method shares: one `train_step`, and a moving average of the weights."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from radgalkeras.networks.copying import copy_network
from radgalkeras.networks.losses import label_loss
from tfrecords_builder.imaging.preprocessing import Array
from tfrecords_builder.util.errors import InputError

_AVERAGING = 0.999


class Batch(NamedTuple):
    """Views of labelled images with one-hot `labels`, and views of unlabelled ones.

    `slots` says which row of a method's tables belongs to each unlabelled image.
    """

    labelled: Array
    labels: Array
    weak: list[Array]
    strong: list[Array]
    slots: Array


class SemiSupervised(keras.Model):
    """Trains `network` under plain `fit`, on batches from `make_ssl_dataset`.

    This class is the supervised baseline. A method overrides `losses_of`, `add_state` and the
    attributes below. Calling the model, and so validation, uses `averaged`: the moving average of
    the weights and of their batch statistics.

    Args:
        counts: The number of labelled sources of each class.
        pool_size: The number of unlabelled sources.
        steps: The length of the run, to which ramps and refreshes are scaled.
    """

    weak_views: ClassVar[int] = 0
    strong_views: ClassVar[int] = 0
    cost: ClassVar[int] = 1  # Views with a gradient for each unlabelled image; it divides `ratio`.

    def __init__(
        self,
        network: keras.Model,
        counts: Sequence[float],
        pool_size: int,
        steps: int,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.averaged = copy_network(network)
        # The same layers, but functional, since a Sequential comes back from a file unbuilt.
        self.network = keras.Model(network.inputs[0], network.outputs[0], name=network.name)
        self.averaged.trainable = False
        self.counts, self.steps = np.array(counts, np.float32), steps
        self.slot_count = pool_size
        self.add_state()
        self.built = True

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        keras.saving.register_keras_serializable("radgalkeras")(cls)

    def get_config(self) -> dict[str, Any]:
        return {
            "network": keras.saving.serialize_keras_object(self.network),
            "counts": self.counts.tolist(),
            "pool_size": self.slot_count,
            "steps": self.steps,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        return cls(**config | {"network": keras.saving.deserialize_keras_object(config["network"])})

    def add_state(self) -> None:
        """Make the method's own variables and layers."""

    def state(self, shape: tuple[int, ...], value: float, dtype: str = "float32") -> keras.Variable:
        """A variable that is checkpointed. Each replica must assign it the same value.

        It must not be int32, which TensorFlow keeps on the host, out of XLA's reach on a GPU.
        """
        return self.add_weight(shape, keras.initializers.Constant(value), dtype, trainable=False)

    @property
    def progress(self) -> Array:
        return ops.cast(self.optimizer.iterations, "float32") / self.steps

    def call(self, views: Array, training: bool = False) -> Array:
        return self.averaged(views["labelled"] if isinstance(views, dict) else views)

    def guess(self, views: Array) -> Array:
        """The live network's probabilities, with no gradient.

        As in the methods' reference code, they are normalised by their own batch's statistics.
        """
        return ops.stop_gradient(self.network(views, training=True))

    def learn(self, *parts: Array) -> list[Array]:
        """Probabilities from one joint pass, so that all parts share their batch statistics."""
        together = self.network(ops.concatenate(parts), training=True)
        return tf.split(together, [ops.shape(part)[0] for part in parts])

    def losses_of(self, batch: Batch) -> tuple[Array, Array, Array]:
        """The supervised loss, the weighted unlabelled loss, and the labelled images' answers."""
        (answers,) = self.learn(batch.labelled)
        return ops.mean(label_loss(batch.labels, answers)), 0.0, answers

    def readings(self) -> dict[str, Array]:
        """What else to log."""
        return {}

    def train_step(self, data: Any) -> dict[str, Array]:
        views, labels, sample_weights = keras.utils.unpack_x_y_sample_weight(data)
        if not isinstance(views, dict) or sample_weights is not None:
            raise InputError(
                "a method fits on the batches of make_ssl_dataset, with no class or sample weights"
            )
        weak, strong = ([_merged(each) for each in views[kind]] for kind in ("weak", "strong"))
        slots = _merged(views["slots"])
        with tf.GradientTape() as tape:
            supervised, unlabelled, answers = self.losses_of(
                Batch(views["labelled"], labels, weak, strong, slots)
            )
            loss = supervised + unlabelled
            # The optimiser sums the replicas' gradients.
            share = self.optimizer.scale_loss(
                loss / tf.distribute.get_strategy().num_replicas_in_sync
            )
        weights = self.trainable_weights
        gradients = tape.gradient(
            share, [weight.value for weight in weights], unconnected_gradients="zero"
        )
        self.optimizer.apply_gradients(zip(gradients, weights, strict=True))
        self._update_average()
        self._loss_tracker.update_state(loss)
        logs = self.compute_metrics(views, labels, answers)
        return logs | {"unlabelled_loss": ops.convert_to_tensor(unlabelled)} | self.readings()

    def _update_average(self) -> None:
        # Without the warm-up, a short run's average would still hold its random first weights.
        step = ops.cast(self.optimizer.iterations, "float32")
        rate = 1 - ops.minimum(_AVERAGING, (1 + step) / (10 + step))
        for mean, weight in zip(self.averaged.weights, self.network.weights, strict=True):
            mean.assign(mean + rate * (weight - mean))


def _merged(tensor: tf.Tensor) -> tf.Tensor:
    return ops.reshape(tensor, (-1, *tensor.shape[2:]))


def cross_entropy(targets: Array, probabilities: Array) -> Array:
    return -ops.sum(targets * ops.log(probabilities + 1e-30), axis=-1)


def whole_batch(tensor: Array) -> Array:
    """The rows of every replica."""
    context = tf.distribute.get_replica_context()
    if context.num_replicas_in_sync == 1:
        return tensor
    return tf.ensure_shape(context.all_gather(tensor, 0), (None, *tensor.shape[1:]))


def remember(table: keras.Variable, slots: Array, rows: Array) -> Array:
    """Write `rows` into these `slots` of `table`, and give all of it."""
    updated = ops.scatter_update(table, slots[:, None], rows)
    table.assign(updated)
    return updated
