import numpy as np
import pytest

import radgalkeras as rg
from radgalkeras.networks.folded import FoldedLight, major_axis, twist
from radgalkeras.views.polar import ring_radii

RADII, ANGLES = ring_radii(32)[:, None], (np.arange(64) + 0.5) * np.pi / 32


def disc(angle, arms=0.0):
    """A polar view of an inclined disc, whose major axis lies at this angle."""
    distance = RADII * np.hypot(np.cos(ANGLES - angle), np.sin(ANGLES - angle) / 0.6)
    pattern = 1 + arms * np.cos(2 * ANGLES - 5 * np.log(RADII))
    return np.float32(np.exp(-4 * distance) * pattern)[None]


@pytest.mark.parametrize("angle", [0.0, 0.4, 1.3])
def test_arms_twist_about_the_major_axis_and_an_ellipse_does_not(angle):
    smooth, spiral = disc(angle)[..., :32], disc(angle, 0.2)[..., :32]
    assert major_axis(smooth).numpy() == pytest.approx([2 * angle], abs=0.01)
    assert np.abs(twist(smooth, major_axis(smooth))).max() < 0.002
    assert np.abs(twist(spiral, major_axis(spiral))).max() > 0.1


def test_a_neighbour_shows_as_a_difference_between_the_sides():
    alone = disc(0.4)[..., None] * np.float32([0.5, 0.4, 0.3])
    crowded = alone.copy()
    crowded[:, 24:28, 5:9] = 1
    plain, found = (FoldedLight()(views).numpy() for views in (alone, crowded))
    np.testing.assert_allclose(found[..., :3], plain[..., :3], atol=1e-5)
    assert plain[..., 5].max() < 1e-4 and found[:, 24:28, 5:9, 5].min() > 0.9


def test_quarter_turns_change_no_answer():
    views = np.random.default_rng(0).random((2, 32, 64, 3), np.float32) * disc(0.4)[..., None]
    network = rg.folded_network()
    np.testing.assert_allclose(network(np.roll(views, 16, 2)), network(views), atol=1e-6)
