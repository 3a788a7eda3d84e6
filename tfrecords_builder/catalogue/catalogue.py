"""A list of sources, with the table that it came from."""

import logging
import math
from collections.abc import Mapping, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from astropy.table import Table

from tfrecords_builder.catalogue import galaxy_zoo
from tfrecords_builder.catalogue.published import published_labels
from tfrecords_builder.catalogue.splits import split_named
from tfrecords_builder.catalogue.tables import cells
from tfrecords_builder.catalogue.tables.columns import find_roles, holds_predictions
from tfrecords_builder.catalogue.tables.image_columns import read_image_columns
from tfrecords_builder.catalogue.tables.mixins import plain_columns, stacked
from tfrecords_builder.catalogue.tables.positions import read_positions, rule_out_hours
from tfrecords_builder.catalogue.tables.sizes import SizeColumn, find_sizes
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
    return Catalogue(find_layout(table, folder, chosen, ra_unit).sources(table), table)


def find_layout(
    table: Table, folder: Path, chosen: Mapping[str, str], ra_unit: str | None = None
) -> Layout:
    """Decide how to read a table. The arguments and errors are those of `from_table`."""
    if not len(table):
        raise InputError("it has no rows")
    plain = plain_columns(table)
    roles = find_roles(plain, chosen)
    mark = _decimal_mark(plain, roles)
    size = find_sizes(plain, dict(chosen) | roles, mark)
    used = roles | ({"size": size.name} if size else {})
    if renamed := [f"{role}={name}" for role, name in used.items() if name.casefold() != role]:
        logger.info("Using the columns %s.", ", ".join(renamed))
    return Layout(folder, roles, mark, size, ra_unit, finds_labels="label" not in chosen)


class Layout(NamedTuple):
    """What a table's rows decide together, so that any part of it is then read alike.

    Attributes:
        folder, ra_unit: As for `from_table`.
        roles: The column that plays each role.
        mark: The decimal mark, if it is known.
        size: The column of angular sizes, if any.
        finds_labels: Whether to look for a published catalogue's labels, and for a model's.
        may_be_hours: Whether right ascensions that are all below 24 leave their unit open.
    """

    folder: Path
    roles: dict[str, str]
    mark: str
    size: SizeColumn | None
    ra_unit: str | None
    finds_labels: bool
    may_be_hours: bool = True

    def for_parts_of(self, sample: Table) -> Self:
        """The layout for any rows of the table from which a `sample` was drawn."""
        may_be_hours = not rule_out_hours(plain_columns(sample), self.roles)
        return self._replace(may_be_hours=may_be_hours, finds_labels=False)

    def sources(self, table: Table, first_row: int = 0) -> list[Source]:
        """The sources of these rows, of which the first has this number in the whole table.

        Raises:
            InputError: A cell cannot be read, or nothing tells hours from degrees.
        """
        plain, roles, folder = plain_columns(table), self.roles, self.folder

        def column(role: str) -> list[str]:
            if role not in roles:
                return [""] * len(plain)
            return cells.present(plain[roles[role]], _MISSING.get(role, cells.MISSING))

        positions = read_positions(plain, roles, self.ra_unit, self.may_be_hours)
        labels = published_labels(plain) if self.finds_labels and "label" not in roles else None
        # Tables saved on Windows separate folders with backslashes.
        files = [folder / name.replace("\\", "/") if name else None for name in column("file")]
        if "file" not in roles and galaxy_zoo.is_galaxy_zoo(plain.colnames):
            files = galaxy_zoo.image_files(folder, column("id"))

        fields: dict[str, list[Any]] = {
            "ra": positions[:, 0].tolist(),
            "dec": positions[:, 1].tolist(),
            "size": self.size.read(plain, self.mark).tolist() if self.size else [],
            "label": labels or column("label"),
            "split": _read_splits(plain, roles, column("split")),
            "file": files,
            **read_image_columns(plain, roles, np.isfinite(positions).all(axis=1), self.mark),
        }
        rows = zip(column("id"), files, fields["ra"], fields["dec"], strict=True)
        fields["id"] = [_name(number, *row) for number, row in enumerate(rows, first_row + 1)]
        limits.enforce(max(map(len, fields["id"])), limits.ID_CHARACTERS, "an id has {} characters")
        if self.finds_labels and holds_predictions(plain.colnames, roles):
            fields["is_guess"] = list(map(bool, fields["label"]))
        defaults = Source._field_defaults
        columns = (fields.get(name) or repeat(defaults[name]) for name in Source._fields)
        return list(map(Source, *columns, strict=False))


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


def _name(row: int, given: str, file: Path | None, ra: float, dec: float) -> str:
    """A source is named after its file, its position or its row if it has no id."""
    if given:
        return given
    if file:
        return image_stem(file) or file.name
    return f"J{ra:09.5f}{dec:+09.5f}" if math.isfinite(ra + dec) else f"row {row}"
