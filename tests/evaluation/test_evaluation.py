import dataclasses
import json
import shutil

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table

import radgalkeras as rg
from radgalkeras.classifier.model_file import find_model
from radgalkeras.classifier.provenance import Seen
from radgalkeras.evaluation.methods import describe_methods, parent_of
from radgalkeras.evaluation.metrics import score
from tests.helpers import content, galaxy, write_fits


def changed(records, index=None, **manifest):
    manifest = dataclasses.replace(records.manifest, **manifest)
    return dataclasses.replace(records, manifest=manifest, index=records.index | (index or {}))


def test_scores_of_a_worked_case():
    second = np.array([0.1, 0.2, 0.7, 0.3, 0.6, 0.8, 0.9, 0.4, 0.95, 0.99])
    scores = score(np.repeat([0, 1], [4, 6]), np.stack([1 - second, second], 1), ["a", "b"])
    assert scores["confusion"] == [[3, 1], [1, 5]]
    assert scores["per_class"]["a"]["recall"] == 0.75
    assert scores["macro_f1"] == pytest.approx((3 / 4 + 5 / 6) / 2)
    assert scores["auc"] == pytest.approx(22 / 24)
    assert scores["intervals"]["accuracy"] == pytest.approx([0.4902, 0.9433], abs=1e-4)


def test_precision_and_recall_are_not_swapped_and_absent_classes_do_not_count():
    scores = score(np.array([0, 0, 0, 1]), np.eye(3)[[0, 1, 1, 1]], ["a", "b", "absent"])
    a, absent = scores["per_class"]["a"], scores["per_class"]["absent"]
    assert (a["precision"], a["recall"], absent["recall"]) == (1, 1 / 3, None)
    assert scores["macro_recall"] == pytest.approx(2 / 3)


def test_intervals_are_as_wide_as_the_scores_scatter():
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1, 2], [100, 60, 40])
    logits = np.exp(rng.normal(size=(60, 200, 3)) + 1.5 * np.eye(3)[labels])
    runs = [score(labels, each / each.sum(1, keepdims=True), list("abc")) for each in logits]
    for name in ("accuracy", "macro_precision", "macro_recall", "macro_f1", "auc"):
        width = np.mean([np.ptp(run["intervals"][name]) for run in runs])
        assert width == pytest.approx(3.92 * np.std([run[name] for run in runs]), rel=0.25)


def test_what_was_seen_is_left_out(classifier, table, records, tmp_path):
    resplit = rg.build_records(table, tmp_path, seed=1)
    unseen = np.isin(resplit["test"].index["id"], records["test"].index["id"]).sum()
    by_position = {"digest": resplit.index["digest"] + 1}
    by_pixels = {"position": resplit.index["position"] * np.nan}
    for index in (by_position, by_pixels):
        scores = rg.evaluate(classifier, changed(resplit, index))
        assert (scores["n"], scores["already_seen"]) == (unseen, 36 - unseen)


def test_seen_means_within_the_separation_anywhere_on_the_sky(records):
    rng = np.random.default_rng(0)
    ra, dec = rng.uniform(0, 360, 120), np.linspace(-89.5, 89.5, 120)
    ra[::4] = 0
    centres = SkyCoord(ra, dec, unit="deg")

    def at(arcsec):
        moved = centres.directional_offset_by(rng.uniform(0, 7, 120), np.radians(arcsec / 3600))
        digests = rng.integers(2**63, size=120, dtype=np.uint64)
        positions = np.stack([moved.ra.deg, moved.dec.deg], 1)
        blank = np.zeros_like(records.index["fingerprint"])
        return changed(records, {"position": positions, "digest": digests, "fingerprint": blank})

    seen = Seen.of(at(0))
    assert [seen.includes(at(arcsec)).mean() for arcsec in (0, 60, 113, 120.01)] == [1, 1, 1, 0]


def test_records_that_do_not_match_the_model(classifier, records):
    cases = {
        "the records have spiral": changed(records, classes=["FRI", "spiral"]),
        "1 channels, and the records have 3": changed(records, channels=3),
        "no test part": records["train"],
        "has seen all": changed(records["train"], {"split": np.full(68, "test")}),
    }
    for cause, unsuitable in cases.items():
        with pytest.raises(rg.InputError, match=cause):
            rg.evaluate(classifier, unsuitable)


def test_another_survey_is_scored_but_said_and_flagged(classifier, records, tmp_path):
    index = {"pixel_scale": np.full(120, 15.0), "beam": np.full((120, 2), 45.0)}
    coarse = changed(records, index, pixel_scale=15.0, beam=[45.0, 45.0])
    scores = rg.evaluate(classifier, coarse, tmp_path)
    assert scores["n"] == sum(scores["flags"].values()) == 36
    assert "adapt the model" in (tmp_path / "report.html").read_text()


def test_classes_are_matched_by_name(classifier, records):
    swapped = changed(records, {"label": 1 - records.labels}, classes=["fr 2", "fr 1"])
    assert rg.evaluate(classifier, swapped) == rg.evaluate(classifier, records)


