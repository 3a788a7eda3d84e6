"""One source's pixels, with what is known of them."""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tfrecords_builder.imaging import preprocessing

BLANK, BLANK_CENTRE = "blank image", "blank at the source's position"


class PackedPicture(NamedTuple):
    """The bytes of a colour picture's file, with its format ("png" or "jpeg") and its pixels."""

    data: bytes
    format: str
    height: int
    width: int


class Cutout(NamedTuple):
    """A source's pixels: float32 `(side, side, channels)`, in FITS row order, NaN where blank.

    The pixels keep their background. A picture's levels lie within 0-255, and its `noise` is 0.
    Readers leave any other `noise` unknown, since each user of the pixels measures its own square.
    Positions are ICRS degrees; `pixel_scale` and `beam` are arcseconds. What is unknown is NaN.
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
    file: Path | None = None  # The one that it was cut from.
    packed: PackedPicture | None = None  # A picture that has `pixels` at its centre.
    shift: tuple[int, int] = (0, 0)  # The rows and columns by which `centring` moved it.

    @property
    def digest(self) -> int:
        """A hash of the central pixels, the same whatever margin was kept around them."""
        side = preprocessing.PAPER_FIELD
        if any(self.shift):  # Models hold the hashes of squares that were never moved.
            top, left = ((len(self.pixels) - side) // 2 - moved for moved in self.shift)
            centre = preprocessing.window(self.pixels, top, left, side)
        else:
            centre = preprocessing.fit_square(self.pixels, side)
        return int.from_bytes(hashlib.sha256(centre.tobytes()).digest()[:8])
