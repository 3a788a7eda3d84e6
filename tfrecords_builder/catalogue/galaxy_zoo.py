"""Kaggle's Galaxy Zoo table, and the five clean classes of Jiang et al. (2023), Table 1."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from astropy.table import Table

from tfrecords_builder.catalogue.tables import cells

TEST_SHARE = 0.1
_IMAGES = "images_training_rev1"
# The least share of votes in each column. The first class that a galaxy meets is its own.
_CLEAN = {
    "round": {"class1.1": 0.469, "class7.1": 0.5},
    "in_between": {"class1.1": 0.469, "class7.2": 0.5},
    "cigar": {"class1.1": 0.469, "class7.3": 0.5},
    "edge_on": {"class1.2": 0.430, "class2.1": 0.602},
    "spiral": {"class1.2": 0.430, "class2.2": 0.715, "class4.1": 0.619},
}


def is_galaxy_zoo(names: Iterable[str]) -> bool:
    return set().union(*_CLEAN.values()) <= {name.casefold() for name in names}


def clean_classes(table: Table) -> list[str]:
    """Each galaxy's class, or "" if the votes are too divided."""
    columns = {name.casefold(): table[name] for name in table.colnames}
    meets = [
        np.all([cells.numbers(columns[name]) >= least for name, least in rule.items()], axis=0)
        for rule in _CLEAN.values()
    ]
    return np.select(meets, list(_CLEAN), "").tolist()


def image_files(folder: Path, ids: list[str]) -> list[Path | None]:
    """Where Kaggle's archive puts the images. Some tools unpack it one folder deeper."""
    deeper = folder / _IMAGES / _IMAGES
    images = deeper if deeper.is_dir() else deeper.parent
    return [images / f"{name}.jpg" if name.isdecimal() else None for name in ids]
