"""The many ways in which real FITS files say where they are, and what their beam is."""

import bz2
import gzip
import lzma

import numpy as np
import pytest
from astropy.coordinates import BarycentricMeanEcliptic, SkyCoord
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS

from tests.helpers import cutout_of, galaxy
from tfrecords_builder.cutouts.formats.sky_grid import SkyGrid
from tfrecords_builder.cutouts.opening import open_image

IMAGE = galaxy(side=40, size=20)
RA, DEC = 150.125, -0.325
AXES = (
    {"CTYPE": "RA---SIN", "CRVAL": RA, "CDELT": -0.0005, "CRPIX": 20.5},
    {"CTYPE": "DEC--SIN", "CRVAL": DEC, "CDELT": 0.0005, "CRPIX": 20.5},
)
BEAM = {"BMAJ": 15 / 3600, "BMIN": 12 / 3600}


def header(numbers=(1, 2), **cards):
    sky = {
        f"{stem}{number}": value
        for number, axis in zip(numbers, AXES, strict=True)
        for stem, value in axis.items()
    }
    return fits.Header(sky | {"BUNIT": "JY/BEAM"} | cards)


def write(path, *hdus):
    fits.HDUList(list(hdus)).writeto(path)
    return path


def write_with_raw_cards(path, cards, dtype="float32"):
    """A file in which these cards, as typed, stand in place of any with the same keyword."""
    made = fits.PrimaryHDU(np.zeros(IMAGE.shape, dtype), header()).header
    lines = {card.keyword: card.image for card in made.cards}
    for number, card in enumerate(cards):
        keyword = card.partition("=")[0].strip().upper()
        lines[number if keyword.startswith("HISTORY") else keyword] = card
    text = "".join(line.ljust(80) for line in [*lines.values(), "END"])
    pixels = (IMAGE * 1e6).astype(np.dtype(dtype).newbyteorder(">")).tobytes()
    path.write_bytes(text.encode().ljust(2880) + pixels.ljust(3 * 2880, b"\0"))
    return path


def assert_in_place(path):
    """The centre, the scale and the direction of the axes are all read rightly."""
    cutout = cutout_of(path)
    assert (cutout.ra, cutout.dec, cutout.pixel_scale) == pytest.approx((RA, DEC, 1.8), abs=1e-5)
    with open_image(path) as image:
        x, y = image.grid.pixel_at(RA + 0.002, DEC + 0.005)
    assert (x, y) == pytest.approx((15.5, 29.5), abs=0.02)
    return cutout


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize(
    "cards",
    [
        ["CRVAL1  = 1.50125D+02", "CRVAL2  = -3.25d-1", "CDELT1  = -5D-4", "CDELT2  = 5.0D-04"],
        ["CDELT1  =", "CDELT2  =", "CD1_1   = -5.0D-04", "CD2_2   = 5.0D-04"],
        ["CUNIT1  = 'DEGREE'", "CUNIT2  = 'Degrees'"],
        ["CUNIT1  = 'DEG'", "CUNIT2  = DEG"],
        [
            *("CUNIT1  = 'ARCSEC'", "CUNIT2  = 'ARCSEC'", "CDELT1  = -1.8", "CDELT2  = 1.8"),
            *(f"CRVAL1  = {RA * 3600}", f"CRVAL2  = {DEC * 3600}"),
        ],
        ["BUNIT   = JY/BEAM / a comment", "CTYPE1  = RA---SIN", 'CTYPE2  = "DEC--SIN"'],
        ["CDELT1  =-0.0005", "CRVAL2  =-0.325 / deg", "CTYPE1  ='RA---SIN'"],
        ["CDELT1= -0.0005", "CRVAL1=150.125", "CRVAL2 = -0.325", "cdelt2  = 0.0005"],
        ["CDELT1  = '-0.0005'", "CRPIX2  = '20.5'", "EQUINOX = 'J2000'"],
        ["CTYPE1  = 'ra---sin'", "CTYPE2  = 'dec--sin'", "RADESYS = 'fk5'"],
        ["CTYPE1  = 'RA'", "CTYPE2  = 'Dec'", "RADESYS = 'J2000'"],
        ["EQUINOX = 0.0", "CDELT1  = -0.0005 deg"],
        ["CDELT1  = 1.0", "CDELT2  = 1.0", "PC1_1   = -0.0005", "PC2_2   = 0.0005"],
        [
            *("CUNIT1  = 'MAS'", "CUNIT2  = ' mas'", "CDELT1  = -1800", "CDELT2  = 1800"),
            *(f"CRVAL1  = {RA * 3.6e6}", f"CRVAL2  = {DEC * 3.6e6}"),
        ],
    ],
)
def test_cards_that_bend_the_standard(tmp_path, cards, dtype):
    assert (
        assert_in_place(write_with_raw_cards(tmp_path / "a.fits", cards, dtype)).unit == "JY/BEAM"
    )


