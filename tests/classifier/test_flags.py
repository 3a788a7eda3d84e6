import dataclasses

import numpy as np
import pytest
from astropy.table import Table
from scipy import ndimage, special

import radgalkeras as rg
from radgalkeras.checks import calibration
from radgalkeras.checks.novelty import Novelty
from radgalkeras.checks.source_checks import own_flags
from radgalkeras.evaluation import metrics
from radgalkeras.flags import TEXTS, Flag
from tests.helpers import galaxy, point_source, write_fits
from tfrecords_builder.imaging.framing import rescale
from tfrecords_builder.imaging.preprocessing import fit_square


def test_noise_and_points_get_no_class_and_faint_galaxies_do(classifier):
    noise, faint = ([galaxy(seed=n, signal_to_noise=level) for n in range(20)] for level in (0, 20))
    points = [point_source(peak, seed) for seed, peak in enumerate(np.geomspace(9, 1000, 20))]
    neighbours = [(300, (25, -30)), (12, (0, 55)), (12, (0, -50))]
    crowded = np.add(points, sum(point_source(peak, at=at, noise=0) for peak, at in neighbours))
    verdicts = classifier.classify([*noise, *points, *crowded, *faint])
    assert verdicts.flags[:20].count(TEXTS[Flag.NO_EMISSION]) >= 18
    assert verdicts.flags[20:60] == ["unresolved"] * 40
    assert not any(verdicts.classes[:60]) and all(verdicts.classes[60:])


def test_doubts_keep_the_class(classifier):
    ends = [
        galaxy(size=s, side=300, signal_to_noise=500)
        for s in (classifier.card.field * 1.8 * 1.15, 70)
    ]
    hot_spot = np.unravel_index(ends[1].argmax(), ends[1].shape)
    y, x = np.mgrid[:150, :150] - 74.5
    cases = {
        Flag.PARTLY_BLANK: np.where(x < -15, np.nan, galaxy()),
        Flag.TOO_LARGE: ends[0],
        Flag.LOBE: np.roll(ends[1], 150 - np.array(hot_spot), (0, 1)),
        Flag.UNUSUAL: galaxy(signal_to_noise=0)
        + 0.01 * (np.sin(np.hypot(y, x) / 1.5) > 0) * (np.hypot(y, x) < 40),
    }
    verdicts = classifier.classify([galaxy(), *cases.values()], pixel_scale=1.8, beam=5.4)
    assert all(verdicts.classes) and verdicts.flags[0] == ""
    for flag, found in zip(cases, verdicts.flags[1:], strict=True):
        assert TEXTS[flag] in found


def test_an_array_that_is_blank_at_its_centre_gets_no_class(first):
    fills = [np.where(np.arange(150) < 80, fill, galaxy()) for fill in (np.nan, 0, -999)]
    verdicts = first.classify(fills)
    assert verdicts.flags == [TEXTS[Flag.BLANK_CENTRE]] * 3 and not any(verdicts.classes)


def test_a_compact_class_turns_the_unresolved_flag_off():
    labels, codes = np.array([0, 0, 1, 1]), np.array([0, 0, Flag.UNRESOLVED, Flag.UNRESOLVED])
    assert own_flags(["FRI", "compact"], labels, codes) == Flag.UNRESOLVED
    assert own_flags(["FRI", "FR II"], labels, codes) == 0


def test_other_shares_follow_bayes_rule_and_can_make_a_source_uncertain(classifier):
    images = [galaxy("FRI")]
    first, second = classifier.classify(images).probabilities[0] / 0.5  # The sample is balanced.
    even = classifier.for_population({"fr 1": 1 / first, "fr 2": 1 / second}).classify(images)
    assert even.probabilities[0] == pytest.approx([0.5, 0.5], abs=1e-4)
    assert "uncertain" in even.flags[0]
    for shares in ({"FRI": 1}, {"FRI": 1, "FRII": 0}):
        with pytest.raises(rg.InputError, match="share"):
            classifier.for_population(shares)


