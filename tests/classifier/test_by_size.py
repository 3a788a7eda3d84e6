import numpy as np
import pytest
from astropy.table import Table
from PIL import Image

import radgalkeras as rg
from radgalkeras.views.galaxy_size import find_galaxy, frame_galaxy
from tests.helpers import optical_galaxy
from tests.served import assert_agree, served
from tfrecords_builder.imaging.framing import SourceImage

NO_GALAXY = "no galaxy at the centre, or too few pixels across it"
CUT_OFF = "the galaxy runs off the picture"
# The mean radius of a round Gaussian's light above 3% of its peak, in deviations.
RADIUS_A_SIGMA = 1.131


@pytest.mark.parametrize(("side", "sigma", "sky"), [(48, 5, 4), (201, 20, 4), (600, 50, 30)])
def test_the_radius_follows_the_galaxy_and_not_its_sky_or_neighbour(side, sigma, sky):
    picture = np.float32(optical_galaxy(side, sigma, sky=sky))
    neighbour = optical_galaxy(side, sigma / 3, shift=(0, 2.5 * sigma), sky=-9)
    for each in (picture, picture + neighbour, picture / 255):
        assert find_galaxy(each).radius == pytest.approx(RADIUS_A_SIGMA * sigma, rel=0.08)


def test_galaxies_of_any_size_and_centring_are_framed_alike():
    def framed(*shape, **options):
        picture = np.float32(optical_galaxy(*shape, flattening=0.6, **options))
        return frame_galaxy(picture, find_galaxy(picture), 72, 72)

    usual = framed(200, 20)
    for other in (framed(69, 7), framed(400, 47), framed(200, 20, shift=(1, -2))):
        assert np.abs(other - usual).max() < 20 and np.abs(other - usual).mean() < 2.5


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """Round and flat galaxies, of many sizes."""
    folder, rng = tmp_path_factory.mktemp("pictures"), np.random.default_rng(0)
    rows = []
    for number in range(60):
        label, flattening = [("flat", 0.3), ("round", 1.0)][number % 2]
        picture = optical_galaxy(96, rng.uniform(7, 13), flattening, seed=number)
        Image.fromarray(picture).save(folder / f"{number}.png")
        rows.append((f"{number}.png", label, "train" if number < 50 else "validation"))
    Table(rows=rows, names=("file", "label", "split")).write(folder / "sources.csv")
    return rg.build_records(folder / "sources.csv", folder / "records")


@pytest.fixture(scope="module")
def optical(pictures):
    return rg.train(pictures, recipe="quick", steps=80)


def test_a_model_holds_at_other_scales_and_withholds_what_it_cannot_see(optical):
    sizes = (69, 6), (128, 12), (424, 40), (1000, 45)
    images = [optical_galaxy(*size, flattening) for flattening in (0.3, 1) for size in sizes]
    assert optical.classify(images).classes == ["flat"] * 4 + ["round"] * 4
    unusable = [
        optical_galaxy(64, 2),
        optical_galaxy(64, 0.01, sky=20),
        optical_galaxy(64, 22),
        optical_galaxy()[..., [0, 0, 0]],
        optical_galaxy()[..., 0],
    ]
    verdicts = optical.classify(unusable)
    assert verdicts.flags[:3] == [NO_GALAXY, NO_GALAXY, CUT_OFF] and not any(verdicts.classes)
    assert all(flag.startswith("a grey image") for flag in verdicts.flags[3:])


def test_training_validation_and_prediction_frame_alike(optical, pictures):
    views = rg.fit_views(rg.choose_recipe("quick", 3).views, pictures["train"]).upright()
    one = pictures["train"][:1]
    ((in_order, _),) = rg.make_dataset(one, views)
    ((streamed, _),) = rg.make_dataset(one, views, 1, steps=range(1))
    framed = optical.card.framing.frame(SourceImage(one.images()[0]))
    predicted = optical.preparation.view(framed.pixels[None])
    np.testing.assert_allclose(in_order, predicted, atol=1e-5)
    np.testing.assert_allclose(streamed, predicted, atol=0.01)


def test_an_export_frames_as_predict_does(optical, tmp_path):
    images = [
        optical_galaxy(69, 7, 0.6),
        optical_galaxy(600, 50, 0.6)[50:-50],
        optical_galaxy(64, 22),
    ]
    files = [tmp_path / f"{number}.png" for number in range(len(images))]
    for file, image in zip(files, images, strict=True):
        Image.fromarray(image).save(file)
    expected = rg.predict(optical, files)
    assert expected["flag"][2] == CUT_OFF
    with served(rg.export(optical, tmp_path / "served")) as ask:
        assert_agree([ask("serving_default", image=i[None, ::-1]) for i in images], expected)
        assert_agree([ask("serve_encoded", image_bytes=[f.read_bytes() for f in files])], expected)


def test_a_field_in_pixels_or_a_parent_decides_the_framing(optical, pictures, records):
    assert optical.card.by_size and not rg.choose_recipe("quick", 3, field=40).views.by_size
    child = rg.train(pictures, parent=optical, steps=1).card
    assert child.by_size and child.field == optical.card.field
    with pytest.raises(rg.InputError, match="these records are grey"):
        rg.fit_views(rg.Views(by_size=True), records)


def test_records_keep_as_much_of_a_large_galaxy_as_predict_reads(optical, tmp_path):
    Image.fromarray(optical_galaxy(600, 85, 0.7)).save(file := tmp_path / "large.png")
    stored = optical.judge(rg.build_records([file], tmp_path / "records"))
    predicted = rg.predict(optical, [file])
    assert stored.classes[0] and stored.flags[0] == predicted["flag"][0]
    assert stored.probabilities[0, 0] == pytest.approx(predicted["p_flat"][0], abs=1e-6)
