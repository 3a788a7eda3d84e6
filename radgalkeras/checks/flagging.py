"""Which flags a model raises for an image, and for its own answer."""

from typing import Any, NamedTuple

import numpy as np
from keras import ops

from radgalkeras.checks import source_checks
from radgalkeras.flags import Flag, bits
from radgalkeras.views.resampling import centre
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.preprocessing import Array

_CERTAIN = 0.75


class Flagging(NamedTuple):
    """Each method gives the `Flag` bits of a batch, one integer for each source.

    Attributes:
        is_radio: Whether the model is for grey images, whose sources can be checked.
        side: The central square in which they are checked, in the model's pixels.
        own_flags: The bits that the model never raises.
    """

    is_radio: bool
    side: int
    own_flags: int = 0

    def of_images(self, images: Array, xp: Any = np) -> Array:
        """Those of images that are blank, or of another kind than the model's."""
        is_colour = preprocessing.is_colour(images, xp)
        conditions = {
            Flag.BLANK: preprocessing.is_blank(images, xp),
            Flag.BLANK_CENTRE: preprocessing.is_blank_at_centre(images, xp),
            Flag.COLOUR: is_colour & self.is_radio,
            Flag.GREY: ~is_colour & (not self.is_radio),
        }
        return bits(conditions, xp)

    def of_sources(self, images: Array, noise: Array, beam: Array, views: Array) -> Array:
        """Those that the light at the centre raises. The arguments are tensors."""
        codes = bits({Flag.NO_EMISSION: ops.max(views, axis=(1, 2, 3)) <= 0}, ops)
        if not self.is_radio:
            return codes
        found = source_checks.check_sources(centre(images, self.side), noise, beam, self.own_flags)
        return ops.bitwise_or(codes, found)

    def finish(self, codes: Array, probabilities: Array, is_unusual: Array, xp: Any = np) -> Array:
        """Add the doubts about the answer to `codes`, and take the model's own flags away."""
        is_uncertain = xp.max(probabilities, axis=1) < _CERTAIN
        doubts = bits({Flag.UNUSUAL: is_unusual, Flag.UNCERTAIN: is_uncertain}, xp)
        return xp.bitwise_and(xp.bitwise_or(codes, doubts), ~self.own_flags)
