"""A list of sources, with the table that it came from."""

import logging
from collections.abc import Mapping, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from astropy.table import Table

from tfrecords_builder.catalogue import galaxy_zoo
from tfrecords_builder.catalogue.published import published_labels
from tfrecords_builder.catalogue.splits import split_named
from tfrecords_builder.catalogue.tables import cells
from tfrecords_builder.catalogue.tables.columns import find_roles, holds_predictions
from tfrecords_builder.catalogue.tables.image_columns import read_image_columns
from tfrecords_builder.catalogue.tables.mixins import plain_columns, stacked
from tfrecords_builder.catalogue.tables.positions import read_positions
from tfrecords_builder.catalogue.tables.sizes import read_sizes
from tfrecords_builder.cutouts.cutting import image_stem
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import InputError

logger = logging.getLogger(__name__)

# A class may be called "none", and a source "NA".
_MISSING = {"label": cells.MISSING - {"none"}, "id": cells.MISSING - {"none", "na"}}


class Catalogue(NamedTuple):
    """`sources[i]` is row `i` of `table`."""

    sources: list[Source]
    table: Table


def from_table(
    table: Table, folder: Path, chosen: Mapping[str, str], ra_unit: str | None = None
) -> Catalogue:
    """The sources of a table.

    Args:
        table: The catalogue, which is not changed.
        folder: What its `file` column is relative to.
        chosen: The column that the user named for each role, or "" to ignore the role.
        ra_unit: "deg" or "hour", if the user named the unit of right ascension.

    Raises:
        InputError: The table is empty or ambiguous, or a cell cannot be read.
    """
    if not len(table):
        raise InputError("it has no rows")
    plain = plain_columns(table)
    roles = find_roles(plain, chosen)

    def column(role: str) -> list[str]:
        if role not in roles:
            return [""] * len(plain)
        return cells.present(plain[roles[role]], _MISSING.get(role, cells.MISSING))

    positions = read_positions(plain, roles, ra_unit)
    mark = _decimal_mark(plain, roles)
    size_name, sizes = read_sizes(plain, dict(chosen) | roles, mark)
    labels = None if "label" in roles or "label" in chosen else published_labels(plain)
    splits = _read_splits(plain, roles, column("split"))
    # Tables saved on Windows separate folders with backslashes.
    files = [folder / name.replace("\\", "/") if name else None for name in column("file")]
    if "file" not in roles and galaxy_zoo.is_galaxy_zoo(plain.colnames):
        files = galaxy_zoo.image_files(folder, column("id"))

    fields: dict[str, list[Any]] = {
        "id": column("id"),
        "ra": positions[:, 0].tolist(),
        "dec": positions[:, 1].tolist(),
        "size": sizes.tolist(),
        "label": labels or column("label"),
        "split": splits,
        "file": files,
        **read_image_columns(plain, roles, np.isfinite(positions).all(axis=1), mark),
    }
    if "label" not in chosen and holds_predictions(plain.colnames, roles):
        fields["is_guess"] = list(map(bool, fields["label"]))
    columns = (fields.get(name) or repeat(Source._field_defaults[name]) for name in Source._fields)
    listed = map(Source, *columns, strict=False)
    sources = [_named(source, row) for row, source in enumerate(listed)]
    longest_id = max(len(source.id) for source in sources)
    limits.enforce(longest_id, limits.ID_CHARACTERS, "an id has {} characters")
    used = roles | ({"size": size_name} if size_name else {})
    if renamed := [f"{role}={name}" for role, name in used.items() if name.casefold() != role]:
        logger.info("Using the columns %s.", ", ".join(renamed))
    return Catalogue(sources, table)


def joined(parts: Sequence[Catalogue]) -> Catalogue:
    """One catalogue under the other."""
    sources = [source for part in parts for source in part.sources]
    return Catalogue(sources, stacked([part.table for part in parts]))


def _decimal_mark(table: Table, roles: Mapping[str, str]) -> str:
    """The mark that the positions are written with. They never reach a thousand."""
    for role in ("dec", "ra", "glat"):
        if role in roles and not cells.is_numeric(table[roles[role]]):
            written = "".join(cells.texts(table[roles[role]][:100]))
            if marks := [mark for mark in ",." if mark in written]:
                return marks[0]
    return ""


def _read_splits(table: Table, roles: Mapping[str, str], names: list[str]) -> list[str]:
    splits = {name: split_named(name) for name in dict.fromkeys(names)}
    for name, split in splits.items():
        if split is None:
            problem = "is not train, validation or test"
            raise cells.bad_cell(table[roles["split"]], names.index(name), problem)
    return [splits[name] or "" for name in names]


def _named(source: Source, row: int) -> Source:
    """The source, named after its file, its position or its row if it has no id."""
    if source.id:
        return source
    if source.file:
        return source._replace(id=image_stem(source.file) or source.file.name)
    if source.has_position:
        return source._replace(id=f"J{source.ra:09.5f}{source.dec:+09.5f}")
    return source._replace(id=f"row {row + 1}")
