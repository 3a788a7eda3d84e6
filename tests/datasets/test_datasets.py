import dataclasses

import numpy as np
import pytest

import radgalkeras as rg
from radgalkeras.datasets import batches as datasets
from radgalkeras.datasets import image_stream
from tests.helpers import galaxy, write_fits
from tfrecords_builder.records import writer

VIEWS = rg.Views(16, 60)


def arrays(dataset):
    return [np.concatenate(part) for part in zip(*dataset.as_numpy_iterator(), strict=True)]


@pytest.mark.parametrize("pixels", ["float", "png", "jpeg"])
def test_upright_views_are_the_arrays_in_order(table, tmp_path, monkeypatch, pixels):
    monkeypatch.setattr(writer, "SHARD_BYTES", 20_000)
    records = rg.build_records(table, tmp_path, pixels=pixels)[::7]
    images, labels = arrays(rg.make_dataset(records, rg.Views(150, 150).upright(), 5))
    expected, expected_labels = records.arrays()
    np.testing.assert_allclose(images, expected / expected.max((1, 2, 3), keepdims=True), atol=1e-6)
    np.testing.assert_array_equal(labels, expected_labels)


@pytest.mark.parametrize("cached", [True, False])
def test_an_epoch_shows_each_source_once_and_afresh(records, monkeypatch, cached):
    if not cached:
        monkeypatch.setattr(image_stream, "_CACHE_BYTES", 500_000)
        monkeypatch.setattr(image_stream, "_SHUFFLE_BYTES", 500_000)
    mirrored = dataclasses.replace(VIEWS.upright(), flip=True)
    dataset = rg.make_dataset(records["train"], mirrored)
    assert len(dataset) == 3
    first, second = (arrays(dataset)[0].sum(axis=(1, 2, 3)) for _ in range(2))
    upright = arrays(rg.make_dataset(records["train"], VIEWS.upright()))[0].sum(axis=(1, 2, 3))
    np.testing.assert_allclose(np.sort(first), np.sort(upright), rtol=1e-3)
    assert not np.allclose(first, second, rtol=1e-3)


@pytest.mark.parametrize("rotation", ["random", "degrees"])
def test_later_steps_do_not_depend_on_where_the_run_starts(records, rotation):
    views = dataclasses.replace(VIEWS, rotation=rotation)
    whole, tail = (
        arrays(rg.make_dataset(records["train"], views, 30, 1, range(start, 8)))[0]
        for start in (0, 5)
    )
    assert len(whole) == 240
    np.testing.assert_array_equal(whole[150:], tail)


def test_the_papers_rotations_balance_the_classes(records):
    views = dataclasses.replace(VIEWS.upright(), rotation="degrees")
    table1 = dataclasses.replace(records, index={"label": np.repeat([0, 1], [189, 273])})
    assert datasets.copies_per_class(table1, views).tolist() == [73, 50]

    train = records["train"]
    few = train[np.concatenate([np.flatnonzero(train.labels == n)[: n + 1] for n in (0, 1)])]
    images, labels = arrays(rg.make_dataset(few, views))
    assert labels.sum(axis=0).tolist() == [100, 100]
    assert len(np.unique(images, axis=0)) == 200


def test_test_sources_are_not_trained_on_by_accident(records):
    with pytest.raises(rg.InputError, match="would mix test and train"):
        rg.make_dataset(records, VIEWS)


def test_a_selection_keeps_its_order_and_its_repeats(records):
    train, rows = records["train"], np.array([9, 2, 2, 30, 0])
    whole, chosen = (
        arrays(rg.make_dataset(each, VIEWS.upright())) for each in (train, train[rows])
    )
    np.testing.assert_array_equal(chosen[0], whole[0][rows])
    np.testing.assert_array_equal(chosen[1], whole[1][rows])
    mirrored = arrays(rg.make_dataset(train[rows], dataclasses.replace(VIEWS.upright(), flip=True)))
    light = [np.sort(images.sum(axis=(1, 2, 3))) for images in (mirrored[0], chosen[0])]
    np.testing.assert_allclose(*light, rtol=1e-3)


def test_training_views_ignore_an_offset_and_the_units(tmp_path):
    def views_of(name, image):
        file = write_fits(tmp_path / name / "train" / "FRI" / "a.fits", image)
        records = rg.build_records(file.parents[2], tmp_path / f"{name}-records")
        return [arrays(rg.make_dataset(records, each))[0] for each in (VIEWS, VIEWS.upright())]

    image = galaxy()
    np.testing.assert_allclose(views_of("a", image), views_of("b", 40 * (image + 0.003)), atol=1e-3)


def test_a_partial_label_allows_each_of_its_classes(records):
    manifest = dataclasses.replace(records.manifest, classes=["FRI|bent", "FRII"])
    train = dataclasses.replace(records, manifest=manifest)["train"]
    _, labels = arrays(rg.make_dataset(train, VIEWS.upright()))
    np.testing.assert_array_equal(labels, np.array([[1, 0, 1], [0, 1, 0]])[train.labels])
