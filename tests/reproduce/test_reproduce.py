import numpy as np
import pytest
from astropy.table import Table

import radgalkeras as rg
from radgalkeras.reproduce.tang2019 import runs as tang2019_runs
from radgalkeras.reproduce.tang2019.tables import change, entropy


def test_the_quick_form_reports_everything_and_resumes(run, table, tmp_path, monkeypatch):
    rows = Table.read(table)[:20]
    rows["file"] = [str(table.parent / name) for name in rows["file"]]
    for name in ("first.csv", "nvss.csv"):
        rows.write(tmp_path / name)
    monkeypatch.setattr(tang2019_runs, "_QUICK_STEPS", 1)
    arguments = "reproduce", "tang2019", "--data", tmp_path, "--out", tmp_path / "out"
    assert "Run 8 of 8" in run(*arguments, "--quick")
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert all(f"Table {number}:" in page for number in (3, 4, 5, 7))
    assert "[89.1]" in page and page.count('src="data:image/png') == 6
    assert "Run" not in run(*arguments, "--quick")
    assert (tmp_path / "out" / "report.html").read_text("utf-8") == page
    assert "other settings" in run(*arguments, status=1)


def test_the_second_papers_quick_form(run, real_data, tmp_path):
    data = real_data / "galaxy_zoo" / "kaggle"
    arguments = "reproduce", "jiang2023", "--data", data, "--out", tmp_path, "--quick"
    assert "Run 2 of 2" in run(*arguments, "--ssl", "dta", "--ssl", "mixmatch")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "[91.8]" in page and page.count('src="data:image/png') == 4
    assert "scratch recipe" in page and not list(tmp_path.glob("runs/pretraining.*"))
    assert "Run" not in run(*arguments, "--ssl", "dta")
    assert "needs an account" in run("reproduce", "jiang2023", "--out", tmp_path, status=1)


def test_a_folder_without_the_tables(tmp_path):
    with pytest.raises(rg.InputError, match=r"lacks first\.csv"):
        rg.reproduce_tang2019(tmp_path / "out", tmp_path)


def test_a_change_is_clear_only_beyond_its_margin():
    def right(*counts):
        return np.array([np.arange(100) < count for count in counts], float)

    assert change(right(50), right(70)) == "+20.0 \N{PLUS-MINUS SIGN} 7.9, helps"
    assert change(right(70), right(50)).endswith("hurts")
    assert change(right(50), right(52)).endswith("unclear")
    assert change(right(50, 50), right(50, 90)).endswith("unclear")


def test_entropy_is_in_bits():
    assert entropy(np.array([[0, 0], [7, 255]])) == pytest.approx(1.5)


def test_the_other_survey_is_shown_pixel_for_pixel(records):
    model, test = rg.load_classifier("paper-nvss"), records["test"][:4]
    expected = model.network(test.arrays()[0])
    assert np.allclose(tang2019_runs.upright_answers(model, test), expected, atol=1e-5)
    assert not np.allclose(model.predict(test), expected, atol=1e-2)
