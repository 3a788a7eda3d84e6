"""A wide image of simulated sky, made of stamps whose places and fluxes are known."""

import math

import numpy as np
from astropy.io import fits
from astropy.table import Table
from scipy.ndimage import find_objects, gaussian_filter

from tfrecords_builder.imaging import plain_sources, simulate
from tfrecords_builder.imaging.preprocessing import CLIP_SIGMAS
from tfrecords_builder.imaging.surveys import FWHM_PER_SIGMA
from tfrecords_builder.util.paths import PathArg

_FAINTEST, _BRIGHTEST = 4.0, 3000.0  # Points, in sigmas.
_GALAXY_SPACING = 180  # Pixels.
_NO_NOISE = 1e6


class SimulatedMosaic:
    """A square of sky in units of its noise, to which sources are added one by one.

    Attributes:
        sky: The sources, without noise.
        owners: For each pixel, the row in `sources` of the one that is brightest there, or -1.
        sources: A `kind`, `x`, `y`, `peak` and `flux` for each. Fluxes are sigmas times beams.
    """

    def __init__(self, side: int, rng: np.random.Generator, beam: float = 3.0) -> None:
        self.side, self.rng, self.beam = side, rng, beam
        self.sky = np.zeros((side, side), np.float32)
        self.owners = np.full((side, side), -1, np.int32)
        self._brightest = np.zeros((side, side), np.float32)
        self.sources: list[tuple[str, float, float, float, float]] = []

    def add(self, kind: str, stamp: np.ndarray, left: int, top: int) -> None:
        """Add a stamp that is centred on its source, and lies wholly on the mosaic."""
        height, width = stamp.shape
        box = np.s_[top : top + height, left : left + width]
        self.sky[box] += stamp
        self.owners[box][stamp > self._brightest[box]] = len(self.sources)
        self._brightest[box] = np.maximum(self._brightest[box], stamp)
        flux = stamp.sum() / (2 * math.pi * (self.beam / FWHM_PER_SIGMA) ** 2)
        x, y = left + (width - 1) / 2, top + (height - 1) / 2
        self.sources.append((kind, x, y, float(stamp.max()), float(flux)))

    def add_anywhere(self, kind: str, stamp: np.ndarray) -> None:
        self.add(kind, stamp, *self.rng.integers(self.side - len(stamp), size=2))

    def add_apart(self, stamps: list[tuple[str, np.ndarray]]) -> None:
        """Add kinds and stamps at random in the cells of a grid, one to a cell."""
        across = math.ceil(math.sqrt(len(stamps)))
        spacing = self.side // max(across, 1)
        for cell, (kind, stamp) in zip(self.rng.permutation(across**2), stamps, strict=False):
            corner = np.array(divmod(cell, across)) * spacing
            corner += self.rng.integers(max(spacing - len(stamp), 1), size=2)
            self.add(kind, stamp, *corner.clip(max=self.side - len(stamp)))

    def add_points(self, count: int, slope: float = 1.0) -> None:
        """Add exact beams from 4 sigma up. The count above a flux falls as its power `slope`."""
        axis = np.arange(-math.ceil(2 * self.beam), math.ceil(2 * self.beam) + 1)
        for _ in range(count):
            peak = _FAINTEST / self.rng.uniform((_FAINTEST / _BRIGHTEST) ** slope, 1) ** (1 / slope)
            dx, dy = self.rng.uniform(-0.5, 0.5, 2)
            squares = ((axis - dx) ** 2 + (axis[:, None] - dy) ** 2) / self.beam**2
            self.add_anywhere("point", peak * 0.5 ** (4 * squares))
            kind, x, y, _, flux = self.sources[-1]
            self.sources[-1] = (kind, x + dx, y + dy, peak, flux)

    def add_discs(self, count: int, largest: float = 8.0) -> None:
        """Add smooth galaxies of 6 to 100 sigma, whose sizes reach `largest` beams."""
        for _ in range(count):
            size = self.beam * self.rng.uniform(largest / 5, largest)
            profile = self.rng.choice(plain_sources.PROFILES)
            side = math.ceil(4 * (size + self.beam))
            stamp = plain_sources.smooth_blob(self.rng, side, self.beam, size, profile)
            self.add_anywhere("disc", stamp * 6 * (100 / 6) ** self.rng.random())

    def noise(self, smoothing: float = 1.0) -> np.ndarray:
        """White noise smoothed by this many beams, with a deviation of 1."""
        white = self.rng.standard_normal(self.sky.shape, np.float32)
        smooth = gaussian_filter(white, smoothing * self.beam / FWHM_PER_SIGMA, mode="wrap")
        return smooth / smooth.std()

    def truth(self) -> Table:
        """The `sources`, with the box in which each is the brightest, and over 3 sigma, or -1."""
        table = Table(rows=self.sources or None, names=("kind", "x", "y", "peak", "flux"))
        seen = find_objects((self.owners + 1) * (self._brightest > CLIP_SIGMAS), len(table))
        boxes = [
            (b[1].start, b[1].stop - 1, b[0].start, b[0].stop - 1) if b else (-1,) * 4 for b in seen
        ]
        table.add_columns(
            list(np.reshape(boxes, (-1, 4)).T), names=["x_min", "x_max", "y_min", "y_max"]
        )
        return table

    def write(self, path: PathArg, smoothing: float = 1.0) -> None:
        """Write the sky, with noise, as a FITS image in Jy/beam with FIRST's pixels and noise."""
        header = simulate.sky_header(180.0, 30.0, self.side)
        header["BMAJ"] = header["BMIN"] = self.beam * simulate.PIXEL_SCALE / 3600
        header["RESTFRQ"] = 1.4e9
        pixels = simulate.NOISE * (self.sky + self.noise(smoothing))
        fits.writeto(path, pixels, header, overwrite=True)


def simulated_galaxy(rng: np.random.Generator) -> tuple[str, np.ndarray]:
    """The class and the stamp of an FR I or FR II galaxy, with a peak of 1 and a 3-pixel beam."""
    label = str(rng.choice(simulate.CLASSES))
    stamp = simulate.simulate_galaxy(
        label, rng, side=120, size=rng.uniform(35, 130), signal_to_noise=_NO_NOISE
    )
    return label, stamp / stamp.max()


def simulate_mosaic(path: PathArg, side: int = 900, seed: int = 0) -> Table:
    """Write a FITS mosaic of FR galaxies, discs and points, and give the table of what is in it."""
    rng = np.random.default_rng(seed)
    mosaic = SimulatedMosaic(side, rng)
    count = (side // _GALAXY_SPACING) ** 2
    galaxies = [simulated_galaxy(rng) for _ in range(count)]
    mosaic.add_apart([(label, stamp * rng.uniform(30, 200)) for label, stamp in galaxies])
    mosaic.add_discs(count // 2)
    mosaic.add_points(8 * count)
    mosaic.write(path)
    return mosaic.truth()
