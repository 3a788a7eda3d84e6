import io
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from threadpoolctl import threadpool_limits

import radgalkeras as rg
from radgalkeras.classifier.provenance import Seen
from tests.helpers import galaxy, point_source, write_fits
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.records.deriving import derive_records
from tfrecords_builder.records.identity.copies import find_copies
from tfrecords_builder.records.identity.fingerprint import (
    FINGERPRINT,
    take_fingerprint,
    take_fingerprints,
)
from tfrecords_builder.records.reader import join_records


def picture(image):
    clipped = preprocessing.clip(image[..., None], preprocessing.measure_noise(image))
    return preprocessing.to_8bit(clipped)[..., 0].astype(np.uint8)


def as_jpeg(image):
    saved = io.BytesIO()
    Image.fromarray(picture(image)).save(saved, "jpeg")
    return np.asarray(Image.open(saved))


def turned(image, degrees=37):
    return np.asarray(Image.fromarray(image).rotate(degrees, Image.BICUBIC))


def fingerprints(images):
    return np.array([take_fingerprint(image[..., None]) for image in images])


def save_pictures(folder, pictures):
    for name, pixels in pictures.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(folder / f"{name}.png")
    return folder


@pytest.fixture(scope="module")
def galaxies():
    return [galaxy(("FRI", "FRII")[seed % 2], seed, size=60 + 2 * seed) for seed in range(40)]


@pytest.mark.parametrize(
    "change",
    [
        np.flipud,
        np.rot90,
        turned,
        picture,
        as_jpeg,
        lambda image: turned(picture(image)),
        lambda image: 1000 * image + 5,
        lambda image: image[25:125, 25:125],
        lambda image: image[5:126, 20:141],
    ],
    ids=["flip", "quarter", "turn", "png", "jpeg", "turned png", "units", "crop", "shift"],
)
def test_a_changed_copy_finds_its_original_and_no_other(galaxies, change):
    copy, original, _ = find_copies(fingerprints(map(change, galaxies)), fingerprints(galaxies))
    assert (copy == original).all() and set(copy) == set(range(40))


def test_fingerprints_are_those_that_earlier_releases_stored():
    records = rg.load_records(Path(__file__).parents[2] / "fixtures" / "format-2" / "float")
    taken, stored = take_fingerprints(records.iter_whole_images()), records.index["fingerprint"]
    for name in FINGERPRINT.names:
        np.testing.assert_allclose(taken[name].astype(int), stored[name], atol=1)


def test_fingerprints_depend_on_neither_threads_nor_company(galaxies):
    images = [image[..., None] for image in (*galaxies, np.zeros((150, 150)))]
    with threadpool_limits(1):
        alone = np.array([take_fingerprint(image) for image in images])
    with threadpool_limits(4):
        assert take_fingerprints(images).tobytes() == alone.tobytes()


def test_distinct_and_empty_images_are_not_copies(galaxies):
    offsets = np.random.default_rng(0).uniform(-1, 1, (40, 2))
    points = [point_source(50, 100 + seed, at) for seed, at in enumerate(offsets)]
    empty = [np.zeros((150, 150)), np.zeros((150, 150)), np.full((150, 150), np.nan)]
    assert not find_copies(fingerprints([*galaxies, *points, *empty]))[0].size


def test_copies_stay_on_one_side_and_do_not_skew_the_split(galaxies, tmp_path):
    pictures = {}
    for number, image in enumerate(map(picture, galaxies[:20])):
        turns = range(0, 360, 40) if number < 10 else [0]
        pictures |= {f"{'ab'[number % 2]}/{number}-{each}": turned(image, each) for each in turns}
    records = rg.build_records(save_pictures(tmp_path / "in", pictures), tmp_path / "out")
    numbers = [int(name.split("-")[0]) for name in records.index["id"]]
    sides = set(zip(numbers, records.index["split"].tolist(), strict=True))
    assert len(records) == 100 and len(sides) == 20
    tested = [number for number, split in sides if split == "test"]
    assert len(tested) == 6 and min(tested) < 10 <= max(tested)
    assert len(records.distinct()) == 20


def test_a_flipped_copy_is_known_even_at_another_position(galaxies, tmp_path):
    for number, image in enumerate(galaxies[:10]):
        write_fits(tmp_path / f"in/train/a/{number}.fits", image, ra=number)
        if number < 6:
            write_fits(tmp_path / f"in/test/a/flipped{number}.fits", image.T, ra=50 + number)
    records = rg.build_records(tmp_path / "in", tmp_path / "out")
    assert set(records[records.index["split"] != "test"].index["id"]) == set("6789")
    originals = rg.build_records(tmp_path / "in/train/a", tmp_path / "originals")
    assert Seen.of(originals).includes(records["test"]).all()


@pytest.fixture(scope="module")
def flipped(records, tmp_path_factory):
    """Every galaxy of `records` as a flipped picture with no position, all in the test part."""
    folder = tmp_path_factory.mktemp("flipped")
    columns = records.index["id"], records.label_names, records.images()[..., 0]
    pictures = {
        f"test/{label.lower()}/{name}": picture(image.T)
        for name, label, image in zip(*columns, strict=True)
    }
    return rg.build_records(save_pictures(folder / "in", pictures), folder / "out", field=100)


def test_a_model_knows_its_galaxies_in_another_form(records, flipped):
    trained_on = np.isin(flipped.index["id"], records["train"].index["id"])
    assert (Seen.of(records["train"]).includes(flipped) == trained_on).all()
    assert (flipped.twins_of(records["train"]) == trained_on).all()
    held_out = np.isin(records.index["id"], flipped[::2].index["id"])
    assert (Seen.of(flipped[::2]).includes(records) == held_out).all()


def test_joining_drops_copies_of_what_is_held_out(table, flipped, tmp_path):
    pictures = rg.build_records(table, tmp_path, pixels="png")
    joined = join_records([pictures, flipped[::2]])
    left = set(pictures["train"].index["id"]) - set(flipped[::2].index["id"])
    assert set(joined["train"].index["id"]) == left and joined.classes == ["FRI", "FRII"]


def test_derived_records_keep_who_their_sources_are(records, flipped, tmp_path):
    images = [(np.full((8, 8, 1), row, np.float32), 0.5) for row in range(len(records))]
    derived = derive_records(records, [None, *images[1:]], tmp_path, side=8, pixel_scale=1, beam=3)
    assert derived.images()[:, 0, 0, 0].tolist() == list(range(1, len(records)))
    for name in ("id", "label", "split", "position", "digest", "fingerprint"):
        assert (derived.index[name] == records.index[name][1:]).all()
    assert (derived.clip_noise == 0.5).all() and derived.manifest.beam == [3, 3]
    assert derived.twins_of(flipped).all()


def test_real_pictures_are_known_by_their_fits_files(real_data, tmp_path):
    fits = rg.build_records(real_data / "frdeep" / "first.csv", tmp_path / "fits")
    pictures = rg.build_records(real_data / "frdeep" / "published_png" / "FIRST", tmp_path / "png")
    names = [name.rpartition("_")[0] for name in pictures.index["id"]]
    seen = Seen.of(fits["train"]).includes(pictures)
    trained_on = np.isin(names, fits["train"].index["id"])
    assert seen[trained_on].mean() > 0.99
    assert seen[np.isin(names, fits["test"].index["id"])].mean() < 0.01
