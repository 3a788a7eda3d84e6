"""The shipped models. With RADGALKERAS_TEST_ALL=1 each is exported and meets every test source."""

import os

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from PIL import Image

import radgalkeras as rg
from radgalkeras.classifier.model_file import SHIPPED, shipped_names
from tests.helpers import galaxy, point_source
from tests.served import assert_agree, served
from tfrecords_builder.cutouts.formats.fits_image import FitsImage
from tfrecords_builder.imaging.framing import rescale
from tfrecords_builder.imaging.plain_sources import smooth_blob
from tfrecords_builder.imaging.simulate import NOISE

TABLES = {
    "radio": ["frdeep/first.csv", "mirabest/confident.csv"],
    "first": ["frdeep/first.csv", "mirabest/confident.csv"],
    "galaxy-zoo": ["galaxy_zoo/sources.csv"],
    "paper-first": ["frdeep/first.csv"],
    "nvss": ["frdeep/nvss.csv"],
    "paper-nvss": ["frdeep/nvss.csv"],
}
IS_WHOLE = bool(os.environ.get("RADGALKERAS_TEST_ALL"))


def test_each_is_small_has_a_card_and_opens_by_name(run):
    assert shipped_names() == sorted(TABLES)
    for name in TABLES:
        assert (SHIPPED / f"{name}.keras").stat().st_size < 5e6
        summary = run("inspect", name.upper())
        assert "A classifier of" in summary and "Rebuild" in summary
    assert "name a shipped model: first, " in run("export", "frist", "--out", "x", status=1)


def test_first_knows_textbook_shapes_and_ignores_a_neighbour():
    images = [galaxy(label, seed) for label in ("FRI", "FRII") for seed in range(10)]
    crowded = [
        image + 10 * np.roll(galaxy(seed=99, size=15), (30, -45), (0, 1)).clip(1e-3) - 1e-2
        for image in images
    ]
    classes = rg.load_classifier("first").classify(images + crowded).classes
    assert classes == (["FRI"] * 10 + ["FRII"] * 10) * 2


@pytest.mark.parametrize("beam_pixels", [3.0, 7.0])
def test_radio_knows_textbook_sources_at_any_sampling(beam_pixels):
    rng = np.random.default_rng(0)
    sky = galaxy(signal_to_noise=0)
    disc = sky + 100 * NOISE * smooth_blob(rng, 150, 3.0, 15, "exponential")
    images = [point_source(50), disc, galaxy("FRI", size=50), galaxy("FRII", size=50)]
    step = np.float32(3 / beam_pixels)
    images = [rescale(np.float32(image), step, 2 * int(75 / step)) for image in images]
    verdicts = rg.load_classifier("radio").classify(images, pixel_scale=1.0, beam=beam_pixels)
    assert verdicts.classes == ["compact", "resolved", "FRI", "FRII"]


def scaled(ask, file):
    with FitsImage(file) as image:
        known = {"pixel_scale": [image.pixel_scale], "beam": [image.beam]}
    return ask("serve_scaled", image=fits.getdata(file).squeeze()[None], **known)


@pytest.mark.parametrize("name", list(TABLES)[: None if IS_WHOLE else 3])
def test_exports_agree_with_predict_on_real_sources(name, real_data, tmp_path):
    classifier, files = rg.load_classifier(name), []
    for table in TABLES[name]:
        rows = Table.read(real_data / table)
        files += [
            (real_data / table).parent / file for file in rows["file"][rows["split"] == "test"]
        ]
    files = files[:: 1 if IS_WHOLE else len(files) // 40]
    expected, pictures = rg.predict(classifier, files), files
    with served(rg.export(classifier, tmp_path)) as ask:
        if name == "galaxy-zoo":
            images = [np.asarray(Image.open(file).convert("RGB"))[None, ::-1] for file in files]
            unknown = {"pixel_scale": [np.nan], "beam": [np.nan]}
            assert_agree(
                [ask("serve_scaled", image=image, **unknown) for image in images], expected
            )
        else:
            images = [fits.getdata(file)[None] for file in files]
            assert_agree([scaled(ask, file) for file in files], expected)
            lotss = sorted((real_data / "fits" / "lotss").iterdir())
            assert_agree([scaled(ask, file) for file in lotss], rg.predict(classifier, lotss))
            survey = "NVSS" if "nvss" in name else "FIRST"
            pictures = sorted((real_data / "frdeep" / "published_png" / survey).iterdir())
            pictures = pictures[:: 1 if IS_WHOLE else 20]
        assert_agree([ask("serving_default", image=image) for image in images], expected)
        replies = [ask("serve_encoded", image_bytes=[file.read_bytes()]) for file in pictures]
        assert_agree(replies, rg.predict(classifier, pictures))
