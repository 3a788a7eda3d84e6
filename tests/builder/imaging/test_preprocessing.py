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


@pytest.mark.parametrize("survey", ["FIRST", "NVSS"])
def test_png_pixels_are_the_published_ones(real_data, tmp_path, survey):
    files = sorted((real_data / "frdeep" / survey).iterdir())
    records = rg.build_records(files, tmp_path / "records", pixels="png")
    assert len(records) == 658
    for name, image in zip(records.index["id"], records.arrays()[0], strict=True):
        with Image.open(real_data / "frdeep" / "published_png" / survey / f"{name}.png") as png:
            np.testing.assert_array_equal(image[..., 0], png)
