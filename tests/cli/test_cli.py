import json
import subprocess

import pytest

import radgalkeras as rg
from radgalkeras.cli import main
from tests.helpers import COMMAND, python


def test_help_loads_nothing_heavy():
    code = """import sys; from radgalkeras.cli import main
main(["train", "--help"], standalone_mode=False)
print({"tensorflow", "keras", "numpy", "astropy", "rich"} & set(sys.modules))"""
    assert python(code).endswith("set()\n")


def test_the_terminal_gets_none_of_tensorflows_noise(records_folder, tmp_path):
    command = [*COMMAND, "train", records_folder, "--out", tmp_path / "m.keras", "--steps", "1"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert [line.split()[0] for line in done.stderr.splitlines()] == ["Training", "Step"]


def test_the_whole_job_on_real_galaxies(run, real_data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = real_data / "frdeep" / "first.csv"
    assert "Skipped 4" in run("build-records", table, "--out", "records")
    assert 'FIRST, 1.8" a pixel' in run("inspect", "records")
    run("train", "records", "--out", "m.keras", "--recipe", "quick", "--steps", 300)
    assert "quick recipe and seed 0 on 366 sources" in run("inspect", "m.keras")
    run("evaluate", "m.keras", "records", "--out", "report")
    scores = json.loads((tmp_path / "report" / "metrics.json").read_text())
    assert scores["n"] == 198 and scores["accuracy"] > 0.9
    assert "of 658 sources" in run("predict", "m.keras", table, "--out", "classes.csv")
    assert "serving/1" in run("export", "m.keras", "--out", "serving")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("build-records nothing.csv --out o", "nothing.csv: no such file"),
        ("build-records t.csv --out o", "--images, --mosaic or --survey"),
        ("build-records t.csv --out o --mosaic gone.fits", "gone.fits: No such file"),
        ("build-records t.csv --out o --images . --survey NVSS", "only one of"),
        ("build-records t.csv --out o --images .", "none of the 1 sources"),
        ("build-records t.csv --out o --column label=kind", "no column 'kind'"),
        ("build-records t.csv --out t.csv/o", "Not a directory"),
        ("inspect t.csv", "make them with build-records"),
        ("train . --out m.keras", "holds no records"),
        ("evaluate t.csv . --out o", "not a .keras model"),
        ("predict m.keras t.csv --out o.xlsx", "end it in .csv"),
        ("demo --out . --overwrite", "is not empty"),
    ],
)
def test_errors_are_plain_and_leave_nothing(run, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("id,ra,dec\nx,150,20\n")
    assert cause in run(*arguments.split(), status=1)
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_demo(tmp_path):
    assert rg.run_demo(tmp_path, sources=60, steps=100)["accuracy"] > 0.8
    for name in ("report/report.html", "classes.csv", "serving/1/saved_model.pb", "SIMULATED.txt"):
        assert (tmp_path / name).stat().st_size
    assert (tmp_path / "mosaic_galaxies.csv").read_text().count(",FRII,") >= 5


@pytest.mark.parametrize(
    ("library", "command_line"),
    [
        ("pass `overwrite=True`", "pass --overwrite"),
        ("`ra_unit='deg'` or `separation=0`", "--ra-unit deg or --separation 0"),
        ("`columns={'ra': 'RA host'}`", "--column ra=RA host"),
        ("`build_records`, then `train` with `parent`", "build-records, then train with --from"),
        ("no column '`flux`'", "no column '`flux`'"),
    ],
)
def test_messages_are_put_in_the_command_lines_words(library, command_line):
    assert main.worded(library) == command_line


def test_a_misspelt_keyword_is_refused(table, tmp_path):
    with pytest.raises(TypeError, match="'mosiac'"):
        rg.build_records(table, tmp_path, mosiac="field.fits")
