from collections import Counter

import numpy as np
import pyarrow
import pytest
from astropy.coordinates import SkyCoord
from astropy.table import Table
from pyarrow import parquet

import radgalkeras as rg
from tests.helpers import sources_of, write_fits
from tfrecords_builder.util import limits

CLEAN = "id,ra,dec,label\n007,116.425,31.75,FRI\n3C 192,121.5,-0.5,FRII\n"
EXPECTED = [("007", 116.425, 31.75, "FRI"), ("3C 192", 121.5, -0.5, "FRII")]


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_bytes(text.encode())
        return sources_of(tmp_path / "t.csv", **options)

    return read


def summary(sources):
    return [(s.id, round(s.ra, 6), round(s.dec, 6), s.label) for s in sources]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " | "),
        CLEAN.replace(",", ";").replace(".", ","),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "Name of the sample, by RA,,\n,,,\n" + CLEAN.replace("\n", "\n,,,\n\n"),
        "sep=,\n" + CLEAN.replace("\n", ",,\n") + "# the end\n",
        CLEAN.upper().replace("FRII", "fr 2").replace("FRI", " Fr-i "),
        CLEAN.replace("3C 192", '"3C 192"').replace(",", "   "),
        CLEAN.replace("-", "\N{MINUS SIGN}"),
        "Name,RA (J2000),Dec (J2000),Class\n007,07 45 42,+31 45 00,I\n3C 192,08:06:00,-00:30:00,II",
        "id,ra,dec,label\n007,7h45m42s,31d45m,FR1\n3C 192,121d30m00s,-0°30\u203200\u2033,FR2",
        "id,RAhours,DEdeg,label\n007,7.76166666667,31.75,FRI\n3C 192,8.1,-.5,FRII",
        "id,ra [h],dec [deg],label\n007,7.76166666667,31.75,FRI\n3C 192,8.1,-.5,FRII",
        "#c\nid\tra\tdec\tlabel\n\th\tdeg\t\n--\t--\t--\t--\n007\t7.76166666667\t31.75\tI\n3C 192\t8.1\t-.5\tII",  # noqa: E501
    ],
)
def test_a_table_as_people_save_it(read, text):
    assert summary(read(text)) == EXPECTED


@pytest.mark.parametrize("kind", ["ascii.ecsv", "fits", "votable", "parquet", "ascii.mrt"])
@pytest.mark.filterwarnings("ignore")
def test_formats_and_their_units(tmp_path, kind):
    table = Table(rows=EXPECTED, names=("Name", "RA", "DEC", "Class"))
    if kind != "ascii.mrt":
        table["RA"] = np.radians(table["RA"])
        table["RA"].unit = "rad"
    table["Maj"] = [1.5, 2.0]
    table["Maj"].unit = "arcmin"
    path = tmp_path / ("t.fits" if kind == "fits" else "t.dat")
    table.write(path, format=kind)
    sources = sources_of(path)
    assert summary(sources) == EXPECTED
    assert [source.size for source in sources] == [90, 120]


@pytest.mark.parametrize(
    "text",
    [
        "# Gaussian list\n# Source_id, Isl_id, RA, E_RA, DEC, E_DEC, Maj, Min\n3, 0, 10.5, 0, -20.25, 0, 0.01, 0\n",  # noqa: E501
        "island,source,ra_str,dec_str,ra,dec,a,b,pa,uuid\n0,0,00:42:00,-20:15:00,10.5,-20.25,36,9,0,3\n",
        "#  island_id component_id ra_hms_cont dec_dms_cont ra_deg_cont dec_deg_cont maj_axis\n"
        "#         --           --          --           --       [deg]        [deg] [arcsec]\n"
        "           1            3  00:42:00.0    -20.15.00        10.5       -20.25       36\n",
    ],
    ids=["PyBDSF", "Aegean", "Selavy"],
)
def test_source_finders(read, text):
    (source,) = read(text)
    assert source[:4] == ("3", 10.5, -20.25, 36)


def test_parquet_from_elsewhere(tmp_path):
    columns = {
        "id": ["007", "3C 192"],
        "ra": [116.425, 121.5],
        "dec": [31.75, None],
        "label": [None, "II"],
    }
    parquet.write_table(pyarrow.table(columns), tmp_path / "t.parquet")
    first, second = sources_of(tmp_path / "t.parquet")
    assert (first.id, first.dec, first.label) == ("007", 31.75, "")
    assert (second.has_position, second.label) == (False, "FRII")


def test_seeded_positions_survive_each_notation(read):
    rng = np.random.default_rng(0)
    truth = SkyCoord(rng.uniform(0, 360, 100), rng.uniform(-3, 3, 100) ** 3, unit="deg")
    notations = {
        "ra,dec": [
            text.replace(" ", ",") for text in truth.to_string("hmsdms", sep=":", precision=4)
        ],
        "glon,glat": [f"{c.l.deg},{c.b.deg}" for c in truth.galactic],
    }
    for header, rows in notations.items():
        found = np.array([source[1:3] for source in read("\n".join([header, *rows]))])
        assert truth.separation(SkyCoord(*found.T, unit="deg")).arcsec.max() < 0.01


