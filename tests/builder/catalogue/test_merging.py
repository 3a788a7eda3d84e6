from pathlib import Path

import radgalkeras as rg
from tests.helpers import sources_of, write_fits
from tfrecords_builder.catalogue.merging import same_source_groups
from tfrecords_builder.imaging.source import Source


def test_rows_are_one_source_by_id_and_by_position_or_image():
    first, nvss = Path("first/a.fits"), Path("nvss/a.fits")
    rows = [
        Source("a", 359.99999, 5, file=first),
        Source("a", 0.0001, 5, file=Path("other/../first/a.fits")),
        Source("a", file=first),
        Source("a", 0, 5, file=nvss),
        Source("a", 40, 5, file=first),
        Source("b", 0, 5, file=first),
    ]
    assert same_source_groups(rows).tolist() == [0, 0, 0, 1, 2, 3]


def test_several_peoples_labels(tmp_path, caplog):
    said = {
        "model": ("class,p_FRI", ["FRI", "FRI", "FRI", "FRI", "FRII"], ",0.5"),
        "one": ("label,split", ["FR2", "FRI", "FRI|bent", "", ""], ",train"),
        "two": ("label,split", ["FRII", "FRII", "Bent", "FRII", ""], ",test"),
    }
    for name, (header, labels, more) in said.items():
        rows = [f"s{n},{100 + n},0,{label}{more}" for n, label in enumerate(labels)]
        (tmp_path / f"{name}.csv").write_text("\n".join([f"id,ra,dec,{header}", *rows]))
    paths = sorted(tmp_path.glob("*.csv"))
    merged = sources_of(paths, merge=True)
    assert [source.label for source in merged] == ["FRII", "", "Bent", "FRII", ""]
    assert {source.split for source in merged} == {"test"}
    assert f"s1: FRI ({paths[1]}), FRII ({paths[2]})" in caplog.text
    assert len(sources_of(paths)) == 15
    alone = sources_of(paths[0], merge=True)
    assert [(source.label, source.is_guess) for source in alone[3:]] == [
        ("FRI", True),
        ("FRII", True),
    ]


def test_a_bare_id_is_the_one_source_that_has_it():
    rows = [Source("a"), Source("a", 1, 2, file=Path("a.fits")), Source("b")]
    rows += [Source("b", file=Path("first/b.fits")), Source("b", file=Path("nvss/b.fits"))]
    assert same_source_groups(rows).tolist() == [0, 0, 1, 2, 3]


def test_records_from_two_saved_pages_in_another_folder(tmp_path):
    images = [write_fits(tmp_path / f"{n}.fits", seed=n, ra=30.0 + n) for n in range(3)]
    (tmp_path / "downloads").mkdir()
    for person, labels in {"one": ["a", "b", "a"], "two": ["a", "b", "b"]}.items():
        rows = [f"'00{n},,,{labels[n]},{images[n]},labelled,'=1,{person}" for n in range(3)]
        text = "\r\n".join(["id,ra_deg,dec_deg,label,file,review,note,labeller", *rows])
        (tmp_path / "downloads" / f"{person}.csv").write_text(text, "utf-8-sig")
    records = rg.build_records(sorted((tmp_path / "downloads").iterdir()), tmp_path / "records")
    assert records.classes == ["a", "b"]
    read = sorted(zip(records.index["id"], records.labels, strict=True))
    assert read == [("000", 0), ("001", 1), ("002", -1)]
