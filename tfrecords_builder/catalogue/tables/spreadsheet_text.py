"""What our own CSV files add to a table, and how it is taken off again when they are read."""

import re

import numpy as np
from astropy import units
from astropy.table import Table

# CSV has no place for units, so this column lists them, as in "ra [deg]; size [arcsec]".
UNITS_COLUMN = "column_units"

# What a spreadsheet would run. Signed numbers and declinations are not among it.
_FORMULA = re.compile(r"'*\s*(?![-+][\d\s:.,]*$|[-+][\d.]+[eE][-+]?\d+$)[=+\-@]")
_UNIT_ENTRY = re.compile(r"(.+?) \[([^\[\]]*)\](?:; |$)", re.DOTALL)


def guarded(text: str) -> str:
    """`text`, with a leading apostrophe if a spreadsheet would run it as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguarded(text: str) -> str:
    """The inverse of `guarded`.

    >>> unguarded(guarded("=1+1")), unguarded("'tis")
    ('=1+1', "'tis")
    """
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def listed_units(table: Table) -> str:
    """The text for `UNITS_COLUMN`, which is empty if no column has a unit."""
    with_units = [column for column in table.itercols() if str(column.unit or "")]
    return "; ".join(f"{column.name} [{column.unit}]" for column in with_units)


def restore_own_table(table: Table) -> None:
    """If this table of text is one that we wrote, drop its apostrophes and restore its units."""
    names = set(table.colnames)
    is_from_page = {"review", "labeller"} <= names  # The review page guards more than formulas.
    if not (is_from_page or UNITS_COLUMN in names or {"id", "model"} <= names):
        return
    restore = (lambda text: text.removeprefix("'")) if is_from_page else unguarded
    for column in list(table.itercols()):
        column[:] = np.array(list(map(restore, column.tolist())), object)
        if unguarded(column.name) not in names:
            column.info.name = unguarded(column.name)
    if UNITS_COLUMN in names and len(table):
        for name, unit in _UNIT_ENTRY.findall(table[UNITS_COLUMN][0]):
            if name in table.colnames:
                table[name].unit = units.Unit(unit, parse_strict="silent")
        del table[UNITS_COLUMN]
