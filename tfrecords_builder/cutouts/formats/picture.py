"""PNG and JPEG images. Their first row is the top, so it becomes our last, as in FITS."""

import warnings
from pathlib import Path

import numpy as np
from PIL import Image, UnidentifiedImageError

from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import UnusableImage


def read_picture(path: Path) -> np.ndarray:
    """The pixels as float32 `(height, width, 1 or 3)`, in 0-255. Alpha is dropped."""
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            picture = Image.open(file, formats=("PNG", "JPEG"))
            area = picture.width * picture.height
            limits.enforce(area, limits.DECODED_PIXELS, "it has {} pixels", UnusableImage)
            if picture.mode.startswith("I"):
                pixels = np.asarray(picture) >> 8
            else:
                pixels = np.asarray(
                    picture if picture.mode in ("L", "RGB") else picture.convert("RGB")
                )
        except UnidentifiedImageError:
            raise UnusableImage("not a PNG or JPEG image") from None
        except (OSError, SyntaxError, Image.DecompressionBombError) as error:
            raise UnusableImage(f"unreadable picture ({error})") from None
    pixels = np.atleast_3d(pixels)[::-1]
    if all(np.array_equal(pixels[..., 0], other) for other in np.moveaxis(pixels, -1, 0)[1:]):
        pixels = pixels[..., :1]
    return pixels.astype(np.float32)
