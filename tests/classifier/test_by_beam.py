"""A model that is framed by beam sees a galaxy alike in any survey, however it is asked."""

import numpy as np
import pytest
from astropy.table import Table
from scipy import ndimage

import radgalkeras as rg
from tests.helpers import galaxy, point_source, write_fits
from tests.served import assert_agree, served

# The pixel scale and the beam, in arcseconds.
SURVEYS = [(1.8, 5.4), (15.0, 45.0), (1.5, 6.0), (2.0, 15.0), (1.0, 2.5)]


@pytest.fixture(scope="module")
def by_beam(first, records):
    views = rg.Views(first.card.size, first.card.field, polar=True)
    return rg.Classifier.wrap(first.network, views, records["train"], by_beam=True)


@pytest.fixture(scope="module")
def cutouts(tmp_path_factory):
    """An FR I, an FR II and a point in each survey, as files and as `serve_scaled` takes them."""
    folder, found = tmp_path_factory.mktemp("surveys"), {}
    for scale, beam in SURVEYS:
        cards = {"CDELT1": -scale / 3600, "CDELT2": scale / 3600}
        cards |= {"BMAJ": beam / 3600, "BMIN": beam / 3600}
        for image in (galaxy("FRI"), galaxy("FRII"), point_source(50)):
            seen = ndimage.zoom(image, beam / scale / 3, grid_mode=True, mode="nearest")
            file = write_fits(folder / f"{len(found):02}.fits", seen, ra=len(found), **cards)
            found[file] = {"image": seen[None], "pixel_scale": [scale], "beam": [beam]}
    return found


def test_every_survey_gives_the_same_answer(by_beam, cutouts):
    result = rg.predict(by_beam, list(cutouts), embeddings=True)
    assert result["class"].tolist() == ["FRI", "FRII", ""] * len(SURVEYS)
    embeddings = result["embedding"].reshape(len(SURVEYS), 3, -1)[:, :2]
    between_classes = np.linalg.norm(embeddings[0, 0] - embeddings[0, 1])
    assert np.linalg.norm(embeddings - embeddings[0], axis=-1).max() < 0.2 * between_classes


def test_the_export_gives_the_answers_of_predict(by_beam, cutouts, tmp_path):
    by_beam.save(tmp_path / "model.keras")
    expected = rg.predict(by_beam, list(cutouts))
    with served(rg.export(tmp_path / "model.keras", tmp_path / "served")) as ask:
        assert_agree([ask("serve_scaled", **inputs) for inputs in cutouts.values()], expected)
        images = np.concatenate([inputs["image"] for inputs in list(cutouts.values())[:3]])
        assert_agree([ask("serving_default", image=1000 * (images + 0.01))], expected[:3])


def test_records_give_the_answers_of_predict(by_beam, cutouts, tmp_path):
    files = list(map(str, cutouts))[9:12]  # Their beam spans more pixels than the field allows for.
    Table({"file": files, "label": ["FRI", "FRII", "FRI"]}).write(tmp_path / "t.csv")
    records = rg.build_records(tmp_path / "t.csv", tmp_path / "records")
    found = by_beam.judge(records[records.index["id"].argsort()]).probabilities[:, 0]
    np.testing.assert_allclose(found, rg.predict(by_beam, files)["p_FRI"], atol=1e-4)


def test_a_beam_is_measured_from_the_noise_or_else_flagged(by_beam):
    wide = ndimage.zoom(galaxy("FRI"), 2.5, grid_mode=True, mode="nearest")
    measured, assumed = by_beam.classify([wide, galaxy("FRI").clip(5e-4)]).flags
    assert "assumed" not in measured and "assumed" in assumed
    assert by_beam.classify([wide]).classes == ["FRI"]


def test_a_small_cutout_is_partly_blank_only_if_its_source_reaches_the_edge(by_beam):
    images = [galaxy(side=54, size=size) for size in (40, 110)]  # 270" with a 15" beam.
    whole, cut = by_beam.classify(images, pixel_scale=5, beam=15).flags
    assert "partly blank" not in whole and "partly blank" in cut
