import gzip

import numpy as np
import pytest
from astropy.io import fits
from PIL import Image

from tests.helpers import cutout_of, galaxy, write_fits
from tfrecords_builder.imaging.preprocessing import fit_square
from tfrecords_builder.imaging.simulate import NOISE, sky_header
from tfrecords_builder.util import limits

IMAGE = galaxy()


def stored_forms(folder):
    header = sky_header(150, 20, 150)
    yield write_fits(folder / "double.fits", IMAGE.astype(float))
    yield write_fits(folder / "axes.fits", IMAGE[None, None], CTYPE3="FREQ", CTYPE4="STOKES")
    stokes = {"CTYPE3": "STOKES", "CRVAL3": 3, "CDELT3": -1, "CRPIX3": 1}
    yield write_fits(folder / "stokes.fits", np.stack([-IMAGE, -IMAGE, IMAGE]), **stokes)
    (folder / "packed.fits.gz").write_bytes(gzip.compress((folder / "axes.fits").read_bytes()))
    yield folder / "packed.fits.gz"
    scaled = fits.ImageHDU(IMAGE.copy(), header)
    scaled.scale("int32", bscale=1e-10)
    compressed = fits.CompImageHDU(IMAGE, header, compression_type="GZIP_1", quantize_level=0)
    table = fits.BinTableHDU(np.zeros(2, [("a", "f")]))
    for name, hdus in {
        "scaled": [scaled],
        "compressed": [compressed],
        "later": [table, fits.ImageHDU(IMAGE, header)],
    }.items():
        fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(folder / f"{name}.fits")
        yield folder / f"{name}.fits"
    wordy = header.copy()
    wordy.extend([("HISTORY", "a long story")] * 1000)
    fits.writeto(folder / "wordy.fits", IMAGE, wordy)
    yield folder / "wordy.fits"


def test_every_stored_form_gives_the_same_cutout(tmp_path):
    for path in stored_forms(tmp_path):
        cutout = cutout_of(path)
        np.testing.assert_allclose(cutout.pixels[..., 0], IMAGE, atol=1e-9, err_msg=path.name)
        assert (cutout.ra, cutout.dec, cutout.pixel_scale) == pytest.approx((150, 20, 1.8))


