import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from scipy.ndimage import gaussian_filter

import radgalkeras as rg
from tests.helpers import cutout_of, galaxy, point_source
from tfrecords_builder.cutouts.formats import image
from tfrecords_builder.imaging.matching import correlate, noise_kernel
from tfrecords_builder.imaging.noise_beam import measure_beam
from tfrecords_builder.imaging.simulate import NOISE, sky_header
from tfrecords_builder.imaging.surveys import BEAM_TOLERANCE, FWHM_PER_SIGMA


def noise(beam, side=150):
    kernel = noise_kernel(side, beam)
    white = np.random.default_rng(0).normal(size=(kernel.shape[1],) * 2)
    return correlate(white, kernel)[..., 0]


def write_without_beam(path, pixels):
    header = sky_header(150, 20, len(pixels))
    del header["BMAJ"], header["BMIN"], header["SURVEY"]
    fits.writeto(path, pixels, header)
    return path


@pytest.mark.parametrize("beam", [2.5, 3, 5, 8, 12])
def test_the_beam_is_found_whatever_the_units_sources_and_blanks(beam):
    pixels = noise(beam)
    assert measure_beam(pixels) == pytest.approx(beam, rel=0.1)
    assert measure_beam(1e-5 * pixels + 3) == pytest.approx(measure_beam(pixels), rel=1e-3)
    blur = max(beam**2 - 3**2, 0) ** 0.5 / FWHM_PER_SIGMA
    pixels += gaussian_filter(galaxy(signal_to_noise=1e4), blur) / NOISE / 100
    pixels[:30] = np.nan
    assert measure_beam(pixels) == pytest.approx(beam, rel=0.1)


def test_a_bright_point_corrects_noise_that_was_smoothed_to_the_beam():
    assert measure_beam(point_source(0)) == pytest.approx(3 * 2**0.5, rel=0.05)
    assert measure_beam(point_source(50)) == pytest.approx(3, rel=0.05)


UNTELLING = {
    "clipped": noise(3).clip(1),
    "white": np.random.default_rng(0).normal(size=(150, 150)),
    "white, over diffuse light": np.random.default_rng(1).normal(size=(150, 150)) + noise(20),
    "coarsely stepped": noise(5).round(),
    "too small": noise(8, side=40),
    "a slope": np.add.outer(np.arange(150.0), np.arange(150.0)),
    "blank": np.full((150, 150), np.nan),
    "one pixel": np.ones((1, 1)),
}


@pytest.mark.parametrize("kind", UNTELLING)
def test_noise_that_cannot_tell_gives_nan(kind):
    assert np.isnan(measure_beam(UNTELLING[kind]))


def test_a_file_with_no_beam_gets_the_measured_one(tmp_path):
    cutout = cutout_of(write_without_beam(tmp_path / "a.fits", noise(6)), side=20)
    assert cutout.beam == pytest.approx((10.8, 10.8), rel=0.05)


def test_a_mosaic_is_measured_once(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr(image, "measure_beam", lambda it: calls.append(it) or measure_beam(it))
    pixels = noise(5, side=600)
    pixels[:300, :300] = 0  # Sky that was not observed.
    mosaic = write_without_beam(tmp_path / "m.fits", pixels)
    Table({"ra": [150.0] * 9, "dec": np.linspace(20.01, 20.1, 9)}).write(tmp_path / "t.csv")
    records = rg.build_records(tmp_path / "t.csv", tmp_path / "out", mosaic=mosaic, field=20)
    assert records.manifest.beam == pytest.approx([9, 9], rel=0.05)
    assert len(calls) == 1


@pytest.mark.parametrize("survey", ["FIRST", "NVSS"])
def test_real_beams_are_found_well_enough_to_tell_surveys_apart(real_data, survey):
    files = sorted((real_data / "frdeep" / survey).iterdir())[::10]
    ratios = np.array([measure_beam(fits.getdata(file)) / 3 for file in files])
    found = ratios[np.isfinite(ratios)]
    assert len(found) > 0.7 * len(files)
    assert np.mean(np.abs(np.log(found)) < np.log(BEAM_TOLERANCE)) > 0.95