def test_cds_columns_in_parts(read):
    (source,) = read("Name,RAh,RAm,RAs,DE-,DEd,DEm,DEs\nx,8,6,0,-,0,30,0\n")
    assert source[1:3] == pytest.approx((121.5, -0.5))


def test_hours_or_degrees_is_never_guessed(read, tmp_path):
    text = "id,ra,dec,file\nx,10,20,x.fits\n"
    with pytest.raises(rg.InputError, match="`ra_unit="):
        read(text)
    assert [read(text, ra_unit=unit)[0].ra for unit in ("deg", "hour")] == [10, 150]
    write_fits(tmp_path / "x.fits", ra=150, dec=20)
    assert read(text)[0].ra == 150


def test_options_name_other_columns(read):
    text = "a,x,y,kind,type\n007,116.425,31.75,FRI,q\n3C 192,121.5,-0.5,FRII,q\n"
    assert (
        summary(read(text, columns={"id": "a", "ra": "x", "dec": "y", "label": "kind"})) == EXPECTED
    )


def test_spellings_of_other_labels_merge_but_marks_do_not(read):
    labels = ["edge_on", "Edge-On", "edge_on", "C", "C*", "N/A", ""]
    sources = read("id,label\n" + "\n".join(f"{n},{label}" for n, label in enumerate(labels)))
    assert [source.label for source in sources] == ["edge_on"] * 3 + ["C", "C*", "", ""]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no header row"),
        ("id,ra,dec\n", "no rows"),
        (CLEAN.replace("121.5", "soon"), "row 2: ra 'soon' is not an angle"),
        (CLEAN.replace("31.75", "91"), "row 1: dec '91' is beyond 90"),
        (CLEAN.replace("121.5", "121 30 00"), "beyond 24 hours"),
        (CLEAN.replace("121.5", "08 61 00"), "more than 60"),
        (CLEAN.replace("121.5", "121,5"), "line 3 has 5 cells"),
        (CLEAN.replace("007", '"007'), "check its quotes"),
        (CLEAN.replace("dec", "y"), "no dec column"),
        (CLEAN.replace("label", "RA"), "'ra' and 'RA'"),
        ("id,split\nx,tset", "'tset' is not train"),
        ("id,file\n" + "x" * 300 + ",a.fits", "300 characters"),
        ("PK\x03\x04", "save it as CSV"),
    ],
)
def test_bad_tables_name_the_cause(read, text, cause):
    with pytest.raises(rg.InputError, match=f"t.csv: .*{cause}"):
        read(text)


@pytest.mark.parametrize("limit", ["TABLE_ROWS", "TEXT_TABLE_BYTES"])
def test_limits(read, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(rg.InputError, match="the limit is 1"):
        read(CLEAN)


def test_images_are_matched_by_name_and_an_id_is_no_path(tmp_path):
    for name in (
        "in/3c_192_II.fits",
        "in/1_2.fits",
        "in/a/twin.fits",
        "in/b/twin.fits",
        "secret.fits",
    ):
        write_fits(tmp_path / name)
    (tmp_path / "t.csv").write_text("id\n3C 192\n1\ntwin\n../secret\n")
    records = rg.build_records(tmp_path / "t.csv", tmp_path / "out", images=tmp_path / "in")
    assert records.index["id"].tolist() == ["3C 192"]
    assert [entry["reason"].split()[0] for entry in records.manifest.skipped] == [
        "no",
        "no",
        "several",
    ]


@pytest.mark.parametrize(
    ("name", "labels", "first"),
    [
        ("CoNFIG_II_full_Table.csv", {"FRI": 50, "FRII": 390, "": 418}, (108.408958, 43.821444)),
        ("FRICAT_Table1.csv", {"FRI": 219}, (7.254083, -1.22825)),
        ("Ma2019_mrt-table3.txt", {"": 1442}, None),
        ("Mingo19_LoMorph_Cat.fits", None, (161.0676, 52.677027)),
    ],
)
def test_real_catalogues(real_data, name, labels, first):
    sources = sources_of(real_data / "catalogues" / name)
    if labels:
        assert Counter(source.label for source in sources) == labels
    else:
        table = Table.read(real_data / "catalogues" / name)
        assert [source.label == "FRI" for source in sources] == table["FR1"].tolist()
    if first:
        assert sources[0][1:3] == pytest.approx(first, abs=1e-5)
    else:  # Its RA is in hours, and its names give the positions again.
        named = SkyCoord([source.id for source in sources[:20]], unit=("hourangle", "deg"))
        read = SkyCoord([source[1:3] for source in sources[:20]], unit="deg")
        assert named.separation(read).arcsec.max() < 2


def test_a_real_table_with_no_header_is_refused(real_data):
    with pytest.raises(rg.InputError, match="no header row"):
        sources_of(real_data / "catalogues" / "mirabestdata.txt")


def test_the_authors_table_works_with_their_images(real_data, tmp_path):
    frdeep = real_data / "frdeep"
    records = rg.build_records(frdeep / "FRDEEPv2_train.csv", tmp_path, images=frdeep / "FIRST")
    assert (len(records), records.classes, records.manifest.side) == (460, ["FRI", "FRII"], 150)
