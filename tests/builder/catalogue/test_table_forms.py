"""The forms that real catalogues come in. Each table here lists the same three sources."""

import datetime
import gzip
import itertools

import numpy as np
import openpyxl
import pytest
from astropy import units
from astropy.coordinates import SkyCoord
from astropy.io import fits, votable
from astropy.table import QTable, Table
from astropy.time import Time

import radgalkeras as rg
from tests.helpers import sources_of, write_fits
from tfrecords_builder.util import limits

IDS = ["S1", "S2", "S3"]
RA, DEC, SIZE = [150.125, 150.075, 150.075], [-0.325, -0.375, -0.3], [54.0, 45.0, 36.0]
PLACE = SkyCoord(RA, DEC, unit="deg")
B1950 = [PLACE.fk4.ra.to_string("hour", sep=" "), PLACE.fk4.dec.to_string(sep=" ")]
ELSEWHERE, KPC = [150.2, 150.3, 150.4], [405.5, 350.6, 288.3]
POSITION = {"name": IDS, "ra": RA, "dec": DEC}
RA_PARTS = {"RAh": [10] * 3, "RAm": [0] * 3, "RAs": [30, 18, 18]}
DEC_FRACTIONS = {"DEm": [19, 22, 18], "DEs": [30, 30, 0]}


def assert_are_the_three(sources, sizes=SIZE, ids=IDS):
    assert [source.id for source in sources] == ids
    read = [(source.ra, source.dec, source.size) for source in sources]
    np.testing.assert_allclose(read, np.transpose([RA, DEC, sizes]), atol=1e-5)
    assert not any(source.label for source in sources)


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "t.txt"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return sources_of(path, **options)

    return read


def as_csv(columns, separator=","):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


NAMED_COLUMNS = {
    "G4Jy": {
        "G4Jy_name": IDS,
        "centroid_RAJ2000": RA,
        "err_centroid_RAJ2000": [0.5] * 3,
        "centroid_DEJ2000": DEC,
        "err_centroid_DEJ2000": [0.6] * 3,
        "AllWISE_RAJ2000": ELSEWHERE,
        "AllWISE_DEJ2000": DEC,
        "angular_size": SIZE,
    },
    "B1950": {"Name": IDS, "RAB1950": B1950[0], "DEB1950": B1950[1], "LAS": SIZE},
    "B1950 in brackets": {"id": IDS, "R.A. (1950)": B1950[0], "Dec. (1950)": B1950[1], "LAS": SIZE},
    "VizieR": {"id": IDS, "_RA": ELSEWHERE, "_DE": SIZE, "_RAJ2000": RA, "_DEJ2000": DEC}
    | {"LAS": SIZE},
    "VLASS": POSITION | {"Isl_id": [1, 2, 3], "E_RA": KPC, "Maj": SIZE, "Min": [9] * 3},
    "LoTSS size": POSITION | {"z_best": [0.8] * 3, "Size": KPC, "LAS": SIZE},
    "LoTSS host": {"name": IDS, "RA": RA, "DEC": DEC, "ra": [1, "", 2], "dec": [1, "", 2]}
    | {"LAS": SIZE},
    "RGZ": {"CatID": [1, 2, 3], "RGZID": IDS, "RA": RA, "Dec": DEC, "LAE": SIZE},
    "parts": {"name": IDS, **RA_PARTS, "DE-": "---", "DEd": [0] * 3, **DEC_FRACTIONS, "las": SIZE},
    "minus zero": {"name": IDS, **RA_PARTS, "DEd": ["-00"] * 3, **DEC_FRACTIONS, "las": SIZE},
    "parts in words": {"name": IDS, "las": SIZE}
    | dict(zip(("RA_hours", "RA_minutes", "RA_seconds"), RA_PARTS.values(), strict=True))
    | {"Dec_deg": ["-0"] * 3, "Dec_arcmin": [19, 22, 18], "Dec_arcsec": [30, 30, 0]},
    "parts in pairs of letters": {"name": IDS, "las": SIZE}
    | dict(zip(("ra_hh", "ra_mm", "ra_ss"), RA_PARTS.values(), strict=True))
    | {"dec_dd": ["-00"] * 3, "dec_mm": [19, 22, 18], "dec_ss": [30, 30, 0]},
    "south": POSITION | {"dec": ["0.325S", "00:22:30 S", "0 18 00s"], "LAS": SIZE},
    "equinoxes": POSITION
    | {"ra": [B1950[0][0], *RA[1:]], "dec": [B1950[1][0], *DEC[1:]], "LAS": SIZE}
    | {"Equinox": ["B1950", "J2000", ""]},
    "units in cells": POSITION | {"LAS": ["0.9'", "45 arcsec", "0.01 deg"]},
    "arcminutes": POSITION | {"LAS (')": [0.9, 0.75, 0.6]},
    "unit as a word": POSITION | {"size_kpc": KPC, "size_arcmin": [0.9, 0.75, 0.6]},
}


