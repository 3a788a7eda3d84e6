"""The review page, as a labeller uses it in a real browser."""

import csv
import logging

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS
from playwright.sync_api import expect

import radgalkeras as rg
from tests.helpers import galaxy, write_fits
from tests.reviewing.pages import badges, csv_rows, save, without_labels, write

AWKWARD = ["=1+1", "</script><img src=x onerror=alert(1)>", "007", "1e5", 'é, "ü";', "'tis", "3-4"]
PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}


@pytest.fixture(scope="module")
def page(classifier, table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    return rg.review(classifier, without_labels(table, folder, 8), folder / "page.html")


def test_from_labelling_to_a_new_model(run, open_page, model_file, table, tmp_path, monkeypatch):
    monkeypatch.chdir(table.parent)
    truth = dict(Table.read(table).iterrows("id", "label"))
    out = tmp_path / "page.html"
    run("review", model_file, table.name, "--column", "label=", "--out", out, "--count", 24)
    ids = [row["id"] for row in csv_rows(tmp_path / "page.csv")]

    tab = open_page(out)
    for number, name in enumerate(ids):
        if number == 10:
            tab.reload()
        assert tab.inner_text("#name") == name
        tab.keyboard.press({"FRI": "1", "FRII": "2"}[truth[name]])
    saved = save(tab, tmp_path / "downloads" / "labels.csv")

    monkeypatch.chdir(saved.parent)
    run("build-records", saved.name, "--out", "records")
    records = rg.load_records("records")
    labels = dict(zip(records.index["id"], np.take(records.classes, records.labels), strict=True))
    assert labels == {name: truth[name] for name in ids}
    run("train", "records", "--from", model_file, "--steps", 3, "--out", "better.keras")
    assert rg.load_classifier("better.keras").card.training["transfer"]


def test_skip_unsure_undo_notes_and_a_new_class(open_page, page, tmp_path):
    tab = open_page(page.path)
    for key in ["1", "ArrowRight", "u", "2", "z"]:
        tab.keyboard.press(key)
    write(tab, "c", "n/a")
    write(tab, "c", "ring")
    write(tab, "n", "1 u z: keys that are typed do nothing")
    for key in ["3", "2", "ArrowLeft", "x"]:
        tab.keyboard.press(key)
    tab.reload()
    assert badges(tab) == ["FRI", "", "unsure", "ring", "", "", "", ""]
    rows = csv_rows(save(tab, tmp_path / "labels.csv"))
    assert [row["id"] for row in rows] == list(page.table["id"][[0, 2, 3]])
    assert [(row["label"], row["review"], row["note"]) for row in rows] == [
        ("FRI", "labelled", ""),
        ("", "unsure", ""),
        ("ring", "labelled", "1 u z: keys that are typed do nothing"),
    ]


def test_the_answer_is_hidden_until_asked_for_and_filters_narrow_the_grid(open_page, page):
    tab = open_page(page.path)
    assert tab.inner_text("#answer") == "" and not any(tab.locator(".guess").all_inner_texts())
    tab.keyboard.press("m")
    assert f"{page.table['p_FRI'][0]:.0%}" in tab.inner_text("#answer")
    assert tab.locator(".guess").all_inner_texts() == list(page.table["class"])

    tab.select_option("#by-class", "FRII")
    shown = tab.locator(".tile:visible").evaluate_all("tiles => tiles.map(tile => tile.title)")
    assert 0 < len(shown) < 8 and shown == list(page.table["id"][page.table["class"] == "FRII"])
    tab.select_option("#by-class", "")
    tab.select_option("#by-flag", "(none)")
    assert tab.locator(".tile:visible").count() == np.sum(page.table["flag"] == "")


def test_each_look_redraws_and_the_link_names_the_position(open_page, page):
    tab = open_page(page.path)
    drawn = set()
    for key in ["Shift", "s", "w", "p", "o"]:
        tab.keyboard.press(key)
        drawn.add(tab.locator("#large").screenshot())
    assert len(drawn) == 5
    assert f"ra={page.table['ra'][0]}&dec={page.table['dec'][0]}" in tab.get_attribute(
        "#legacy", "href"
    )


def test_two_pages_of_the_same_sources_share_no_progress(open_page, page, classifier, tmp_path):
    twin = rg.review(classifier, page.path.with_name("sources.csv"), tmp_path / page.path.name)
    tab = open_page(page.path)
    tab.keyboard.press("1")
    tab.goto(twin.path.as_uri())
    assert not any(badges(tab))
    tab.goto(page.path.as_uri())
    assert badges(tab)[0] == "FRI"


def test_a_copy_of_a_page_starts_afresh_and_offers_the_progress_made(open_page, page, tmp_path):
    tab = open_page(page.path)
    tab.keyboard.press("1")
    expect(tab.locator("#copy")).to_be_hidden()
    tab.goto(page.path.copy(tmp_path / "colleague.html").as_uri())
    assert not any(badges(tab))
    expect(tab.locator("#large")).to_be_in_viewport(ratio=1)
    tab.click("#take-copy")
    tab.keyboard.press("2")
    tab.reload()
    assert badges(tab)[:3] == ["FRI", "FRII", ""]
    expect(tab.locator("#copy")).to_be_hidden()
    tab.goto(page.path.as_uri())
    assert badges(tab)[:3] == ["FRI", "", ""]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_loads_after_a_spreadsheet_has_saved_it_again(open_page, page, tmp_path, encoding):
    first = open_page(page.path)
    write(first, "c", "étoile")
    for key in "31u":
        first.keyboard.press(key)
    rows = csv_rows(save(first, tmp_path / "labels.csv"))
    rows.append(rows[0] | {"id": "on another page"})
    with (tmp_path / "again.csv").open("w", encoding=encoding, newline="") as file:
        cells = [row | {"ra_deg": row["ra_deg"].replace(".", ",")} for row in rows]
        lines = [["My labels"], [], map(str.upper, rows[0]), *(row.values() for row in cells), []]
        csv.writer(file, delimiter=";").writerows(lines)

    second = open_page(page.path)
    second.set_input_files("#file", page.path.with_suffix(".csv"))
    expect(second.locator("#message")).to_contain_text("Cannot load page.csv")
    second.set_input_files("#file", tmp_path / "again.csv")
    expect(second.locator("#place")).to_have_text("4 of 8")
    assert badges(second) == badges(first)
    assert csv_rows(save(second, tmp_path / "both.csv")) == [rows[-1], *rows[:-1]]


def test_peoples_files_merge_and_disagreements_are_listed(open_page, page, tmp_path, caplog):
    for name, keys in {"a": "1221", "b": "121u2"}.items():
        tab = open_page(page.path)
        for key in keys:
            tab.keyboard.press(key)
        save(tab, tmp_path / f"{name}.csv")
    with caplog.at_level(logging.WARNING):
        records = rg.build_records([tmp_path / "a.csv", tmp_path / "b.csv"], tmp_path / "records")
    labels = dict(zip(records.index["id"], records.labels, strict=True))
    assert len(records) == 5 and [labels[name] for name in page.table["id"][:5]] == [0, 1, -1, 0, 1]
    assert f"{page.table['id'][2]}: FRII" in caplog.text


def test_ids_notes_and_classes_stay_text(open_page, classifier, table, tmp_path):
    sources = without_labels(table, tmp_path, len(AWKWARD), id=AWKWARD)
    page = rg.review(classifier, sources, tmp_path / "<b>.html", classes=["-x", "<i>y"])
    tab = open_page(page.path)
    assert tab.inner_text("h1") == "<b>"
    for number, name in enumerate(page.table["id"]):
        assert tab.inner_text("#name") == name
        write(tab, "n", "@SUM(A1)")
        tab.keyboard.press("12"[number % 2])
    assert tab.locator("img, b, i").count() == 0

    saved = save(tab, tmp_path / "labels.csv")
    for row in csv_rows(saved) + csv_rows(page.path.with_suffix(".csv")):
        assert not any(
            row.get(name, "").startswith(tuple("=+-@")) for name in ("id", "label", "note")
        )
    records = rg.build_records(saved, tmp_path / "records")
    assert sorted(records.index["id"]) == sorted(AWKWARD) and records.classes == ["-x", "<i>y"]
    other = open_page(page.path)
    other.set_input_files("#file", saved)
    expect(other.locator("#count")).to_contain_text("7 of 7")


@pytest.mark.parametrize("kind", ["mosaic", "stack"])
def test_the_saved_file_finds_the_pixels_without_the_options(open_page, classifier, tmp_path, kind):
    images = [galaxy(label, seed) for seed, label in enumerate(["FRI", "FRII", "FRI"])]
    if kind == "mosaic":
        mosaic = write_fits(tmp_path / "mosaic.fits", np.hstack(images))
        ra, dec = WCS(fits.getheader(mosaic)).pixel_to_world_values([75, 225, 375], [75] * 3)
        inputs, options = tmp_path / "sources.csv", {"mosaic": mosaic}
        Table({"id": list("abc"), "ra": ra, "dec": dec}).write(inputs)
    else:
        inputs, options = tmp_path / "stack.npy", {"pixel_scale": 1.8, "beam": 5.4}
        np.save(inputs, np.stack(images * 2)[:5])
    tab = open_page(
        rg.review(classifier, inputs, tmp_path / "page.html", order="random", **options).path
    )
    for key in "12121":
        tab.keyboard.press(key)
    saved = save(tab, tmp_path / "elsewhere" / "labels.csv")

    direct, from_page = rg.predict(classifier, inputs, **options), rg.predict(classifier, saved)
    direct.sort("id")
    from_page.sort("id")
    assert list(from_page["flag"]) == list(direct["flag"])
    for name in ("p_FRI", "measured_size"):
        np.testing.assert_allclose(from_page[name].filled(0), direct[name].filled(-1), atol=1e-3)


def test_a_phone_shows_the_picture_and_the_classes_at_once(open_page, page):
    tab = open_page(page.path, **PHONE)
    assert tab.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    for part in ("#large", "#classes", "#undo"):
        expect(tab.locator(part)).to_be_in_viewport(ratio=1)
    tab.tap("#classes button:nth-child(2)")
    assert badges(tab)[0] == "FRII"


def test_it_works_inside_a_notebooks_output(open_page, page, tmp_path):
    (tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{page._repr_html_()}', "utf-8")
    tab = open_page(tmp_path / "notebook.html")
    frame = tab.frame_locator("iframe")
    frame.locator("#classes button").first.click()
    tab.keyboard.press("2")
    assert [row["label"] for row in csv_rows(save(tab, tmp_path / "labels.csv"))] == ["FRI", "FRII"]
