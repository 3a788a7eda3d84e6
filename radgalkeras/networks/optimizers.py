"""AdamW in a few operations a variable, where Keras's own takes about seventy."""

from typing import Any

import keras
from keras import ops

from tfrecords_builder.imaging.preprocessing import Array


@keras.saving.register_keras_serializable("radgalkeras")
class FusedAdamW(keras.optimizers.Adam):
    """The updates of `keras.optimizers.AdamW`, which are far slower to trace and to run.

    Args:
        shrinkage: AdamW's `weight_decay`. Under that name, Keras would work out the learning
            rate's schedule again for each variable.
    """

    def __init__(self, shrinkage: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.shrinkage = shrinkage

    def update_step(self, gradient: Array, variable: Array, learning_rate: Array) -> None:
        self.assign_sub(variable, variable * (learning_rate * self.shrinkage))
        if keras.backend.backend() != "tensorflow":
            super().update_step(gradient, variable, learning_rate)
            return
        import tensorflow as tf

        index, step = self._get_variable_index(variable), ops.cast(self.iterations, "float32") + 1
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=self._momentums[index].value.handle,
            v=self._velocities[index].value.handle,
            beta1_power=self.beta_1**step,
            beta2_power=self.beta_2**step,
            lr=learning_rate,
            beta1=self.beta_1,
            beta2=self.beta_2,
            epsilon=self.epsilon,
            grad=gradient,
        )

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"shrinkage": self.shrinkage}
