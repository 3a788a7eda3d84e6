import numpy as np
import pytest
from astropy.io import fits
from astropy.nddata import Cutout2D
from astropy.table import Table
from astropy.wcs import WCS

import radgalkeras as rg
from tests.helpers import python, write_fits
from tfrecords_builder.cutouts.cutting import mosaic_band
from tfrecords_builder.cutouts.mosaics import MosaicReader
from tfrecords_builder.imaging.simulate import sky_header
from tfrecords_builder.imaging.source import Source

TURN = np.radians(35)
PROJECTIONS = {
    "plain": {},
    "galactic": {"CTYPE1": "GLON-SIN", "CTYPE2": "GLAT-SIN", "CRPIX1": -900},
    "B1950": {"RADESYS": "FK4", "EQUINOX": 1950.0},
    "rotated": {
        "PC1_1": np.cos(TURN),
        "PC1_2": -np.sin(TURN),
        "PC2_1": np.sin(TURN),
        "PC2_2": np.cos(TURN),
    },
    "across RA 0": {"CRVAL1": 0.0},
    "compressed": {},
}


def write_positions(path, positions):
    columns = {
        "id": np.arange(len(positions)),
        "ra_deg": positions.icrs.ra.deg,
        "dec": positions.icrs.dec.deg,
    }
    Table(columns).write(path)
    return path


def assert_equal_to_cutout2d(mosaic, image, wcs, folder):
    rng = np.random.default_rng(0)
    height, width = image.shape
    x, y = rng.uniform(-0.4, width - 0.6, 40), rng.uniform(-0.4, height - 0.6, 40)
    x[:2], y[:2] = (0.1, width - 1.1), (0.1, height - 1.1)
    positions = wcs.pixel_to_world(x, y)
    table = write_positions(folder / "t.csv", positions)
    records = rg.build_records(table, folder / "out", mosaic=mosaic, field=50)
    assert len(records) == 40
    for row, cutout in zip(records.index["id"], records.images(), strict=True):
        expected = Cutout2D(image, positions[int(row)], 72, wcs, mode="partial").data
        np.testing.assert_array_equal(cutout[..., 0], expected.astype(np.float32))
    return records


@pytest.mark.parametrize("kind", PROJECTIONS)
def test_cutouts_equal_astropys(tmp_path, kind):
    image = np.random.default_rng(0).normal(size=(200, 300)).astype(np.float32)
    image[::7, ::5] = np.nan
    header = sky_header(150, 60, 300)
    header.update(PROJECTIONS[kind])
    hdus = [fits.PrimaryHDU(image[None, None], header)]
    if kind == "compressed":
        packed = fits.CompImageHDU(image, header, compression_type="GZIP_1", quantize_level=0)
        hdus = [fits.PrimaryHDU(), packed]
    fits.HDUList(hdus).writeto(tmp_path / "m.fits")
    records = assert_equal_to_cutout2d(tmp_path / "m.fits", image, WCS(header), tmp_path)
    assert (records.manifest.pixel_scale, records.manifest.beam) == (1.8, [5.4, 5.4])


@pytest.mark.parametrize(
    "name", ["lotss/P205+55_test_cutout-mosaic.fits", "astroquery/magpis.fits"]
)
@pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyWarning")
def test_real_cutouts_equal_astropys(real_data, tmp_path, name):
    image, header = fits.getdata(real_data / "fits" / name, header=True)
    assert_equal_to_cutout2d(real_data / "fits" / name, image, WCS(header).celestial, tmp_path)


def test_each_source_comes_from_the_mosaic_that_covers_it_best(tmp_path):
    rng = np.random.default_rng(0)
    south, north = rng.normal(size=(2, 400, 400)).astype(np.float32) + np.reshape(
        [100, 200], (2, 1, 1)
    )
    south[230:] = np.nan
    write_fits(tmp_path / "m" / "south.fits", south, 150, 20)
    write_fits(tmp_path / "m" / "north.fits", north, 150, 20.1)  # 200 pixels higher.
    rows = "south,150,19.95\nsouth's blank edge,150,20.03\nnorth,150,20.15\nfar,330,-20\nnone,,\n"
    (tmp_path / "t.csv").write_text("id,ra,dec\n" + rows)
    records = rg.build_records(
        tmp_path / "t.csv", tmp_path / "out", mosaic=tmp_path / "m", field=50
    )
    levels = dict(
        zip(records.index["id"], records.images().mean(axis=(1, 2, 3)).round(), strict=True)
    )
    assert levels == {"south": 100, "south's blank edge": 200, "north": 200}
    assert [entry["reason"] for entry in records.manifest.skipped] == [
        "off the mosaic",
        "no position",
    ]


def test_a_mosaic_larger_than_a_cap_on_memory(tmp_path):
    pytest.importorskip("resource")
    side = 200_000
    header = fits.PrimaryHDU(np.zeros((1, 1), np.float32), sky_header(150, 20, side)).header
    header.update(NAXIS1=side, NAXIS2=side)
    with (tmp_path / "m.fits").open("wb") as file:
        start = file.write(header.tostring().encode())
        file.seek(start + 4 * (side // 2) * (side + 1))
        file.write(np.array(7, ">f4").tobytes())
        file.truncate(start + 4 * side**2)  # Sparse, so it takes no room on disk.
    (tmp_path / "t.csv").write_text("ra,dec\n150,20\n")
    code = """import resource, sys, radgalkeras as rg
resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9,) * 2)
print(rg.build_records(*sys.argv[1:3], mosaic=sys.argv[3]).images().sum())"""
    assert python(code, tmp_path / "t.csv", tmp_path / "out", tmp_path / "m.fits") == "7.0\n"


def test_mosaics_with_one_name_are_read_one_after_the_other(tmp_path):
    files = [write_fits(tmp_path / str(ra) / "mosaic.fits", ra=ra) for ra in (150, 160, 170)]
    reader = MosaicReader([tmp_path])
    locations = reader.locate([Source("a", ra, 20) for ra in (150, 160, 150, 160)], 10)
    in_order = [places[0].file for places in sorted(locations, key=mosaic_band)]
    assert in_order == [files[0], files[0], files[1], files[1]]
    assert reader.input_files(locations) == set(files)


def test_a_mosaic_needs_a_wcs(tmp_path):
    fits.writeto(tmp_path / "m.fits", np.ones((9, 9)))
    (tmp_path / "t.csv").write_text("ra,dec\n150,20\n")
    with pytest.raises(rg.InputError, match=r"m\.fits: it has no celestial WCS"):
        rg.build_records(tmp_path / "t.csv", tmp_path / "out", mosaic=tmp_path / "m.fits")
