import io

import numpy as np
import pytest
from astropy.stats import sigma_clipped_stats
from keras import ops
from PIL import Image

import radgalkeras as rg
from radgalkeras.serving import graph_images
from tests.helpers import galaxy
from tfrecords_builder.imaging import preprocessing, simulate


def odd_images():
    rng = np.random.default_rng(0)
    for seed in range(12):
        image = galaxy(seed=seed, signal_to_noise=10 ** rng.uniform(0, 5), side=64)
        if seed % 3 == 1:
            image[:, : rng.integers(40)] = np.nan
        if seed % 4 == 2:
            image = np.round(image, 4)  # Stepped, as NVSS is.
        yield image[..., None] + np.float32(seed % 5 == 4)


def test_noise_is_astropys():
    for image in odd_images():
        expected = sigma_clipped_stats(image[np.isfinite(image)].astype(float), sigma=3)[2]
        assert preprocessing.measure_noise(image) == pytest.approx(expected, rel=1e-6)


def test_noise_in_the_graph_agrees():
    images = np.stack([*odd_images(), *np.full((2, 64, 64, 1), [[[[np.nan]]], [[[3]]]], "f")])
    expected = [preprocessing.measure_noise(image) for image in images]
    np.testing.assert_allclose(graph_images.measure_noise(images), expected, rtol=1e-6)


@pytest.mark.parametrize(("gain", "offset"), [(1, -5), (1, 100), (1e-20, 2), (1e20, 0)])
def test_the_sky_follows_an_offset_and_a_change_of_units(gain, offset):
    image = gain * (galaxy(size=40) + np.float32(offset * simulate.NOISE))
    background, noise = np.divide(preprocessing.measure_sky(image), gain * simulate.NOISE)
    assert background == pytest.approx(offset, abs=0.15)
    assert noise == pytest.approx(1, abs=0.06)
    levelled, _ = preprocessing.level(image)
    np.testing.assert_allclose(levelled / gain, galaxy(size=40), atol=0.15 * simulate.NOISE)


def as_jpeg(image):
    Image.fromarray(image.astype(np.uint8)).save(file := io.BytesIO(), "JPEG", quality=75)
    return np.array(Image.open(file))


@pytest.mark.parametrize("floor", [0, 20])
@pytest.mark.parametrize("store", [np.array, as_jpeg])
@pytest.mark.parametrize("sigmas", [1.5, 3])
def test_a_clipped_image_has_a_floor_and_no_noise(floor, store, sigmas):
    image = galaxy(signal_to_noise=200)
    light = np.where(image > sigmas * simulate.NOISE, image, 0) / image.max()
    stored = store(floor + np.floor(200 * light))
    assert preprocessing.measure_sky(stored) == (floor, 0)
    assert preprocessing.level(stored)[0].min() == 0


def test_an_unclipped_picture_has_noise_and_a_colour_one_is_left_alone():
    image = galaxy(signal_to_noise=30)[..., None]
    picture = preprocessing.to_8bit(image).astype(np.uint8)
    levelled, noise = preprocessing.level(picture.repeat(3, axis=-1))
    assert levelled.max() / noise == pytest.approx(30, rel=0.15)
    colour = picture * np.uint8([1, 1, 0])
    levelled, noise = preprocessing.level(colour)
    assert noise == 0 and np.array_equal(levelled, colour)


@pytest.mark.parametrize("xp", [np, ops])
def test_blank_and_colour_images_are_told(xp):
    images = np.ones((4, 6, 6, 3), np.float32)
    images[0], images[2, 2:4, 2:4], images[2, 0, 0], images[3, 0, 0, 1] = np.nan, np.nan, 2, 5
    images = xp.array(images)
    assert np.array(preprocessing.is_blank(images, xp)).tolist() == [1, 1, 0, 0]
    assert np.array(preprocessing.is_blank_at_centre(images, xp)).tolist() == [1, 0, 1, 0]
    assert np.array(preprocessing.is_colour(images, xp)).tolist() == [0, 0, 0, 1]


@pytest.mark.parametrize("xp", [np, ops])
def test_the_central_crop_pads_one_axis_and_cuts_the_other(xp):
    image = np.arange(6, dtype=np.float32).reshape(1, 1, 6, 1)
    square = np.array(preprocessing.crop_centre(xp.array(image), 3, -1, xp))
    assert square[0, ..., 0].tolist() == [[-1, -1, -1], [1, 2, 3], [-1, -1, -1]]


def test_simulated_noise_and_peak_are_as_stated():
    image = galaxy(signal_to_noise=500, size=30)
    assert preprocessing.measure_noise(image) == pytest.approx(simulate.NOISE, rel=0.05)
    assert image.max() == pytest.approx(500 * simulate.NOISE, rel=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_simulated_classes_follow_the_fanaroff_riley_ratio(seed):
    for label, edge_brightened in (("FRI", False), ("FRII", True)):
        image = galaxy(label, seed, size=120)
        peak = np.array(np.unravel_index(image.argmax(), image.shape)) - 74.5
        assert (np.hypot(*peak) * simulate.PIXEL_SCALE > 30) == edge_brightened


@pytest.mark.parametrize("xp", [np, ops])
def test_clip_and_scale(xp):
    image = xp.array(np.float32([-1, 3, 4, 8, np.nan, 0]).reshape(1, 2, 3, 1))
    clipped = preprocessing.clip(image, [1.0], xp)
    assert np.ravel(clipped).tolist() == [0, 0, 4, 8, 0, 0]
    assert np.ravel(preprocessing.to_8bit(clipped, xp)).tolist() == [0, 0, 127, 255, 0, 0]
    assert not np.any(preprocessing.scale(clipped * 0, xp))


def test_zero_filled_sky_is_blank_but_clipped_sky_is_not():
    image = galaxy()[..., None]
    image[:, :70] = 0
    blanked = preprocessing.blank_zero_fill(image)
    assert np.isnan(blanked[:, :70]).all() and np.isfinite(blanked[:, 70:]).all()
    assert np.isfinite(preprocessing.blank_zero_fill(image.clip(0))).all()
    stepped = np.round(galaxy()[..., None] / simulate.NOISE)
    assert np.isfinite(preprocessing.blank_zero_fill(stepped)).all()


@pytest.mark.parametrize("survey", ["FIRST", "NVSS"])
def test_png_pixels_are_the_published_ones(real_data, tmp_path, survey):
    files = sorted((real_data / "frdeep" / survey).iterdir())
    records = rg.build_records(files, tmp_path / "records", pixels="png")
    assert len(records) == 658
    for name, image in zip(records.index["id"], records.arrays()[0], strict=True):
        with Image.open(real_data / "frdeep" / "published_png" / survey / f"{name}.png") as png:
            np.testing.assert_array_equal(image[..., 0], png)