AIPS = "HISTORY AIPS   CLEAN BMAJ=  1.5000E-03 BMIN=  1.5000E-03 BPA=   0.00"


@pytest.mark.parametrize(
    "cards",
    [
        ["BMAJ    = '0.00416667'", "BMIN    = '3.33333E-3'"],
        ["BMAJ    = 4.16667D-03", "BMIN    = 3.33333D-03", AIPS],
        ["CLEANBMJ= 0.00416667", "CLEANBMN= 0.00333333"],
        ["BMAJ    = -1.0", "HISTORY AIPS   CLEAN BMAJ= 4.16667E-03 BMIN= 3.33333E-03"],
        [AIPS, "HISTORY CONVL BMAJ= 15.0000 BMIN= 12.0000 BPA=  30.0/Output beam"],
        ["HISTORY CONVL BMAJ=  9.0 BMIN=  9.0", "HISTORY AIPS CLEAN BMAJ=.00416667 BMIN=.00333333"],
        [AIPS, "HISTORY > restoration: 15 by 12 (arcsec) at pa 30 (deg)"],
        ["HISTORY Beam used in restoration: 15.0 by 12.0 (arcsec)", "HISTORY > at pa 30 (deg)"],
        ["HISTORY RESTOR: Beam =  1.500E+01 x  1.200E+01 arcsec, pa =  3.000E+01 degrees"],
        ["BMAJ    = 15.0", "BMIN    = 12.0"],
        ["BMAJ    = '15arcsec'", "BMIN    = '0.2 ARCMIN'"],
        [AIPS, "HISTORY IMAGR BMAJ= 15.0 BMIN= 12.0", "HISTORY IMAGR BMAJ= 0.0 BMIN= 0.0"],
        [AIPS, "HISTORY CONVL  BMAJ=  15.0 /Output beam", "HISTORY CONVL  BMIN=  12.0"],
        ["HISTORY AIPS   CLEAN BMAJ=  4.16667D-03, BMIN=  3.33333D-03"],
        ["HISTORY Fitted beam used in restoration: 15 by", "HISTORY > 12 (arcsec) at pa 30"],
        ["HISTORY Restoring beam: 15 arcsec, 12 arcsec, 30 deg"],
    ],
)
def test_the_beam_in_each_programs_words(tmp_path, cards):
    path = write_with_raw_cards(tmp_path / "a.fits", cards)
    assert cutout_of(path).beam == pytest.approx((15, 12), rel=1e-5)


@pytest.mark.parametrize(
    ("cards", "angle"),
    [
        (["BMAJ    = 0.004", "BMIN    = 0.003", "BPA     = '-30.0'"], -30),
        (["BMAJ    = 0.003", "BMIN    = 0.004", "BPA     = -30.0"], 60),
        (["BMAJ    = 0.004", "BMIN    = 0.003"], np.nan),
        ([AIPS, "HISTORY CONVL BMAJ= 15.0 BMIN= 12.0 BPA= -30.0/Output beam"], -30),
        (["HISTORY restoration: 15.0 by 12.0 (arcsec)", "HISTORY > at pa -30 (deg)"], -30),
        (["HISTORY RESTOR: Beam =  1.5E+01 x  1.2E+01 arcsec, pa = -3.0E+01 degrees"], -30),
    ],
)
def test_the_beams_position_angle(tmp_path, cards, angle):
    with open_image(write_with_raw_cards(tmp_path / "a.fits", cards)) as image:
        assert image.beam_angle == pytest.approx(angle, nan_ok=True)


@pytest.mark.parametrize("spell", [str.upper, str.lower])
@pytest.mark.parametrize(("unit", "arcseconds"), [("arcsec", 1), ("DEGREES", 3600), (None, 1)])
def test_casas_table_gives_the_beam_of_total_intensity(tmp_path, unit, arcseconds, spell):
    stokes = header(CTYPE3="STOKES", CRVAL3=2, CDELT3=-1, CRPIX3=1)
    columns = {"BMAJ": np.array([9, 15]) / arcseconds, "BMIN": np.array([9, 12]) / arcseconds}
    columns |= {"BPA": [0.0, 30.0], "CHAN": [0, 0], "POL": [0, 1]}
    table = Table({spell(name): values for name, values in columns.items()})
    beams = fits.BinTableHDU(table, name="BEAMS")
    beams.columns["BMAJ"].unit = beams.columns["BMIN"].unit = unit
    path = write(tmp_path / "a.fits", fits.PrimaryHDU(np.stack([-IMAGE, IMAGE]), stokes), beams)
    with open_image(path) as image:
        assert (*image.beam, image.beam_angle) == pytest.approx((15, 12, 30))


