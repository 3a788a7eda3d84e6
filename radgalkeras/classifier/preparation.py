"""From images on a model's pixels to the views that its network takes."""

from typing import NamedTuple

from keras import ops

from radgalkeras.views.views import Views, upright_views
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.preprocessing import Array


class Preparation(NamedTuple):
    """The steps of pre-processing that run in the graph.

    Attributes:
        views: What the network sees.
        rounds: Whether it knows only radio images whose faint parts were lost to 8 bits.
    """

    views: Views
    rounds: bool

    def clip(self, images: Array, noise: Array) -> Array:
        """Zero the blank and faint pixels of a batch of levelled images."""
        clipped = preprocessing.clip(images, noise, ops)
        if not self.rounds:
            return clipped
        is_raw = ops.reshape(noise, (-1, 1, 1, 1)) > 0
        return ops.where(is_raw, preprocessing.to_8bit(clipped, ops), clipped)

    def view(self, clipped: Array) -> Array:
        """The network's input for a batch of clipped images."""
        return upright_views(clipped, self.views)
