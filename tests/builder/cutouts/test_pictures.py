import logging
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

import radgalkeras as rg
from tests.helpers import cutout_of, galaxy, write_fits
from tfrecords_builder.cutouts.cutting import mosaic_band, read_cutouts
from tfrecords_builder.cutouts.files import FileReader, images_under
from tfrecords_builder.cutouts.formats import picture
from tfrecords_builder.cutouts.opening import open_image
from tfrecords_builder.imaging.source import Source

LEVELS = np.arange(256, dtype=np.uint8).reshape(16, 16)


def write_deep_png(path, levels):
    """Pillow writes 16 bits only for plain grey."""
    height, width, channels = levels.shape
    colour_type = {1: 0, 2: 4, 3: 2, 4: 6}[channels]
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, height, 16, colour_type, 0, 0, 0),
        b"IDAT" + zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in levels)),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    return path


@pytest.mark.parametrize("suffix", [".tif", ".TIFF", ".webp", ".bmp", ".gif", ".pgm"])
def test_each_format_in_a_folder_is_read(tmp_path, suffix):
    Image.fromarray(LEVELS).save(tmp_path / f"a{suffix}", lossless=True)
    (path,) = images_under(tmp_path)
    np.testing.assert_array_equal(cutout_of(path).pixels, LEVELS[::-1, :, None])


def test_a_format_that_cannot_be_read_is_named(tmp_path, caplog):
    for name in ("a.heic", "b.fits.Z", "notes.txt"):
        (tmp_path / name).touch()
    with caplog.at_level(logging.WARNING):
        assert images_under(tmp_path) == []
    assert "Left out 2 images" in caplog.text and "a.heic" in caplog.text


def test_a_picture_of_several_frames_is_refused(tmp_path):
    Image.fromarray(LEVELS).save(tmp_path / "a.tif", append_images=[Image.fromarray(LEVELS.T)])
    assert "several frames" in cutout_of(tmp_path / "a.tif")


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(("step", "floor"), [(1, 0), (16, 0), (257, 0), (3, 30_000)])
def test_sixteen_bits_keep_their_range(tmp_path, channels, step, floor):
    deep = np.dstack([floor + step * LEVELS.astype(int)] * channels)
    if channels in (2, 4):
        deep[..., -1] = 65_535  # Opaque.
    cutout = cutout_of(write_deep_png(tmp_path / "a.png", deep))
    np.testing.assert_array_equal(cutout.pixels, LEVELS[::-1, :, None])


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("is_packed", [False, True])
def test_a_tiff_with_sixteen_bits_of_colour(tmp_path, order, is_packed):
    deep = np.dstack([LEVELS, LEVELS.T, LEVELS]).astype(int) * 3 + 100
    data = deep.astype(f"{order}u2").tobytes()
    data = zlib.compress(data) if is_packed else data
    tags = {256: 16, 257: 16, 258: 16, 259: 8 if is_packed else 1, 262: 2, 273: 200, 277: 3}
    tags[279] = len(data)
    start = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HIH", 42, 8, len(tags))
    entries = [struct.pack(f"{order}HHIH2x", tag, 3, 1, value) for tag, value in tags.items()]
    (tmp_path / "a.tif").write_bytes(b"".join([start, *entries]).ljust(200, b"\0") + data)
    with open_image(tmp_path / "a.tif") as image:
        np.testing.assert_array_equal(image[:, :], deep[::-1])


def test_a_grey_picture_stays_grey_through_lossy_compression(tmp_path):
    levels = np.uint8(np.clip(galaxy() / galaxy().max() * 230 + 20, 0, 255))
    Image.fromarray(levels).save(tmp_path / "grey.webp")
    Image.fromarray(np.dstack([levels, levels, levels // 2])).save(tmp_path / "yellow.webp")
    assert cutout_of(tmp_path / "grey.webp").pixels.shape[-1] == 1
    assert cutout_of(tmp_path / "yellow.webp").pixels.shape[-1] == 3


@pytest.mark.parametrize("mode", ["LA", "RGBA"])
def test_what_is_transparent_is_blank_unless_it_is_most_of_the_picture(tmp_path, mode):
    for faintest, expected in {32: np.where(LEVELS < 32, np.nan, LEVELS), 200: LEVELS}.items():
        layers = np.dstack([LEVELS, np.uint8(255 * (faintest <= LEVELS))])
        Image.fromarray(layers).convert(mode).save(tmp_path / "a.png")
        np.testing.assert_array_equal(cutout_of(tmp_path / "a.png").pixels[::-1, :, 0], expected)


def test_a_tiff_of_floats_holds_measurements(tmp_path):
    Image.fromarray(galaxy()[::-1]).save(tmp_path / "a.tif")
    records = rg.build_records(tmp_path / "a.tif", tmp_path / "out")
    assert records.manifest.pixels == "float"
    np.testing.assert_array_equal(cutout_of(tmp_path / "a.tif").pixels[..., 0], galaxy())


def test_many_sources_are_cut_from_one_decoding(tmp_path, monkeypatch):
    wide = np.random.default_rng(0).integers(0, 255, (60, 90), np.uint8)
    Image.fromarray(wide).save(file := tmp_path / "wide.png")
    decoded, decode = [], picture._decode
    monkeypatch.setattr(picture, "_decode", lambda path: decoded.append(path) or decode(path))
    pixels = [(20, 10), (70, 50), (95, 5)]
    sources = [Source(str(pixel), file=file, pixel=pixel) for pixel in pixels]
    locations = FileReader().locate(sources, 5)
    *cutouts, reason = read_cutouts(list(zip(sources, locations, strict=True)), 5)
    for (x, y), cutout in zip(pixels, cutouts, strict=False):
        np.testing.assert_array_equal(cutout.pixels[::-1, :, 0], wide[y - 2 : y + 3, x - 2 : x + 3])
    assert "(95, 5) is off the image of 90 by 60" in reason
    assert decoded == [file] and mosaic_band(locations[0]) == (str(file), 0)


def test_a_given_scale_and_beam_fill_in_only_what_files_leave_out(tmp_path, run):
    Image.fromarray(LEVELS).save(tmp_path / "a.png")
    expected = {"a.png": (2, [13, 13]), write_fits(tmp_path / "b.fits").name: (1.8, [5.4, 5.4])}
    for name, figures in expected.items():
        out = tmp_path / f"{name}.records"
        run("build-records", tmp_path / name, "--out", out, "--pixel-scale", 2, "--beam", 13)
        manifest = rg.load_records(out).manifest
        assert (manifest.pixel_scale, manifest.beam) == figures


@pytest.mark.parametrize("beam", [0, -1, np.nan, np.inf])
def test_a_beam_must_be_above_zero(tmp_path, beam):
    with pytest.raises(rg.InputError, match="arcseconds above zero"):
        rg.build_records(write_fits(tmp_path / "a.fits"), tmp_path / "out", beam=beam)


def test_a_beam_in_degrees_is_refused(tmp_path):
    with pytest.raises(rg.InputError, match="give both in arcseconds"):
        rg.build_records(tmp_path / "a.png", tmp_path / "out", beam=0.0015, pixel_scale=1.8)
