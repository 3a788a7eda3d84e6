"""What the table says of a sky with known answers, and what becomes of bad input."""

import shutil

import numpy as np
import pytest
from astropy import units
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS
from PIL import Image

import radgalkeras as rg
from radgalkeras.cataloguing import classifying
from tests.builder.finding.skies import blob, double, noise
from tests.cataloguing.conftest import DOUBLES, JANSKYS, PIXEL, POINTS, SIDE, at, write_mosaic
from tfrecords_builder.imaging.simulate import sky_header

WCS_OF_SKY = WCS(sky_header(150, -20, SIDE))


def write_picture(path, sky):
    Image.fromarray(np.uint8(np.where(sky > 3, sky, 0).clip(0, 50) * 5)).save(path)
    return path


def test_each_galaxy_has_one_row_with_its_class_and_measures(galaxies):
    assert len(galaxies) == len(set(galaxies["id"])) == len(DOUBLES) + len(POINTS)
    for x, y in DOUBLES:
        row = at(galaxies, x, y)
        assert (row["class"], row["n_components"], row["flag"]) == ("FRII", 2, "")
        assert row["flux"] == pytest.approx(320 * JANSKYS, rel=0.06)
        assert row["size"] == pytest.approx(33 * PIXEL, rel=0.1)
        assert row["position_angle"] == pytest.approx(90, abs=3)
        assert row["x_min"] < x - 15 and row["x_max"] > x + 15 and row["y_min"] < y < row["y_max"]
    for x, y in POINTS:
        row = at(galaxies, x, y)
        position = SkyCoord(row["ra"], row["dec"], unit="deg")
        assert position.separation(WCS_OF_SKY.pixel_to_world(x, y)).arcsec < 4 * row["ra_error"]
        assert position.separation(SkyCoord(row["id"], unit=("hourangle", "deg"))).arcsec < 0.2
        assert row["flux"] == pytest.approx(30 * JANSKYS, abs=3 * row["flux_error"])
        assert row["snr"] == pytest.approx(30, rel=0.15) and row["class"] == "compact"
    assert (galaxies["flux"].unit, galaxies["size"].unit) == (units.Jy, units.arcsec)


@pytest.mark.parametrize("suffix", ["csv", "ecsv", "fits", "vot", "parquet"])
def test_predict_takes_the_table_in_each_format(suffix, mosaic, model, galaxies, tmp_path):
    out = tmp_path / "deep" / f"galaxies.{suffix}"
    rg.catalogue(mosaic, out, model=model)
    again = rg.predict(model, out)
    assert list(again["id"]) == list(galaxies["id"])
    assert list(again["class"] == "FRII") == list(galaxies["class"] == "FRII")
    assert model.digest.encode() in out.read_bytes()


@pytest.mark.parametrize("is_picture", [False, True])
def test_build_records_and_review_take_the_table_from_another_folder(
    is_picture, sky, mosaic, model, tmp_path, monkeypatch
):
    image = write_picture(tmp_path / "sky.png", sky) if is_picture else mosaic
    out = tmp_path / "tables" / "galaxies.fits"
    table = rg.catalogue(image, out, model=model, pixel_scale=PIXEL, beam=3 * PIXEL)
    monkeypatch.chdir(tmp_path.parent)
    records = rg.build_records(out, tmp_path / "records")
    assert sorted(records.index["id"]) == sorted(table["id"])
    chosen = rg.review(model, out, tmp_path / "review.html").table
    assert sorted(chosen["id"]) == sorted(table["id"])