def test_calibration_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(4000, 3))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    sure = special.softmax(3 * logits, axis=1)
    temperature = calibration.fit_temperature(sure, np.eye(3)[labels])
    assert temperature == pytest.approx(3, rel=0.07)
    before, after = (
        metrics.reliability(p.max(axis=1), p.argmax(axis=1) == labels)["error"]
        for p in (sure, calibration.calibrated(sure, temperature))
    )
    assert before > 0.1 and after < 0.02
    assert calibration.fit_temperature(sure[:5], np.eye(3)[labels[:5]]) is None


def test_one_new_source_in_a_hundred_is_unusual():
    rng = np.random.default_rng(0)
    known, new = rng.normal(size=(2, 2000, 20)) @ rng.normal(size=(20, 20))
    assert Novelty.fit(known).is_unusual(new).mean() == pytest.approx(0.01, abs=0.007)


@pytest.mark.parametrize("step", [0.4, 1.0, 1.2, 3.0])
def test_rescaling_keeps_place_and_brightness(step):
    def blob(side, step):
        y, x = (np.mgrid[:side, :side] - (side - 1) / 2) * step
        return np.exp(-((y - 9) ** 2 + (x + 5) ** 2) / 400, dtype=np.float32)

    np.testing.assert_allclose(
        rescale(blob(160, 1), np.float32(step), 40), blob(40, step), atol=0.015
    )
    odd = np.where(np.eye(31, 45), np.nan, blob(45, 1)[:31])
    np.testing.assert_allclose(rescale(odd, np.float32(1), 40), fit_square(odd, 40))


def test_other_pixels_and_large_sources_are_resampled(classifier, tmp_path):
    rows = []
    for label in ("FRI", "FRII"):
        fine = ndimage.zoom(galaxy(label), 3, order=1, grid_mode=True, mode="nearest")
        write_fits(tmp_path / f"fine{label}.fits", fine, CDELT1=-0.6 / 3600, CDELT2=0.6 / 3600)
        write_fits(tmp_path / f"large{label}.fits", galaxy(label, side=600, size=700))
        rows += [(f"fine{label}.fits", 80), (f"large{label}.fits", 700)]
    Table(rows=rows, names=("file", "size")).write(tmp_path / "t.csv")
    result = rg.predict(classifier, tmp_path / "t.csv", embeddings=True)
    assert result["class"].tolist() == ["FRI", "FRI", "FRII", "FRII"]
    native = classifier.classify([galaxy("FRI"), galaxy("FRII")]).embeddings
    gaps = np.linalg.norm(result["embedding"][::2, None] - native, axis=-1)
    assert gaps.diagonal().max() < 0.2 * gaps[0, 1]


def test_saliency_lies_on_the_source(classifier):
    image = galaxy(size=60)
    (found,) = rg.saliency(classifier, [image])
    is_source = ndimage.binary_dilation(
        fit_square(image, classifier.card.field) > 1e-3, iterations=3
    )
    assert found.max() == 1 and found[is_source].sum() > 0.8 * found.sum()


def test_the_shortcut_check_finds_a_sample_that_brightness_gives_away(classifier, records):
    fair = rg.evaluate(classifier, records)["shortcut"]
    assert fair["brightness_only"]["accuracy"] < 0.75
    assert [sum(row["n"] for row in fair[key]) for key in ("by_size", "by_signal_to_noise")] == [
        36
    ] * 2
    noise = records.index["noise"] / np.where(records.labels == 1, 1000, 1).astype(np.float32)
    lopsided = dataclasses.replace(records, index=records.index | {"noise": noise})
    views = rg.Views(classifier.card.size, classifier.card.field, polar=True)
    wrapped = rg.Classifier.wrap(classifier.network, views, lopsided["train"])
    assert rg.evaluate(wrapped, lopsided)["shortcut"]["brightness_only"]["accuracy"] == 1
