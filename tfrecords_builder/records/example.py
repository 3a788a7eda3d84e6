"""What one record holds, and how its pixels are stored."""

import io
import zlib
from typing import Any, Literal

import numpy as np
from PIL import Image

from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.cutout import Cutout
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.records.tfrecord import encode_record

PixelFormat = Literal["float", "png", "jpeg"]


def encode_example(source: Source, cutout: Cutout, label: int, pixels: PixelFormat) -> bytes:
    side, _, channels = cutout.pixels.shape
    return encode_record(
        {
            "image": [_encode_pixels(cutout, pixels)],
            "side": [side],
            "channels": [channels],
            "label": [label],
            "id": [source.id.encode(errors="replace")],
            "position": [float(cutout.ra), float(cutout.dec)],
            "noise": [float(cutout.noise)],
            "noiseless": [int(cutout.is_noiseless)],
            "size": [float(source.size)],
            "pixel_scale": [float(cutout.pixel_scale)],
            "beam": [float(axis) for axis in cutout.beam],
        }
    )


def _encode_pixels(cutout: Cutout, pixels: PixelFormat) -> bytes:
    if pixels == "float":
        return cutout.pixels.astype("<f4", copy=False).tobytes()
    if cutout.is_picture:
        levels = np.fmax(cutout.pixels, 0)  # Blank becomes black.
    else:
        levels = preprocessing.to_8bit(preprocessing.clip(cutout.pixels, cutout.noise))
    picture, encoded = Image.fromarray(levels.astype(np.uint8).squeeze()), io.BytesIO()
    if pixels == "png":  # Sky seldom repeats, so runs alone pack it better, and sooner.
        options = {"compress_level": 1, "compress_type": zlib.Z_RLE}
    else:  # Grey keeps Pillow's default quality, for the first paper's experiment.
        options = {"quality": 95} if picture.mode == "RGB" else {}
    picture.save(encoded, pixels, **options)
    return encoded.getvalue()


def decode_pixels(features: dict[str, list[Any]], pixels: PixelFormat) -> np.ndarray:
    """A record's image, `(side, side, channels)`: float32, or uint8 for PNG and JPEG."""
    (image,), (side,) = features["image"], features["side"]
    if pixels == "float":
        return np.frombuffer(image, "<f4").reshape(side, side, -1)
    return np.atleast_3d(np.asarray(Image.open(io.BytesIO(image), formats=("PNG", "JPEG"))))
