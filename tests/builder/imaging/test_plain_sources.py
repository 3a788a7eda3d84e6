import numpy as np
import pytest

from tfrecords_builder.imaging import plain_sources


def width(image):
    """The FWHM of the round Gaussian with the same peak and flux."""
    return np.sqrt(image.sum() / image.max() / 1.1331)


@pytest.mark.parametrize("seed", range(3))
def test_a_point_is_one_beam(seed):
    assert width(plain_sources.point(np.random.default_rng(seed), 64, 6)) == pytest.approx(6, 0.1)


@pytest.mark.parametrize(
    ("profile", "share"), [("gaussian", 0.5), ("exponential", 0.5), ("uniform", 1)]
)
def test_a_blob_has_its_size(profile, share):
    class FaceOn:
        def uniform(self, low, high, size=None):
            return np.zeros(size) if size else high

        def random(self):
            return 0.0

    blob = plain_sources.smooth_blob(FaceOn(), 200, 1, 40, profile)
    inside = np.hypot(*(np.indices(blob.shape) - 99.5)) < 20
    assert blob[inside].sum() / blob.sum() == pytest.approx(share, abs=0.03)


def test_a_pair_and_sidelobes_keep_a_point_at_the_centre():
    rng = np.random.default_rng(0)
    for make in (plain_sources.chance_pair, plain_sources.sidelobes):
        image = make(rng, 96, 3)
        assert image[47:49, 47:49].max() == pytest.approx(1, abs=0.2)
        image[43:53, 43:53] = 0
        assert image.max() > 1e-3