@pytest.mark.parametrize("columns", NAMED_COLUMNS.values(), ids=NAMED_COLUMNS)
def test_column_names_in_any_order_and_case(read, columns):
    rng = np.random.default_rng(0)
    for _ in range(4):
        shuffled = {name: columns[name] for name in rng.permutation(list(columns)).tolist()}
        assert_are_the_three(read(as_csv(shuffled)))
    case_matters = "_RA" in columns or {"ra", "RA"} <= columns.keys()
    if not case_matters:
        for spell in (str.lower, str.upper):
            assert_are_the_three(read(as_csv({spell(name): columns[name] for name in columns})))


@pytest.mark.parametrize(
    "columns",
    [
        {"size": KPC, "z": [0.8] * 3},
        {"size": [95040, 95040, 181440]},
        {"size": [150, 300, 300], "width": [150] * 3, "height": [150] * 3},
        {"Size (kpc)": KPC},
        {"size_pix": SIZE},
        {"size": [-999, 0, "<5"]},
    ],
)
def test_what_is_no_angle_is_no_size(read, columns):
    assert_are_the_three(read(as_csv(POSITION | columns)), [np.nan] * 3)


@pytest.mark.parametrize(
    ("name", "largest", "is_taken"), [("size", 900, False), ("size", 150, True), ("LAS", 900, True)]
)
def test_a_bare_size_must_be_likely_as_arcseconds(read, name, largest, is_taken):
    sizes = np.linspace(10, largest, 12)
    sources = read(as_csv({"id": range(12), name: sizes}))
    np.testing.assert_allclose([each.size for each in sources], sizes if is_taken else np.nan)


def test_a_doubted_size_can_be_chosen_but_not_one_in_kpc(read):
    text = as_csv(POSITION | {"size": SIZE, "z": [0.8] * 3, "D [kpc]": KPC})
    assert_are_the_three(read(text, columns={"size": "size"}))
    with pytest.raises(rg.InputError, match="is in kpc, which is no angle"):
        read(text, columns={"size": "D [kpc]"})


@pytest.mark.parametrize(
    ("mark", "sizes"),
    [
        (".", ["1,234.5", "2,000", "36"]),
        (".", ["1 234.5", "2'000", "36"]),
        (",", ["1.234,5", "2.000", "36"]),
        (",", ["1234,5", "2.000", "36,000"]),
    ],
)
def test_thousands_separators(read, mark, sizes):
    angles = {name: [str(x).replace(".", mark) for x in POSITION[name]] for name in ("ra", "dec")}
    assert_are_the_three(read(as_csv(POSITION | angles | {"LAS": sizes}, ";")), [1234.5, 2000, 36])


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"id": IDS, "LAS": ["1,234", 5, 6]}, "row 1: LAS '1,234' could be 1234 or 1.234"),
        ({"id": IDS, "_RA": RA, "_DEJ2000": DEC}, "no dec column to go with _RA"),
        ({"RAB1950": RA, "DEJ2000": DEC}, "no dec column to go with RAB1950"),
        ({"a_ra": RA, "a_dec": DEC, "b_ra": ELSEWHERE, "b_dec": DEC}, "'a_ra' and 'b_ra' could"),
    ],
)
def test_an_ambiguous_table_names_the_cause(read, columns, cause):
    with pytest.raises(rg.InputError, match=cause):
        read(as_csv(columns, ";"))


def test_a_lost_sign_is_not_guessed():
    with pytest.raises(rg.InputError, match="row 2: DEd '0' is an integer"):
        sources_of(Table({**RA_PARTS, "DEd": [-1, 0, 1], **DEC_FRACTIONS}))
    signed = Table({"id": IDS, **RA_PARTS, "DEd": [-0.0] * 3, **DEC_FRACTIONS, "LAS": SIZE})
    assert_are_the_three(sources_of(signed))


@pytest.mark.parametrize(
    "gap", [(-999, -999), (-99, -99), (9999, 0), (1e20, 1e20), (-99.99, 99.99)]
)
def test_a_placeholder_is_no_position(read, gap):
    first, second = read("id,ra,dec\na,99,-9.9\nb,{},{}\n".format(*gap))
    assert (first.ra, first.dec, second.has_position) == (99, -9.9, False)


