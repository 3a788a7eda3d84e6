import json
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

NOTEBOOKS = sorted(Path(__file__).parents[2].glob("examples/*.ipynb"))
QUICK = {"SOURCES": 30, "STEPS": 10}


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: path.stem)
def test_it_runs_and_draws_the_pictures_that_it_shows(notebook, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plt.switch_backend("agg")
    names = {}
    for cell in json.loads(notebook.read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
            if "parameters" in cell["metadata"].get("tags", ()):
                names |= QUICK
            shown = sum("image/png" in output.get("data", ()) for output in cell["outputs"])
            drawn = [plt.figure(number) for number in plt.get_fignums()]
            plt.close("all")
            assert len(drawn) == shown and all(figure.axes[0].has_data() for figure in drawn)
    assert "figure" in names
