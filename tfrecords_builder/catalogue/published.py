"""Labels of published catalogues that do not keep them in one column."""

import hashlib
import logging
import re

import numpy as np
from astropy.table import Column, Table

from tfrecords_builder.catalogue import galaxy_zoo
from tfrecords_builder.catalogue.tables import cells

logger = logging.getLogger(__name__)

# FRIICAT and FR0CAT have the same columns, so only its sources tell FRICAT from them.
_FRICAT_SHA256 = "4fb89345493eeb0e55487cfc7ccb6223dc9c53a08b3003f50ddd8eeaf8f98768"


def published_labels(table: Table) -> list[str] | None:
    """A label for each row if the table is CoNFIG, FRICAT, Galaxy Zoo, or has FR1 and FR2 flags."""
    columns = {name.casefold(): table[name] for name in table.colnames}
    if {"config", "mt", "u_mt"} <= columns.keys():
        logger.info("This is CoNFIG: its confirmed FR I and FR II sources get a label.")
        kinds = zip(cells.texts(columns["mt"]), cells.texts(columns["u_mt"]), strict=True)
        return [
            kind if kind in ("I", "II") and certainty == "c" else "" for kind, certainty in kinds
        ]
    if "sdss" in columns and _digest_of_names(columns["sdss"]) == _FRICAT_SHA256:
        logger.info("This is FRICAT: every source is an FR I.")
        return ["FRI"] * len(table)
    if galaxy_zoo.is_galaxy_zoo(table.colnames):
        logger.info("This is Galaxy Zoo: its clean galaxies get one of five classes.")
        return galaxy_zoo.clean_classes(table)
    if {"fr1", "fr2"} <= columns.keys():
        fr1, fr2 = (
            np.isin(np.char.lower(cells.texts(columns[name])), ("true", "t", "1"))
            for name in ("fr1", "fr2")
        )
        return np.select([fr1 & ~fr2, fr2 & ~fr1], ["FRI", "FRII"], "").tolist()
    return None


def _digest_of_names(column: Column) -> str:
    """The same for any order of the rows, and any prefix or punctuation in the names."""
    digits = sorted(re.sub(r"\D", "", name) for name in cells.texts(column))
    return hashlib.sha256(" ".join(digits).encode()).hexdigest()
