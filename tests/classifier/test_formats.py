"""What any version has stored must open, whole. Add a folder for a new format; never change one.

Each holds simulated records, a model, and in `expected.json` what that version read from them.
"""

import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

import radgalkeras as rg
from radgalkeras.classifier import migrations
from radgalkeras.flags import TEXTS, Flag
from tfrecords_builder.records import manifest

FIXTURES = Path(__file__).parents[1] / "fixtures"
STORED = sorted(FIXTURES.glob("format-*"))
NO_JETS_OR_LOBES = TEXTS[Flag.UNRESOLVED], TEXTS[Flag.SMOOTH]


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


def stored_card(folder):
    with zipfile.ZipFile(folder / "model.keras") as archive:
        return json.loads(json.loads(archive.read("config.json"))["config"]["card"])


def test_todays_formats_have_a_fixture():
    newest = STORED[-1]
    assert manifest.Manifest.read(newest / "float").format_version == manifest.FORMAT_VERSION
    assert stored_card(newest)["format_version"] == migrations.FORMAT_VERSION


def test_a_pictures_own_file_in_format_3_reads_with_its_bottom_row_first():
    (image,) = rg.load_records(FIXTURES / "format-3" / "colour").images()
    # The file is 30 pixels high and 32 wide. Red counts its rows, and green its columns.
    rows, columns = np.mgrid[26:2:-1, 4:28]
    np.testing.assert_allclose(image[..., :2], 8 * np.dstack([rows, columns]), atol=3)


def test_the_bits_of_format_1_become_names():
    stored = stored_card(FIXTURES / "format-1") | {"own_flags": 8 + 64}
    assert migrations.migrate(stored)["own_flags"] == ["grey", "unresolved"]


def test_a_later_format_is_refused_by_name():
    with pytest.raises(rg.InputError, match="model format 99"):
        migrations.migrate({"format_version": 99})


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
@pytest.mark.parametrize("kind", ["float", "png", "matched"])
def test_stored_records_and_models_read_as_they_did(folder, kind):
    texts, numbers = readings(folder, kind)
    expected = json.loads((folder / "expected.json").read_bytes())[kind]
    # The check for jets and lobes uses nothing that is stored, and a later release may sharpen it.
    plain = [row for row, flag in enumerate(texts["flag"]) if flag in NO_JETS_OR_LOBES]
    assert all(texts["label"][row] == "FRI" for row in plain)  # An FR II stays a double.
    for row in plain:
        expected["class"][row], expected["flag"][row] = "", texts["flag"][row]
    assert texts == {name: expected[name] for name in texts}
    if (folder.name, kind) == ("format-1", "matched"):
        # Such images store no noise. That release drew other noise for views than for "pixels".
        np.testing.assert_allclose(numbers.pop("views"), expected["views"], atol=0.01)
    for name, values in numbers.items():
        # The release of format 1 left the sky's small mean level in the images that it classified.
        leeway = 0.01 if (folder.name, name) == ("format-1", "probability") else 0
        np.testing.assert_allclose(values, expected[name], rtol=2e-3, atol=leeway, err_msg=name)
