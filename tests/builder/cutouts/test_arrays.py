import tracemalloc

import h5py
import numpy as np
import pytest

from tests.helpers import cutout_of
from tfrecords_builder.cutouts.formats import array_file, raw_array
from tfrecords_builder.cutouts.formats.array_file import read_array
from tfrecords_builder.cutouts.formats.array_image import count_images
from tfrecords_builder.cutouts.opening import is_picture
from tfrecords_builder.util.errors import UnusableImage

RNG = np.random.default_rng(0)
FLOATS = RNG.normal(size=(5, 12, 12)).astype(np.float32)
COLOURS = RNG.integers(0, 255, (5, 12, 12, 3), np.uint8)


def write_hdf5(path, images, **storage):
    with h5py.File(path, "w") as file:
        file.create_dataset("set/images", data=images, **storage)
        file["ans"] = np.arange(len(images))
        file["names"] = ["a", "b"]
        file["label"], file["count"] = "FRI", 5
    return path, "set/images"


def write_npz(path, images, save=np.savez):
    save(path, y_train=np.eye(20), x_train=images)
    return path, "x_train"


def write_npy(path, images):
    np.save(path, images)
    return path, ""


STORES = {
    "npy": lambda folder, images: write_npy(folder / "a.npy", images),
    "Fortran order": lambda folder, images: write_npy(folder / "a.npy", np.asfortranarray(images)),
    "npz": lambda folder, images: write_npz(folder / "a.npz", images),
    "packed npz": lambda folder, images: write_npz(folder / "a.npz", images, np.savez_compressed),
    "HDF5": lambda folder, images: write_hdf5(folder / "a.h5", images),
    "packed HDF5": lambda folder, images: write_hdf5(folder / "a.h5", images, compression="gzip"),
}


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (FLOATS.astype(">f8"), FLOATS[..., None]),
        (FLOATS[..., None], FLOATS[..., None]),
        (FLOATS[:, None], FLOATS[..., None]),
        (COLOURS[..., 0], COLOURS[..., :1]),
        (COLOURS, COLOURS),
        (np.moveaxis(COLOURS, -1, 1) / 255, COLOURS),
    ],
)
def test_each_image_of_a_stack(tmp_path, monkeypatch, store, stored, expected):
    monkeypatch.setattr(array_file, "_READ_IN_PLACE_BYTES", 0)
    monkeypatch.setattr(raw_array, "_LONGEST_READ_BYTES", 100)
    path, name = STORES[store](tmp_path, stored)
    assert count_images(path) == {name: 5}
    for number in (4, 0):
        cutout = cutout_of(path, 10, stack_item=(name, number))
        np.testing.assert_allclose(cutout.pixels, expected[number, 1:11, 1:11], rtol=1e-6)
    assert cutout.is_picture == is_picture(path) == (expected.dtype == np.uint8)
    assert "holds 5 images" in cutout_of(path)
    assert "no image 5" in cutout_of(path, stack_item=(name, 5))


@pytest.mark.parametrize("image", [FLOATS[0], COLOURS[0]])
def test_a_file_of_one_image(tmp_path, image):
    path, _ = write_npy(tmp_path / "a.npy", image)
    np.testing.assert_array_equal(cutout_of(path).pixels, np.atleast_3d(image))


@pytest.mark.parametrize("store", ["npy", "packed npz", "packed HDF5"])
def test_a_stack_is_never_held_whole(tmp_path, store):
    images = np.zeros((2000, 64, 64), np.float32)
    images[:, 0, 0] = np.arange(2000)
    path, name = STORES[store](tmp_path, images)
    tracemalloc.start()
    try:
        cutout = cutout_of(path, stack_item=(name, 1999))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert cutout.pixels.max() == 1999 and peak < images.nbytes / 3


def test_a_changed_file_is_unpacked_again(tmp_path):
    for images in (FLOATS, FLOATS[1:]):
        path, name = STORES["packed npz"](tmp_path, images)
        np.testing.assert_array_equal(
            cutout_of(path, stack_item=(name, 0)).pixels[..., 0], images[0]
        )
    assert len(list((tmp_path / "cache").rglob("*.npy"))) == 1


def test_labels_are_read_whole(tmp_path):
    path, _ = write_hdf5(tmp_path / "a.h5", FLOATS)
    assert read_array(path, "ans").tolist() == [0, 1, 2, 3, 4]
    assert read_array(path, "names").tolist() == ["a", "b"]
    assert [read_array(path, name).tolist() for name in ("label", "count")] == ["FRI", 5]


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_nothing_is_unpickled(tmp_path, save):
    save(tmp_path / "a.npz", x=np.zeros((2, 9, 9), object), y=np.array([{}], object))
    assert count_images(tmp_path / "a.npz") == {}
    with pytest.raises(UnusableImage, match="pickled Python objects"):
        read_array(tmp_path / "a.npz", "y")


@pytest.mark.parametrize("store", STORES)
def test_a_truncated_file_gives_a_reason(tmp_path, store):
    path, name = STORES[store](tmp_path, FLOATS)
    whole = path.read_bytes()
    for length in (0, 20, len(whole) // 2):
        path.write_bytes(whole[:length])
        assert cutout_of(path, stack_item=(name, 4)).startswith(f"{path.name}: ")
