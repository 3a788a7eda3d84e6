import colorsys

import numpy as np
import pytest
import tensorflow as tf
from scipy import ndimage

import radgalkeras as rg
from radgalkeras.views.draws import Draws
from radgalkeras.views.light import Light, degrade, retouch
from radgalkeras.views.views import random_views
from tests.helpers import galaxy
from tfrecords_builder.imaging.simulate import NOISE

COUNT = 200
IMAGES = np.repeat(galaxy(size=40, signal_to_noise=1000)[None, ..., None], COUNT, axis=0)


def test_dimming_spreads_the_signal_to_noise_and_keeps_the_sky_as_it_was():
    dimmed = np.array(degrade(IMAGES, NOISE, Light(dim=1.0), 150, Draws(0, COUNT)))
    floors = np.where(dimmed > 0, dimmed, np.inf).min(axis=(1, 2, 3))
    ratios = 3 * dimmed.max(axis=(1, 2, 3)) / floors
    assert np.percentile(ratios, [1, 50, 99]) == pytest.approx([20, 141, 1000], rel=0.3)
    assert np.mean(dimmed[:, :50] > 0) == pytest.approx(0.00135, rel=0.3)  # Beyond 3 sigma.


def test_neighbours_leave_the_source_alone():
    crowded = np.array(degrade(IMAGES, NOISE, Light(neighbours=0.5), 150, Draws(0, COUNT)))
    added = (crowded - IMAGES.clip(0)) / IMAGES.max()
    assert np.mean(added.max(axis=(1, 2, 3)) > 0.1) == pytest.approx(0.5, abs=0.1)
    assert added.max() > 8 and np.percentile(added[:, 70:80, 70:80].max(axis=(1, 2, 3)), 90) < 0.01


def test_a_crowd_has_as_many_points_as_a_deep_survey():
    sky = np.zeros((COUNT, 150, 150, 1), np.float32)
    sky[:, 75, 75] = 1000
    crowded = np.array(degrade(sky, 1.0, Light(crowd=0.5), 150, Draws(0, COUNT)))[..., 0]
    is_peak = (crowded == ndimage.maximum_filter(crowded, (1, 3, 3))) & (crowded > 0)
    counts = is_peak.sum(axis=(1, 2)) - 1
    assert np.mean(counts > 0) == pytest.approx(0.5, abs=0.1)
    assert counts[counts > 0].mean() == pytest.approx(0.03 * 50**2, rel=0.2)


def test_a_logarithmic_scale_lifts_the_faint_light_and_keeps_the_ends():
    levels = np.tile(np.float32([0, 0.1, 1])[:, None], (COUNT, 1, 1, 1))
    shown = np.array(retouch(levels, Light(logarithmic=1.0), Draws(0, COUNT)))[:, 0, :, 0]
    assert shown[:, [0, 2]] == pytest.approx(np.tile([0, 1], (COUNT, 1)), abs=1e-5)
    assert [shown[:, 1].min(), shown[:, 1].max()] == pytest.approx([0.226, 0.633], abs=0.02)


def test_hue_turns_by_up_to_its_share_and_keeps_the_grey():
    colours = np.array(
        retouch(
            np.tile(np.float32([0.6, 0.4, 0.4]), (COUNT, 1, 1, 1)), Light(hue=0.2), Draws(1, COUNT)
        )
    )
    hues = [(colorsys.rgb_to_hsv(*colour)[0] + 0.5) % 1 - 0.5 for colour in colours[:, 0, 0]]
    assert [min(hues), max(hues)] == pytest.approx([-0.2, 0.2], abs=0.02)
    assert colours.sum(axis=-1) == pytest.approx(1.4)


def test_the_second_papers_crops():
    recipe = rg.choose_recipe("paper", channels=3)
    for views, crops in ((recipe.views, [160, 240]), (recipe.strong_views(), [160, 280])):
        assert [views.field / (1 + views.zoom), views.field * (1 + views.zoom)] == pytest.approx(
            crops, abs=1
        )


@pytest.mark.parametrize(("name", "channels"), [("default", 1), ("default", 3), ("paper", 3)])
def test_strong_views_compile(name, channels):
    views = rg.choose_recipe(name, channels, field=100).strong_views()
    images = np.repeat(IMAGES[:2], channels, axis=-1)
    compiled = tf.function(random_views, jit_compile=True)(
        images, views, tf.constant(3), 0.0, NOISE
    )
    assert compiled.shape == (2, *views.shape, channels)
    assert np.mean(np.abs(compiled - random_views(images, views, 3, 0.0, NOISE))) < 1e-4
