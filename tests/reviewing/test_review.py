"""Which sources `review` puts on a page, and what it refuses."""

import shutil

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table

import radgalkeras as rg
from radgalkeras.reports.table_file import write_table
from tests.helpers import content, point_source, write_fits
from tests.reviewing.pages import content_of, csv_rows, without_labels
from tfrecords_builder.imaging.simulated_mosaic import simulate_mosaic


@pytest.fixture
def sources(table, tmp_path):
    return without_labels(table, tmp_path, 12, code=[f"{number:03}" for number in range(12)])


def test_the_table_has_the_pages_sources_as_predict_gives_them(run, model_file, sources, tmp_path):
    run("predict", model_file, sources, "--out", tmp_path / "all.csv")
    options = "--out", tmp_path / "page.html", "--order", "uncertain", "--count", 5
    assert "Chose 5 sources" in run("review", model_file, sources, *options)
    every, chosen = csv_rows(tmp_path / "all.csv"), csv_rows(tmp_path / "page.csv")
    every.sort(key=lambda row: (not row["class"], abs(float(row["p_FRI"]) - 0.5)))
    assert list(chosen[0]) == list(every[0])
    for name in ("id", "code", "ra", "class", "flag"):
        assert [row[name] for row in chosen] == [row[name] for row in every[:5]]


def test_useful_passes_over_what_people_have_seen_and_the_test_part(classifier, table, tmp_path):
    sources = without_labels(table, tmp_path, 12, split=["test"] * 2 + [""] * 10)
    rows = Table.read(sources)
    saved = rows[2:7]["id", "ra", "dec", "file"]
    saved["label"], saved["labeller"] = ["FRI", "ring", "FRI", "", "FRI"], ""
    saved["review"] = ["labelled"] * 3 + ["unsure", "labelled"]
    saved.write(tmp_path / "a.csv")
    saved["label"][-1] = "ring"  # A disputed source is worth another look.
    saved.write(tmp_path / "b.csv")
    page = rg.review(classifier, [sources, tmp_path / "a.csv", tmp_path / "b.csv"])
    assert sorted(page.table["id"]) == list(rows["id"][6:])
    assert content_of(page)["classes"] == ["FRI", "FRII", "ring"]


def test_a_models_answers_are_no_labels(classifier, sources, tmp_path, caplog):
    rg.predict(classifier, sources, tmp_path / "answers.csv")
    page = rg.review(classifier, tmp_path / "answers.csv", count=4)
    assert not any(source["givenLabel"] for source in content_of(page)["sources"])
    assert "Every source is labelled" not in caplog.text


@pytest.mark.parametrize("suffix", ["csv", "fits"])
def test_a_catalogues_table_keeps_its_own_flags(classifier, tmp_path, suffix):
    simulate_mosaic(tmp_path / "field.fits", side=360)
    galaxies = rg.catalogue(tmp_path / "field.fits", model=classifier)[:3]
    galaxies["flag_doubtful_join"] = [False, True, False]
    write_table(galaxies, tmp_path / f"galaxies.{suffix}")
    sources = content_of(rg.review(classifier, tmp_path / f"galaxies.{suffix}"))["sources"]
    doubts = {source["row"]["id"]: "doubtful join" in source["flags"] for source in sources}
    assert doubts == dict(galaxies.iterrows("id", "flag_doubtful_join"))
    assert not any(source["givenLabel"] for source in sources)


def test_a_labelled_table_still_gets_a_page(classifier, table, tmp_path, caplog):
    sources = without_labels(table, tmp_path, 6, label=["FRI", "FRII"] * 3)
    assert len(rg.review(classifier, sources, count=4).table) == 4
    assert "Every source is labelled" in caplog.text


def test_useful_prefers_galaxies_to_points(classifier, table, tmp_path):
    rows = Table.read(without_labels(table, tmp_path, 6))["id", "file"]
    for seed in range(20):
        path = write_fits(tmp_path / f"{seed}.fits", point_source(10 + 5 * seed, seed))
        rows.add_row([f"point {seed}", str(path)])
    chosen = rg.review(classifier, rows, count=6).table["id"]
    assert sum(name.startswith("point") for name in chosen) <= 1


def test_like_finds_a_turned_copy(classifier, table, tmp_path):
    rows = Table.read(without_labels(table, tmp_path, 12))["id", "file"]
    copy = write_fits(tmp_path / "copy.fits", np.rot90(fits.getdata(rows["file"][3])))
    rows.add_row(["copy", str(copy)])
    found = rg.review(classifier, rows, order=f"like:{rows['id'][3]}", count=2).table
    assert list(found["id"]) == [rows["id"][3], "copy"]


@pytest.mark.parametrize("order", ["useful", "uncertain", "unusual", "random"])
def test_a_source_with_no_image_is_left_out(classifier, table, tmp_path, caplog, order):
    rows = Table.read(without_labels(table, tmp_path, 3))["id", "file"]
    rows.add_row(["lost", "lost.fits"])
    assert sorted(rg.review(classifier, rows, order=order).table["id"]) == list(rows["id"][:3])
    assert "Left out 1 sources" in caplog.text
    assert len(rg.review(classifier, rows[2:], order=order).table) == 1
    with pytest.raises(rg.InputError, match=r"no source has an image to show.*lost\.fits"):
        rg.review(classifier, rows[3:], order=order)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--order", "best"], "choose useful, uncertain"),
        (["--order", "like:SIM3"], "no source has the id 'SIM3'; the ids look like 'SIM000003'"),
        (["--count", 10**6], "the limit is 5,000"),
        (["--out", "page.csv"], "must end in .html"),
        (["--out", "sources.html"], "sources.csv is also an input"),
        (["--out", "sources.html", "--overwrite"], "sources.csv is also an input"),
        (["--out", "old.html"], "old.csv already exists"),
    ],
)
def test_refusals_change_nothing(run, model_file, sources, monkeypatch, options, message):
    monkeypatch.chdir(sources.parent)
    shutil.copy(sources, "old.csv")
    before = content(sources.parent)
    said = run("review", model_file, sources, "--out", "page.html", *options, status=1)
    assert message in " ".join(said.split())
    assert content(sources.parent) == before


def test_the_same_call_makes_the_same_page(classifier, sources):
    first, again, other = (
        rg.review(classifier, sources, count=5, order="random", seed=seed) for seed in (0, 0, 1)
    )
    assert first.html == again.html
    task = rg.review(classifier, sources, count=5, order="random", classes=["real", "artefact"])
    assert len({content_of(page)["key"] for page in (first, other, task)}) == 3
