"""A model with five classes, against labels that tell fewer apart."""

import numpy as np
import pytest

import radgalkeras as rg
from radgalkeras.classifier.batches import Verdicts
from radgalkeras.evaluation.outcome import Outcome
from radgalkeras.evaluation.scored_classes import ScoredClasses
from tests import tiny

CLASSES = ["FRI", "FRII", "bent", "compact", "resolved"]


@pytest.fixture(scope="module")
def model(records):
    training = records["train"].with_labels(np.resize([*CLASSES, "FRI|bent"], 68))
    return rg.Classifier.wrap(tiny.network(5), rg.Views(4, 60), training)


@pytest.fixture
def scores_of(model, records):
    def scores_of(*rows):
        """Each row is a label, and the probabilities of `CLASSES`."""
        test = records["test"][: len(rows)].with_labels([label for label, _ in rows])
        probabilities = np.array([each for _, each in rows], np.float32)
        called = np.take(CLASSES, probabilities.argmax(axis=1)).tolist()
        verdicts = Verdicts(called, probabilities, [""] * len(rows), np.empty(0))
        return Outcome(model, test, verdicts, ScoredClasses.of(CLASSES, test.classes)).scores()

    return scores_of


@pytest.mark.parametrize("first", ["FRI", "FRI|bent"])
def test_fr_labels_get_the_two_way_score(scores_of, first):
    scores = scores_of(
        (first, [0.1, 0.1, 0.8, 0, 0]),
        (first, [0.3, 0.4, 0.3, 0, 0]),
        (first, [0.2, 0.1, 0, 0.7, 0]),
        ("FRII", [0.1, 0.9, 0, 0, 0]),
        ("FRII", [0.1, 0.1, 0.2, 0, 0.6]),
    )
    assert scores["classes"] == [first, "FRII", "compact", "resolved"]
    assert scores["confusion"][:2] == [[1, 1, 1, 0], [0, 1, 0, 1]]
    assert scores["accuracy"] == scores["two_way"]["without_fr_class"]["share"] == 2 / 5
    assert scores["two_way"]["recall"] == {"FRI": 1, "FRII": 0.5}
    assert scores["two_way"]["score"] == 0.75
    assert scores["without_fr_class"]["FRII"]["share"] == 0.5


def test_resolved_counts_as_compact_and_bent_as_itself_where_the_labels_say_so(scores_of):
    fri, _, bent, _, resolved = np.eye(5)
    scores = scores_of(("compact", resolved), ("FRI", bent), ("bent", bent), ("bent", fri))
    assert scores["classes"] == ["FRI", "FRII", "bent", "compact"]
    assert scores["accuracy"] == 0.5 and scores["two_way"] is None


def test_a_partial_label_counts_in_the_accuracy_but_in_no_class(scores_of):
    fri, frii, bent, compact, _ = np.eye(5)
    scores = scores_of(("FRI", fri), ("FRII", frii), ("FRX", bent), ("FRX", compact), ("R", fri))
    assert (scores["n"], scores["accuracy"], np.sum(scores["confusion"])) == (5, 3 / 5, 3)
    assert scores["partial"]["FRX"]["accuracy"] == 0.5 and scores["two_way"]["n"] == 2
    assert scores["per_class"]["resolved"]["recall"] == 0


def test_a_part_that_the_model_lacks_is_ignored():
    assert ScoredClasses.of(["FRI", "FRII"], ["FRI|bent", "FRII"]).of_label.tolist() == [0, 1]


def test_the_report_of_partial_labels(model, records, tmp_path):
    test = records["test"].with_labels(np.resize(["FRI", "FRII", "FRI|FRII"], 36))
    scores = rg.evaluate(model, test, tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert scores["n"] == 36 and "12 sources have the partial label FRI|FRII" in page
    assert "Two-way score" in page and "that answer counts as FRI" in page


def test_the_brightness_rule_names_the_models_classes(records):
    labels = np.where(records["train"].labels == 0, "a|b", "c")
    model = rg.Classifier.wrap(
        tiny.network(3), rg.Views(4, 60), records["train"].with_labels(labels)
    )
    assert set(model.card.brightness_rule["classes"]) <= {0, 2}
