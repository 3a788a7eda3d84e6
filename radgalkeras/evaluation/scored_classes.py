"""The classes in which a model is scored against labels that are coarser than its own."""

import dataclasses
from collections.abc import Sequence
from typing import Self

import numpy as np

from tfrecords_builder.catalogue.labels import EITHER, label_key, label_parts
from tfrecords_builder.util.errors import InputError

# All by `label_key`. A sample with no class for bent or resolved sources has them in the other.
_FILED_UNDER = {"bent": "fri", "resolved": "compact"}
_OTHER_NAMES = {
    "frx": ("fri", "frii", "bent"),
    "wat": ("bent",),
    "nat": ("bent",),
    "r": ("resolved",),
}


@dataclasses.dataclass(frozen=True)
class ScoredClasses:
    """The model's classes, with those that no label tells apart taken as one.

    Attributes:
        names: Of the scored classes, such as `FRI` or `FRI|bent`.
        members: Which of the model's classes each holds, `(model's classes, scored classes)`.
        allowed: Which of the model's classes each label allows, `(labels, model's classes)`.
        notes: Says which classes were counted as another.
    """

    names: list[str]
    members: np.ndarray
    allowed: np.ndarray
    notes: list[str]

    @classmethod
    def of(cls, classes: Sequence[str], labels: Sequence[str]) -> Self:
        """Match the `labels` that records use, which may be partial, to a model's `classes`.

        Raises:
            InputError: A label allows none of the classes.
        """
        keys = list(map(label_key, classes))
        allowed = np.array([np.isin(keys, _meanings(label, keys)) for label in labels])
        if unknown := [label for label, row in zip(labels, allowed, strict=True) if not row.any()]:
            raise InputError(
                f"the model knows {', '.join(classes)}, but the records have "
                f"{', '.join(unknown)}; use another model, or rebuild the records with `classes`"
            )
        named = {part for label in labels for part in _meanings(label, keys, vague=False)}
        notes, filed = [], set()
        for narrow, broad in _FILED_UNDER.items():
            if {narrow, broad} <= set(keys) and narrow not in named and broad in named:
                guest, host = keys.index(narrow), keys.index(broad)
                allowed[:, guest] = allowed[:, host]
                filed.add(guest)
                notes.append(
                    f"No label says {classes[guest]}, so that answer counts as {classes[host]}."
                )

        groups: dict[object, list[int]] = {}
        for number, column in enumerate(allowed.T):
            groups.setdefault(column.tobytes() if column.any() else number, []).append(number)
        names = [
            EITHER.join(classes[number] for number in group if number not in filed)
            for group in groups.values()
        ]
        members = np.array([np.isin(range(len(keys)), group) for group in groups.values()]).T
        return cls(names, members, allowed, notes)

    @property
    def of_model_class(self) -> np.ndarray:
        """For each of the model's classes, its place in `names`."""
        return self.members.argmax(axis=1)

    @property
    def of_label(self) -> np.ndarray:
        """For each label its place in `names`, or -1 if it allows several."""
        touched = self.allowed @ self.members
        return np.where(touched.sum(axis=1) == 1, touched.argmax(axis=1), -1)


def _meanings(label: str, known: Sequence[str], vague: bool = True) -> list[str]:
    """The keys of the classes that a label allows. Unless `vague`, only those that it names."""
    meanings: list[str] = []
    for part in label_parts(label_key(label)):
        others = () if part in known else _OTHER_NAMES.get(part, ())
        meanings += others if len(others) == 1 or (others and vague) else [part]
    return meanings
