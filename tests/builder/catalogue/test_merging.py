from pathlib import Path

from tests.helpers import sources_of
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
    assert [source.label for source in merged] == ["FRII", "", "Bent", "FRII", "FRII"]
    assert {source.split for source in merged} == {"test"}
    assert f"s1: FRI ({paths[1]}), FRII ({paths[2]})" in caplog.text
    assert len(sources_of(paths)) == 15
