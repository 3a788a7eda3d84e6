import json
import shutil
from collections import Counter

import numpy as np
import pytest
import tensorflow as tf
from astropy.io import fits
from astropy.table import Table
from PIL import Image

import radgalkeras as rg
from tests.helpers import content, galaxy, python, write_fits
from tfrecords_builder.records import writer
from tfrecords_builder.records.reader import join_records
from tfrecords_builder.util import parallel


def test_plain_tensorflow_reads_the_records(table, records_folder):
    rows = {row["id"]: row for row in Table.read(table)}
    shards = [str(path) for path in records_folder.glob("*.tfrecord")]
    for record in tf.data.TFRecordDataset(shards):
        feature = tf.train.Example.FromString(record.numpy()).features.feature
        row = rows.pop(feature["id"].bytes_list.value[0].decode())
        image = np.frombuffer(feature["image"].bytes_list.value[0], "<f4").reshape(150, 150)
        np.testing.assert_array_equal(image, fits.getdata(table.parent / row["file"]))
        assert feature["label"].int64_list.value == [["FRI", "FRII"].index(row["label"])]
        assert feature["position"].float_list.value == pytest.approx([row["ra"], row["dec"]])
        assert feature["size"].float_list.value == pytest.approx([row["size"]])
    assert not rows


def test_manifest(records_folder):
    manifest = json.loads((records_folder / "manifest.json").read_text())
    assert manifest["format_version"] == 3
    assert (manifest["pixel_scale"], manifest["beam"]) == (1.8, [5.4, 5.4])
    assert manifest["counts"]["test"] == {"FRI": 18, "FRII": 18}
    assert manifest["counts"]["validation"] == {"FRI": 8, "FRII": 8}


@pytest.mark.parametrize(("pixels", "peak"), [("float", 1), ("png", 255), ("jpeg", 255)])
def test_npz_holds_mnist_style_arrays(table, records, tmp_path, pixels, peak):
    rg.build_records(table, tmp_path, pixels=pixels, npz=True)
    with np.load(tmp_path / "arrays.npz") as arrays:
        assert arrays["x_train"].shape == (68, 150, 150, 1)
        assert arrays["y_validation"].sum(axis=0).tolist() == [8, 8]
        error = np.abs(arrays["x_test"] / peak - records["test"].arrays()[0])
    # Float records lose their slight background, which moves a few pixels across the clip.
    assert np.quantile(error, 0.999) <= {"float": 0, "png": 1.001 / 255, "jpeg": 0.15}[pixels]


def test_row_order_and_workers_change_nothing(table, records_folder, tmp_path, monkeypatch):
    monkeypatch.setattr(parallel, "_WORTH_WORKERS", 1)
    Table.read(table)[::-1].write(tmp_path / "reversed.csv")
    rg.build_records(tmp_path / "reversed.csv", tmp_path / "out", images=table.parent)
    assert content(tmp_path / "out").items() <= content(records_folder).items()


def test_many_shards_read_back_alike(table, records, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "SHARD_BYTES", 500_000)
    sharded = rg.build_records(table, tmp_path)
    assert len(sharded.shards) > 20
    np.testing.assert_array_equal(sharded.images(), records.images())


def test_a_large_image_keeps_a_margin_for_rotation(tmp_path):
    large, small = galaxy(side=300), galaxy(side=40, size=30)
    files = [write_fits(tmp_path / "a.fits", large), write_fits(tmp_path / "b.fits", small, 10)]
    records = rg.build_records(files, tmp_path / "out")
    images = dict(zip(records.index["id"], records.images()[..., 0], strict=True))
    np.testing.assert_array_equal(images["a"], large[43:257, 43:257])
    np.testing.assert_array_equal(images["b"], np.pad(small, 87, constant_values=np.nan))
    assert records.arrays()[0].shape == (2, 150, 150, 1)


