"""Brings a colour picture of any scale onto a model's pixels, by the size of its galaxy."""

import math
from typing import Any

import numpy as np

from radgalkeras.flags import Flag, bits
from radgalkeras.views.galaxy_size import find_galaxy, frame_galaxy
from tfrecords_builder.imaging.framing import FramedImage, Framing, SourceImage
from tfrecords_builder.imaging.preprocessing import WIDEST_PICTURE, Array, is_colour

_SMALLEST_RADIUS = 4.0  # In the picture's own pixels.
# As shares of the centre's brightness. Sky may be bright, so the second needs a near edge too.
_RIM_OF_NO_GALAXY, _RIM_OF_CUT_GALAXY = 0.8, 0.3
_NEAR_EDGE = 2.25  # In radii.


class SizeFraming(Framing):
    """Every galaxy comes to fill the same share of the field, whatever its pixel scale."""

    def reading_side(self, pixel_scale: float, size: float, beam: float = math.nan) -> int:
        return WIDEST_PICTURE

    def frame(self, image: SourceImage) -> FramedImage:
        square, codes = self.frame_picture(np.asarray(image.pixels, np.float32))
        beam = np.full(2, self.beam_pixels)
        small = image._replace(pixels=square)  # Nothing is measured on the picture, so let it go.
        return FramedImage(square, 0.0, beam, small, np.full(2, np.nan), int(codes))

    def frame_picture(self, picture: Array, xp: Any = np) -> tuple[Array, Array]:
        """The model's square of one picture, and the `Flag` bits of a galaxy that it shows ill."""
        picture = xp.where(xp.isfinite(picture), picture, 0.0)
        galaxy = find_galaxy(picture, xp)
        is_near_edge = galaxy.edge < _NEAR_EDGE * galaxy.radius
        conditions = {
            Flag.GREY: ~is_colour(picture[::3, ::3], xp),  # Resampling may round channels apart.
            Flag.TOO_COARSE: (galaxy.radius < _SMALLEST_RADIUS) | (galaxy.rim > _RIM_OF_NO_GALAXY),
            Flag.CUT_OFF: is_near_edge & (galaxy.rim > _RIM_OF_CUT_GALAXY),
        }
        return frame_galaxy(picture, galaxy, self.field, self.side, xp), bits(conditions, xp)
