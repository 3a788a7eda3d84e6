"""g, r and i FITS images become one colour picture, whatever their layout, unit and grid."""

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from astropy.visualization import make_lupton_rgb
from astropy.wcs import WCS

import radgalkeras as rg
from tests.helpers import cutout_of, sources_of, write_fits
from tfrecords_builder.cutouts.bands.colour_image import sdss_colours
from tfrecords_builder.cutouts.cutting import Place, files_in
from tfrecords_builder.cutouts.opening import given_facts, open_image
from tfrecords_builder.util.errors import UnusableImage

PEAKS = {"u": 0.1, "g": 0.9, "r": 2.0, "i": 3.0, "z": 4.0}  # Nanomaggies in an SDSS pixel.
SIDE, RA, DEC = 96, 150.0, 20.0


def grid(scale=0.396, turn=0.0, shift=(0, 0), mirror=False, side=SIDE):
    wcs = WCS(naxis=2)
    wcs.wcs.ctype, wcs.wcs.crval = ["RA---TAN", "DEC--TAN"], [RA, DEC]
    wcs.wcs.crpix = np.add(shift, (side + 1) / 2)
    cos, sin = np.cos(np.radians(turn)), np.sin(np.radians(turn))
    wcs.wcs.cd = np.array([[-cos, sin], [sin, cos]]) * [-1 if mirror else 1, 1] * scale / 3600
    return wcs


def light(band, wcs=None, side=SIDE):
    """A red galaxy with a blue knot 6" east and 4" north, as nanomaggies in an SDSS pixel."""
    ra, dec = (wcs or grid()).pixel_to_world_values(*np.mgrid[:side, :side][::-1])
    east, north = 3600 * (ra - RA) * np.cos(np.radians(DEC)), 3600 * (dec - DEC)
    knot = np.exp(-((east - 6) ** 2 + (north - 4) ** 2) / 2) * (0.5 if band == "g" else 0.2)
    return np.float32(PEAKS[band] * np.exp(-(east**2 + 3 * north**2) / 12) + knot)


@np.errstate(all="ignore")
def expected(wcs=None):
    i, r, g = (light(band, wcs) for band in "irg")
    return make_lupton_rgb(i, 1.176 * r, 1.818 * g, stretch=0.4, Q=8)


def header_of(wcs=None, **cards):
    header = (wcs or grid()).to_header()
    header.update({"BUNIT": "nanomaggy"} | cards)
    return header


def write_bands(folder, pattern="a_{}.fits", bands="gri", change=lambda pixels: pixels, **cards):
    for band in bands:
        path = folder / pattern.replace("{}", band)
        path.parent.mkdir(parents=True, exist_ok=True)
        fits.writeto(path, change(light(band)), header_of(**cards))
    return folder / pattern.replace("{}", "r")


def write_cube(path, bands="gri", **cards):
    fits.writeto(path, np.array([light(band) for band in bands]), header_of(**cards))
    return path


def assert_shows_the_galaxy(path, levels=1, wcs=None, **given):
    with open_image(path, given_facts(**given)) as image:
        pixels = image[:, :]
    inner = (slice(16, -16),) * 2
    np.testing.assert_allclose(pixels[inner], expected(wcs)[inner], atol=levels)


def refusal(path, **given):
    with pytest.raises(UnusableImage) as error, open_image(path, given_facts(**given)) as image:
        image[:, :]
    return str(error.value)


@pytest.mark.parametrize(
    ("pattern", "name"),
    [
        ("a_{}.fits", "a"),
        ("frame-{}-003918-3-0213.fits.bz2", "frame-003918-3-0213"),
        ("{}_NGC5.fits", "NGC5"),
        ("M 51 SDSS{}.fit", "M 51"),
        ("{}/a.fits", "a"),
        ("{}-band/a_{}.fits", "a"),
    ],
)
def test_a_file_a_band_is_one_source(tmp_path, pattern, name):
    write_bands(tmp_path / "spiral", pattern, "ugriz")
    (source,) = sources_of(tmp_path)
    assert (source.id, source.label) == (name, "spiral")
    assert_shows_the_galaxy(source.file)
    files = sorted(tmp_path.rglob("*.fit*"))
    assert [each.file for each in sources_of(files)] == [source.file]
    assert files_in([[Place(source.file)]]) == set(files)  # So none can be written over.


