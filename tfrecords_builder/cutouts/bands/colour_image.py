"""The colour picture that SDSS's SkyServer would show of g, r and i images."""

from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np

from tfrecords_builder.cutouts.bands.band import Band
from tfrecords_builder.cutouts.formats.band_names import COLOUR_BANDS, require_colours
from tfrecords_builder.cutouts.formats.fits_image import FitsImage
from tfrecords_builder.cutouts.formats.image import Facts, SkyImage
from tfrecords_builder.util.errors import UnusableImage

# These give the colours and the levels of Galaxy Zoo's pictures; see docs/images.md.
WEIGHTS = {"i": 1.0, "r": 1.176, "g": 1.818}  # Of red, green and blue.
STRETCH, SOFTENING = 0.4, 8.0


class ColourImage(SkyImage):
    """Three bands, as levels from 0 to 255. A pixel that is blank in one is blank in all.

    Args:
        files: The file of each band. It is the same for all if one holds them all.
        grid_band: The band whose pixels the others are laid over.
        given: What to take where the files are silent.
    """

    is_picture = True

    def __init__(self, files: Mapping[str, Path], grid_band: str, given: Facts) -> None:
        require_colours(files)
        with ExitStack() as opened:
            images, self._bands = {}, {}
            for name in COLOUR_BANDS:
                with _naming(name, files):
                    images[name] = opened.enter_context(FitsImage(files[name], name, given))
            reference = images[grid_band]
            zero_points = dict(zip(COLOUR_BANDS, given.zero_points, strict=False))
            for name, image in images.items():
                with _naming(name, files):
                    self._bands[name] = Band(name, image, reference, zero_points.get(name))
            self._opened = opened.pop_all()
        self.shape = (*reference.shape, 3)
        self.grid, self.centre = reference.grid, reference.centre
        self.stated, self.given = Facts(reference.stated.pixel_scale), given

    def __getitem__(self, rows_and_columns: tuple[slice, slice]) -> np.ndarray:
        rows, columns = (range(self.shape[axis])[rows_and_columns[axis]] for axis in (0, 1))
        return sdss_colours({name: band.read(rows, columns) for name, band in self._bands.items()})

    def close(self) -> None:
        self._opened.close()


def sdss_colours(bands: Mapping[str, np.ndarray]) -> np.ndarray:
    """The asinh picture of Lupton et al. (2004), from nanomaggies in an SDSS pixel.

    Returns:
        Float32 `(rows, columns, 3)`: whole levels from 0 to 255, and NaN where a band is blank.
    """
    from astropy.visualization import make_lupton_rgb  # Slow to import.

    planes = np.array([weight * bands[name] for name, weight in WEIGHTS.items()])
    with np.errstate(all="ignore"):  # astropy divides by black pixels, and then leaves them out.
        levels = make_lupton_rgb(*np.nan_to_num(planes), stretch=STRETCH, Q=SOFTENING)
    return np.where(np.isnan(planes).any(axis=0)[..., None], np.float32("nan"), levels)


@contextmanager
def _naming(band: str, files: Mapping[str, Path]) -> Iterator[None]:
    """Say which band is at fault, if each has a file of its own."""
    try:
        yield
    except UnusableImage as error:
        if len(set(files.values())) == 1:
            raise
        raise UnusableImage(f"the {band} band, {files[band].name}: {error}") from None
