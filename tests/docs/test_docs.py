import inspect
import re
import shlex
import shutil
from pathlib import Path

import radgalkeras as rg
from tfrecords_builder.imaging.simulated_mosaic import simulate_mosaic

ROOT = Path(__file__).parents[2]


def test_the_readmes_commands(run, table, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(table.parent, tmp_path / "work"))
    Path(table.name).rename("sources.csv")
    simulate_mosaic("mosaic.fits", side=360)
    commands = re.findall(
        r"^radgalkeras (\S+ .*(?:--out.*|records))$", (ROOT / "README.md").read_text(), re.M
    )
    assert len(commands) == 9
    for command in commands:
        run(*shlex.split(command), *["--steps", 3] * command.startswith("train"))
    assert len(Path("classes.csv").read_text().splitlines()) == 121


def test_the_notebook_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    pages = "".join(
        (ROOT / "docs" / page).read_text()
        for page in ("training.md", "transfer.md", "few-labels.md", "predicting.md")
    )
    for code in re.findall(r"```python\n(.*?)```", pages, re.S):
        exec(code, names)
    assert names["verdicts"].probabilities.shape == (30, 2)
    assert Path("adapted.keras").exists()


def test_the_api_page_names_everything_with_its_real_arguments():
    page = (ROOT / "docs" / "api.md").read_text()
    assert [name for name in rg.__all__ if not re.search(rf"`{name}\b", page)] == []
    for name, listed in re.findall(r"`(\w+)\(([\w ,=.*]*)\)`", page):
        if name in rg.__all__:
            real = list(inspect.signature(getattr(rg, name)).parameters)
            assert set(re.findall(r"(?<![=\w.])[a-z_]+", listed)) <= set(real), name


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for target in re.findall(r"(?<!\")\]\(([\w./-]+)[)#]", page.read_text()):
            assert (page.parent / target).exists(), (page.name, target)