@pytest.mark.parametrize(
    "names", [["a_I", "a_R"], ["a_I", "a_Q", "a_U"], [f"s_{n}" for n in "abcdefghi"]]
)
def test_letters_that_are_no_bands_are_left_alone(tmp_path, names):
    for name in names:
        write_fits(tmp_path / f"{name}.fits")
    assert [source.id for source in sources_of(tmp_path)] == names
    assert cutout_of(tmp_path / f"{names[-1]}.fits").pixels.shape[-1] == 1


@pytest.mark.parametrize(
    ("bands", "cards", "given"),
    [
        ("gri", {"BANDS": "gri"}, {}),
        ("irg", {"FILTERS": "i, r, g"}, {"bands": "gri"}),
        ("ugriz", {f"BAND{n}": band for n, band in enumerate("ugriz")}, {}),
        ("rig", {f"FILTER{n}": f"SDSS {band}" for n, band in enumerate("rig", 1)}, {}),
        ("zirg", {}, {"bands": "z,i,r,g"}),
    ],
)
def test_a_cube_is_read_in_its_own_order(tmp_path, bands, cards, given):
    assert_shows_the_galaxy(write_cube(tmp_path / "a.fits", bands, **cards), **given)


def test_a_pixels_level_does_not_depend_on_the_others():
    flux = np.array([[0.0, 0.1, 1.0, 1e4]])
    bands = {"i": flux, "r": flux / 1.176, "g": flux / 1.818}
    levels = np.floor(25.5 * np.arcsinh(20 * flux) / np.arcsinh(0.8)).clip(max=255)
    np.testing.assert_allclose(sdss_colours(bands), np.dstack([levels] * 3), atol=1)


def test_a_bare_array_with_its_bands_last(tmp_path):
    fits.writeto(path := tmp_path / "a.fits", np.dstack([light(band) for band in "gri"]))
    assert_shows_the_galaxy(path, bands="gri", zero_point=22.5, pixel_scale=0.396)


def test_an_extension_a_band(tmp_path):
    parts = [fits.ImageHDU(np.ones((SIDE, SIDE)), header_of(), "R_VAR")]
    parts += [fits.ImageHDU(light(band), header_of(), band) for band in "irg"]
    fits.HDUList([fits.PrimaryHDU(), *parts]).writeto(path := tmp_path / "a.fits")
    assert_shows_the_galaxy(path)


@pytest.mark.parametrize(
    ("units_a_nanomaggy", "sky", "cards", "given"),
    [
        (1, 0.7, {}, {}),
        (1, 0, {"NMGY": 0.005}, {}),  # As in SDSS's frames, which are already calibrated.
        (3.631, 0, {"BUNIT": "uJy/pixel"}, {}),
        (3.631e-3, 0, {"BUNIT": "MJY"}, {}),
        (0.98512, 0, {"BUNIT": "MJy/sr"}, {}),
        (200, 1150, {"BUNIT": "ADU", "NMGY": 0.005}, {}),
        (200, 1150, {"BUNIT": "", "FLUX20": 2000.0}, {}),
        (1000, 30, {"BUNIT": "count", "MAGZERO": 30.0}, {"zero_point": 22.5}),
        (100, 0, {"BUNIT": "", "FLUXMAG0": 1e11}, {}),
        (10, 500, {"BUNIT": "counts"}, {"zero_point": 25}),
    ],
)
def test_units_and_sky_levels_change_nothing(tmp_path, units_a_nanomaggy, sky, cards, given):
    path = write_bands(tmp_path, change=lambda pixels: pixels * units_a_nanomaggy + sky, **cards)
    assert_shows_the_galaxy(path, **given)


def test_each_band_may_have_its_own_zero_point(tmp_path):
    for band, gain in zip("gri", (1, 10, 100), strict=True):
        path = write_bands(
            tmp_path, bands=band, change=lambda pixels, by=gain: by * pixels, BUNIT=""
        )
    assert_shows_the_galaxy(path, zero_point=[22.5, 25, 27.5])


