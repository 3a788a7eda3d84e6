"""Runs a network on a source's flips and turns, since the sky has no way up."""

from collections.abc import Callable
from typing import NamedTuple

from keras import ops

from radgalkeras.views.views import orientations
from tfrecords_builder.imaging.preprocessing import Array


class Orientations(NamedTuple):
    """Whether the views are `polar`, and whether to `average` over their orientations at all."""

    polar: bool
    average: bool

    def run(self, network: Callable[..., Array], views: Array) -> list[Array]:
        """Each of the network's outputs for a batch of views, as the mean over orientations."""
        if not self.average:
            return list(network(views, training=False))
        outputs = network(orientations(views, self.polar), training=False)
        count = 4 if self.polar else 8
        by_orientation = (ops.reshape(each, (count, -1, each.shape[-1])) for each in outputs)
        return [ops.mean(each, axis=0) for each in by_orientation]
