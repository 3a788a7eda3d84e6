"""One source's pixels, with what is known of them."""

import hashlib
from typing import NamedTuple

import numpy as np

from tfrecords_builder.imaging import preprocessing

BLANK, BLANK_CENTRE = "blank image", "blank at the source's position"


class Cutout(NamedTuple):
    """A source's pixels: float32 `(side, side, channels)`, in FITS row order, NaN where blank.

    A picture is taken as already clipped and scaled, so its `noise` is 0. Positions are ICRS
    degrees; `pixel_scale` and `beam` are arcseconds. What is unknown is NaN.
    """

    pixels: np.ndarray
    noise: float
    is_picture: bool
    ra: float
    dec: float
    pixel_scale: float
    beam: tuple[float, float]
    survey: str
    unit: str = ""
    is_noiseless: bool = False  # If so, `noise` is still to be added.

    @property
    def digest(self) -> int:
        """A hash of the central pixels, the same whatever margin was kept around them."""
        centre = preprocessing.fit_square(self.pixels, preprocessing.PAPER_FIELD)
        return int.from_bytes(hashlib.sha256(centre.tobytes()).digest()[:8])
