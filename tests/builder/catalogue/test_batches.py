import io
import pickle
import tarfile
from collections import Counter

import numpy as np
import pytest
from PIL import Image

import radgalkeras as rg
from tests.helpers import sources_of
from tfrecords_builder.util import limits

IMAGES = np.random.default_rng(0).integers(0, 255, (2, 16, 16), np.uint8)
IMAGES[IMAGES < 200] = 0  # Published batches are clipped.


def archive(path, **changes):
    batch = {
        "filenames": ["../a.png", np.str_("b.png")],
        "labels": [0, np.int64(1)],
        "data": list(IMAGES),
    }
    members = {"batches.meta": {"label_names": ["FR I", "FR II"]}, "../test_batch": batch | changes}
    with tarfile.open(path, "w:gz") as tar:
        for name, value in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(data := pickle.dumps(value, 3))
            tar.addfile(member, io.BytesIO(data))
    return path


def test_pixels_labels_and_split_arrive(tmp_path):
    records = rg.build_records(archive(tmp_path / "a.tar.gz"), tmp_path / "out")["test"]
    order = np.argsort(records.index["id"])
    np.testing.assert_array_equal(records.images()[order, ..., 0], IMAGES)
    assert [records.classes[label] for label in records.labels[order]] == ["FRI", "FRII"]


def test_no_code_runs(tmp_path):
    class MakesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    for data, cause in ((MakesAFile(), "asks to run"), (np.array([None]), "only numbers and text")):
        with pytest.raises(rg.InputError, match=cause):
            sources_of(archive(tmp_path / "a.tar.gz", data=data))
    assert not (tmp_path / "ran").exists()


def test_damaged_and_oversized_archives(tmp_path, monkeypatch):
    whole = archive(tmp_path / "a.tar.gz")
    (tmp_path / "cut.tgz").write_bytes(whole.read_bytes()[:400])
    with pytest.raises(rg.InputError, match="damaged"):
        sources_of(tmp_path / "cut.tgz")
    monkeypatch.setattr(limits, "ARCHIVE_BYTES", 100)
    with pytest.raises(rg.InputError, match="the limit is 100"):
        sources_of(whole)


@pytest.mark.parametrize(
    ("name", "labels", "test"),
    [
        ("frdeep_v1/FIRST_PNG_dataset.tar.gz", {"FRI": 264, "FRII": 336}, 50),
        ("frdeep_v2/NVSS.tar.gz", {"FRI": 269, "FRII": 389}, 198),
        ("mirabest/MiraBest_F_batches.tar.gz", {"FRI": 591, "FRII": 631, "hybrid": 34}, 157),
    ],
)
def test_published_archives(real_data, name, labels, test):
    sources = sources_of(real_data / "batches" / name)
    assert Counter(source.label for source in sources) == labels
    assert sum(source.split == "test" for source in sources) == test


def test_frdeep_batches_hold_the_published_pictures(real_data, tmp_path):
    records = rg.build_records(
        real_data / "batches" / "frdeep_v2" / "FIRST.tar.gz", tmp_path / "out"
    )
    picked = records[records.index["id"] == "3C 192"]
    with Image.open(real_data / "frdeep" / "published_png" / "FIRST" / "3C 192_II.png") as png:
        np.testing.assert_array_equal(picked.images()[0, ..., 0], png)
