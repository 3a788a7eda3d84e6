import csv
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from astropy.table import Table

import radgalkeras as rg
from tests.helpers import content, galaxy, write_fits
from tfrecords_builder.util.atomic import claimed


def test_predict_agrees_with_evaluate(classifier, table, records):
    result = rg.predict(classifier, table)
    assert result["id"].tolist() == Table.read(table)["id"].tolist()
    result.add_index("id")
    test = records["test"]
    expected = classifier.judge(test).probabilities
    np.testing.assert_allclose(result.loc[test.index["id"]]["p_FRII"], expected[:, 1], atol=1e-6)
    assert np.mean(result["class"] == result["label"]) > 0.9


def test_what_cannot_be_judged_keeps_its_row_and_gets_no_class(classifier, tmp_path):
    offset = galaxy(side=300, size=30)[:150, :150] - np.float32(1e-3)
    files = [
        tmp_path / "missing.fits",
        write_fits(tmp_path / "good.fits"),
        write_fits(tmp_path / "blank.fits", np.full((150, 150), np.nan)),
        write_fits(tmp_path / "empty.fits", offset),
        write_fits(tmp_path / "coarse.fits", CDELT1=-15 / 3600, CDELT2=15 / 3600, BMAJ=0, BMIN=0),
    ]
    result = rg.predict(classifier, files)
    assert result["class"].tolist() == ["", "FRII", "", "", ""]
    assert result["flag"].tolist() == [
        "missing.fits: No such file or directory",
        "",
        "blank.fits: blank image",
        "no emission above the noise",
        "its beam is too unlike the model's",
    ]
    assert rg.predict(classifier, files[2])["p_FRI"].mask.all()


def test_a_catalogue_and_its_mosaic(classifier, tmp_path):
    mosaic = np.block([[galaxy("FRI"), galaxy("FRII")], [galaxy("FRII", 1), galaxy("FRI", 1)]])
    write_fits(tmp_path / "m.fits", mosaic, 150, 0)
    offset = 75 * 1.8 / 3600
    catalogue = Table({"ra": [150 + offset, 10, 150 - offset], "dec": [-offset] * 3})
    result = rg.predict(classifier, catalogue, mosaic=tmp_path / "m.fits")
    assert result["class"].tolist() == ["FRI", "", "FRII"]
    assert result["flag"][1] == "off the mosaic" and catalogue.colnames == ["ra", "dec"]


@pytest.fixture
def awkward_table(tmp_path):
    write_fits(tmp_path / "a.fits")
    (tmp_path / "t.csv").write_text(
        "Name,Class,flux,code,+dms,file\n"
        "=1+1,I,-0.0015,007,-00 30 00,a.fits\n"
        "Cygnus \N{GREEK SMALL LETTER ALPHA},@II,,12,+10:00:00,gone.fits\n",
        "utf-8",
    )
    return tmp_path / "t.csv"


@pytest.mark.parametrize("suffix", ["ecsv", "fits", "vot", "parquet"])
@pytest.mark.filterwarnings("ignore::astropy.utils.exceptions.AstropyWarning")
def test_every_format_keeps_the_input(first, awkward_table, suffix):
    out = awkward_table.with_suffix(f".{suffix}")
    rg.predict(first, awkward_table, out)
    result = Table.read(out, **({"use_names_over_ids": True} if suffix == "vot" else {}))
    assert result.colnames[:11] == [
        *["Name", "input_Class", "flux", "code", "+dms", "file"],
        *["id", "class", "p_FRI", "p_FRII", "flag"],
    ]
    assert [result[name][0] for name in ("id", "flux", "code", "class")] == [
        "=1+1",
        -1.5e-3,
        "007",
        "FRII",
    ]
    assert first.digest in str(result.meta)
    with pytest.raises(rg.InputError, match="already exists"):
        rg.predict(first, awkward_table, out)


def test_csv_holds_no_formula_and_numbers_stay_numbers(first, awkward_table, tmp_path):
    rg.predict(first, awkward_table, tmp_path / "out.csv", embeddings=True)
    one, other = csv.DictReader((tmp_path / "out.csv").read_text("utf-8").splitlines())
    assert (one["id"], other["input_Class"]) == ("'=1+1", "'@II")
    assert first.digest in one["model"] and np.isfinite(float(one["embedding_95"]))
    assert (one["flux"], one["'+dms"], other["p_FRI"]) == ("-0.0015", "-00 30 00", "")


def test_a_large_source_gets_one_answer_from_its_file_and_from_records(first, tmp_path):
    labels = ["FRI", "FRII"]
    files = [write_fits(tmp_path / f"{n}.fits", galaxy(n, side=600, size=700)).name for n in labels]
    Table({"file": files, "label": labels, "size_arcsec": [700] * 2}).write(tmp_path / "t.csv")
    result = rg.predict(first, tmp_path / "t.csv")
    records = rg.build_records(tmp_path / "t.csv", tmp_path / "records")
    verdicts = first.judge(records[records.labels.argsort()])
    assert result["class"].tolist() == verdicts.classes == labels
    np.testing.assert_allclose(result["p_FRI"], verdicts.probabilities[:, 0], atol=1e-4)


@pytest.mark.parametrize("victim", ["mosaic.fits", "catalogue.fits", "link.fits"])
def test_no_input_is_written_over(first, victim, tmp_path):
    mosaic = write_fits(tmp_path / "mosaic.fits")
    Table({"ra": [150.0], "dec": [20.0]}).write(catalogue := tmp_path / "catalogue.fits")
    (tmp_path / "link.fits").hardlink_to(mosaic)
    before = content(tmp_path)
    with pytest.raises(rg.InputError, match="is also an input"):
        rg.predict(first, catalogue, tmp_path / victim, mosaic=mosaic, overwrite=True)
    assert content(tmp_path) == before


def test_a_second_run_to_the_same_table_is_refused(first, tmp_path):
    file, out = write_fits(tmp_path / "a.fits"), tmp_path / "out.csv"
    with claimed(out), ThreadPoolExecutor() as other:
        refusal = other.submit(rg.predict, first, file, out).exception()
    assert "another run is writing" in str(refusal) and not out.exists()