SELAVY = """\
#  island_id component_name ra_hms_cont dec_dms_cont ra_deg_cont dec_deg_cont maj_axis comment
#         --                                               [deg]        [deg] [arcmin]
    island_1             S1  10:00:30.0    -00:19:30  150.125000    -0.325000     0.90
    island_2             S2  10:00:18.0    -00:22:30  150.075000    -0.375000     0.75 a blend
    island_3             S3  10:00:18.0    -00:18:00  150.075000    -0.300000     0.60
"""
SKY_MODEL = """\
format = Name, Type, Ra, Dec, SpectralIndex='[0, 1]', MajorAxis='36'

, , 10:00:00.0, -00.20.00.0
S1, GAUSSIAN, 10:00:30.000, -00.19.30.000, [-0.8, 0.1], 5.4e+01
S2, POINT, 10:00:18.000, -00.22.30.000, [], 4.5e+01
S3, GAUSSIAN, 10:00:18.000, -00.18.00.000
"""
BOXED = """\
+------+---------+--------+------+
| name | ra      | dec    | size |
+------+---------+--------+------+
| S1   | 150.125 | -0.325 | 54.0 |
| S2   | 150.075 | -0.375 | 45.0 |
| S3   | 150.075 | -0.300 | 36.0 |
+------+---------+--------+------+
3 rows in set (0.01 sec)
"""
SEXTRACTOR = """\
#   1 NAME            Name
#   2 ALPHA_J2000     Right ascension (J2000)    [deg]
#   3 DELTA_J2000     Declination (J2000)        [deg]
#   4 LAS             Size                       [arcsec]
""" + as_csv(POSITION | {"LAS": SIZE}, " ").partition("\n")[2]
CDS = """\
Title: Three sources
================================================================================
Byte-by-byte Description of file: t.txt
--------------------------------------------------------------------------------
   Bytes Format Units   Label  Explanations
--------------------------------------------------------------------------------
   1-  2 A2     ---     Name   Source name
   4- 12 F9.5   deg     RAdeg  Right ascension (B1950)
  14- 21 F8.5   deg     DEdeg  Declination (B1950)
  23- 26 F4.1   arcsec  LAS    Largest angular size
--------------------------------------------------------------------------------
""" + "".join(
    f"{name} {at.ra.deg:9.5f} {at.dec.deg:8.5f} {size}\n"
    for name, at, size in zip(IDS, PLACE.fk4, SIZE, strict=True)
)


@pytest.mark.parametrize("text", [SELAVY, SKY_MODEL, BOXED, SEXTRACTOR, CDS], ids=range(5))
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_programs_own_text_formats(read, text, line_end):
    assert_are_the_three(read(text.replace("\n", line_end)))
    assert_are_the_three(read(f"{text}\n  \n".replace("\n", line_end)))


@pytest.mark.parametrize("form", ["```csv\n{}```\n", "{}Total,450.275,-1.0,135\n"])
def test_fences_and_totals_are_no_sources(read, form):
    assert_are_the_three(read(form.format(as_csv(POSITION | {"LAS": SIZE}))))


def test_failed_formulas_and_typeset_labels(read):
    first, second = read("id,ra,dec,label\na,#VALUE!,1,FR \u2161\nb,30,1,FRI.\n")
    assert (first.has_position, first.label, second.label) == (False, "FRII", "FRI")


