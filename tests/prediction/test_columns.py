"""The columns on which an astronomer selects."""

import numpy as np
import pytest
from astropy import units
from astropy.table import Table

import radgalkeras as rg
from tests.helpers import galaxy, point_source, write_fits
from tfrecords_builder.imaging.simulate import NOISE


@pytest.fixture
def double():
    """Two points of 200 and 100 sigma, 10.8 arcseconds apart."""
    return point_source(200, at=(0.5, 2.5)) + point_source(100, at=(0.5, -3.5), noise=0)


def test_measurements_have_known_values_and_units_in_any_unit(first, double, tmp_path):
    files = [
        write_fits(tmp_path / "jy.fits", double),
        write_fits(tmp_path / "mjy.fits", 1000 * (double + 0.01), BUNIT="mJy/beam"),
    ]
    rg.predict(first, files, tmp_path / "out.ecsv")
    result = Table.read(tmp_path / "out.ecsv")
    for name, value, unit in (
        ("size", 10.8 + 5.4, units.arcsec),
        ("peak", 200 * NOISE, units.Jy / units.beam),
        ("flux", 300 * NOISE, units.Jy),
        ("snr", 200, None),
    ):
        assert result[f"measured_{name}"].tolist() == pytest.approx([value] * 2, rel=0.12)
        assert result[f"measured_{name}"].unit == unit


def test_a_point_is_measured_without_its_neighbour(first, tmp_path):
    image = point_source(100) + point_source(300, at=(0, 20), noise=0)
    (row,) = rg.predict(first, [write_fits(tmp_path / "pair.fits", image)])
    measured = row["measured_size"], row["measured_flux"] / NOISE
    assert measured == pytest.approx((5.4, 100), rel=0.05)


def test_what_cannot_be_measured_is_empty(first, double, tmp_path):
    files = [
        write_fits(tmp_path / "counts.fits", double, BUNIT="counts"),
        write_fits(tmp_path / "noise.fits", galaxy(signal_to_noise=0)),
        tmp_path / "missing.fits",
    ]
    result = rg.predict(first, files)
    assert result["measured_flux"].mask.all()
    assert result["measured_snr"].mask.tolist() == [False, True, True]
    assert "measured_snr" not in rg.predict(first, files, measure=False).colnames


def test_each_flag_has_a_boolean_column(first, tmp_path):
    images = {
        "good": galaxy(),
        "point": point_source(50),
        "holed": np.where(np.arange(150) < 90, np.nan, galaxy()),
        "cut": np.where(np.arange(150) < 55, np.nan, galaxy()),
    }
    files = [write_fits(tmp_path / f"{name}.fits", image) for name, image in images.items()]
    result = rg.predict(first, [*files, tmp_path / "missing.fits"])
    names = [name for name in result.colnames if name.startswith("flag_")]
    assert {result[name].dtype for name in names} == {np.dtype(bool)}
    assert [[name[5:] for name in names if row[name]] for row in result] == [
        [],
        ["unresolved"],
        ["blank_centre"],
        ["partly_blank"],
        ["no_image"],
    ]
