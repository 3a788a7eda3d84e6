"""A list of sources, with the table that it came from."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from astropy.table import Table

from tfrecords_builder.catalogue import galaxy_zoo
from tfrecords_builder.catalogue.labels import SPLIT_SPELLINGS
from tfrecords_builder.catalogue.published import published_labels
from tfrecords_builder.catalogue.tables import cells
from tfrecords_builder.catalogue.tables.columns import find_roles
from tfrecords_builder.catalogue.tables.positions import read_positions, read_sizes
from tfrecords_builder.cutouts.cutting import image_stem
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import InputError

logger = logging.getLogger(__name__)


class Catalogue(NamedTuple):
    """`sources[i]` is row `i` of `table`."""

    sources: list[Source]
    table: Table


def from_table(
    table: Table, folder: Path, chosen: Mapping[str, str], ra_unit: str | None = None
) -> Catalogue:
    """The sources of a table, whose `file` column is relative to `folder`."""
    if not len(table):
        raise InputError("it has no rows")
    roles = find_roles(table.colnames, chosen)
    positions = read_positions(table, roles, ra_unit).tolist()

    def column(role: str) -> list[str]:
        return cells.present(table[roles[role]]) if role in roles else [""] * len(table)

    labels = column("label") if "label" in roles or "label" in chosen else published_labels(table)
    splits = [SPLIT_SPELLINGS.get(split.casefold()) for split in column("split")]
    if None in splits:
        problem = "is not train, validation or test"
        raise cells.bad_cell(table[roles["split"]], splits.index(None), problem)
    # Tables saved on Windows separate folders with backslashes.
    files = [folder / name.replace("\\", "/") if name else None for name in column("file")]
    if "file" not in roles and galaxy_zoo.is_galaxy_zoo(table.colnames):
        files = galaxy_zoo.image_files(folder, column("id"))
    ids = [
        name or _stand_in_id(row, file, *position)
        for row, (name, file, position) in enumerate(
            zip(column("id"), files, positions, strict=True)
        )
    ]
    limits.enforce(max(map(len, ids)), limits.ID_CHARACTERS, "an id has {} characters")
    sizes = read_sizes(table, roles).tolist()
    rows = zip(ids, positions, sizes, labels or column("label"), splits, files, strict=True)
    sources = [
        Source(name, ra, dec, size, label, split or "", file)
        for name, (ra, dec), size, label, split, file in rows
    ]
    if renamed := [f"{role}={name}" for role, name in roles.items() if name.casefold() != role]:
        logger.info("Using the columns %s.", ", ".join(renamed))
    return Catalogue(sources, table)


def _stand_in_id(row: int, file: Path | None, ra: float, dec: float) -> str:
    if file:
        return image_stem(file) or file.name
    return f"J{ra:09.5f}{dec:+09.5f}" if Source("", ra, dec).has_position else f"row {row + 1}"
