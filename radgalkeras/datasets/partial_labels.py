"""Labels such as `FRI|bent`, which mean "one of these classes"."""

from collections.abc import Sequence

import numpy as np

from tfrecords_builder.catalogue.labels import label_key, label_parts


def distinct_classes(labels: Sequence[str]) -> list[str]:
    """The classes of a model that learns from these labels.

    >>> distinct_classes(["FRII", "FRI|bent", "bent"])
    ['FRI', 'FRII', 'bent']
    """
    by_key = {label_key(part): part for label in reversed(labels) for part in label_parts(label)}
    return sorted(by_key.values())


def allowed_classes(labels: Sequence[str], classes: Sequence[str]) -> np.ndarray:
    """Whether each label allows each class, `(labels, classes)`."""
    allowed = np.zeros((len(labels), len(classes)), bool)
    for row, label in enumerate(labels):
        parts = set(map(label_key, label_parts(label)))
        allowed[row] = [label_key(name) in parts for name in classes]
    return allowed
