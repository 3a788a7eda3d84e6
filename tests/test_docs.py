import re
import shlex
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_readmes_commands(run, table, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(table.parent, tmp_path / "work"))
    Path(table.name).rename("sources.csv")
    commands = re.findall(
        r"^radgalkeras (\S+ .*(?:--out.*|records))$", (ROOT / "README.md").read_text(), re.M
    )
    assert len(commands) == 7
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
