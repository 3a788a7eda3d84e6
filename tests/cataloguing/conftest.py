import numpy as np
import pytest
from astropy.io import fits

import radgalkeras as rg
from tests.builder.finding.skies import blob, double, noise
from tfrecords_builder.imaging.simulate import sky_header

SIDE, JANSKYS, PIXEL = 384, 1e-4, 1.8
# The first double and the first point lie on the corners of tiles of 128 pixels.
DOUBLES = [(128, 128), (300, 60)]
POINTS = [(256, 256), (40, 330), (60, 40), (340, 340)]


def write_mosaic(path, pixels, left=0, **cards):
    """Write a part of one sky, which starts at this column."""
    header = sky_header(150, -20, SIDE)
    header["CRPIX1"] -= left
    header.update(cards)
    fits.writeto(path, pixels * np.float32(JANSKYS), header)
    return path


def at(table, x, y):
    """The row whose centre is nearest to a pixel."""
    return table[np.argmin(np.hypot(table["x"] - x, table["y"] - y))]


@pytest.fixture(scope="session")
def sky():
    """Without noise, and in units of it."""
    doubles = sum(double(SIDE, x, y) for x, y in DOUBLES)
    return doubles + sum(blob(SIDE, x, y, 30) for x, y in POINTS)


@pytest.fixture(scope="session")
def mosaic(sky, tmp_path_factory):
    return write_mosaic(tmp_path_factory.mktemp("sky") / "mosaic.fits", sky + noise(SIDE))


@pytest.fixture(scope="session")
def model():
    return rg.load_classifier("radio")


@pytest.fixture(scope="session")
def galaxies(mosaic, model):
    """The catalogue, which is also in galaxies.csv beside the mosaic."""
    return rg.catalogue(mosaic, mosaic.with_name("galaxies.csv"), model=model)
