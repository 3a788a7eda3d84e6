"""An offset, a change of units or another kind of file changes no answer."""

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from PIL import Image

import radgalkeras as rg
from radgalkeras.views.views import orientations
from tests.helpers import galaxy, write_fits
from tfrecords_builder.imaging.preprocessing import measure_noise, scale
from tfrecords_builder.imaging.simulate import NOISE

FIRST = {"pixel_scale": 1.8, "beam": 5.4}
LABELS = ["FRI", "FRII"] * 3
# An offset in sigmas, and then a factor.
CHANGES = [(-5, 1), (2, 1), (100, 1), (0, 1e-12), (5, 1e12)]


@pytest.fixture(scope="module")
def images():
    return [galaxy(label, seed, signal_to_noise=30) for seed, label in enumerate(LABELS)]


def as_16_bits(image):
    return Image.fromarray(np.uint16(scale(image[::-1, :, None])[..., 0] * 65535))


@pytest.mark.parametrize(("offset", "factor"), CHANGES)
def test_offsets_and_units_change_nothing_in_arrays(first, images, offset, factor):
    expected = first.classify(images, **FIRST)
    found = first.classify([(image + offset * NOISE) * factor for image in images], **FIRST)
    assert (found.classes, found.flags) == (LABELS, expected.flags)
    np.testing.assert_allclose(found.probabilities, expected.probabilities, atol=1e-3)


@pytest.mark.parametrize("kind", ["fits", "png"])
def test_files_with_a_background_are_read_as_clean_ones(first, images, kind, tmp_path):
    files = [tmp_path / f"{number}.{kind}" for number in range(len(images))]
    for file, image in zip(files, images, strict=True):
        if kind == "fits":
            write_fits(file, 1000 * (image + 30 * NOISE))
        else:
            as_16_bits(image).save(file)
    table = Table({"file": [file.name for file in files], "label": LABELS})
    table.write(tmp_path / "t.csv")
    expected = first.classify(images, **FIRST).probabilities[:, 0]
    result = rg.predict(first, tmp_path / "t.csv", **FIRST)
    np.testing.assert_allclose(result["p_FRI"], expected, atol=5e-3)

    records = rg.build_records(tmp_path / "t.csv", tmp_path / "records", **FIRST)
    in_order = records[records.index["id"].argsort()]
    np.testing.assert_allclose(first.judge(in_order).probabilities[:, 0], expected, atol=5e-3)


def test_offsets_and_units_change_no_class_of_real_sources(first, real_data):
    files = sorted((real_data / "frdeep" / "FIRST").iterdir())[::6]
    images = [fits.getdata(file) for file in files]
    expected = np.array(first.classify(images, **FIRST).classes)
    for offset, factor in CHANGES:
        changed = [(image + offset * measure_noise(image)) * factor for image in images]
        assert np.mean(first.classify(changed, **FIRST).classes != expected) < 0.01


def test_sharing_work_between_turns_gives_the_mean_over_all_eight_orientations(images):
    radio = rg.load_classifier("radio")
    squares = np.array([np.maximum(image, 0)[..., None] for image in images], np.float32)
    view = radio.preparation.view
    turned = np.reshape(orientations(squares), (8, *squares.shape))
    expected = np.mean([radio.network(view(each)) for each in turned], axis=0)
    for each in turned:
        np.testing.assert_allclose(radio.run_network(view(each))[0], expected, atol=1e-4)


@pytest.mark.parametrize("shape", [(85, 85), (120, 149), (149, 149)])
def test_flips_and_turns_of_an_image_with_an_odd_side_change_nothing(images, shape, tmp_path):
    radio, (top, left) = rg.load_classifier("radio"), (150 - np.array(shape)) // 2
    image = images[0][top : top + shape[0], left : left + shape[1]]
    turned = [np.rot90(each, turns) for each in (image, image[::-1]) for turns in range(4)]
    found = radio.classify(turned, **FIRST).probabilities
    np.testing.assert_allclose(found, found[[0] * 8], atol=1e-5)

    files = [tmp_path / f"{number}.fits" for number in range(8)]
    for file, each in zip(files, turned, strict=True):
        fits.writeto(file, each)
    np.testing.assert_allclose(rg.predict(radio, files, **FIRST)["p_FRI"], found[:, 0], atol=1e-5)
