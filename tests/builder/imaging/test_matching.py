import logging

import numpy as np
import pytest
from astropy.table import Table

import radgalkeras as rg
from tests.helpers import cutout_of, galaxy, write_fits
from tfrecords_builder.imaging.matching import choose_target, match
from tfrecords_builder.imaging.preprocessing import measure_noise
from tfrecords_builder.imaging.surveys import FWHM_PER_SIGMA

NVSS = choose_target({"match_survey": "nvss"})


def gaussian(side, pixel, fwhm, east=0.0):
    axis = (np.arange(side) - (side - 1) / 2) * pixel
    return np.exp(-0.5 * (axis[:, None] ** 2 + (axis - east) ** 2) * (FWHM_PER_SIGMA / fwhm) ** 2)


@pytest.fixture(scope="module")
def matched(table, tmp_path_factory):
    return rg.build_records(table, tmp_path_factory.mktemp("matched"), match_survey="NVSS")


@pytest.mark.parametrize("survey", ["NVSS", "RACS", "EMU", "TGSS"])
@pytest.mark.parametrize(("unit", "janskys"), [("JY/BEAM", 1), ("mJy beam-1", 1e-3)])
def test_a_gaussian_source_keeps_its_place_and_flux(tmp_path, survey, unit, janskys):
    target, size = choose_target({"match_survey": survey}), 12
    image = gaussian(150, 1.8, np.hypot(size, 5.4), east=30) / (1 + (size / 5.4) ** 2)
    image += np.random.default_rng(0).normal(0, 1e-5, image.shape)
    found = match(cutout_of(write_fits(tmp_path / "a.fits", image, BUNIT=unit)), target, 214)
    expected = gaussian(len(found.pixels), target.pixel_scale, np.hypot(size, target.beam), east=30)
    expected *= janskys / (1 + (size / target.beam) ** 2)
    np.testing.assert_allclose(found.pixels[..., 0], expected, atol=0.01 * expected.max())
    assert found.pixels.sum() == pytest.approx(expected.sum(), rel=2e-3)


@pytest.mark.parametrize("sigmas", [-5, 2, 100])
def test_a_background_is_no_emission(tmp_path, sigmas):
    plain = cutout_of(write_fits(tmp_path / "a.fits"))
    offset = np.float32(sigmas * measure_noise(plain.pixels))
    raised = cutout_of(write_fits(tmp_path / "b.fits", galaxy() + offset))
    expected = match(plain, NVSS, 30).pixels
    np.testing.assert_allclose(match(raised, NVSS, 30).pixels, expected, atol=1e-3 * expected.max())


@pytest.mark.parametrize("unit", ["beam-1 Jy", "Jy.beam**-1", "JY/BM", "Jy / beam"])
def test_spellings_of_the_unit(tmp_path, unit):
    usual = cutout_of(write_fits(tmp_path / "a.fits"))
    spelt = match(usual._replace(unit=unit), NVSS, 30)
    np.testing.assert_array_equal(spelt.pixels, match(usual, NVSS, 30).pixels)


def test_matched_first_images_are_as_bright_as_nvss_ones(real_data):
    table, ratios = Table.read(real_data / "frdeep" / "first.csv"), []
    for name in table["file"][table["label"] == "FRII"][:100]:  # FIRST misses some diffuse flux.
        ours = match(cutout_of(real_data / "frdeep" / name), NVSS, 12)
        real = cutout_of(real_data / "frdeep" / name.replace("FIRST", "NVSS"), 12)
        ratios += [] if isinstance(ours, str) else [ours.pixels.max() / real.pixels.max()]
    assert len(ratios) > 90 and 0.85 < np.median(ratios) < 1.05


def test_the_noise_has_the_surveys_level_and_beam(matched):
    sky = matched.images()[:, :80, :, 0]
    assert sky.std() == pytest.approx(0.45e-3, rel=0.01)
    assert np.mean(sky[:, 1:] * sky[:, :-1]) / sky.var() == pytest.approx(0.5 ** (4 / 9), abs=0.01)
    np.testing.assert_array_equal(matched[:2].images(), matched.images()[:2])
    manifest = matched.manifest
    assert (manifest.survey, manifest.pixel_scale, manifest.beam) == ("NVSS", 15, [45, 45])


def test_training_noise_is_fresh_and_validation_noise_is_not(matched):
    one = matched["train"][:1]
    training = rg.make_dataset(one, rg.Views(150, 150).upright(), 20, steps=range(1))
    views = np.array(next(iter(training))[0])
    assert len(np.unique(views, axis=0)) == 20
    assert (views[:, :50] > 0).mean() == pytest.approx(0.00135, rel=0.35)  # Beyond three sigma.
    validation = rg.make_dataset(one, rg.Views(150, 150).upright())
    np.testing.assert_array_equal(*(next(iter(validation))[0] for _ in range(2)))


def test_the_split_is_that_of_the_sharp_records(matched, records):
    assert set(matched["test"].index["id"]) == set(records["test"].index["id"])


@pytest.mark.parametrize(
    ("options", "cards", "cause"),
    [
        ({"match_survey": "VLASS"}, {}, r'5\.4", and the one to match is sharper, 2\.5"'),
        ({"match_survey": "nowhere"}, {}, "one of FIRST, NVSS"),
        ({"match_beam": 20}, {}, "or all of `match_beam`"),
        ({"match_survey": "NVSS", "match_noise": 0}, {}, "above zero"),
        ({"match_survey": "NVSS", "match_beam": 20}, {}, "change `match_pixel`"),
        ({"match_survey": "NVSS", "pixels": "png"}, {}, "cannot be `pixels='png'`"),
        ({"match_survey": "NVSS"}, {"BUNIT": "K"}, "BUNIT is 'K'"),
        ({"match_survey": "NVSS"}, {"CTYPE1": "X"}, "give `beam` and `pixel_scale`"),
    ],
)
def test_refusals(tmp_path, options, cards, cause):
    with pytest.raises(rg.InputError, match=cause):
        rg.build_records(write_fits(tmp_path / "a.fits", **cards), tmp_path / "out", **options)


def test_another_survey_is_named_and_flagged_if_its_beam_is_far(classifier, tmp_path, caplog):
    def image_of(number, survey, beam, pixel):
        sizes = {"BMAJ": beam, "BMIN": beam, "CDELT1": -pixel, "CDELT2": pixel}
        cards = {key: arcseconds / 3600 for key, arcseconds in sizes.items()}
        return write_fits(tmp_path / f"{number}.fits", SURVEY=survey, **cards)

    kinds = [("simulated", 5.4, 1.8), ("LoTSS", 6, 1.5), *[("EMU", 15, 1.8)] * 2, ("", 5.4, 1.5)]
    files = [image_of(number, *kind) for number, kind in enumerate(kinds)]
    logging.getLogger("radgalkeras.prediction.job").addHandler(caplog.handler)
    result = rg.predict(classifier, files)
    assert result["class"].tolist() == ["FRII", "FRII", "", "", "FRII"]
    assert result["flag"][2] == "its beam is too unlike the model's"
    near, far, unnamed = dict.fromkeys(caplog.messages)
    assert 'these are images of no named survey (beam 5.4", pixels 1.5")' in unnamed
    assert 'beam 5.4"' in near and 'LoTSS images (beam 6"' in near and "flagged" not in near
    assert all(
        words in far for words in ("flagged", "`train` with `parent`", "`match_survey='EMU'`")
    )
