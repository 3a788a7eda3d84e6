"""A model with only FR classes gives none of them to a source with no jets or lobes."""

import dataclasses

import numpy as np
import pytest

import radgalkeras as rg
from radgalkeras.checks.ellipse import fit_ellipse, polar_cells
from radgalkeras.flags import TEXTS, Flag
from tests.helpers import galaxy, point_source
from tfrecords_builder.imaging import plain_sources
from tfrecords_builder.imaging.simulate import NOISE

FIRST = {"pixel_scale": 1.8, "beam": 5.4}
Y, X = np.mgrid[:150, :150] - 74.5


def observed(shape, peak, seed):
    return NOISE * peak * shape + galaxy(seed=seed, signal_to_noise=0)


def test_the_fit_finds_a_gaussians_place_widths_and_angle():
    cells = polar_cells(48, 150)
    turned = (cells.y - 2 + 1j * (cells.x + 1)) * np.exp(-0.5j)
    light = np.exp(-((turned.real / 9) ** 2 + (turned.imag / 4) ** 2) / 2, dtype=np.float32)
    found = fit_ellipse(light[None], cells, np.float32(1.3).reshape(1, 1, 1, 1))
    assert np.ravel(found) == pytest.approx([2, -1, 9, 4, 0.5], rel=0.02)


@pytest.mark.parametrize("profile", plain_sources.PROFILES)
def test_smooth_blobs_of_any_size_and_brightness_get_no_class(first, profile):
    rng = np.random.default_rng(0)
    images = [
        observed(plain_sources.smooth_blob(rng, 150, 3, size, profile), peak, seed)
        for size in (2, 6, 15, 40)
        for seed, peak in enumerate(np.geomspace(5, 1000, 8))
    ]
    verdicts = first.classify(images, **FIRST)
    assert verdicts.classes.count("") >= len(images) - 1
    assert verdicts.flags[-1] == TEXTS[Flag.SMOOTH]


def test_a_slightly_long_source_gets_no_class_even_with_no_noise(first):
    shapes = [0.5 ** ((Y / (1.5 * length)) ** 2 + (X / 1.5) ** 2) for length in (1.2, 1.5, 2)]
    noisy = [observed(shape, 300, 0) for shape in shapes]
    assert not any(first.classify(shapes + noisy, **FIRST).classes)


def test_a_close_double_and_jets_under_the_clipping_level_keep_their_class(first):
    double = point_source(100, at=(0, 2.5)) + point_source(80, at=(0, -2.5), noise=0)
    jets = point_source(30) + 2.5 * NOISE * 0.5 ** ((Y / 2.5) ** 2) * (np.abs(X) < 30)
    assert all(first.classify([double, jets], **FIRST).classes)


def test_a_model_with_classes_for_them_names_points_and_blobs(first):
    card = dataclasses.replace(first.card, classes=["FRI", "resolved"], own_flags=["unresolved"])
    blob = observed(0.5 ** ((Y**2 + X**2) / 50), 100, 0)
    assert all(rg.Classifier(first.network, card).classify([blob, point_source(50)]).classes)