@pytest.mark.parametrize("name", ["sky.png", "sky.jpg"])
def test_a_picture_has_boxes_in_its_own_row_order(name, sky, model, galaxies, tmp_path):
    picture, out = write_picture(tmp_path / name, sky), tmp_path / "out.csv"
    table = rg.catalogue(picture, out, model=model, pixel_scale=PIXEL, beam=3 * PIXEL)
    assert len(table) == len(galaxies) and table["ra"].mask.all() and table["dec"].mask.all()
    row = at(table, *DOUBLES[1])
    rows, columns = np.nonzero(sky[:100, 200:] > 3)
    expected = [200 + columns.min(), 200 + columns.max(), rows.min(), rows.max()]
    assert list(row["x_min", "x_max", "y_min", "y_max"]) == pytest.approx(expected, abs=2)
    assert row["class"] == "FRII" and table["flux"].unit is None
    assert rg.predict(model, out)["class"][row.index] == "FRII"


def test_four_axes_compression_other_units_and_a_blank_edge(mosaic, model, galaxies, tmp_path):
    pixels, header = fits.getdata(mosaic, header=True)
    header.update(BUNIT="mJy/beam", CTYPE3="FREQ", CTYPE4="STOKES")
    pixels = 1000 * pixels
    pixels[:, 342:] = np.nan
    fits.CompImageHDU(pixels[None, None], header).writeto(tmp_path / "odd.fits.fz")
    table = rg.catalogue(tmp_path / "odd.fits.fz", model=model)
    assert np.array(table["flux"]) == pytest.approx(np.array(galaxies["flux"]), rel=0.1)
    assert at(table, 340, 340)["flag_partly_blank"] and not at(table, 256, 256)["flag_partly_blank"]


def test_angles_are_on_the_sky_however_the_image_is_turned(model, tmp_path):
    cos, sin = np.cos(np.radians(30)), np.sin(np.radians(30))
    cards = {"PC1_1": cos, "PC1_2": -sin, "PC2_1": sin, "PC2_2": cos, "BMAJ": 0.003}
    wcs = WCS(sky_header(150, -20, SIDE) + fits.Header(cards))
    along_x = wcs.pixel_to_world(100, 100).position_angle(wcs.pixel_to_world(101, 100)).deg % 180
    pixels = noise(SIDE) + double(SIDE, 100, 100) + blob(SIDE, 250, 250, 300, length=6)
    file = write_mosaic(tmp_path / "turned.fits", pixels, BPA=along_x, **cards)
    table = rg.catalogue(file, model=model)
    assert at(table, 100, 100)["position_angle"] == pytest.approx(along_x, abs=3)
    point = at(table, 250, 250)
    assert point["flux"] == point["peak"] == pytest.approx(300 * JANSKYS, rel=0.02)


def test_an_artefact_is_flagged_and_has_no_class(model, tmp_path):
    pixels = noise(SIDE) + blob(SIDE, 100, 100, 5000) + blob(SIDE, 100, 125, 30, 12, 3)
    table = rg.catalogue(write_mosaic(tmp_path / "bright.fits", pixels), model=model)
    row = at(table, 100, 125)
    assert row["flag_artefact"] and "artefact" in row["flag"] and row["class"] == ""
    assert not at(table, 100, 100)["flag_artefact"]


def test_measurements_weigh_the_models_answer(model, tmp_path, monkeypatch):
    chances = {"FRI": 0.0, "FRII": 0.6, "bent": 0.0, "compact": 0.3, "resolved": 0.1}

    def answer(classifier, cutouts, *_, **__):
        row = [chances[name] for name in classifier.classes]
        return {
            "probabilities": np.tile(row, (len(cutouts), 1)),
            "flags": np.full(len(cutouts), ""),
        }

    monkeypatch.setattr(classifying, "answer_framed", answer)
    pixels = noise(SIDE) + double(SIDE, 80, 80) + blob(SIDE, 300, 80, 100, 12, 6)
    pixels += blob(SIDE, 80, 300, 7, 12, 6) + blob(SIDE, 300, 300, 500, 3.6, 3.6)
    table = rg.catalogue(write_mosaic(tmp_path / "sky.fits", pixels), model=model)
    lobes, disc, faint, small = (at(table, x, y) for y in (80, 300) for x in (80, 300))
    assert (lobes["p_FRII"], lobes["p_resolved"]) == pytest.approx((0.6, 0.4), abs=1e-4)
    assert (disc["p_FRII"], disc["p_compact"]) == pytest.approx((3 / 7, 0), abs=1e-4)
    assert 0 < faint["p_FRII"] < 0.25 and faint["class"] == "resolved"
    assert (small["p_FRII"], small["p_compact"]) == pytest.approx((0, 0.75), abs=1e-4)