@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
@pytest.mark.parametrize("place", [0, 1, 5])
def test_the_sky_is_found_among_masks_and_weights(tmp_path, place, pack):
    hdus = [
        fits.ImageHDU(np.ones(IMAGE.shape, np.float32)),
        fits.ImageHDU(np.ones(IMAGE.shape, np.uint8), header()),
        fits.ImageHDU(np.ones(IMAGE.shape, np.int16), header()),
        fits.ImageHDU(np.ones(IMAGE.shape, np.float32), header(BUNIT="")),
        fits.ImageHDU(np.ones(IMAGE.shape, np.float32), header(), name="WEIGHTS"),
    ]
    hdus.insert(place, fits.ImageHDU(IMAGE, header()))
    path = write(tmp_path / "a.fits", fits.PrimaryHDU(header=fits.Header(BEAM)), *hdus)
    path.write_bytes(pack(path.read_bytes()))
    cutout = assert_in_place(path)
    np.testing.assert_array_equal(cutout.pixels[..., 0], IMAGE)
    assert cutout.beam == pytest.approx((15, 12))


@pytest.mark.parametrize("dtype", ["float32", "int32"])
@pytest.mark.parametrize(("numbers", "spare"), [((2, 3), 2), ((1, 3), 1)])
def test_the_sky_axes_need_not_come_first(tmp_path, numbers, spare, dtype):
    pixels = (IMAGE * 1e6).astype(dtype)
    cards = header(numbers, **{f"CTYPE{3 - spare}": "FREQ", f"CUNIT{3 - spare}": "HZ"})
    path = write(tmp_path / "a.fits", fits.PrimaryHDU(np.expand_dims(pixels, spare), cards))
    np.testing.assert_array_equal(assert_in_place(path).pixels[..., 0], pixels)


def test_declination_may_be_the_first_axis(tmp_path):
    with open_image(write(tmp_path / "a.fits", fits.PrimaryHDU(IMAGE, header((2, 1))))) as image:
        assert image.centre == pytest.approx((RA, DEC))
        assert image.grid.pixel_at(RA, DEC + 0.005) == pytest.approx((29.5, 19.5), abs=0.01)


@pytest.mark.parametrize(
    ("letter", "frame"),
    [("E", BarycentricMeanEcliptic()), ("G", "galactic"), ("S", "supergalactic")],
)
def test_other_frames_become_right_ascension_and_declination(tmp_path, letter, frame):
    there = SkyCoord(RA, DEC, unit="deg").transform_to(frame).spherical
    cards = header(CTYPE1=f"{letter}LON-SIN", CTYPE2=f"{letter}LAT-SIN", RADESYS="ICRS")
    cards.update(CRVAL1=there.lon.deg, CRVAL2=there.lat.deg)
    with open_image(write(tmp_path / "a.fits", fits.PrimaryHDU(IMAGE, cards))) as image:
        assert image.centre == pytest.approx((RA, DEC), abs=1e-5)
        assert image.grid.pixel_at(RA, DEC) == pytest.approx((19.5, 19.5), abs=0.02)


def test_a_scale_without_a_position(tmp_path):
    cutout = cutout_of(write_with_raw_cards(tmp_path / "a.fits", ["CRVAL1  =", "CRPIX1  ="]))
    assert cutout.pixel_scale == pytest.approx(1.8) and np.isnan([cutout.ra, cutout.dec]).all()


@pytest.mark.parametrize("placeholder", [None, 0.0, 1.0])
def test_a_position_without_a_scale(tmp_path, placeholder):
    cards = header(CDELT1=placeholder, CDELT2=placeholder, **BEAM)
    if placeholder is None:
        del cards["CDELT1"], cards["CDELT2"]
    path = write(tmp_path / "a.fits", fits.PrimaryHDU(IMAGE, cards))
    cutout = cutout_of(path)
    assert (cutout.ra, cutout.dec) == (RA, DEC) and np.isnan(cutout.pixel_scale)
    catalogued = cutout_of(path, ra=RA + 0.001, dec=DEC)
    np.testing.assert_array_equal(catalogued.pixels[..., 0], IMAGE)


@pytest.mark.parametrize("projection", ["TAN", "SIN"])
@pytest.mark.parametrize("frame", [{}, {"EQUINOX": 2000.0}, {"RADESYS": "FK5"}])
@pytest.mark.parametrize(
    "scale",
    [
        {"CDELT1": -5e-4, "CDELT2": 5e-4},
        {"CD1_1": -4e-4, "CD1_2": 3e-4, "CD2_1": 3e-4, "CD2_2": 4e-4},
    ],
)
def test_a_plain_grid_is_the_one_that_astropy_parses(projection, frame, scale):
    cards = {"CTYPE1": f"RA---{projection}", "CTYPE2": f"DEC--{projection}", **frame, **scale}
    cards |= {"CRVAL1": 359.9, "CRVAL2": -71, "CRPIX1": 900, "CRPIX2": -300.5}
    expected = WCS(fits.Header(cards)).pixel_to_world([0, 140], [30, 99]).icrs
    found = SkyGrid(cards, (1, 2), (150, 150)).position_at([0, 140], [30, 99])
    np.testing.assert_allclose(found, [expected.ra.deg, expected.dec.deg], atol=1e-10, rtol=0)
