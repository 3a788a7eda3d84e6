"""No run loses a file: not the user's own, not an input, and not an earlier result."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import radgalkeras as rg
from radgalkeras.prediction.journal import journal_of
from radgalkeras.reproduce.workspace import claim
from tests.helpers import content
from tfrecords_builder.records.folder import records_folder
from tfrecords_builder.util.atomic import refuse_replacing_inputs, staged
from tfrecords_builder.util.result_folder import ResultFolder, restore_if_killed


@pytest.fixture(scope="module")
def few(tmp_path_factory):
    return rg.simulate_survey(tmp_path_factory.mktemp("few"), 12, side=40)


def elsewhere(function, *arguments):
    """Call it as another run would: a claim belongs to one thread."""
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments).result()


@pytest.mark.parametrize("over_earlier_records", [False, True])
def test_the_users_own_files_outlive_a_rebuild(few, tmp_path, over_earlier_records):
    out = tmp_path / "out"
    out.mkdir()
    if over_earlier_records:
        rg.build_records(few, out, npz=True)
    (out / "mine-00000-of-00002.tfrecord").write_text("mine")
    (out / "train-00000-of-00009.tfrecord").write_text("mine")
    np.savez(out / "arrays.npz", x_train=[1], y_train=[2])
    Image.new("L", (4, 4)).save(out / "contact_sheet.png")
    ours = ("manifest.json", "index.npz", "00001.tfrecord")
    mine = {name: data for name, data in content(out).items() if not name.endswith(ours)}
    rg.build_records(few, out, seed=1, overwrite=True)
    assert len(mine) == 4 and mine.items() <= content(out).items()
    with pytest.raises(rg.InputError, match=r"arrays\.npz is in the way"):
        rg.build_records(few, out, npz=True, overwrite=True)


@pytest.mark.parametrize("name", ["manifest.json", "train-00000-of-00001.tfrecord"])
def test_an_own_file_with_one_of_our_names_is_not_replaced(few, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(rg.InputError, match=f"{name} is in the way"):
        rg.build_records(few, tmp_path, overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_rebuild_leaves_no_stale_arrays_or_sheet(few, tmp_path):
    rg.build_records(few, tmp_path, npz=True)
    rg.inspect(tmp_path)
    rg.build_records(few, tmp_path, seed=1, overwrite=True)
    assert not {"arrays.npz", "contact_sheet.png"} & content(tmp_path).keys()


def test_a_rebuild_does_not_remove_an_image_that_its_table_names(few, tmp_path):
    rg.build_records(few, tmp_path / "out")
    rg.inspect(tmp_path / "out")
    (tmp_path / "link.png").symlink_to(tmp_path / "out/contact_sheet.png")
    (tmp_path / "t.csv").write_text("id,file\na,link.png\n")
    with pytest.raises(rg.InputError, match="also an input"):
        rg.build_records(tmp_path / "t.csv", tmp_path / "out", overwrite=True)


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_an_input_is_known_through_a_link(tmp_path, link):
    (tmp_path / "input").write_text("mine")
    (tmp_path / "other").write_text("mine")
    link(tmp_path / "result", tmp_path / "input")
    refuse_replacing_inputs(tmp_path / "result", [tmp_path / "other", tmp_path / "absent"])
    with pytest.raises(rg.InputError, match="also an input"):
        refuse_replacing_inputs(tmp_path / "result", [tmp_path / "input"])


def test_a_new_simulation_replaces_only_the_old_one(tmp_path):
    rg.simulate_survey(tmp_path, 3, side=20)
    (tmp_path / "SIMBAD.fits").write_text("mine")
    table = rg.simulate_survey(tmp_path, 1, side=20, overwrite=True)
    assert content(tmp_path).keys() == {table.name, "SIM000000.fits", "SIMBAD.fits"}
    table.write_text("id\nmine\n")
    with pytest.raises(rg.InputError, match="in the way"):
        rg.simulate_survey(tmp_path, 1, side=20, overwrite=True)


def test_a_file_with_the_journals_name_is_kept(tmp_path):
    (tmp_path / "t.csv.progress").write_text("my notes")
    with pytest.raises(rg.InputError, match="in the way"), journal_of(tmp_path / "t.csv"):
        pass
    assert content(tmp_path) == {"t.csv.progress": b"my notes"}


@pytest.mark.parametrize(
    "writing",
    [
        lambda out: records_folder(out).staged(overwrite=True),
        lambda out: journal_of(out / "classes.csv"),
        lambda out: claim(out / "experiment.json", {}),
    ],
)
def test_a_second_run_is_turned_away_until_the_first_ends(tmp_path, writing):
    def second_run():
        with writing(tmp_path / "out"):
            pass

    with writing(tmp_path / "out"), pytest.raises(rg.InputError, match="another run is writing"):
        elsewhere(second_run)
    elsewhere(second_run)
    assert not list(tmp_path.rglob(".*"))


def test_writers_of_one_file_take_turns(tmp_path):
    def write(letter):
        with staged(tmp_path / "file") as temporary:
            for _ in range(50):
                with temporary.open("a") as file:
                    file.write(letter)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(write, "abcdefgh"))
    text = (tmp_path / "file").read_text()
    assert text == text[0] * 50 and list(tmp_path.iterdir()) == [tmp_path / "file"]


def write_result(folder, text, names):
    result = ResultFolder(folder, ["mark"], lambda _: ["mark", "both", "old"])
    with result.staged(overwrite=True) as staging:
        for name in names:
            (staging / name).write_text(text)


def test_content_is_on_the_disk_before_it_takes_its_name(tmp_path, monkeypatch):
    synced = set()

    def note(file):
        if not (tmp_path / "file").exists():
            synced.add(os.fstat(file if isinstance(file, int) else file.fileno()).st_ino)

    monkeypatch.setattr(os, "fsync", note)
    write_result(tmp_path, "new", ["mark"])
    with staged(tmp_path / "file") as temporary:
        temporary.write_text("new")
    assert {(tmp_path / name).stat().st_ino for name in ("mark", "file")} <= synced


def left_by_kills(folder, function, *arguments):
    """Copies of `folder` as a kill would leave it, before and after each rename of `function`."""
    copies, replace = [], Path.replace

    def copy():
        copies.append(shutil.copytree(folder, f"{folder}-{len(copies)}"))

    def watched(source, target):
        copy()
        replace(source, target)
        copy()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Path, "replace", watched)
        function(*arguments)
    return list(map(Path, copies))


def test_a_kill_at_any_rename_leaves_the_old_result(tmp_path):
    out = tmp_path / "out"
    write_result(out, "old", ["mark", "both", "old"])
    before = content(out)
    killed = left_by_kills(out, write_result, out, "new", ["mark", "both", "new"])
    killed += left_by_kills(killed[-1], restore_if_killed, killed[-1] / "mark")
    assert len(killed) == 2 * (7 + 6)
    for folder in killed:
        restore_if_killed(folder / "mark")
        (folder / ".mark.lock").unlink(missing_ok=True)
        assert content(folder) == before


def test_records_open_whole_after_a_kill_among_the_renames(few, tmp_path):
    out = tmp_path / "out"
    before = rg.build_records(few, out).images()
    for folder in left_by_kills(out, lambda: rg.build_records(few, out, seed=1, overwrite=True)):
        np.testing.assert_array_equal(rg.load_records(folder).images(), before)
