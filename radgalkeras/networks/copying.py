"""Copies of a network, ours or a user's own."""

from collections.abc import Callable
from typing import Any

import keras

from tfrecords_builder.util.errors import InputError


def clone_network(
    network: keras.Model, changes: Callable[[keras.Layer], dict[str, Any]]
) -> keras.Model:
    """A functional, uncompiled copy with fresh weights, and these `changes` to each config."""
    if len(getattr(network, "inputs", None) or ()) != 1 or len(network.outputs) != 1:
        raise InputError(
            "the network must lead from one keras.Input to one output, as a Sequential or "
            "functional model; call a subclassed model on a keras.Input to make one"
        )

    def clone(step: keras.Operation) -> keras.Operation:
        if isinstance(step, keras.layers.Lambda):
            raise InputError(
                f"the Lambda layer {step.name!r} cannot be stored safely; use keras.ops on the "
                "tensor itself, or a registered Layer class"
            )
        changed = changes(step) if isinstance(step, keras.Layer) else {}
        return type(step).from_config(step.get_config() | changed)

    copy = keras.models.clone_model(network, clone_function=clone, recursive=True)
    return keras.Model(copy.inputs[0], copy.outputs[0], name=copy.name)


def copy_network(network: keras.Model, precision: str | None = None) -> keras.Model:
    """A copy with the same weights.

    Layers that give images take the dtype policy `precision`, if there is one, and the rest then
    take float32, so that probabilities keep their digits.
    """

    def policy(layer: keras.Layer) -> dict[str, Any]:
        return {"dtype": precision if holds_images(layer.output) else "float32"}

    copy = clone_network(network, policy if precision else lambda _: {})
    copy.set_weights(network.get_weights())
    return copy


def holds_images(tensors: Any) -> bool:
    return any(len(tensor.shape) == 4 for tensor in keras.tree.flatten(tensors))
