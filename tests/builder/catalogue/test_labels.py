import pytest

from tfrecords_builder.catalogue.labels import (
    choose_classes,
    join_classes,
    label_key,
    unify_labels,
)
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util.errors import InputError


def labelled(counts):
    return [Source(f"s{n}", label=label) for label, count in counts.items() for n in range(count)]


@pytest.mark.parametrize(
    "labels",
    [
        ["SBc", "Sbc", "SAb", "Sab", "SAB", "SABc", "SAbc", "SB", "Sb", "SBcd", "Sbcd"],
        ["I", "II", "III", "IV"],
        ["I", "I-II", "II", "II-III", "III"],
        ["E", "S", "I"],
        ["none", "deV", "1-2", "12"],
    ],
)
def test_distinct_classes_keep_their_names(labels):
    assert list(map(unify_labels(labels).get, labels)) == labels
    assert len(set(map(label_key, labels))) == len(labels)


def test_a_partial_label_has_one_name_however_it_is_written():
    names = unify_labels(["bent", "bent", "Bent | FR1", "fr-i|BENT", "II|I", "FRI|FR 1", ""])
    assert names == {
        "bent": "bent",
        "Bent | FR1": "FRI|bent",
        "fr-i|BENT": "FRI|bent",
        "II|I": "FRI|FRII",
        "FRI|FR 1": "FRI",
        "": "",
    }


def test_joined_lists_share_a_class_across_spellings():
    joined = join_classes([["Edge-On", "SBc"], ["Sbc", "edge_on"]])
    assert joined == (["Edge-On", "SBc", "Sbc"], [[0, 1], [2, 0]])


def test_wanted_classes_bring_the_partial_labels_that_they_cover():
    sources = labelled({"FRI": 3, "bent": 3, "FRII": 3, "FRI|bent": 3, "FRI|FRII": 3})
    assert choose_classes(sources, ["fr1", "Bent"]) == ["FRI", "FRI|bent", "bent"]


@pytest.mark.parametrize("rare", ["ring", "FRI", "FR0", "unresolved", "type_b", "SBbc", "FRI|FRII"])
def test_a_real_class_may_have_two_examples(rare):
    counts = {"FRII": 50, "resolved": 50, "type_a": 50, "SBb": 50, rare: 2}
    assert choose_classes(labelled(counts), None) == sorted(counts)


@pytest.mark.parametrize(("slip", "meant"), [("sprial", "spiral"), ("FRIII", "FRII")])
def test_a_typing_slip_is_no_class(slip, meant):
    with pytest.raises(InputError, match=f"only to s0, and looks like a slip for '{meant}'"):
        choose_classes(labelled({"spiral": 20, "FRII": 20, slip: 1}), None)
