"""What must hold for any input, tried on seeded random ones."""

import csv

import numpy as np
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table

import radgalkeras as rg
from radgalkeras.views.views import random_views, upright_views
from tests.helpers import sources_of, write_fits
from tfrecords_builder.catalogue.tables import cells
from tfrecords_builder.catalogue.tables.table_file import read_table
from tfrecords_builder.imaging import sky
from tfrecords_builder.records.split import SPLITS, assign_splits, leaking, shuffle_keys

pytestmark = pytest.mark.parametrize("seed", range(5))


def anywhere(rng, count):
    """Positions over the whole sky, with a crowd at the poles and at RA 0."""
    ra = np.where(rng.random(count) < 0.3, rng.normal(0, 0.02, count), rng.uniform(0, 360, count))
    dec = np.where(rng.random(count) < 0.3, rng.normal(0, 0.02, count), rng.normal(0, 70, count))
    return np.stack([ra % 360, dec.clip(-89.99, 89.99)], axis=1)


def test_a_position_is_the_same_in_any_notation(seed):
    place = SkyCoord(*anywhere(np.random.default_rng(seed), 40).T, unit="deg")
    tables = [{"l": place.galactic.l.deg, "b": place.galactic.b.deg}]
    tables.append({"ra": place.ra.rad * place.ra.to("rad").unit, "dec": place.dec.deg})
    tables.append({"RA1950": place.fk4.ra.deg, "DE1950": place.fk4.dec.deg})
    for marks in (":", " ", "fromunit"):
        ra, dec = place.ra.to_string("hour", sep=marks), place.dec.to_string(sep=marks)
        tables.append({"ra": ra, "dec": dec})
    for table in tables:
        columns = dict(zip(("ra", "dec"), table, strict=True)) if "RA1950" in table else None
        read = [(each.ra, each.dec) for each in sources_of(Table(table), columns=columns)]
        assert SkyCoord(read, unit="deg").separation(place).arcsec.max() < 0.01


def test_no_galaxy_stands_on_two_sides_and_row_order_is_nothing(seed):
    rng = np.random.default_rng(seed)
    count, separation = rng.integers(50, 400), rng.uniform(10, 300)
    positions, labels = anywhere(rng, count), rng.integers(-1, 3, count)
    positions[rng.random(count) < 0.1] = np.nan
    digests = rng.integers(1, 3 * count, count).astype(np.uint64)
    given = rng.choice(["", "", "", "train", "test"][: 3 + 2 * (seed % 2)], count)
    columns = given, shuffle_keys(list(map(str, range(count))), seed), labels, positions, digests
    splits = assign_splits(*columns, separation)
    order = rng.permutation(count)
    assert (assign_splits(*(each[order] for each in columns), separation) == splits[order]).all()
    assert ((splits == "unlabelled") == (labels < 0)).all()
    assert (splits[(given == "test") & (labels >= 0)] == "test").all()

    kept = np.isin(splits, SPLITS) & ~leaking(splits, positions, digests, separation)
    vectors = sky.unit_vectors(positions[kept])
    is_near = np.linalg.norm(vectors[:, None] - vectors, axis=-1) < sky.chord(separation)
    is_twin = is_near | (digests[kept, None] == digests[kept])
    assert (splits[kept, None] == splits[kept])[is_twin].all()
    assert kept.sum() > 0.7 * (labels >= 0).sum()


