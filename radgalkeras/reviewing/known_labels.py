"""What people have already said of a catalogue's sources, in it or in files that pages saved."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from radgalkeras.prediction.job import Job
from tfrecords_builder.catalogue.labels import label_parts
from tfrecords_builder.catalogue.merging import same_source_groups
from tfrecords_builder.catalogue.tables import cells


class KnownLabels(NamedTuple):
    """Each source is known by its first row, however many inputs list it.

    Attributes:
        rows: Every source.
        labels: The label on which all its rows agree. A model's guess is no label.
        wanted: The sources that have no such label, were not marked unsure, and may be trained on.
        teaching: Those of `labels` that name one class, and are not held out for testing.
    """

    rows: np.ndarray
    labels: dict[int, str]
    wanted: np.ndarray
    teaching: dict[int, str]


def known_labels(job: Job) -> KnownLabels:
    """Gather the labels of a job's inputs."""
    sources = job.sources
    _, rows, groups = np.unique(same_source_groups(sources), return_index=True, return_inverse=True)
    first_rows = rows[groups]

    votes = defaultdict(set)
    for row, source in enumerate(sources):
        if source.label and not source.is_guess:
            votes[int(first_rows[row])].add(source.label)
    labels = {row: label for row, (label, *others) in votes.items() if not others}

    held_out = set(first_rows[[source.split == "test" for source in sources]].tolist())
    unsure = first_rows[_is_unsure(job)].tolist()
    teaching = {
        row: label
        for row, label in labels.items()
        if row not in held_out and len(label_parts(label)) == 1
    }
    wanted = np.setdiff1d(rows, [*labels, *unsure, *held_out])
    return KnownLabels(np.sort(rows), labels, wanted, teaching)


def _is_unsure(job: Job) -> np.ndarray:
    if "review" not in job.table.colnames:
        return np.zeros(len(job.table), bool)
    return np.array([text.casefold() == "unsure" for text in cells.texts(job.table["review"])])
