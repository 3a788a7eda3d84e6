"""What an open image offers, whatever the format of its file."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from tfrecords_builder.imaging.cutout import PackedPicture
from tfrecords_builder.imaging.noise_beam import measure_beam
from tfrecords_builder.imaging.surveys import find_survey

if TYPE_CHECKING:
    from tfrecords_builder.cutouts.formats.sky_grid import SkyGrid

UNKNOWN_BEAM = (math.nan, math.nan)


class Facts(NamedTuple):
    """What is said of an image, by its file or by the user. Angles are arcseconds.

    `bands` has a letter for each plane of a cube, and `zero_points` are those of g, r and i.
    """

    pixel_scale: float | None = None
    beam: tuple[float, float] | None = None
    unit: str = ""
    survey: str = ""
    bands: str = ""
    zero_points: tuple[float, ...] = ()


NOTHING_GIVEN = Facts()


class SkyImage:
    """An image of any size. Close it, or use it in a `with` block.

    `image[y0:y1, x0:x1]` reads float32 pixels, `(rows, columns)`, or `(rows, columns, 3)` in
    colour. Row 0 is the bottom one, as in FITS, so it is the last row of a picture's file.

    Attributes:
        shape: The numbers of rows and columns, and then 3 if it is in colour.
        is_picture: Whether the pixels are display levels, with no flux scale.
        is_lossy: Whether compression has smoothed its noise, as JPEG does.
        starts_at_top: Whether the file's own first row is the top one.
        grid: Its place on the sky, with `wcs`, `pixel_at` and `position_at`, or None.
        centre: The ICRS position of its centre, in degrees, or NaN.
        beam_angle: The stated beam's position angle, in degrees east of north, or NaN.
        packed: A colour picture's own file, if any decoder would give the same pixels from it.
        stated: What the file says of itself.
        given: What to take where the file says nothing.
    """

    shape: tuple[int, ...]
    is_picture = False
    is_lossy = False
    starts_at_top = False
    grid: SkyGrid | None = None
    centre = (math.nan, math.nan)
    beam_angle = math.nan
    packed: PackedPicture | None = None
    stated = Facts()
    given = Facts()

    def __getitem__(self, rows_and_columns: tuple[slice, slice]) -> np.ndarray:
        raise NotImplementedError

    def close(self) -> None:
        """Let go of the file."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def file_row[Row: (float, np.ndarray)](self, y: Row) -> Row:
        """Turn a `y` of this image into one in the file's own row order, or back."""
        return self.shape[0] - 1 - y if self.starts_at_top else y

    @property
    def pixel_scale(self) -> float:
        """The side of a pixel in arcseconds, or NaN."""
        return self.stated.pixel_scale or self.given.pixel_scale or math.nan

    @property
    def unit(self) -> str:
        """The unit of its pixels, as the file spells it, or else its survey's, if known."""
        return self.stated.unit or find_survey(self.survey).unit

    @property
    def survey(self) -> str:
        """The name of its survey, if known."""
        return self.given.survey or self.stated.survey

    @cached_property
    def beam(self) -> tuple[float, float]:
        """The major and minor FWHM in arcseconds, or NaN.

        It is the one that is stated, or else given, or else the survey's, or else measured.
        """
        nominal = find_survey(self.survey).beam_at(self.centre[1])
        return self.stated.beam or self.given.beam or nominal or self._measured_beam()

    def _measured_beam(self) -> tuple[float, float]:
        is_colour = len(self.shape) > 2
        if is_colour or self.is_lossy or math.isnan(self.pixel_scale):
            return UNKNOWN_BEAM
        width = measure_beam(self) * self.pixel_scale
        return width, width