@pytest.mark.parametrize(
    "kind", ["ascii.ipac", "ascii.rdb", "ascii.ecsv", "latex", "html", "votable", "fits"]
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_astropys_formats_plain_and_gzipped(read, tmp_path, kind, pack):
    Table(POSITION | {"size": SIZE}).write(tmp_path / "written", format=kind)
    content = (tmp_path / "written").read_bytes()
    assert_are_the_three(read(pack(content)))
    if kind != "fits":
        assert_are_the_three(read(pack(content.decode().encode("utf-8-sig"))))
        assert_are_the_three(read(pack(content.replace(b"\n", b"  \n"))))


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16", "utf-8-sig"])
def test_text_as_excel_encodes_it(read, encoding):
    ids = ["Véron", "Smørås", "€ 3"]
    text = as_csv({"name": ids, "RA (°)": RA, "Dec (°)": DEC, "LAS": SIZE}, "\t")
    assert_are_the_three(read(text.encode(encoding)), ids=ids)


def test_a_workbook_with_notes_a_title_and_angles_taken_for_times(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the sample"])
    sheet = book.create_sheet("sources")
    for row in (
        ["Sample by name"],
        [],
        ["Name", "RA", "Dec", "LAS"],
        [None, "h:m:s", "d:m:s", "'"],
    ):
        sheet.append(row)
    sheet.append(["007", datetime.time(10, 0, 30), -0.325, 0.9])
    sheet.append([12, "10:00:18", datetime.timedelta(minutes=-22.5), 0.75])
    sheet.append(["NA", "10:00:18", "-00:18:00", 0.6])
    book.save(tmp_path / "t.xlsx")
    assert_are_the_three(sources_of(tmp_path / "t.xlsx"), ids=["007", "12", "NA"])


@pytest.mark.parametrize("suffix", ["ecsv", "fits"])
@pytest.mark.parametrize("frame", ["icrs", "fk4", "galactic"])
def test_astropys_special_columns(tmp_path, suffix, frame):
    table = QTable({"id": IDS, "where": PLACE.transform_to(frame), "flux": np.ones((3, 2))})
    table["size"] = (SIZE * units.arcsec).to("arcmin")
    table["observed"] = Time(["2020-01-05"] * 3)
    table.write(tmp_path / f"t.{suffix}")
    assert_are_the_three(sources_of(table))
    assert_are_the_three(sources_of(tmp_path / f"t.{suffix}"))


def test_a_file_may_state_the_equinox_for_its_columns(tmp_path):
    table = Table({"id": IDS, "RA": PLACE.fk4.ra.deg, "DEC": PLACE.fk4.dec.deg, "LAS": SIZE})
    document = votable.from_table(table)
    system = votable.tree.CooSys(
        ID="old", system="eq_FK4", equinox="B1950", config={"version": "1.3"}
    )
    document.resources[0].coordinate_systems.append(system)
    for field in document.get_first_table().fields[1:3]:
        field.ref = "old"
    document.to_xml(str(tmp_path / "t.vot"))
    table.meta["EQUINOX"] = 1950.0
    table.write(tmp_path / "t.fits")
    for name in ("t.vot", "t.fits"):
        assert_are_the_three(sources_of(tmp_path / name))


def test_utf_16_without_its_mark_is_not_misread(read):
    with pytest.raises(rg.InputError, match="UTF-16 with no byte-order mark"):
        read(as_csv(POSITION).encode("utf-16-le"))


def catalogue_hdu():
    hdu = fits.table_to_hdu(Table(POSITION | {"size": np.divide(SIZE, 3600)}))
    hdu.columns["size"].unit = "DEGREES"
    return hdu


def test_a_fits_catalogue_among_other_hdus(tmp_path):
    image_header = fits.getheader(write_fits(tmp_path / "image.fits")).tostring()
    others = [
        fits.table_to_hdu(Table({"Field Header Card": [image_header]})),
        fits.table_to_hdu(Table({"name": ["threshold"], "value": [5.0]})),
        fits.ImageHDU(np.ones((9, 9))),
    ]
    for number, hdus in enumerate(itertools.permutations([catalogue_hdu(), *others])):
        fits.HDUList([fits.PrimaryHDU(), *hdus]).writeto(tmp_path / f"{number}.fits")
        assert_are_the_three(sources_of(tmp_path / f"{number}.fits"))


def test_many_fits_catalogues_are_not_images(tmp_path):
    paths = [tmp_path / f"{number}.fits{'.gz' * (number % 2)}" for number in range(22)]
    for path in paths:
        catalogue_hdu().writeto(path)
    sources = sources_of([*paths, write_fits(tmp_path / "image.fits")])
    assert [source.id for source in sources] == [*IDS * 22, "image"]


def test_a_gzipped_table_is_held_to_the_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "TEXT_TABLE_BYTES", 1000)
    with pytest.raises(rg.InputError, match=r"unpacks to .* the limit is 1,000"):
        read(gzip.compress(b"id\n" + b"a\n" * 10_000))


def test_an_id_may_start_with_a_hash(read):
    text = 'id,label\n#1,a\n# a remark, in passing\n#,b\n"# 3",c\n##4,d\n#### the end,\n'
    assert [source.id for source in read(text)] == ["#1", "#", "# 3", "##4"]


def test_a_look_alike_is_not_fricat():
    names = [f"J{number:06d}.00+000000.0" for number in range(219)]
    table = Table({"SDSS": names, "Dn": [1.7] * 219, "logMBH": [9.0] * 219})
    assert not any(source.label for source in sources_of(table))
