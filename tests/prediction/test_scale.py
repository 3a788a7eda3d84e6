"""One catalogue gives one table, however and wherever the work is done."""

import os
import signal
import subprocess
import sys

import distributed
import numpy as np
import pytest
from astropy.table import Table
from astropy.wcs import WCS

import radgalkeras as rg
from radgalkeras.prediction import predict as prediction
from radgalkeras.prediction import runner
from radgalkeras.prediction.journal import Journal
from tests.helpers import content, galaxy, write_fits
from tfrecords_builder.cutouts import open_mosaics
from tfrecords_builder.cutouts.cutting import files_in
from tfrecords_builder.imaging.simulate import sky_header


@pytest.fixture(scope="module")
def sky(tmp_path_factory):
    """A shuffled catalogue of 1,200 rows on two mosaics, a few of them on neither."""
    folder, rng, rows = tmp_path_factory.mktemp("sky"), np.random.default_rng(0), []
    tiles = [[galaxy(("FRI", "FRII")[x % 2], x + 4 * y) for x in range(4)] for y in range(4)]
    for ra in (150, 151):
        write_fits(folder / "mosaics" / f"{ra}.fits", np.block(tiles), ra)
        pixels = 74.5 + 150 * rng.integers(4, size=(2, 595)) + rng.normal(0, 2, (2, 595))
        rows += zip(*WCS(sky_header(ra, 20, 600)).pixel_to_world_values(*pixels), strict=True)
    Table(rng.permutation(rows + [(30, -30)] * 10), names=("ra", "dec")).write(folder / "t.fits")
    return {"inputs": folder / "t.fits", "mosaic": folder / "mosaics"}


@pytest.fixture(scope="module")
def expected(classifier, sky, tmp_path_factory):
    path = tmp_path_factory.mktemp("whole") / "out.csv"
    assert len(set(rg.predict(classifier, out=path, **sky)["class"])) == 3
    return path.read_text()


def test_a_shuffled_catalogue_is_read_mosaic_by_mosaic(first, sky, monkeypatch):
    opened, open_image = [], open_mosaics.open_image
    mosaics_a_chunk, classify_chunk = [], runner.classify_chunk

    def open_and_note(path, given):
        opened.append(path.name)
        return open_image(path, given)

    def classify_and_note(chunk, shared):
        mosaics_a_chunk.append(len(files_in(location for _, location in chunk)))
        return classify_chunk(chunk, shared)

    monkeypatch.setattr(open_mosaics, "open_image", open_and_note)
    monkeypatch.setattr(runner, "classify_chunk", classify_and_note)
    rg.predict(first, measure=False, **sky)
    assert sorted(opened) == ["150.fits", "151.fits"]
    assert sorted(mosaics_a_chunk) == [1, 1, 1, 1, 2]


def test_a_killed_run_goes_on(classifier, sky, expected, tmp_path, monkeypatch):
    out, add, added = tmp_path / "out.csv", Journal.add, []

    def add_twice(journal, key, arrays):
        if len(added) == 2:
            raise KeyboardInterrupt
        added.append(add(journal, key, arrays))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Journal, "add", add_twice)
        rg.predict(classifier, out=out, **sky)
    (journal,) = tmp_path.iterdir()
    journal.write_bytes(journal.read_bytes()[:-9])  # As a kill in the middle of a write leaves it.

    redone, classify = [], runner.classify_chunk
    monkeypatch.setattr(runner, "classify_chunk", lambda *work: redone.append(1) or classify(*work))
    rg.predict(classifier, out=out, **sky)
    assert len(redone) == 4 and out.read_text() == expected and list(tmp_path.iterdir()) == [out]


def test_progress_is_not_reused_for_a_changed_image(classifier, tmp_path, monkeypatch):
    file, out = write_fits(tmp_path / "a.fits", galaxy("FRI")), tmp_path / "out.csv"
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(prediction, "write_parts", lambda *_: 1 / 0)
        rg.predict(classifier, file, out)
    file.unlink()
    assert rg.predict(classifier, write_fits(file, galaxy("FRII")), out)["class"][0] == "FRII"


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_dask_with_a_killed_worker(classifier, sky, table, records_folder, tmp_path, monkeypatch):
    local = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    local["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, **local) as cluster,
        distributed.Client(cluster) as client,
    ):
        rg.build_records(table, tmp_path / "records", scheduler=cluster.scheduler_address)
        assert content(tmp_path / "records").items() <= content(records_folder).items()
        monkeypatch.setattr(runner, "_CHUNK", 64)  # So that many are still to be handed out.
        rg.predict(classifier, out=tmp_path / "alone.csv", **sky)
        pids, add, added = list(client.run(os.getpid).values()), Journal.add, []

        def add_and_kill_once(journal, key, arrays):
            if not added:
                os.kill(pids[0], signal.SIGKILL)
            added.append(add(journal, key, arrays))

        monkeypatch.setattr(Journal, "add", add_and_kill_once)
        rg.predict(classifier, out=tmp_path / "out.csv", scheduler=cluster.scheduler_address, **sky)
    assert len(added) == 19
    assert (tmp_path / "out.csv").read_text() == (tmp_path / "alone.csv").read_text()


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
def test_local_workers(run, table, records_folder, tmp_path):
    run("build-records", table, "--out", tmp_path, "--workers", 1)
    assert content(tmp_path).items() <= content(records_folder).items()
    both = "--workers", 1, "--scheduler", "127.0.0.1:1"
    assert "not both" in run("build-records", table, "--out", tmp_path / "b", *both, status=1)


def test_a_dask_worker_can_take_its_job_before_it_loads_tensorflow():
    code = "import sys, radgalkeras.prediction.chunks; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_an_answer_does_not_depend_on_the_other_rows(sky):
    table, mosaic = Table.read(sky["inputs"])[:300], sky["mosaic"]
    whole = rg.predict("radio", table, mosaic=mosaic, embeddings=True)
    for rows in ([5], np.arange(290, 10, -7)):
        some = rg.predict("radio", table[rows], mosaic=mosaic, embeddings=True)
        for name in whole.colnames:
            assert some[name].tolist() == whole[name][rows].tolist(), name