def test_bad_images_are_skipped_without_moving_the_split(table, records, tmp_path):
    folder = shutil.copytree(table.parent, tmp_path / "galaxies")
    (folder / "SIM000000.fits").unlink()
    (folder / "SIM000001.fits").write_bytes((folder / "SIM000001.fits").read_bytes()[:9000])
    (folder / "SIM000002.fits").write_text("<html>")
    with fits.open(folder / "SIM000003.fits", "update") as hdus:
        hdus[0].data[:] = np.nan
    built = rg.build_records(folder / table.name, tmp_path / "out")
    reasons = [entry["reason"] for entry in built.manifest.skipped]
    for reason, cause in zip(
        reasons, ["No such file", "truncated", "not a FITS", "blank"], strict=True
    ):
        assert cause in reason
    splits = dict(zip(records.index["id"], records.index["split"], strict=True))
    assert len(built) == 116
    assert built.index["split"].tolist() == [splits[name] for name in built.index["id"]]


def test_folders_name_splits_and_classes_and_pictures_keep_their_values(tmp_path):
    rng = np.random.default_rng(0)
    pictures = {}
    for number in range(18):
        folder = tmp_path / "in" / ("Test" if number < 6 else "train") / "abc"[number % 3]
        folder.mkdir(parents=True, exist_ok=True)
        pictures[f"{number}"] = rng.integers(10, 200, (32, 32, 3), np.uint8)
        Image.fromarray(pictures[f"{number}"]).save(folder / f"{number}.PNG")
    (folder / "._0.PNG").write_text("what macOS leaves")
    records = rg.build_records(tmp_path / "in", tmp_path / "out")
    assert records.manifest.pixels == "png" and not records.manifest.skipped
    assert records.manifest.counts["test"] == {"a": 2, "b": 2, "c": 2}
    for name, image in zip(records.index["id"], records.arrays()[0], strict=True):
        np.testing.assert_array_equal(image, pictures[name][::-1])


def test_fits_and_pictures_mix_only_when_asked(tmp_path):
    write_fits(tmp_path / "in" / "a.fits")
    Image.fromarray(np.eye(20, dtype=np.uint8)).save(tmp_path / "in" / "b.png")
    with pytest.raises(rg.InputError, match="mixes FITS"):
        rg.build_records(tmp_path / "in", tmp_path / "out")
    assert not (tmp_path / "out").exists()
    assert len(rg.build_records(tmp_path / "in", tmp_path / "out", pixels="png")) == 2


def test_a_slip_in_a_label_is_named(table, tmp_path):
    (tmp_path / "t.csv").write_text(table.read_text().replace("FRII", "FRIII", 1))
    with pytest.raises(rg.InputError, match="'FRIII' is given only to SIM000001"):
        rg.build_records(tmp_path / "t.csv", tmp_path / "out", images=table.parent)
    kept = rg.build_records(
        tmp_path / "t.csv", tmp_path / "out", images=table.parent, classes=["fr1", "fr2"]
    )
    assert (len(kept), kept.classes) == (119, ["FRI", "FRII"])


def test_placeholder_positions_are_named(tmp_path):
    for number in range(60):
        write_fits(
            tmp_path / "in" / "ab"[number % 2] / f"{number}.fits", galaxy(seed=number, side=20)
        )
    with pytest.raises(rg.InputError, match="`separation=0`"):
        rg.build_records(tmp_path / "in", tmp_path / "out")
    assert len(rg.build_records(tmp_path / "in", tmp_path / "out", separation=0)) == 60


def test_overwriting_is_asked_for_whole_and_spares_other_files(table, tmp_path, monkeypatch):
    out = tmp_path / "out"
    rg.build_records(table, out, npz=True)
    (out / "notes.txt").write_text("mine")
    before = content(out)
    with pytest.raises(rg.InputError, match="`overwrite=True`"):
        rg.build_records(table, out, seed=1)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("tfrecords_builder.build.count_sources", lambda *_: 1 / 0)
        rg.build_records(table, out, seed=1, overwrite=True)
    assert content(out) == before
    rg.build_records(table, out, seed=1, overwrite=True)
    assert {path.name for path in out.iterdir()} == before.keys() - {"arrays.npz"}
    assert content(out)["index.npz"] != before["index.npz"]


@pytest.mark.parametrize("name", ["manifest.json", "index.npz", "test-00000-of-00001.tfrecord"])
def test_truncated_records_are_named(records_folder, tmp_path, name):
    copy = shutil.copytree(records_folder, tmp_path / "copy")
    (copy / name).write_bytes((copy / name).read_bytes()[:100])
    with pytest.raises(rg.InputError, match=f"{name} is missing or damaged"):
        rg.load_records(copy)


