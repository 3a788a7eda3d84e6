"""Cells, units and metadata on their way from an input, through `result_table`, into a file."""

import csv

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import MaskedColumn, QTable, Table
from astropy.time import Time
from astropy.units import arcmin, mJy

from radgalkeras.prediction.result_table import result_table
from radgalkeras.reports.table_file import write_table
from tfrecords_builder.catalogue.inputs import read_catalogue
from tfrecords_builder.catalogue.tables import cells
from tfrecords_builder.catalogue.tables.table_file import read_table
from tfrecords_builder.cutouts.files import FileReader

every_format = pytest.mark.parametrize("suffix", ["csv", "ecsv", "fits", "vot", "parquet"])


def passed_through(inputs, out, **answers):
    sources, table = read_catalogue(inputs, FileReader())
    result = result_table(table, [source.id for source in sources], answers)
    result.meta["model"] = "first é"
    write_table(result, out)
    return read_table(out, {})


@every_format
def test_measurements_in_a_csv_become_numbers_and_codes_stay_text(tmp_path, suffix):
    (tmp_path / "t.csv").write_text("id,n,flux,code,version\na,1,20.000,12E3,1.10\nb,,0.125,7,2.25")
    back = passed_through(tmp_path / "t.csv", tmp_path / f"out.{suffix}")
    assert cells.texts(back["code"]) + cells.texts(back["version"]) == ["12E3", "7", "1.10", "2.25"]
    if suffix == "csv":
        assert cells.texts(back["flux"]) == ["20.000", "0.125"]
    else:
        assert (back["flux"].tolist(), back["n"].tolist()) == ([20, 0.125], [1, None])


@every_format
def test_times_arrays_coordinates_and_units(tmp_path, suffix):
    place = SkyCoord([10, 11], [20, 21], unit="deg")
    times = Time(["2020-01-05T10:00:00.125", "2021-01-05T00:00:00.000"])
    inputs = QTable({"id": ["a", "b"], "at": place.fk4, "size": [1, 2] * arcmin, "seen": times})
    inputs["aper"] = np.arange(6.0).reshape(2, 3) * mJy
    inputs["gappy"] = MaskedColumn(np.int8([-128, 0]), mask=[False, True])
    inputs["day"] = np.array(["2020-01-05", "2020-01-06"], "datetime64[D]")
    out = tmp_path / f"out.{suffix}"
    back = passed_through(inputs, out, flag_big=np.array([True, False]), flux=[3, 4] * mJy)

    sources = read_catalogue(out, FileReader()).sources
    np.testing.assert_allclose([each[1:4] for each in sources], [[10, 20, 60], [11, 21, 120]])
    seen = back["seen"] if isinstance(back["seen"], Time) else Time(cells.texts(back["seen"]))
    assert abs(seen - times).sec.max() < 1e-6
    last = back["aper_2"] if suffix == "csv" else back["aper"][:, 2]
    assert (cells.numbers(last).tolist(), last.unit, back["flux"].unit) == ([2, 5], mJy, mJy)
    assert cells.texts(back["gappy"]) == ["-128", ""]
    assert cells.texts(back["flag_big"]) == ["True", "False"]
    assert cells.texts(back["day"]) == ["2020-01-05", "2020-01-06"]


@every_format
def test_a_display_format_rounds_nothing(tmp_path, suffix):
    inputs = Table({"id": ["a"], "flux": [1.23456789]})
    inputs["flux"].format, inputs["flux"].meta = "5.2f", {"precision": "2", "width": 5}
    back = passed_through(inputs, tmp_path / f"out.{suffix}")
    assert cells.numbers(back["flux"]).tolist() == [1.23456789]


@pytest.mark.parametrize("suffix", ["ecsv", "fits", "vot", "parquet"])
@pytest.mark.parametrize("rows", [0, 1])
def test_metadata_is_kept(tmp_path, suffix, rows):
    meta = {"model": "radio", "threshold": 4.5, "mosaics_searched": ["a/" * 30, "b.fits"]}
    table = Table({"id": ["a"], "flux": [1.0] * mJy}, meta=meta)[:rows]
    write_table(table, tmp_path / f"t.{suffix}")
    back = read_table(tmp_path / f"t.{suffix}", {})
    assert all(text in str(back.meta) for text in ("radio", "4.5", "a/" * 30, "b.fits"))
    assert (len(back), back["flux"].unit, table.meta) == (rows, mJy, meta)


def test_a_csv_holds_no_formula(tmp_path):
    texts = ["=1+1", "'=1", "\t@a", "-a", "-00 30 00", "'tis"]
    write_table(Table({"id": texts, "+x": range(6)}, meta={"model": "=m"}), tmp_path / "t.csv")
    header, *rows = csv.reader((tmp_path / "t.csv").read_text().splitlines())
    assert (header, rows[0][2]) == (["id", "'+x", "model"], "'=m")
    assert [row[0] for row in rows] == ["'=1+1", "''=1", "'\t@a", "'-a", "-00 30 00", "'tis"]
    assert read_table(tmp_path / "t.csv", {})["id"].tolist() == texts


@every_format
def test_a_catalogue_of_a_picture_and_a_mosaic_is_read_back(tmp_path, suffix):
    table = Table({"id": ["a", "b"], "file": ["sky.png", "sky.fits"], "class": ["FRI", ""]})
    for name in ("ra", "dec"):
        table[name] = MaskedColumn([0, 10.5], mask=[True, False], unit="deg")
    table.update({"x": [40.5, 3], "y": [7.125, 4], "p_FRI": [0.9, 0.5], "beam": [0.1, 1] * arcmin})
    table.update({name: [1, 2] for name in ("x_min", "x_max", "y_min", "y_max")})
    write_table(table, tmp_path / f"t.{suffix}")
    a, b = read_catalogue(tmp_path / f"t.{suffix}", FileReader()).sources
    assert (a.file, a.pixel, a.beam, a.is_guess) == (tmp_path / "sky.png", (40.5, 7.125), 6, True)
    assert (a.has_position, b.ra, b.pixel, b.label) == (False, 10.5, None, "")


@every_format
def test_the_images_of_a_stack_are_found_again(tmp_path, suffix):
    np.save(tmp_path / "stack.npy", np.ones((2, 9, 9)))
    passed_through(tmp_path / "stack.npy", tmp_path / f"t.{suffix}")
    sources = read_catalogue(tmp_path / f"t.{suffix}", FileReader()).sources
    assert [(each.id, each.stack_item) for each in sources] == [
        ("stack-0", ("", 0)),
        ("stack-1", ("", 1)),
    ]


@every_format
def test_an_old_equinox_is_not_forgotten(tmp_path, suffix):
    old = SkyCoord([150.125], [-0.325], unit="deg").fk4
    inputs = Table({"ra": old.ra.deg, "dec": old.dec.deg})
    inputs["ra"].description = "Right ascension (B1950)"
    passed_through(inputs, tmp_path / f"t.{suffix}")
    (source,) = read_catalogue(tmp_path / f"t.{suffix}", FileReader()).sources
    assert (source.ra, source.dec) == pytest.approx((150.125, -0.325))
