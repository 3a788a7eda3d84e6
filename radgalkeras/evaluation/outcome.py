"""A model's answers for the test sources, beside their labels."""

import dataclasses
from collections import Counter
from typing import Any

import numpy as np
from astropy.table import MaskedColumn, Table

from radgalkeras.checks.class_kinds import needs_structure
from radgalkeras.classifier.batches import Verdicts
from radgalkeras.classifier.classifier import Classifier
from radgalkeras.evaluation import metrics
from radgalkeras.evaluation.scored_classes import ScoredClasses
from radgalkeras.evaluation.shortcut import check_shortcut
from radgalkeras.flags import SEPARATOR
from tfrecords_builder.catalogue.labels import label_key
from tfrecords_builder.records.reader import Records


@dataclasses.dataclass(frozen=True)
class Outcome:
    """Each array that it gives has one row for each source of `test`."""

    classifier: Classifier
    test: Records
    verdicts: Verdicts
    scored: ScoredClasses

    @property
    def likeliest(self) -> np.ndarray:
        """The most probable of the model's own classes, whether or not a flag withholds it."""
        return self.verdicts.probabilities.argmax(axis=1)

    @property
    def is_right(self) -> np.ndarray:
        """Whether the label allows that class."""
        return self.scored.allowed[self.test.labels, self.likeliest]

    @property
    def labels(self) -> np.ndarray:
        """The label's place among the scored classes, or -1 if it allows several."""
        return self.scored.of_label[self.test.labels]

    @property
    def probabilities(self) -> np.ndarray:
        """Those of the scored classes."""
        return self.verdicts.probabilities @ self.scored.members

    def scores(self) -> dict[str, Any]:
        """The scores of `metrics.json`. Those by class leave out labels that allow several."""
        is_definite = self.labels >= 0
        called = self.scored.of_model_class[self.likeliest]
        columns = self.labels[is_definite], self.probabilities[is_definite]
        scores = metrics.score(*columns, self.scored.names, called[is_definite])
        overall = metrics.accuracy_of(self.is_right)
        scores["intervals"]["accuracy"] = overall.pop("interval")
        flags = [part for flag in self.verdicts.flags if flag for part in flag.split(SEPARATOR)]
        return (scores | overall) | {
            "partial": None if is_definite.all() else self._partial_scores(),
            "two_way": self._two_way(),
            "without_fr_class": self._without_fr_class(),
            "flags": dict(Counter(flags)),
            "without_class": self.verdicts.classes.count(""),
            "shortcut": self._shortcut() if self.test.manifest.channels == 1 else None,
        }

    def _partial_scores(self) -> dict[str, Any]:
        return {
            self.test.classes[label]: metrics.accuracy_of(self.is_right[self.test.labels == label])
            for label in np.unique(self.test.labels[self.labels < 0])
        }

    def _two_way(self) -> dict[str, Any] | None:
        """FR I or bent against FR II, on the sources that are labelled FR I or FR II."""
        keys = np.array(list(map(label_key, self.classifier.classes)))
        first, second = np.isin(keys, ("fri", "bent")), keys == "frii"
        allowed = self.scored.allowed[self.test.labels]
        is_first = allowed[:, keys == "fri"].any(axis=1) & ~allowed[:, ~first].any(axis=1)
        is_second = ~allowed[:, ~second].any(axis=1)
        if not (is_first.any() and is_second.any()):
            return None
        rows, probabilities = is_first | is_second, self.verdicts.probabilities
        sides = probabilities[rows] @ np.stack([first, second], axis=1)
        scores = metrics.score(is_second[rows].astype(int), sides, ["FRI", "FRII"])
        return {
            "n": scores["n"],
            "score": scores["macro_recall"],
            "interval": scores["intervals"]["macro_recall"],
            "accuracy": scores["accuracy"],
            "recall": {name: each["recall"] for name, each in scores["per_class"].items()},
            "without_fr_class": metrics.share_of(self._lacks_fr_class[rows]),
        }

    @property
    def _lacks_fr_class(self) -> np.ndarray:
        """Whether `predict` gives no class, or one without jets or lobes."""
        return np.array([not (name and needs_structure(name)) for name in self.verdicts.classes])

    def _without_fr_class(self) -> dict[str, Any] | None:
        if not any(map(needs_structure, self.classifier.classes)):
            return None
        labels, lacks = self.labels, self._lacks_fr_class
        return {
            self.scored.names[label]: metrics.share_of(lacks[labels == label])
            for label in np.unique(labels[labels >= 0])
        }

    def _shortcut(self) -> dict[str, Any]:
        allowed = self.scored.allowed[self.test.labels]
        rule = self.classifier.card.brightness_rule
        return check_shortcut(rule, self.test, allowed, self.is_right)

    def table(self) -> Table:
        """A row for each source, by id. `class`, `p_<name>` and `flag` are those of `predict`."""
        table = Table({"id": self.test.index["id"]})
        for name, degrees in zip(("ra", "dec"), self.test.index["position"].T, strict=True):
            table[name] = MaskedColumn(degrees, mask=np.isnan(degrees), unit="deg")
        table["label"] = self.test.label_names
        table["most_probable"] = np.take(self.classifier.classes, self.likeliest)
        table["right"] = self.is_right
        table["class"] = self.verdicts.classes
        for number, name in enumerate(self.classifier.classes):
            table[f"p_{name}"] = self.verdicts.probabilities[:, number]
        table["flag"] = self.verdicts.flags
        return table[np.argsort(table["id"], kind="stable")]
