"""What any version has stored must open, whole. Add a folder for a new format; never change one.

Each holds simulated records, a model, and in `expected.json` what that version read from them.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import radgalkeras as rg
from radgalkeras.classifier import card
from tfrecords_builder.records import manifest

FIXTURES = Path(__file__).parents[1] / "fixtures"
STORED = sorted(FIXTURES.glob("format-*"))


def readings(folder, kind):
    records, model = rg.load_records(folder / kind), rg.load_classifier(folder / "model.keras")
    views = rg.make_dataset(records, rg.Views(8, 40).upright(), len(records))
    verdicts = model.judge(records)
    texts = {
        "id": records.index["id"].tolist(),
        "split": records.index["split"].tolist(),
        "label": [records.classes[label] for label in records.labels],
        "class": verdicts.classes,
        "flag": verdicts.flags,
        "seen": model.card.has_seen(records).tolist(),
    }
    numbers = {
        "position": records.index["position"],
        "pixels": records.images().std(axis=(1, 2, 3)),
        "views": np.mean(next(iter(views))[0], axis=(1, 2, 3)),
        "probability": verdicts.probabilities[:, 0],
    }
    return texts, numbers


def test_todays_formats_have_a_fixture():
    newest = STORED[-1]
    assert manifest.Manifest.read(newest / "float").format_version == manifest.FORMAT_VERSION
    assert rg.load_classifier(newest / "model.keras").card.format_version == card.FORMAT_VERSION


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
@pytest.mark.parametrize("kind", ["float", "png", "matched"])
def test_stored_records_and_models_read_as_they_did(folder, kind):
    texts, numbers = readings(folder, kind)
    expected = json.loads((folder / "expected.json").read_bytes())[kind]
    assert texts == {name: expected[name] for name in texts}
    for name, values in numbers.items():
        np.testing.assert_allclose(values, expected[name], rtol=2e-3, err_msg=name)