@pytest.mark.parametrize("pixels", [noise(90), np.full((90, 90), np.nan)], ids=["noise", "blank"])
@pytest.mark.parametrize("suffix", ["csv", "fits"])
def test_an_empty_sky_gives_a_table_with_no_rows(pixels, suffix, model, galaxies, tmp_path):
    out = tmp_path / f"out.{suffix}"
    table = rg.catalogue(write_mosaic(tmp_path / "empty.fits", pixels), out, model=model)
    assert table.colnames == galaxies.colnames and len(table) == len(Table.read(out)) == 0


def test_a_list_of_components_is_joined(run, mosaic, tmp_path):
    # Two lobes; a double that is listed once, between its lobes; a point; and one off the mosaic.
    x, y = np.transpose([(113, 128), (143, 128), (300, 60), (256, 256), (900, 900)])
    ra, dec = WCS_OF_SKY.pixel_to_world_values(x, y)
    sizes = np.array([8, 8, 60, 5.4, 5.4]) / 3600
    names = ("Source_id", "Isl_id", "RA", "DEC", "Maj", "Min")
    Table([range(5), range(5), ra, dec, sizes, sizes], names=names).write(tmp_path / "list.fits")
    out = tmp_path / "out.ecsv"
    run("catalogue", mosaic, "--components", tmp_path / "list.fits", "--out", out)
    table, listed = Table.read(out), Table.read(tmp_path / "out.components.ecsv")
    found = [at(table, *place) for place in (*DOUBLES, POINTS[0])]
    assert len(table) == 3 and [row["components"] for row in found] == ["0, 1", "2", "3"]
    assert [row["flux"] / JANSKYS for row in found] == pytest.approx([320, 320, 30], rel=0.1)
    assert list(listed["galaxy"].filled("")) == [*(found[n]["id"] for n in (0, 0, 1, 2)), ""]


def test_a_list_from_another_field_is_refused(mosaic, model):
    with pytest.raises(rg.InputError, match="none of the `components` lies on the mosaics"):
        rg.catalogue(mosaic, model=model, components=Table({"ra": [200.5], "dec": [40.0]}))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.fits --out a.csv", "missing.fits: no such file"),
        ("text.fits --out a.csv", "cannot use the mosaic text.fits"),
        ("sky.png --out a.csv", "give --pixel-scale and --beam"),
        ("sky.png --out a.csv --pixel-scale 2", "give --beam"),
        ("sky.png --out a.csv --pixel-scale 2 --beam 600", "its beam spans"),
        ("colour.png --out a.csv --pixel-scale 2 --beam 6", "in colour"),
        ("mosaic.fits --out a.txt", "cannot tell the format"),
        ("mosaic.fits --out mosaic.fits --overwrite", "is also an input"),
        ("mosaic.fits --out text.fits --components text.fits --overwrite", "is also an input"),
        ("mosaic.fits --out b.csv", "b.csv.html already exists"),
        ("mosaic.fits --out a.csv --model galaxy-zoo", "for colour pictures"),
    ],
)
def test_bad_input_is_named_and_nothing_is_lost(
    arguments, message, run, sky, mosaic, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    shutil.copy(mosaic, tmp_path)
    write_picture(tmp_path / "sky.png", sky)
    write_picture(tmp_path / "colour.png", np.dstack([sky, sky, 0 * sky]))
    for name in ("text.fits", "b.csv.html"):
        (tmp_path / name).write_text("the user's own")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert message in run("catalogue", *arguments.split(), status=1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