def test_records_give_back_what_went_in(seed, tmp_path):
    rng = np.random.default_rng(seed)
    names = ["".join(rng.choice(list("ab é<=,\"'+星"), 6)).strip() + f"x{n}" for n in range(12)]
    images, labels = {}, dict(zip(names, rng.permutation(["a", "b", "c"] * 4), strict=True))
    for number, name in enumerate(names):
        image = np.float32(
            rng.normal(size=[2 * rng.integers(8, 20)] * 2) * 10 ** rng.uniform(-6, 6)
        )
        image[: rng.integers(4)] = np.nan
        images[name] = image
        write_fits(tmp_path / f"{number}.fits", image, ra=20.0 * number)
    files = [f"{number}.fits" for number in range(12)]
    Table({"id": names, "label": list(labels.values()), "file": files}).write(tmp_path / "t.csv")
    records = rg.build_records(tmp_path / "t.csv", tmp_path / "records", seed=seed)
    assert sorted(records.index["id"]) == sorted(names)
    for name, label, stored in zip(
        records.index["id"], records.labels, records.images(), strict=True
    ):
        margin = (len(stored) - len(images[name])) // 2
        expected = np.pad(images[name], margin, constant_values=np.nan)
        np.testing.assert_array_equal(stored[..., 0], expected)
        assert records.classes[label] == labels[name]


def test_views_lie_in_range_and_ignore_units_and_the_rest_of_the_batch(seed):
    rng = np.random.default_rng(seed)
    size, field = 8 * int(rng.integers(1, 4)), 2 * int(rng.integers(8, 40))
    views = rg.Views(size, field, zoom=rng.uniform(0, 0.6), polar=bool(seed % 2))
    images = np.float32(rng.random((3, 60, 60, 1 + 2 * (seed > 2))) ** 8)
    changed = images * np.float32([1e-5, 1e4, 0])[:, None, None, None]
    for view in (lambda x: upright_views(x, views), lambda x: random_views(x, views, seed)):
        first, second = np.array(view(images)), np.array(view(changed))
        assert first.shape[1:3] == views.shape
        assert first.min() == 0 and np.allclose(first.max(axis=(1, 2, 3)), 1)
        assert np.allclose(first[:2], second[:2], atol=1e-4) and not second[2].any()


def awkward_cells(rng, count):
    """Columns of text that a reader or a writer may retype, drop or choke on."""
    pieces = [*"#=+-@'\"\\,;| \t\n\r\x01\x1b\x7f\x85<&é星\U0001f52d", "\\x41", "a", "0", "1.10"]
    look_alikes = ["12E3", "1.10", "007", "1e5", "+5", "-0", "1_0", "nan", "NA", "9" * 20, "--", ""]
    columns = {"name": ["".join(rng.choice(pieces, 2)) + f"x{n}" for n in range(count)]}
    columns["text"] = ["".join(rng.choice(pieces, rng.integers(4))) for _ in range(count)]
    for number in range(4):
        columns[f"code {number}"] = rng.choice(rng.choice(look_alikes, 2), count).tolist()
    for spec in ("", ".3f", "+.2e", ".4g", ".0f"):
        values = rng.normal(size=count) * 10.0 ** rng.integers(-4, 6, count)
        columns[f"number{spec}"] = [format(x, spec) * (rng.random() > 0.1) for x in values.tolist()]
    return columns


def test_every_cell_comes_back_from_predict_as_it_went_in(seed, tmp_path):
    columns = awkward_cells(np.random.default_rng(seed), 40) | {"file": ["gone.fits"] * 40}
    with (tmp_path / "t.csv").open("w", encoding="utf-8", newline="") as file:
        rows = zip(*columns.values(), strict=True)
        csv.writer(file, quoting=csv.QUOTE_ALL).writerows([columns, *rows])
    classifier = rg.load_classifier("first")
    for suffix in ("csv", "ecsv", "fits", "vot", "parquet"):
        rg.predict(classifier, tmp_path / "t.csv", tmp_path / f"out.{suffix}")
        back = read_table(tmp_path / f"out.{suffix}", {})
        for name, given in columns.items():
            if cells.is_numeric(back[name]):
                assert not {"12E3", "1.10", "007", "1e5", "1_0"} & set(given)
                expected = [float(cell or "nan") for cell in given]
                np.testing.assert_array_equal(cells.numbers(back[name]), expected)
            else:
                assert cells.exact_texts(back[name]) == given, (suffix, name)
