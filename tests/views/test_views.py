import numpy as np
import pytest
import tensorflow as tf
from scipy import ndimage

import radgalkeras as rg
from radgalkeras.views.resampling import centre, resample, square_grid
from radgalkeras.views.views import Views, orientations, random_views, upright_views
from tests.helpers import galaxy

IMAGES = np.stack([galaxy(seed=seed, size=150) for seed in range(3)])[..., None].clip(0)


def test_resampling_is_scipys():
    rng = np.random.default_rng(0)
    images = rng.random((6, 20, 20, 3), np.float32)
    step, angle, down, across = rng.uniform(0.5, 3, (4, 6)).astype(np.float32)
    mirror = np.float32([1, -1] * 3)
    found = np.array(resample(images, square_grid(12), 12 * step, angle, mirror, (down, across)))
    for n, image in enumerate(images):
        cos, sin = np.cos(angle[n]), np.sin(angle[n])
        matrix = step[n] * np.array([[cos, -sin], [sin, cos]]) * [1, mirror[n]]
        offset = 9.5 + np.array([down[n], across[n]]) - matrix @ [5.5, 5.5]
        expected = ndimage.affine_transform(
            image[..., 1], matrix, offset, (12, 12), order=1, mode="grid-constant"
        )
        np.testing.assert_allclose(found[n, ..., 1], expected, atol=1e-5)


def test_the_papers_crop_follows_its_rotation():
    images = np.ones((1, 214, 214, 1), np.float32)
    images[0, 107, 107] = 0
    turned = random_views(images, rg.RECIPES["paper"].views, 0, 45.0)
    assert np.array(turned)[0, ::149, ::149].tolist() == [[[1], [1]], [[1], [1]]]
    quarter = random_views(IMAGES, rg.RECIPES["paper"].views, 0, 90.0)
    upright = upright_views(IMAGES, rg.RECIPES["paper"].views)
    np.testing.assert_allclose(quarter, np.rot90(upright, -1, (1, 2)), atol=1e-4)


@pytest.mark.parametrize(("size", "field"), [(64, 64), (64, 100), (32, 146), (16, 140), (32, 200)])
def test_training_and_prediction_see_the_same_field(size, field):
    views = Views(size, field).upright()
    images = centre(IMAGES, field)  # A training view may blend in the pixels just beyond its edge.
    np.testing.assert_allclose(
        random_views(images, views, 0), upright_views(images, views), atol=1e-4
    )


def test_a_wide_field_does_not_step_over_a_hot_spot():
    for column in range(70, 80):
        image = np.zeros((1, 150, 150, 1), np.float32)
        image[0, 75, column] = 1
        assert np.max(upright_views(image, Views(16, 128))) == 1


def test_views_are_a_function_of_the_seed_and_compile():
    views = Views(32, 100)
    compiled = tf.function(random_views, jit_compile=True)
    np.testing.assert_allclose(
        compiled(IMAGES, views, tf.constant(1)), random_views(IMAGES, views, 1), atol=1e-4
    )
    assert np.abs(random_views(IMAGES, views, 1) - random_views(IMAGES, views, 2)).max() > 0.5


def test_angles_and_zooms_cover_their_ranges_evenly():
    y, x = np.mgrid[:60, :60] - 29.5
    spot = np.exp(-((x - 12) ** 2 + y**2) / 4).astype(np.float32)[None, ..., None]
    views = np.array(random_views(np.repeat(spot, 2000, 0), Views(60, 60, shift=0), 5))[..., 0]
    place = (views * (x + 1j * y)).sum(axis=(1, 2)) / views.sum(axis=(1, 2))
    assert np.ptp(np.histogram(np.angle(place), 4, (-np.pi, np.pi))[0]) < 100
    assert np.percentile(abs(place), [0, 50, 100]) == pytest.approx([12 / 1.25, 12, 15], abs=0.15)


def test_the_eight_orientations_are_distinct():
    turned = np.array(orientations(np.float32([[1, 2], [3, 4]]).reshape(1, 2, 2, 1)))
    assert len(np.unique(turned, axis=0)) == 8 and (turned[:, 0, 0] + turned[:, 1, 1] == 5).all()


def test_a_turn_of_the_sky_rolls_a_polar_view():
    views = Views(24, 150, polar=True)
    upright, turned = (upright_views(np.rot90(IMAGES, k, (1, 2)), views) for k in (0, -1))
    np.testing.assert_allclose(turned, np.roll(upright, 12, axis=2), atol=1e-4)
    np.testing.assert_allclose(random_views(IMAGES, views.upright(), 0, 90.0), turned, atol=1e-4)


def test_the_field_is_fitted_to_the_sources(records):
    small, large = (
        records[compare(records.index["size"], 80)] for compare in (np.less, np.greater)
    )
    fields = [rg.fit_views(Views(), part).field for part in (small, large)]
    assert fields == pytest.approx([70 / 1.8, 115 / 1.8], rel=0.2)


def test_a_narrow_field_still_shifts_by_a_pixel(records):
    shifts = [rg.fit_views(Views(8, 20, shift=share), records).shift for share in (0, 0.01, 0.1)]
    assert shifts == [0, 0.05, 0.1]