def test_every_truncated_form_gives_a_reason(tmp_path):
    for path in list(stored_forms(tmp_path)):
        whole = path.read_bytes()
        for length in (0, 100, 2880, len(whole) // 2):
            path.write_bytes(whole[:length])
            assert cutout_of(path).startswith(f"{path.name}: ")


def test_the_last_beam_in_history_counts(tmp_path):
    header = sky_header(150, 20, 150)
    del header["BMAJ"]
    header["HISTORY"] = "AIPS   CLEAN BMAJ=  9.0000E-03 BMIN=  9.0000E-03 BPA=   0.00"
    header["HISTORY"] = "AIPS   CLEAN BMAJ=  2.0000E-03 BMIN=  1.0000E-03 BPA=   0.00"
    fits.writeto(tmp_path / "a.fits", IMAGE, header)
    assert cutout_of(tmp_path / "a.fits").beam == pytest.approx((7.2, 3.6))


def test_the_cutout_follows_the_catalogued_position(tmp_path):
    path = write_fits(tmp_path / "a.fits")
    north = cutout_of(path, 40, ra=150, dec=20 + 30 * 1.8 / 3600 + 1e-6)
    np.testing.assert_array_equal(north.pixels[..., 0], IMAGE[85:125, 55:95])
    assert "off the image, 60.0' from its centre" in cutout_of(path, ra=150, dec=21)


@pytest.mark.parametrize(
    ("image", "cards", "cause"),
    [
        (IMAGE * 0, {}, "blank image"),
        (np.where(np.arange(150) < 90, np.nan, IMAGE), {}, "blank at the source's position"),
        (np.stack([IMAGE] * 4), {"CTYPE3": "FREQ"}, "a cube with 4 planes along FREQ"),
        (IMAGE, {"CDELT2": 0.001}, "not square"),
        (IMAGE, {"CTYPE1": "RA---XYZ", "CRPIX1": 3}, "WCS is invalid"),
    ],
)
def test_unusable_images_name_the_cause(tmp_path, image, cards, cause):
    assert cause in cutout_of(write_fits(tmp_path / "a.fits", image, **cards))


@pytest.mark.parametrize("marker", [-99, -999, -3e38])
def test_a_marker_for_missing_pixels_is_blank(tmp_path, marker):
    is_missing = np.arange(150) < 20
    cutout = cutout_of(write_fits(tmp_path / "a.fits", np.where(is_missing, marker, IMAGE)))
    np.testing.assert_array_equal(cutout.pixels[..., 0], np.where(is_missing, np.nan, IMAGE))


def test_a_clipped_image_with_a_negative_floor_has_no_marker(tmp_path):
    image = np.where(IMAGE > 3 * NOISE, IMAGE, 0) - 1
    np.testing.assert_array_equal(
        cutout_of(write_fits(tmp_path / "a.fits", image)).pixels[..., 0], image
    )


@pytest.mark.parametrize("label", ["FRI", "FRII"])
def test_masked_sky_is_empty_and_not_blank(tmp_path, label):
    image = galaxy(label)
    path = write_fits(tmp_path / "a.fits", np.where(image > 3 * NOISE, image, np.nan))
    np.testing.assert_array_equal(cutout_of(path).pixels[..., 0], image * (image > 3 * NOISE))


def test_a_corner_of_bright_sky_stays_partly_blank(tmp_path):
    y, x = np.mgrid[:150, :150]
    image = np.where((x > 65) & (y > x - 8), IMAGE + 100 * NOISE, np.nan)
    np.testing.assert_array_equal(
        cutout_of(write_fits(tmp_path / "a.fits", image)).pixels[..., 0], image
    )


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA", "P", "I;16"])
def test_a_grey_picture_in_any_mode(tmp_path, mode):
    levels = np.arange(256, dtype=np.uint8).reshape(16, 16)
    deep = Image.fromarray(levels.astype(np.uint16) * 257)
    (deep if mode == "I;16" else Image.fromarray(levels).convert(mode)).save(tmp_path / "a.png")
    np.testing.assert_array_equal(cutout_of(tmp_path / "a.png").pixels, levels[::-1, :, None])


def test_what_must_be_decoded_whole_has_a_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "DECODED_PIXELS", 100)
    Image.new("L", (20, 20)).save(tmp_path / "a.png")
    list(stored_forms(tmp_path))
    for name in ("a.png", "packed.fits.gz", "compressed.fits"):
        assert "the limit is 100" in cutout_of(tmp_path / name)


# The pixel scale and major beam in arcseconds, or the cause of refusal.
REAL = {
    "1904-66_SIN.fits": (240, 864),
    "cube1.fits": "a cube with 4 planes along FREQ",
    "first_cutout_server.fits": (1.8, 5.4),
    "magpis.fits": (2, 6.2),
    "nvas.imfits": (1.056, 8.551),
    "galaxy0002.fits": (np.nan, 6.4),
    "P205+55-mosaic.fits": (1.5, 6),
    "P205+55_test_cutout-mosaic.fits": (1.5, 6),
    "SB56659.RACS_0940-04.beam17.round3-0000-image.sub.fits": (2.5, 18.262),
    "S311.fits": (0.6, 9.6),
    "200_033.655+000.710_0.2900_0030.76.fits": "blank image",
}


@pytest.mark.filterwarnings("ignore:Invalid .BLANK. keyword")
def test_real_odd_files(real_data):
    paths = sorted((real_data / "fits").glob("*/*"))
    assert len(paths) == 18
    for path in paths:
        cutout, expected = cutout_of(path, 10), REAL.get(path.name, (1.8, 5.4))
        if isinstance(expected, str):
            assert expected in cutout
            continue
        assert (cutout.pixel_scale, cutout.beam[0]) == pytest.approx(expected, 1e-3, nan_ok=True)
        whole = fits.getdata(path).squeeze().astype(np.float32)
        top, left = (np.array(whole.shape) - 10) // 2
        np.testing.assert_array_equal(
            cutout.pixels[..., 0], whole[top : top + 10, left : left + 10]
        )


@pytest.mark.parametrize("side", [85, 301])
def test_moving_an_odd_image_towards_its_light_keeps_its_digest(tmp_path, side):
    pixels = np.random.default_rng(0).standard_normal((side, side), np.float32)
    pixels[side // 2 + 2, side // 2 + 2] = 1000
    cutout = cutout_of(write_fits(tmp_path / "a.fits", pixels))
    unmoved = cutout._replace(pixels=fit_square(pixels[..., None], 214), shift=(0, 0))
    assert cutout.shift == (1, 1) and cutout.digest == unmoved.digest
