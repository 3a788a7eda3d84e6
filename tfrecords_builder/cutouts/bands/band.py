"""One band of an optical image, calibrated, without its sky, and on another band's pixels."""

import math

import numpy as np

from tfrecords_builder.cutouts.bands.calibration import nanomaggies_a_unit
from tfrecords_builder.cutouts.formats.fits_image import FitsImage
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.util.errors import UnusableImage

SDSS_PIXEL = 0.396  # Arcseconds.
_SKY_SIDE = 400  # SDSS pixels. The sky is measured around the edge of this square.
_SKY_RIM = 0.1  # Of its side.
_MOST_UNLIKE_PIXELS = 2.0
_SPLINE_MARGIN = 8


class Band:
    """Its values are nanomaggies in the area of an SDSS pixel, on the grid of `reference`.

    Raises:
        UnusableImage: Its flux cannot be told, or it cannot be laid over `reference`.
    """

    def __init__(
        self, name: str, image: FitsImage, reference: FitsImage, zero_point: float | None
    ) -> None:
        self._name, self._image, self._reference = name, image, reference
        scale = image.pixel_scale
        if math.isnan(scale):
            raise UnusableImage("it states no pixel scale; give `pixel_scale` in arcseconds")
        self._gain = nanomaggies_a_unit(image.header, scale, zero_point) * (SDSS_PIXEL / scale) ** 2
        self._is_aligned = _share_a_grid(image, reference)

    def read(self, rows: range, columns: range) -> np.ndarray:
        """These pixels of the reference's grid, with NaN where this band is blank."""
        if self._is_aligned:
            return self._calibrated(rows.start, columns.start, len(rows), len(columns))
        from scipy import ndimage  # Slow to import.

        matrix, corner = self._transform(rows, columns)
        shape = (len(rows), len(columns))
        reached = corner + np.array([(0, 0), (shape[0], 0), (0, shape[1]), shape]) @ matrix.T
        first = np.floor(reached.min(axis=0)).astype(int) - _SPLINE_MARGIN
        size = np.ceil(reached.max(axis=0)).astype(int) + _SPLINE_MARGIN - first
        pixels = self._calibrated(*first.tolist(), *size.tolist())
        # A straight line between pixels would blur this band, and so tint each galaxy's core.
        moved = ndimage.affine_transform(np.nan_to_num(pixels), matrix, corner - first, shape)
        is_blank = ndimage.affine_transform(
            np.isnan(pixels), matrix, corner - first, shape, order=0
        )
        return np.where(is_blank, np.nan, moved)

    def _transform(self, rows: range, columns: range) -> tuple[np.ndarray, np.ndarray]:
        """The matrix and offset that turn a row and column of the cutout into this band's own."""
        assert self._image.grid and self._reference.grid
        y, x = np.array([(0, len(rows), 0, len(rows)), (0, 0, len(columns), len(columns))])
        position = self._reference.grid.position_at(columns.start + x, rows.start + y)
        own = np.transpose(self._image.grid.pixel_at(*position)[::-1])
        if not (np.all(own.max(axis=0) > 0) and np.all(own.min(axis=0) < self._image.shape)):
            raise UnusableImage(f"its {self._name} band shows another part of the sky")
        solution = np.linalg.lstsq(np.transpose([y, x, np.ones(4)]), own)[0]
        return solution[:2].T, solution[2]

    def _calibrated(self, top: int, left: int, height: int, width: int) -> np.ndarray:
        square = preprocessing.window(self._image, top, left, max(height, width))
        pixels = preprocessing.blank_zero_fill(square[:height, :width, None])
        if preprocessing.is_blank(pixels):
            raise UnusableImage(f"its {self._name} band is blank")
        sky = self._sky_around(top + height // 2, left + width // 2)
        return (pixels[..., 0] - np.float32(sky)) * np.float32(self._gain)

    def _sky_around(self, y: int, x: int) -> float:
        """The level of the sky, or 0 if it has been taken away, as the survey did it better."""
        side = round(_SKY_SIDE * SDSS_PIXEL / self._image.pixel_scale)
        spans = []
        for middle, length in zip((y, x), self._image.shape, strict=True):
            start = max(min(middle - side // 2, length - side), 0)
            spans.append(slice(start, start + side))
        around = preprocessing.blank_zero_fill(self._image[spans[0], spans[1]][..., None])
        rim = math.ceil(_SKY_RIM * min(around.shape[:2]))
        outer = np.array(around)
        outer[rim:-rim, rim:-rim] = np.nan
        level, noise = preprocessing.measure_sky(outer if np.isfinite(outer).any() else around)
        return level if abs(level) > noise else 0.0


def _share_a_grid(image: FitsImage, reference: FitsImage) -> bool:
    """Whether two bands match pixel for pixel. If not, their WCS must be able to match them."""
    if image.grid and reference.grid:
        ratio = image.pixel_scale / reference.pixel_scale
        if not 1 / _MOST_UNLIKE_PIXELS <= ratio <= _MOST_UNLIKE_PIXELS:
            raise UnusableImage(
                f"its pixels are {image.pixel_scale:.3g}\" wide, and another band's "
                f'{reference.pixel_scale:.3g}"; regrid it first'
            )
        return image.grid.cards == reference.grid.cards
    if image.shape != reference.shape:
        raise UnusableImage(
            "its size is not the other bands', and without a WCS in each they cannot be aligned"
        )
    return True
