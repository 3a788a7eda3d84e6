"""A long catalogue is read and written in parts, and nothing shows where they were cut."""

import tracemalloc

import numpy as np
import pandas
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import MaskedColumn, Table
from astropy.time import Time

import radgalkeras as rg
from radgalkeras.reports.table_file import write_parts, write_table
from tests.helpers import write_fits
from tfrecords_builder.catalogue import parts
from tfrecords_builder.catalogue.inputs import read_catalogue
from tfrecords_builder.catalogue.tables import rows
from tfrecords_builder.catalogue.tables.table_file import read_table
from tfrecords_builder.cutouts.files import FileReader

FORMATS = ["csv", "ecsv", "fits", "vot", "parquet"]


@pytest.fixture
def in_parts(monkeypatch):
    def cut(count=10):
        monkeypatch.setattr(rows, "_PART_ROWS", count)
        monkeypatch.setattr(parts, "_LONG_BYTES", 0)

    return cut


def catalogue(count=45):
    """Sorted by right ascension, so the first parts alone could be in hours."""
    table = Table({"name": [f"s{row}" for row in range(count)], "ra": np.arange(count) + 0.5})
    table["dec"], table["size"] = np.linspace(-5, 5, count), np.linspace(10, 260, count).round()
    table["note"] = ["plain"] * (count - 2) + ['a "long", and\ntwo-lined one ', "\u03b1"]
    table["count"] = MaskedColumn(np.arange(count), mask=np.arange(count) == 30)
    return table


def sources_in_parts(inputs):
    found = parts.CatalogueParts(inputs, FileReader())
    try:
        return [part.sources for part in found]
    finally:
        found.close()


@pytest.mark.parametrize("suffix", FORMATS)
def test_parts_hold_the_sources_of_the_whole(in_parts, suffix, tmp_path):
    write_table(catalogue(), path := tmp_path / f"t.{suffix}")
    whole, _ = read_catalogue(path, FileReader())
    in_parts()
    found = sources_in_parts(path)
    assert len(found) == 5 and repr(sum(found, [])) == repr(whole)  # noqa: RUF017
    assert (whole[0].ra, whole[-1].size) == (0.5, 260)


def test_an_index_that_pandas_keeps_as_a_range_names_every_part(in_parts, tmp_path):
    frame = pandas.DataFrame({"ra": 100.0, "dec": 1.0}, pandas.RangeIndex(7, 57, 2, name="id"))
    frame.to_parquet(tmp_path / "t.parquet")
    in_parts()
    ids = [source.id for part in sources_in_parts(tmp_path / "t.parquet") for source in part]
    assert ids == list(map(str, range(7, 57, 2)))


@pytest.mark.parametrize("row", [21, 24])  # One is among those that the layout is decided on.
def test_a_bad_cell_is_named_by_its_row_in_the_whole_table(in_parts, row, tmp_path):
    lines = ["ra,dec", *(f"100,{'x' if number == row else 1}" for number in range(1, 41))]
    (tmp_path / "t.csv").write_text("\n".join(lines))
    in_parts()
    with pytest.raises(rg.InputError, match=f"t.csv: row {row}: dec 'x' is not an angle"):
        sources_in_parts(tmp_path / "t.csv")


@pytest.mark.parametrize("is_plain", [False, True])
@pytest.mark.parametrize("suffix", FORMATS)
def test_parts_are_written_as_the_whole_is(suffix, is_plain, tmp_path):
    table = catalogue()
    table["when"] = Time(np.arange(len(table)) + 58000.5, format="mjd")
    table["host"] = SkyCoord(table["ra"], table["dec"], unit="deg")
    table["vector"], table.meta["model"] = np.ones((len(table), 3), np.float32), "radio"
    table = table[:-2] if is_plain else table
    pieces = [table[start : start + 10] for start in range(0, len(table), 10)]
    for piece in pieces:
        piece["note"] = piece["note"].tolist()  # As narrow as its own cells.
    table["note"] = table["note"].tolist()
    write_table(table, whole := tmp_path / f"whole.{suffix}")
    write_parts(pieces, joined := tmp_path / f"joined.{suffix}")
    assert read_table(joined, {}).pformat() == read_table(whole, {}).pformat()
    assert suffix in ("vot", "parquet") or joined.read_bytes() == whole.read_bytes()


def test_columns_keep_the_type_that_all_their_parts_allow(first, in_parts, tmp_path):
    lines = ["ra,dec,flux,code,late"] + [",,1,7,nan"] * 12 + ["150,20,1,7,3"] * 12
    (tmp_path / "a.csv").write_text("\n".join([*lines, "150,20,1.5,007,3,"]))
    Table({"ra": [150.0], "dec": [20.0], "extra": [4]}).write(tmp_path / "b.fits")
    inputs, mosaic = [tmp_path / "a.csv", tmp_path / "b.fits"], write_fits(tmp_path / "m.fits")
    whole = rg.predict(first, inputs, tmp_path / "whole.fits", mosaic=mosaic)
    in_parts()
    tally = rg.predict_to_file(first, inputs, tmp_path / "parts.fits", mosaic=mosaic)
    assert tally.flags["no position"] == tally.classes[""] == 12 and tally.classes.total() == 26
    again = rg.predict(first, inputs, mosaic=mosaic)
    assert [again[name].dtype.kind for name in ("flux", "code", "late")] == ["f", "U", "f"]
    shown = [*whole.colnames[:6], "id", "class", "flag", "measured_flux"]
    assert again.colnames == whole.colnames and again[shown].pformat() == whole[shown].pformat()
    written = [
        Table.read(tmp_path / name)[shown].pformat() for name in ("whole.fits", "parts.fits")
    ]
    assert written[0] == written[1]


def test_memory_does_not_grow_with_the_rows(first, in_parts, tmp_path):
    def peak(count):
        lines = (f"{100 + row / count},-30,{'x' * 200}{row}\n" for row in range(count))
        (tmp_path / "t.csv").write_text("ra,dec,remark\n" + "".join(lines))
        tracemalloc.start()
        rg.predict_to_file(first, tmp_path / "t.csv", tmp_path / f"{count}.csv", mosaic=mosaic)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    mosaic = write_fits(tmp_path / "m.fits")
    in_parts(500)
    few = peak(2000)
    assert peak(8000) - few < 6000 * 100  # Bytes. A row that is held takes over a thousand.


def test_gaps_that_fall_in_only_some_parts_change_no_column(first, in_parts, tmp_path):
    cells = {"remark": "abc", "count": 3, "seen": True, "date": pandas.Timestamp("2020-01-01")}
    columns = {name: [None] * 12 + [cell] * 22 + [None] for name, cell in cells.items()}
    frame = pandas.DataFrame({"ra": 100.0, "dec": 1.0} | columns).convert_dtypes()
    frame.to_parquet(table := tmp_path / "t.parquet")
    mosaic = write_fits(tmp_path / "m.fits")
    rg.predict(first, table, tmp_path / "whole.csv", mosaic=mosaic)
    in_parts()
    assert len(rg.predict(first, table, tmp_path / "parts.csv", mosaic=mosaic)) == 35
    assert (tmp_path / "parts.csv").read_text() == (tmp_path / "whole.csv").read_text()
