"""A colour picture's file is stored as it is, and must read as its cutout would."""

import numpy as np
import pytest
import tensorflow as tf
from astropy.table import Table
from PIL import Image

import radgalkeras as rg
from radgalkeras.datasets.image_stream import ImageStream
from tests.helpers import cutout_of

FIELD, SIDE = 40, 58


def save_picture(path, height=80, width=80, **options):
    coarse = np.random.default_rng(height * width).integers(0, 256, (9, 9, 3), np.uint8)
    Image.fromarray(coarse).resize((width, height)).save(path, **options)
    return path


def stored_image(records):
    (record,) = tf.data.TFRecordDataset(list(map(str, records.shards)))
    return tf.train.Example.FromString(record.numpy()).features.feature["image"].bytes_list.value[0]


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
@pytest.mark.parametrize("shape", [(50, 50), (64, 64), (61, 71), (71, 60)])
def test_every_reader_gives_the_cutout(tmp_path, name, shape):
    path = save_picture(tmp_path / name, *shape)
    records = rg.build_records(path, tmp_path / "out", field=FIELD)
    cutout = cutout_of(path, SIDE)
    expected = cutout.pixels
    # An odd side's square may move towards the light, and is then packed anew.
    assert any(cutout.shift) == (shape == (71, 60))
    assert (stored_image(records) == path.read_bytes()) != any(cutout.shift)
    np.testing.assert_array_equal(records.images()[0], expected)

    stream = ImageStream(records, rg.Views(FIELD, FIELD), seed=0)
    ((image, _, _),) = stream.read(records.labels)
    assert stream.shrunk == 1
    margin = (len(expected) - len(image)) // 2
    np.testing.assert_array_equal(image, expected[margin:, margin:][: len(image), : len(image)])


@pytest.mark.parametrize("shape", [(200, 200), (41, 80)], ids=["wide", "narrow"])
def test_a_picture_far_from_the_cutouts_size_is_packed_anew(tmp_path, shape):
    path = save_picture(tmp_path / "a.jpg", *shape)
    records = rg.build_records(path, tmp_path / "out", field=FIELD)
    assert stored_image(records).startswith(b"\x89PNG")
    np.testing.assert_array_equal(records.images()[0], np.nan_to_num(cutout_of(path, SIDE).pixels))


def test_a_source_off_the_centre_is_cut_out(tmp_path):
    path = save_picture(tmp_path / "a.jpg")
    table = Table({"file": [str(path)], "x": [35.5], "y": [44.5]})
    records = rg.build_records(table, tmp_path / "out", field=FIELD, columns={"x": "x", "y": "y"})
    np.testing.assert_array_equal(records.images()[0], np.asarray(Image.open(path))[73:15:-1, 7:65])


@pytest.mark.parametrize(
    ("name", "pixels", "start"), [("a.jpg", "png", b"\x89PNG"), ("a.png", "jpeg", b"\xff\xd8")]
)
def test_the_format_that_is_asked_for_is_stored(tmp_path, name, pixels, start):
    path = save_picture(tmp_path / name)
    records = rg.build_records(path, tmp_path / "out", field=FIELD, pixels=pixels)
    assert stored_image(records).startswith(start)


def test_a_png_that_only_pillow_forgives_is_packed_anew(tmp_path):
    path = save_picture(tmp_path / "a.png")
    damaged = bytearray(path.read_bytes())
    damaged[-13] ^= 1  # In the last pixels' checksum.
    path.write_bytes(damaged)
    records = rg.build_records(path, tmp_path / "out", field=FIELD)
    assert tf.io.decode_png(stored_image(records)).shape == (SIDE, SIDE, 3)
