"""Pictures, such as PNG and JPEG. Their first row is the top, so it becomes our last."""

import io
import warnings
from contextlib import suppress
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageFile, UnidentifiedImageError

from tfrecords_builder.cutouts.formats.image import SkyImage
from tfrecords_builder.imaging.cutout import PackedPicture
from tfrecords_builder.imaging.preprocessing import is_colour
from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import UnusableImage

_FORMATS = {
    "PNG": (".png",),
    "JPEG": (".jpg", ".jpeg", ".jfif"),
    "TIFF": (".tif", ".tiff"),
    "WEBP": (".webp",),
    "BMP": (".bmp",),
    "GIF": (".gif",),
    "PPM": (".pgm", ".ppm"),
}
PICTURE_SUFFIXES = tuple(suffix for suffixes in _FORMATS.values() for suffix in suffixes)
_ENDINGS = {"jpeg": b"\xff\xd9", "png": b"IEND\xaeB`\x82"}
_LONGEST_PACKED = 4_000_000  # Bytes.
_LOSSY_TINT = 4  # The levels by which compression may part the channels of a grey picture.


class Picture(SkyImage):
    """A decoded picture, with its levels as they are in the file. What is transparent is blank.

    A TIFF of floating-point values holds measurements, so it is treated as FITS pixels are.
    """

    starts_at_top = True

    def __init__(self, path: Path) -> None:
        levels, packed = _decode(path)
        levels = levels[::-1]
        self.is_picture = levels.dtype.kind != "f"
        self.is_lossy = path.suffix.lower() in _FORMATS["JPEG"] + _FORMATS["WEBP"]
        self._is_transparent = _transparent_pixels(levels)
        levels = without_spare_channels(levels)
        if self.is_lossy and levels.ndim == 3:
            is_grey = _is_nearly_grey(levels[::16, ::16]) and _is_nearly_grey(levels)
            levels = levels[..., 1] if is_grey else levels
        self._levels, self.shape = levels, levels.shape
        self.packed = packed if levels.ndim == 3 else None

    def __getitem__(self, rows_and_columns: tuple[slice, slice]) -> np.ndarray:
        pixels = self._levels[rows_and_columns].astype(np.float32)
        if self._is_transparent is not None:
            pixels[self._is_transparent[rows_and_columns]] = np.nan
        return pixels


def holds_measurements(path: Path) -> bool:
    """Whether a picture's file holds floating-point values, as only a TIFF may."""
    if path.suffix.lower() in _FORMATS["TIFF"]:
        with (
            suppress(OSError, ValueError, Image.DecompressionBombError),
            warnings.catch_warnings(action="ignore"),
            Image.open(path, formats=["TIFF"]) as picture,
        ):
            return picture.mode == "F"
    return False


def without_spare_channels(levels: np.ndarray) -> np.ndarray:
    """Drop alpha, and the copies in a grey picture that was saved in colour."""
    if levels.ndim == 2:
        return levels
    colours = levels[..., :3]
    return colours if is_colour(colours) else colours[..., 0]


def _is_nearly_grey(colours: np.ndarray) -> bool:
    red, green, blue = np.moveaxis(colours, -1, 0)
    return all(np.abs(other - green.astype(np.int16)).max() <= _LOSSY_TINT for other in (red, blue))


def _transparent_pixels(levels: np.ndarray) -> np.ndarray | None:
    """Where alpha is zero, or None. If most of it is, that is clipped sky or an unused channel."""
    if levels.shape[2:] != (4,):
        return None
    is_transparent = levels[..., 3] == 0
    return is_transparent if is_transparent.mean() < 0.5 else None


def _decode(path: Path) -> tuple[np.ndarray, PackedPicture | None]:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:
            picture = Image.open(file, formats=list(_FORMATS))
            area = picture.width * picture.height
            limits.enforce(area, limits.DECODED_PIXELS, "it has {} pixels", UnusableImage)
            # A camera's JPEG ("MPO") may carry a preview as a second frame.
            if picture.format != "MPO" and getattr(picture, "is_animated", False):
                raise UnusableImage("it holds several frames; save each as a picture of its own")
            if picture.mode.startswith(("I", "F")):
                return np.asarray(picture), None
            if _is_deep_colour(picture):
                return _deep_colour(picture, Image.open(file, formats=list(_FORMATS))), None
            if picture.has_transparency_data:
                return np.asarray(picture.convert("RGBA")), None
            if picture.mode == "RGB":
                return np.asarray(picture), _packed(picture, file)
            return np.asarray(picture if picture.mode == "L" else picture.convert("RGB")), None
        except UnusableImage:
            raise
        except UnidentifiedImageError:
            raise UnusableImage(f"not a picture ({', '.join(_FORMATS)})") from None
        except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
            raise UnusableImage(f"unreadable picture ({error})") from None


def _packed(picture: ImageFile.ImageFile, file: IO[bytes]) -> PackedPicture | None:
    """The bytes of an RGB file, if it is plain and whole. TensorFlow forgives less than Pillow."""
    kind = (picture.format or "").lower()
    is_lossless_jpeg = not getattr(picture, "quantization", True)
    if kind not in _ENDINGS or is_lossless_jpeg or file.seek(0, io.SEEK_END) > _LONGEST_PACKED:
        return None
    file.seek(0)
    data = file.read()
    if not data.endswith(_ENDINGS[kind]):
        return None
    if kind == "png":
        try:  # Pillow checks the sums of the pixels' chunks only when it is asked to.
            Image.open(io.BytesIO(data), formats=["PNG"]).verify()
        except OSError, SyntaxError:
            return None
    return PackedPicture(data, kind, picture.height, picture.width)


def _is_deep_colour(picture: ImageFile.ImageFile) -> bool:
    return picture.format in ("PNG", "TIFF") and ";16" in _raw_mode(picture)


def _raw_mode(picture: ImageFile.ImageFile) -> str:
    """Pillow's name for how the bytes of a PNG's or a TIFF's pixel are laid out."""
    settings = picture.tile[0].args if picture.tile else ""
    return str(settings[0] if isinstance(settings, tuple) else settings)


def _deep_colour(picture: ImageFile.ImageFile, copy: ImageFile.ImageFile) -> np.ndarray:
    """All 16 bits of each channel.

    Pillow keeps only the high bytes of these. Told that the bytes are in the other order, it
    gives the low ones.
    """
    layout = _raw_mode(picture)
    if layout == "LA;16B":  # Grey and alpha take four bytes, as 8-bit RGBA does.
        return _decoded_as(picture, "RGBA").view(">u2")[..., 0]
    is_big_endian = layout.endswith("B") or (layout.endswith("N") and not np.little_endian)
    low = _decoded_as(copy, layout[:-1] + ("L" if is_big_endian else "B"))
    return np.asarray(picture).astype(np.uint16) * 256 + low


def _decoded_as(picture: ImageFile.ImageFile, layout: str) -> np.ndarray:
    picture.tile = [
        tile._replace(args=(layout, *tile.args[1:]) if isinstance(tile.args, tuple) else layout)
        for tile in picture.tile
    ]
    return np.array(picture)
