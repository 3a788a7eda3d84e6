"""One sky gives one table, however it is cut up and wherever the work is done."""

import subprocess
import sys

import numpy as np
import pytest

import radgalkeras as rg
from radgalkeras.cataloguing import tiles, work
from radgalkeras.prediction.journal import Journal
from tests.builder.finding.skies import blob, noise
from tests.cataloguing.conftest import JANSKYS, SIDE, at, write_mosaic
from tfrecords_builder.util import parallel


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(tiles, "TILE_SIDE", 128)


def test_a_galaxy_on_a_tiles_corner_appears_once(mosaic, model, galaxies, small_tiles):
    table = rg.catalogue(mosaic, model=model)
    for name in ("id", "class", "x_min", "y_max", "n_components"):
        assert list(table[name]) == list(galaxies[name])
    assert np.array(table["flux"]) == pytest.approx(np.array(galaxies["flux"]), rel=1e-3)


def test_a_galaxy_that_outgrows_the_margin_is_whole(model, tmp_path, monkeypatch):
    monkeypatch.setattr(tiles, "TILE_SIDE", 256)
    pixels = (noise(1024) + blob(1024, 512, 100, 40, 450, 4))[:200]
    table = rg.catalogue(write_mosaic(tmp_path / "giant.fits", pixels), model=model)
    (row,) = table[table["snr"] > 10]
    assert row["x_max"] - row["x_min"] > 800
    assert row["flux"] == pytest.approx(40 * 450 * 4 / 9 * JANSKYS, rel=0.06)


def test_overlapping_mosaics_give_each_galaxy_its_best_view(sky, model, galaxies, tmp_path):
    # The deeper mosaic ends between the lobes of the double at x = 300.
    deep = write_mosaic(tmp_path / "deep.fits", (sky + noise(SIDE, 3) / 2)[:, :300])
    wide = write_mosaic(tmp_path / "wide.fits", (sky + noise(SIDE, 2))[:, 20:], left=20)
    table = rg.catalogue([wide, deep, tmp_path], model=model)
    assert len(table) == len(galaxies)
    assert list(table["file"][table["n_components"] == 2]) == [str(wide), str(deep)]
    assert at(table, 280, 60)["flux"] == pytest.approx(320 * JANSKYS, rel=0.1)


def test_a_stopped_run_goes_on_unless_the_mosaic_changed(
    sky, model, tmp_path, small_tiles, monkeypatch
):
    mosaic, out = write_mosaic(tmp_path / "sky.fits", sky + noise(SIDE)), tmp_path / "out.csv"
    add, measure, added, redone = Journal.add, work.measure_tile, [], []

    def add_six(journal, key, arrays):
        if len(added) == 6:
            raise KeyboardInterrupt
        added.append(add(journal, key, arrays))

    def stop_and_go_on(between):
        added.clear()
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Journal, "add", add_six)
            rg.catalogue(mosaic, out, model=model, overwrite=True)
        between()
        redone.clear()
        rg.catalogue(mosaic, out, model=model, overwrite=True)
        return len(redone), out.read_text()

    monkeypatch.setattr(work, "measure_tile", lambda *job: redone.append(1) or measure(*job))
    (resumed, table), (afresh, expected) = stop_and_go_on(list), stop_and_go_on(mosaic.touch)
    assert (resumed, afresh) == (3, 9) and table == expected
    assert not list(tmp_path.glob("*.progress"))


@pytest.mark.filterwarnings(
    "ignore::ResourceWarning", "ignore::pytest.PytestUnraisableExceptionWarning"
)
@pytest.mark.parametrize("workers", [None, 1], ids=["processes", "dask"])
def test_workers_give_the_same_table(workers, mosaic, model, tmp_path, small_tiles, monkeypatch):
    rg.catalogue(mosaic, tmp_path / "alone.csv", model=model)
    monkeypatch.setattr(parallel, "_WORTH_WORKERS", 0)
    rg.catalogue(mosaic, tmp_path / "shared.csv", model=model, workers=workers)
    assert (tmp_path / "shared.csv").read_text() == (tmp_path / "alone.csv").read_text()


def test_the_finding_can_start_before_tensorflow_is_loaded():
    code = "import sys, radgalkeras; radgalkeras.catalogue; sys.exit('tensorflow' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
