import h5py
import numpy as np
import pytest

import radgalkeras as rg
from tests.helpers import sources_of

IMAGES = np.random.default_rng(0).normal(size=(10, 16, 16)).astype(np.float32)
NUMBERS = np.arange(10) % 3
NAMES = ["FRI", "FRII", "bent"]


def labels_and_splits(inputs, **options):
    return [(source.label, source.split) for source in sources_of(inputs, **options)]


def save(path, arrays):
    """One file, or for .npy a folder with a file for each array."""
    if path.suffix == ".npz":
        np.savez(path, **arrays)
    elif path.suffix == ".h5":
        with h5py.File(path, "w") as file:
            file.update(arrays)
    else:
        path.mkdir()
        for name, values in arrays.items():
            np.save(path / name.replace("/", "_"), values)
    return path


@pytest.mark.parametrize("name", ["set.npz", "set.h5", "folder"])
@pytest.mark.parametrize(
    ("images", "labels"),
    [("x_{}", "y_{}"), ("{}_images", "{}_labels"), ("{}/X", "{}/Y"), ("images/{}", "labels/{}")],
)
def test_each_stack_has_its_own_labels_and_split(tmp_path, name, images, labels):
    arrays = {images.format("test"): IMAGES, labels.format("test"): np.eye(9)[NUMBERS + 1]}
    arrays |= {images.format("train"): IMAGES, labels.format("train"): NUMBERS[:, None]}
    expected = [(str(n + 1), "test") for n in NUMBERS] + [(str(n), "train") for n in NUMBERS]
    assert labels_and_splits(save(tmp_path / name, arrays)) == expected


def test_pixels_names_and_positions_reach_the_records(tmp_path):
    arrays = {"images": IMAGES, "masks": IMAGES, "ans": [*NUMBERS[:9], -1], "classes": NAMES}
    arrays |= {"ra": np.arange(10.0), "dec": np.ones(10)}
    records = rg.build_records(save(tmp_path / "set.h5", arrays), tmp_path / "records")
    order = np.argsort(records.index["id"])
    assert (records.classes, records.labels[order].tolist()) == (NAMES, arrays["ans"])
    assert records.index["position"][order, 0].tolist() == list(range(10))
    np.testing.assert_array_equal(records.images()[order, ..., 0], IMAGES)


def test_labels_given_beside_their_stack_are_no_source(tmp_path):
    folder = save(tmp_path / "set", {"images": IMAGES[:3], "labels": NAMES, "fr": [1, 2, 2]})
    assert [source.label for source in sources_of(sorted(folder.iterdir()))] == NAMES
    chosen = sources_of(folder / "images.npy", columns={"label": "fr"})
    assert [(source.label, source.stack_item) for source in chosen[1:]] == [
        ("2", ("", 1)),
        ("2", ("", 2)),
    ]


def test_folders_label_arrays_that_have_no_labels(tmp_path):
    save(tmp_path / "FRI", {"one": IMAGES[0], "two": IMAGES[1:3]})
    read = [(source.id, source.label) for source in sources_of(tmp_path)]
    assert read == [("one", "FRI"), ("two-0", "FRI"), ("two-1", "FRI")]


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"x": IMAGES, "y": NUMBERS[:9]}, r"x has 10 images, but y has the shape \(9,\)"),
        ({"x": IMAGES, "y": NUMBERS + 1, "classes": NAMES}, "y holds class 3"),
        ({"x": IMAGES, "y": np.array([{}] * 10)}, "pickled"),
        ({"y": NUMBERS}, "no array of numbers with the shape of an image"),
    ],
)
def test_arrays_that_do_not_fit_are_refused(tmp_path, arrays, cause):
    with pytest.raises(rg.InputError, match=f"set.npz: .*{cause}"):
        sources_of(save(tmp_path / "set.npz", arrays))


def test_a_group_for_each_galaxy(tmp_path):
    arrays = {}
    for number, split in enumerate(["train", "valid", "test"]):
        arrays[f"data_{number}/Img"] = IMAGES[number]
        arrays[f"data_{number}/Label_literature"] = number
        arrays[f"data_{number}/Split_literature"] = split
    expected = [("0", "train"), ("1", "validation"), ("2", "test")]
    assert labels_and_splits(save(tmp_path / "set.h5", arrays)) == expected
