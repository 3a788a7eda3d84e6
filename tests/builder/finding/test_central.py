import numpy as np
import pytest

from tests.builder.finding.skies import BEAM, blob, double, noise
from tfrecords_builder.finding.central import central_galaxies, central_galaxy

SIDE, CENTRE = 120, 59.5


def test_a_point_is_measured_without_its_brighter_neighbour():
    sky = noise(SIDE) + blob(SIDE, CENTRE, CENTRE, 50) + blob(SIDE, 90, 30, 500)
    found = central_galaxy(sky, 1.0, BEAM)
    assert (found.peak, found.flux, found.snr) == pytest.approx((50, 50, 50), abs=3)
    assert found.size == BEAM
    assert found.mask[60, 60] and not found.mask[30, 90]


def test_two_lobes_with_no_core_are_measured_together():
    found = central_galaxy(noise(SIDE) + double(SIDE, CENTRE, CENTRE), 1.0, (BEAM, BEAM))
    assert found.flux == pytest.approx(320, rel=0.08)
    assert found.size == pytest.approx(30 + BEAM, abs=3)


def test_a_clipped_image_has_a_size_and_no_signal_to_noise():
    sky = double(SIDE, CENTRE, CENTRE)
    found = central_galaxy(np.where(sky > 3, sky, 0), 0.0, BEAM)
    assert found.size == pytest.approx(30 + BEAM, abs=3)
    assert np.isnan(found.snr)


@pytest.mark.parametrize(
    "sky",
    [noise(SIDE), noise(SIDE) + blob(SIDE, 90, 30, 500), np.full((SIDE, SIDE), np.nan)],
    ids=["noise", "a neighbour", "blank"],
)
def test_an_empty_centre_has_no_galaxy(sky):
    assert central_galaxy(sky, 1.0, BEAM) is None


def test_cutouts_that_are_searched_together_do_not_affect_each_other():
    # The sources at the top and bottom edges would touch, or be joined, in a plain stack.
    edges = blob(SIDE, 60, 0, 3000) + blob(SIDE, 60, SIDE - 1, 40, 12, 12)
    centres = [double(SIDE, CENTRE, CENTRE), blob(SIDE, CENTRE, 30, 20, 90, 5, np.pi / 2), 0]
    centres += [blob(SIDE, CENTRE, CENTRE, 9)]
    skies = [noise(SIDE, seed) + edges + centre for seed, centre in enumerate(2 * centres)]
    cutouts = [(sky * level, level, BEAM) for level, sky in enumerate(skies, 1)]
    cutouts += [(skies[0][20:-20, 20:-20], 1.0, BEAM), (skies[0] * (skies[0] > 3), 0.0, BEAM)]
    alone = [central_galaxy(*cutout) for cutout in cutouts]
    assert [galaxy is None for galaxy in alone].count(True) == 2
    for together in (central_galaxies(cutouts), central_galaxies(cutouts[::-1])[::-1]):
        for one, other in zip(alone, together, strict=True):
            assert (one is None) == (other is None)
            if one:
                assert one[:4] == pytest.approx(other[:4], rel=1e-12, nan_ok=True)
                assert np.array_equal(one.mask, other.mask)