def test_the_report_shows_mistakes_and_keeps_names_as_text(classifier, table, tmp_path):
    rows = Table.read(table)
    rows["id"] = [f"<script>$x^{n}" for n in range(len(rows))]
    rows["label"], rows["split"] = rows["label"][::-1].copy(), "test"
    rows.write(tmp_path / "t.csv")
    records = rg.build_records(tmp_path / "t.csv", tmp_path / "records", images=table.parent)
    scores = rg.evaluate(classifier, records, tmp_path / "report")
    page = (tmp_path / "report" / "report.html").read_text()
    assert "<script>" not in page and page.count("&lt;script&gt;") == 24
    assert page.count("src=") == page.count('src="data:image/png') == 27
    assert json.loads((tmp_path / "report" / "metrics.json").read_text()) == scores
    assert "Contact sheet" in rg.inspect(tmp_path / "records")


def test_a_perfect_score_has_an_interval_that_narrows_with_more_sources():
    def lower_ends(count):
        labels = np.arange(count) % 2
        scores = score(labels, np.eye(2)[labels], ["a", "b"])
        intervals = [*scores["intervals"].values(), *scores["per_class"]["a"]["intervals"].values()]
        assert [high for _, high in intervals] == pytest.approx([1] * 8)
        return np.array([low for low, _ in intervals])

    few, many = lower_ends(120), lower_ends(1200)
    assert (few > 0.93).all() and (few < 0.98).all() and (many > 0.99).all() and (many < 1).all()


def test_repeated_records_count_once(classifier, records, records_folder, tmp_path):
    copy = shutil.copytree(records_folder, tmp_path / "copy")
    twice, once = rg.evaluate(classifier, [records_folder, copy]), rg.evaluate(classifier, records)
    assert twice == once | {"repeats": 36}


def test_what_is_written_beside_the_report(model_file, classifier, records, table, tmp_path):
    (tmp_path / "mine.pdf").write_text("mine")
    rg.evaluate(model_file, records, tmp_path)
    scores = rg.evaluate(model_file, records, tmp_path, overwrite=True)
    assert content(tmp_path).keys() == {*scores["files"], "metrics.json", "mine.pdf"}
    for name in ("confusion", "roc", "reliability", "learning"):
        assert (tmp_path / f"{name}.pdf").read_bytes().startswith(b"%PDF")
    for name in ("report.html", "methods.txt"):
        text = (tmp_path / name).read_text()
        assert classifier.digest in text and "150 steps" in text and "MNRAS, 488, 3358" in text

    answers = Table.read(tmp_path / "answers.csv")
    assert answers["id"].tolist() == sorted(records["test"].index["id"])
    assert np.mean(answers["most_probable"] == answers["label"]) == scores["accuracy"]
    predicted = rg.predict(classifier, table)
    predicted = predicted[np.isin(predicted["id"], answers["id"])]
    np.testing.assert_allclose(answers["p_FRII"], predicted["p_FRII"], atol=1e-4)


def test_an_own_file_is_not_taken_for_an_earlier_figure(classifier, records, tmp_path):
    (tmp_path / "answers.csv").write_text("mine")
    with pytest.raises(rg.InputError, match="in the way"):
        rg.evaluate(classifier, records, tmp_path, overwrite=True)


def test_the_parent_is_named(classifier):
    training = {"transfer": {"method": "A", "parent": "first", "version": "0123"}}
    assert parent_of(classifier.card) is None
    child = dataclasses.replace(classifier.card, training=training)
    assert parent_of(child) == "first (version 0123)"


def test_a_shipped_models_methods_credit_its_labels(classifier, records):
    scores = rg.evaluate(classifier, records)
    methods = describe_methods(classifier.card, find_model("first"), scores)
    assert "Miraghaei & Best (2017)" in methods and "Terms" not in methods


@pytest.mark.parametrize(
    ("by_beam", "beam", "size"), [(False, 5.4, 600), (True, 5.4, 600), (True, 12.6, np.nan)]
)
def test_a_source_beyond_the_field_gets_the_answer_of_predict(
    classifier, tmp_path, by_beam, beam, size
):
    card = dataclasses.replace(classifier.card, by_beam=by_beam)
    if by_beam:
        card = dataclasses.replace(card, pixel_scale=None, beam=None, side=182, field=128)
    model = rg.Classifier(classifier.network, card)
    model.set_weights(classifier.get_weights())
    rows = []
    for number, label in enumerate(("FRI", "FRII") * 2):
        image = galaxy(label, number, side=600, size=600 if size > 0 else 480)
        axes = {"BMAJ": beam / 3600, "BMIN": beam / 3600}
        file = write_fits(tmp_path / f"{number}.fits", image, ra=10 + number, **axes)
        rows.append((f"s{number}", label, "test", size, file.name))
    Table(rows=rows, names=("id", "label", "split", "size", "file")).write(tmp_path / "t.csv")
    rg.evaluate(model, rg.build_records(tmp_path / "t.csv", tmp_path / "records"), tmp_path)
    answers, predicted = Table.read(tmp_path / "answers.csv"), rg.predict(model, tmp_path / "t.csv")
    np.testing.assert_allclose(answers["p_FRII"], predicted["p_FRII"], atol=0.01)
