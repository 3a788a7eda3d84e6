"""`predict` on downloads, and on images whose beam or pixel scale is not the model's."""

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from PIL import Image
from scipy.ndimage import gaussian_filter, zoom

import radgalkeras as rg
from tests.helpers import galaxy, write_fits
from tests.sky_server import sky_image
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.simulate import sky_header
from tfrecords_builder.imaging.surveys import FWHM_PER_SIGMA


def test_a_download_gets_the_answer_of_the_same_file(server, run, first, tmp_path):
    (tmp_path / "t.csv").write_text("id,ra,dec\na,150,20\nsouth,150,-60\nlost,,\n")
    run("predict", "first", tmp_path / "t.csv", "--survey", "FIRST", "--out", tmp_path / "o.ecsv")
    result = Table.read(tmp_path / "o.ecsv")
    assert list(result["flag"][1:]) == ["no FIRST coverage", "no position"]
    file = write_fits(tmp_path / "a.fits", sky_image(150, 20, int(server.queries[0]["pixels"])))
    assert result["p_FRII"][0] == pytest.approx(rg.predict(first, file)["p_FRII"][0], abs=1e-5)


@pytest.mark.parametrize(
    ("survey", "width", "scale"), [("FIRST", "pixels", 1.8), ("LoTSS", "width", 1.5)]
)
def test_a_large_source_is_downloaded_whole(server, first, survey, width, scale):
    size = 500
    server.sky = lambda ra, dec, side: galaxy(side=side, size=size * 1.8 / scale)
    table = Table({"ra": [150.0], "dec": [20.0], "LAS": [size]}, units={"LAS": "arcsec"})
    (row,) = rg.predict(first, table, survey=survey)
    assert int(server.queries[0][width]) * scale > size
    assert row["class"] and not row["flag_too_large"]


def write_racs_points(folder, smooths_noise):
    """Points with RACS-mid's 10" beam and 2" pixels, in files that state no beam."""
    rng, sigma = np.random.default_rng(0), 10 / 2 / FWHM_PER_SIGMA
    y, x = np.mgrid[:150, :150] - 74.5
    for number, peak in enumerate(np.geomspace(10, 1000, 6)):
        noise = gaussian_filter(rng.normal(size=x.shape), sigma * smooths_noise)
        pixels = peak * np.exp(-(x**2 + y**2) / 2 / sigma**2) + noise / noise.std()
        header = sky_header(150 + number, -20, 150)
        header.update(CDELT1=-2 / 3600, CDELT2=2 / 3600)
        del header["BMAJ"], header["BMIN"], header["SURVEY"]
        fits.writeto(folder / f"{number}.fits", np.float32(2e-4 * pixels), header)


@pytest.mark.parametrize("smooths_noise", [0.5**0.5, 1])
def test_points_in_a_wider_unstated_beam_get_no_class(first, tmp_path, smooths_noise):
    write_racs_points(tmp_path, smooths_noise)
    assert not any(rg.predict(first, tmp_path)["class"].tolist())


def test_a_beam_that_white_noise_hides_is_flagged_until_it_is_given(first, tmp_path):
    write_racs_points(tmp_path, smooths_noise=0)
    assumed = rg.predict(first, tmp_path)
    assert all(row["flag_assumed_scale"] or not row["class"] for row in assumed)
    assert not any(rg.predict(first, tmp_path, beam=10)["class"].tolist())


@pytest.mark.parametrize("is_clipped", [False, True])
def test_a_picture_with_a_given_scale_is_resampled_as_a_fits_image_is(first, tmp_path, is_clipped):
    fine = zoom(galaxy(signal_to_noise=30), 2)
    if is_clipped:
        fine = preprocessing.clip(fine[..., None], preprocessing.measure_noise(fine))[..., 0]
    levels = np.uint8(255 * (fine - fine.min()) / np.ptp(fine))
    Image.fromarray(levels[::-1]).save(tmp_path / "a.png")
    write_fits(tmp_path / "a.fits", np.float32(levels), CDELT1=-0.00025, CDELT2=0.00025)

    def embedding(name, **given):
        return rg.predict(first, tmp_path / name, embeddings=True, **given)["embedding"][0]

    expected = pytest.approx(embedding("a.fits"), abs=1e-3)
    assert embedding("a.png", pixel_scale=0.9, beam=5.4) == expected
    assert embedding("a.png", pixel_scale=1.8, beam=5.4) != expected
