"""What is known of each mosaic before its pixels are read."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tfrecords_builder.cutouts.files import images_under
from tfrecords_builder.cutouts.formats.image import Facts, SkyImage
from tfrecords_builder.cutouts.opening import open_image
from tfrecords_builder.finding.field import Beam
from tfrecords_builder.imaging.matching import janskys_in
from tfrecords_builder.util.errors import InputError, UnusableImage
from tfrecords_builder.util.paths import PathArgs, as_list

_NARROWEST_BEAM, _WIDEST_BEAM = 1.0, 100.0  # Pixels.


@dataclass(frozen=True)
class Mosaic:
    """A radio image of any size. Its `y` counts from the bottom row, as `SkyImage` does.

    Attributes:
        file: Its absolute path.
        state: The file's size and time, by which an interrupted run notices a change.
        facts: Its pixel scale and beam in arcseconds, as stated, given or measured.
        shape: The numbers of rows and columns.
        beam: In pixels.
        janskys: How many Jy/beam its unit is, or NaN.
        is_placed: Whether it has a place on the sky.
    """

    file: Path
    state: tuple[int, int]
    facts: Facts
    shape: tuple[int, ...]
    beam: Beam
    janskys: float
    is_placed: bool

    @property
    def pixel_scale(self) -> float:
        return self.facts.pixel_scale or math.nan

    def open(self) -> SkyImage:
        return open_image(self.file, self.facts)


def describe_mosaics(paths: PathArgs, given: Facts) -> list[Mosaic]:
    """Each image among these files and folders, once, in the order given.

    Raises:
        InputError: There is none, or one cannot be used.
    """
    files: dict[Path, Path] = {}
    for path in map(Path, as_list(paths)):
        found = images_under(path) if path.is_dir() else [path]
        if not (found and path.exists()):
            raise InputError(f"{path}: {'no such file' if found else 'it holds no image'}")
        for file in found:
            files.setdefault(file.resolve(), file)
    if not files:
        raise InputError("no mosaic was given")
    mosaics = []
    for file in files.values():
        try:
            with open_image(file, given) as image:
                mosaics.append(_describe(file.absolute(), image))
        except UnusableImage as error:
            raise InputError(f"cannot use the mosaic {file}: {error}") from None
    return mosaics


def _describe(file: Path, image: SkyImage) -> Mosaic:
    if len(image.shape) > 2:
        raise UnusableImage("it is in colour; save the radio image alone, in grey")
    if math.isnan(image.pixel_scale):
        raise UnusableImage("it states no pixel scale; give `pixel_scale` and `beam` in arcseconds")
    if np.isnan(image.beam).any():
        raise UnusableImage("it states no beam, and its noise shows none; give `beam`")
    major, minor = (axis / image.pixel_scale for axis in image.beam)
    if minor < _NARROWEST_BEAM or major > _WIDEST_BEAM:
        raise UnusableImage(
            f"its beam spans {minor:.3g} by {major:.3g} pixels, and must span "
            f"{_NARROWEST_BEAM:g} to {_WIDEST_BEAM:g}; check its beam and its pixel scale"
        )
    state = file.stat()
    return Mosaic(
        file=file,
        state=(state.st_size, state.st_mtime_ns),
        facts=Facts(image.pixel_scale, image.beam, image.unit, image.survey),
        shape=image.shape,
        beam=Beam(major, minor, _beam_angle(image) if major > minor else math.nan),
        janskys=math.nan if image.is_picture else janskys_in(image.unit),
        is_placed=image.grid is not None,
    )


def _beam_angle(image: SkyImage) -> float:
    """That of the major axis, in radians from +x towards +y, or NaN."""
    height, width = image.shape
    north, east = compass(image, np.array([width / 2]), np.array([height / 2]))
    stated = math.radians(image.beam_angle)
    return float(np.angle(north * math.cos(stated) + east * math.sin(stated))[0])


def compass(image: SkyImage, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """North and east at these pixels, as unit `x + iy`. With no WCS they are up and left."""
    if not (image.grid and len(x)):
        return np.full(len(x), 1j), np.full(len(x), -1 + 0j)
    ra, dec = np.radians(image.grid.position_at(np.stack([x, x + 1, x]), np.stack([y, y, y + 1])))
    # Where a step along x and one along y lead, in the plane that touches the sky.
    eastward = np.cos(dec[1:]) * np.sin(ra[1:] - ra[0])
    northward = np.sin(dec[1:]) * np.cos(dec[0])
    northward -= np.cos(dec[1:]) * np.sin(dec[0]) * np.cos(ra[1:] - ra[0])
    north, east = (along[0] + 1j * along[1] for along in (northward, eastward))
    with np.errstate(invalid="ignore"):  # A pixel beyond the projection's horizon has neither.
        return north / np.abs(north), east / np.abs(east)
