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

# A radio image's empty sky lies within this many sigma of zero, unless something was added to it.
_ORDINARY_BACKGROUND = 1.0
_SPARE_AREA = 3  # A picture with more times the cutout's pixels would be slow to read each time.


def encode_example(
    source: Source, cutout: Cutout, label: int, pixels: PixelFormat, background: float = 0.0
) -> bytes:
    """One framed record. `background` is the level of the cutout's empty sky, in its own units."""
    side, _, channels = cutout.pixels.shape
    own_file = _own_file(cutout)
    return encode_record(
        {
            "image": [own_file or _encode_pixels(cutout, background, pixels)],
            "top_first": [int(bool(own_file))],
            "side": [side],
            "channels": [channels],
            "label": [label],
            "id": [source.id.encode(errors="replace")],
            "position": [float(cutout.ra), float(cutout.dec)],
            "noise": [float(cutout.noise)],
            "background": [float(background)],
            "noiseless": [int(cutout.is_noiseless)],
            "size": [float(source.size)],
            "pixel_scale": [float(cutout.pixel_scale)],
            "beam": [float(axis) for axis in cutout.beam],
        }
    )


def _own_file(cutout: Cutout) -> bytes | None:
    """The picture's file, if it can stand for the cutout. Packing it anew is slow, and larger."""
    packed, side = cutout.packed, len(cutout.pixels)
    if packed is None or min(packed.height, packed.width) < side:
        return None
    is_compact = packed.height * packed.width <= _SPARE_AREA * side**2
    return packed.data if is_compact and len(packed.data) <= cutout.pixels.size else None


def _encode_pixels(cutout: Cutout, background: float, pixels: PixelFormat) -> bytes:
    if pixels == "float":
        return cutout.pixels.astype("<f4", copy=False).tobytes()
    picture = Image.fromarray(_grey_levels(cutout, background).astype(np.uint8).squeeze())
    encoded = io.BytesIO()
    if pixels == "png":  # Sky seldom repeats, so runs alone pack it better, and sooner.
        options = {"compress_level": 1, "compress_type": zlib.Z_RLE}
    else:  # Grey keeps Pillow's default quality, for the first paper's experiment.
        options = {"quality": 95} if picture.mode == "RGB" else {}
    picture.save(encoded, pixels, **options)
    return encoded.getvalue()


def _grey_levels(cutout: Cutout, background: float) -> np.ndarray:
    """The image as 0-255, with blank pixels black. A picture that is already clipped is kept."""
    if cutout.is_picture and not cutout.noise:
        return np.fmax(cutout.pixels - np.float32(background), 0)
    # The paper takes no background off, so an ordinary image stays exactly as it has it.
    is_ordinary = not cutout.is_picture and abs(background) < _ORDINARY_BACKGROUND * cutout.noise
    levelled = cutout.pixels if is_ordinary else cutout.pixels - np.float32(background)
    return preprocessing.to_8bit(preprocessing.clip(levelled, cutout.noise))


def decode_pixels(features: dict[str, list[Any]], pixels: PixelFormat) -> np.ndarray:
    """A record's image, `(side, side, channels)`: float32, or uint8 for PNG and JPEG."""
    (image,), (side,) = features["image"], features["side"]
    if pixels == "float":
        return np.frombuffer(image, "<f4").reshape(side, side, -1)
    levels = np.atleast_3d(np.asarray(Image.open(io.BytesIO(image), formats=("PNG", "JPEG"))))
    is_own_file = features.get("top_first") == [1]
    return preprocessing.crop_centre(levels[::-1], side) if is_own_file else levels
