import numpy as np
import pytest
from astropy.io import fits

from tests.helpers import cutout_of
from tfrecords_builder.cutouts.opening import open_image
from tfrecords_builder.imaging.simulate import sky_header

NOISE = np.random.default_rng(0).normal(size=(130, 170)).astype(np.float32)


def write_tiled(path, image, *others, cards=None, **options):
    header = sky_header(150, 20, len(image))
    tiled = fits.CompImageHDU(image, header, **options)
    tiled.header.update(cards or {})
    fits.HDUList([fits.PrimaryHDU(), *others, tiled]).writeto(path)
    return path


def assert_read_as_by_astropy(path):
    expected = fits.getdata(path, "COMPRESSED_IMAGE").squeeze().astype(np.float32)
    with open_image(path) as image:
        np.testing.assert_array_equal(image[:, :], expected)
        np.testing.assert_array_equal(image[31:129, 50:51], expected[31:129, 50:51])


@pytest.mark.parametrize("method", ["RICE_1", "GZIP_1", "GZIP_2"])
@pytest.mark.parametrize("dithering", [-1, 1, 2])
@pytest.mark.parametrize("tile", [(1, 170), (32, 50), (130, 170)])
def test_rounded_tiles_equal_astropys(tmp_path, method, dithering, tile):
    image = NOISE.copy()
    image[:32, :] = np.nan  # Whole tiles, which cannot be rounded.
    image[70, 3:9], image[90, 20:60] = np.nan, 0
    options = {"quantize_method": dithering, "dither_seed": 9990, "tile_shape": tile}
    assert_read_as_by_astropy(
        write_tiled(tmp_path / "a.fz", image, compression_type=method, **options)
    )


@pytest.mark.parametrize("method", ["RICE_1", "GZIP_2", "HCOMPRESS_1"])
@pytest.mark.parametrize("kind", ["u1", "i2", "u2", "i4", "f8"])
def test_every_type_of_number_equals_astropys(tmp_path, method, kind):
    levels = (NOISE - NOISE.min()) * {"u1": 20, "u2": 6000}.get(kind, 3000)
    assert_read_as_by_astropy(
        write_tiled(tmp_path / "a.fz", levels.astype(kind), compression_type=method)
    )


def test_rows_in_several_blocks_and_planes(tmp_path):
    cube = np.stack([np.tile(NOISE, (3, 1)), 2 * np.tile(NOISE, (3, 1))])
    cards = {"CTYPE3": "STOKES", "CRVAL3": 0, "CRPIX3": 1}  # The second plane is Stokes I.
    path = write_tiled(tmp_path / "a.fz", cube, cards=cards, quantize_method=1)
    with open_image(path) as image:
        np.testing.assert_array_equal(image[200:, :], fits.getdata(path)[1, 200:])


def test_exact_floats_with_spare_axes_beside_a_mask(tmp_path):
    mask = fits.ImageHDU(np.ones(NOISE.shape, np.uint8), name="MASK")
    options = {"compression_type": "GZIP_2", "quantize_level": 0}
    with open_image(write_tiled(tmp_path / "a.fz", NOISE[None, None], mask, **options)) as image:
        np.testing.assert_array_equal(image[:, :], NOISE)


def test_scaled_integers_keep_their_blanks(tmp_path):
    levels = np.rint(100 * NOISE).astype(np.int16)
    levels[5] = -32768
    cards = {"BSCALE": 0.25, "BZERO": 3, "BLANK": -32768}
    with open_image(write_tiled(tmp_path / "a.fz", levels, cards=cards)) as image:
        np.testing.assert_array_equal(
            image[:, :], np.where(levels > -32768, levels / 4 + 3, np.nan)
        )


@pytest.mark.parametrize("method", ["RICE_1", "GZIP_1"])
def test_a_damaged_file_gives_a_reason(tmp_path, method):
    path = write_tiled(tmp_path / "a.fz", NOISE, compression_type=method)
    whole = path.read_bytes()
    path.write_bytes(whole[: len(whole) // 2])
    assert "truncated" in cutout_of(path)
    with_short_tile = bytearray(whole)
    table = whole.index(b"END     ", 2880) // 2880 * 2880 + 2880
    with_short_tile[table : table + 4] = (20).to_bytes(4)
    path.write_bytes(with_short_tile)
    assert "damaged" in cutout_of(path)
