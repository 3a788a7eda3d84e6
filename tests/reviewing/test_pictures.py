"""What the page is given to draw."""

import base64
import io
import math

import numpy as np
import pytest
from matplotlib.path import Path
from PIL import Image

from radgalkeras.reviewing.pictures import picture_of
from tests.helpers import point_source
from tfrecords_builder.imaging.cutout import Cutout
from tfrecords_builder.imaging.simulate import NOISE


def cutout(pixels, is_picture=False):
    return Cutout(np.atleast_3d(pixels), 0, is_picture, math.nan, math.nan, 1.8, (5.4, 5.4), "")


def levels_of(picture):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(picture["url"].split(",")[1]))))


def is_outlined(picture, x, y):
    loops = picture["outline"].replace("M", "").split("Z")[:-1]
    corners = (np.array(loop.split(), float).reshape(-1, 2) for loop in loops)
    return any(Path(each).contains_point((x, y)) for each in corners)


def test_north_is_up_and_a_bright_neighbour_is_neither_outlined_nor_sets_the_stretch():
    neighbour = point_source(3000, at=(55.5, -50.5), noise=0)
    picture = picture_of(cutout(point_source(50) + neighbour + 20 * NOISE), 60_000)
    levels = levels_of(picture)
    assert np.unravel_index(levels.argmax(), levels.shape) == (19, 24)
    assert is_outlined(picture, 75, 75) and not is_outlined(picture, 24.5, 19.5)
    assert picture["top"] == pytest.approx(50 * NOISE, rel=0.15)
    assert picture["beam"] == pytest.approx(3)


def test_a_wide_cutout_is_binned_and_keeps_its_scale():
    picture = picture_of(cutout(np.tile(point_source(50), (5, 5))[55:-55, 55:-55]), 60_000)
    assert len(levels_of(picture)) * picture["pixelScale"] == pytest.approx(640 * 1.8)
    assert picture["beam"] * picture["pixelScale"] == pytest.approx(5.4)


def test_even_pure_noise_in_colour_fits_its_room():
    pixels = np.random.default_rng(0).uniform(0, 255, (320, 320, 3)).astype(np.float32)
    picture = picture_of(cutout(pixels, is_picture=True), 12_000)
    assert len(picture["url"]) < 16_100 and picture["beam"] is None