@pytest.mark.parametrize("use", [rg.inspect, lambda folder: rg.train(folder, steps=5)])
def test_a_flipped_bit_is_named(records_folder, tmp_path, use):
    copy = shutil.copytree(records_folder, tmp_path / "copy")
    shard = copy / "train-00000-of-00001.tfrecord"
    data = bytearray(shard.read_bytes())
    data[200_000] ^= 1
    shard.write_bytes(data)
    with pytest.raises(rg.InputError, match=f"{shard.name} is missing or damaged"):
        use(copy)


def test_a_later_format_is_refused(records_folder, tmp_path):
    (tmp_path / "manifest.json").write_text('{"format_version": 99}')
    with pytest.raises(rg.InputError, match="upgrade"):
        rg.load_records(tmp_path)


def test_joined_records_drop_what_the_other_holds_out(table, records_folder, records, tmp_path):
    other = rg.build_records(table, tmp_path, seed=1)
    joined = rg.load_records(records_folder, tmp_path)
    held_out = {*records["test"].index["id"], *other["test"].index["id"]}
    assert len(joined["test"]) == 72
    assert len(joined["train"]) and not held_out & set(joined["train"].index["id"])


def test_building_needs_neither_tensorflow_nor_radgalkeras(table, tmp_path):
    code = """import sys; from tfrecords_builder.build import build_records
build_records(*sys.argv[1:]); print({"tensorflow", "radgalkeras"} & set(sys.modules))"""
    assert python(code, table, tmp_path).strip() == "set()"


def test_frdeep_loses_its_four_training_twins(real_data, tmp_path):
    first, nvss = (
        rg.build_records(real_data / "frdeep" / f"{name}.csv", tmp_path / name)
        for name in ("first", "nvss")
    )
    assert [entry["id"] for entry in first.manifest.skipped] == [
        "4C 28.39",
        "NGC 5782",
        "SDSS J142616.34+005015.3",
        "SDSS J150957.37+332715.0",
    ]
    assert len(first["test"]) == 198
    assert (first["validation"].index["id"] == nvss["validation"].index["id"]).all()
    assert (nvss.manifest.survey, nvss.manifest.beam) == ("NVSS", [45, 45])


def test_one_odd_image_does_not_speak_for_the_rest(tmp_path):
    rng = np.random.default_rng(0)
    (tmp_path / "in").mkdir()
    for number in range(9):
        shape = (20, 20) if number else (20, 20, 3)
        Image.fromarray(rng.integers(255, size=shape, dtype=np.uint8)).save(
            tmp_path / f"in/{number}.png"
        )
    write_fits(tmp_path / "in/stated.fits")
    manifest = rg.build_records(tmp_path / "in", tmp_path / "out", pixels="png").manifest
    assert (manifest.channels, manifest.pixel_scale, manifest.beam) == (1, None, None)
    assert [entry["id"] for entry in manifest.skipped] == ["0"]


def test_joined_records_keep_a_class_whole_across_spellings(records):
    first = records[:60].with_labels(["Edge-on", "SBc"] * 30)
    second = records[60:].with_labels(["edge on", "Sbc"] * 30)
    joined = join_records([first, second])
    assert Counter(joined.label_names) == {"Edge-on": 60, "SBc": 30, "Sbc": 30}


def test_records_take_new_labels(records):
    changed, hidden = records["train"].index["id"][:2].tolist()
    relabelled = records.with_labels({changed: "bent | fr1", hidden: ""})
    assert relabelled.classes == ["FRI", "FRII", "FRI|bent"]
    assert relabelled[relabelled.labels == 2].index["id"].tolist() == [changed]
    assert relabelled["unlabelled"].index["id"].tolist() == [hidden]
    assert (relabelled["test"].index["id"] == records["test"].index["id"]).all()
    first_labels = records.unlabelled().with_labels(records.label_names)
    assert [len(first_labels[split]) for split in ("test", "unlabelled")] == [36, 0]
    with pytest.raises(rg.InputError, match="no source has that id"):
        records.with_labels({"absent": "FRI"})


def test_records_are_built_from_a_table_in_memory(table, tmp_path):
    rows = Table.read(table)[:6]
    rows["file"] = [str(table.parent / file) for file in rows["file"]]
    assert sorted(rg.build_records(rows, tmp_path).index["id"]) == sorted(rows["id"])