def test_finer_pixels_show_the_same_surface_brightness(tmp_path):
    fine = grid(scale=0.262)
    for band in "gri":
        pixels = light(band, fine) * (0.262 / 0.396) ** 2
        fits.writeto(tmp_path / f"a_{band}.fits", pixels, header_of(fine))
    assert_shows_the_galaxy(tmp_path / "a_r.fits", levels=2, wcs=fine)
    assert cutout_of(tmp_path / "a_r.fits").pixel_scale == pytest.approx(0.262)


def test_bands_on_other_grids_are_laid_over_r(tmp_path):
    write_bands(tmp_path, bands="r")
    shifted, turned = grid(shift=(3.4, -7.7)), grid(0.3, turn=37, mirror=True, side=140)
    fits.writeto(tmp_path / "a_g.fits", light("g", shifted), header_of(shifted))
    pixels = light("i", turned, side=140) * (0.3 / 0.396) ** 2
    fits.writeto(tmp_path / "a_i.fits", pixels, header_of(turned))
    assert_shows_the_galaxy(tmp_path / "a_r.fits")
    pixels = cutout_of(tmp_path / "a_r.fits").pixels
    assert np.isnan(pixels[:7]).all() and np.isfinite(pixels[9:80, 20:80]).all()
    red, _, blue = pixels[58, 32]  # The knot, with north up and east to the left.
    assert blue > 2 * red > 0


def test_what_is_ambiguous_is_refused(tmp_path):
    assert "`bands='gri'`" in refusal(write_cube(tmp_path / "1.fits"))
    assert "3 planes, and `bands` names 5" in refusal(tmp_path / "1.fits", bands="ugriz")
    assert "g, r, z but no i" in refusal(write_cube(tmp_path / "2.fits", "grz", BANDS="grz"))
    assert "g, r, z but no i" in refusal(write_bands(tmp_path, "3_{}.fits", "grz"))
    assert "`zero_point`" in refusal(write_bands(tmp_path, "4_{}.fits", BUNIT="counts"))
    assert "5_g.fits: its header says" in refusal(write_bands(tmp_path, "5_{}.fits", FILTER="r"))
    assert "asinh" in refusal(write_bands(tmp_path, "6_{}.fits", BSOFTEN=200.0))
    fits.writeto(tmp_path / "7.fits", np.array([light(band) for band in "gri"]))
    assert "`pixel_scale`" in refusal(tmp_path / "7.fits", bands="gri", zero_point=22.5)


@pytest.mark.parametrize(
    ("pixels", "header", "words"),
    [
        (light("i"), header_of(CRVAL1=151.0), "i band shows another part of the sky"),
        (light("i"), header_of(grid(scale=1.0)), "regrid"),
        (light("i")[1:], fits.Header({"BUNIT": "nMgy"}), "cannot be aligned"),
        (0 * light("i"), header_of(), "i band is blank"),
    ],
)
def test_a_band_that_does_not_fit_is_refused(tmp_path, pixels, header, words):
    fits.writeto(tmp_path / "a_i.fits", pixels, header)
    assert words in refusal(write_bands(tmp_path, bands="gr"), pixel_scale=0.396)


@pytest.mark.parametrize("given", [{"bands": "grz"}, {"zero_point": [25, 25]}, {"zero_point": -3}])
def test_impossible_options_are_refused(given):
    with pytest.raises(rg.InputError, match=next(iter(given))):
        given_facts(**given)


@pytest.mark.parametrize("place", ["images", "mosaic"])
def test_records_hold_the_picture(tmp_path, place):
    write_bands(tmp_path / "in")
    table = Table({"id": ["a"], "ra": [RA], "dec": [DEC]})
    records = rg.build_records(table, tmp_path / "out", **{place: tmp_path / "in"})
    assert (records.manifest.pixels, records.manifest.pixel_scale) == ("png", 0.396)
    np.testing.assert_allclose(records.images()[0], expected(), atol=1)


def test_stray_colour_is_left_out_of_float_records(tmp_path):
    write_bands(tmp_path / "in")
    for number in range(2):
        write_fits(tmp_path / "in" / f"{number}.fits", ra=number)
    records = rg.build_records(tmp_path / "in", tmp_path / "out")
    assert records.manifest.channels == 1
    assert [entry["id"] for entry in records.manifest.skipped] == ["a"]
