"""Evens out astropy's kinds of column, such as `SkyCoord` and `Quantity`, and their types."""

from astropy import units
from astropy.table import Column, MaskedColumn, Table, vstack

from tfrecords_builder.catalogue.tables import cells
from tfrecords_builder.util.errors import InputError


def plain_columns(table: Table) -> Table:
    """A view for finding roles. A `SkyCoord` becomes `<name>.ra` and `<name>.dec`, in ICRS."""
    plain = {}
    for name, column in table.columns.items():
        if isinstance(column, Column):
            plain[name] = column
        elif isinstance(column, units.Quantity):
            mask = getattr(column, "mask", False)
            plain[name] = MaskedColumn(column.value, unit=column.unit, mask=mask)
        elif hasattr(column, "transform_to"):  # A SkyCoord, which is slow to import.
            plain[f"{name}.ra"] = Column(column.icrs.ra.deg, unit="deg")
            plain[f"{name}.dec"] = Column(column.icrs.dec.deg, unit="deg")
    return Table(plain, copy=False)


def stacked(tables: list[Table]) -> Table:
    """One table under the other. A column whose type or unit differs between them becomes text.

    Raises:
        InputError: Two columns of one name cannot be joined, such as arrays of two lengths.
    """
    if len(tables) == 1:
        return tables[0]
    tables = [_without_sky_coordinates(table) for table in tables]
    for name in {name for table in tables for name in table.colnames}:
        holders = [table for table in tables if name in table.colnames]
        if not all(isinstance(table[name], Column) and table[name].ndim == 1 for table in holders):
            continue
        has_one_unit = len({str(table[name].unit) for table in holders if table[name].unit}) < 2
        if not has_one_unit or len({table[name].dtype.kind for table in holders}) > 1:
            for table in holders:
                table[name] = _as_text(table[name], with_unit=not has_one_unit)
    try:
        return vstack(tables, metadata_conflicts="silent")
    except (ValueError, TypeError, NotImplementedError) as error:
        raise InputError(f"the inputs cannot be joined ({error}); give them one by one") from None


def _without_sky_coordinates(table: Table) -> Table:
    """A `SkyCoord` cannot have gaps, which it would get under a table that lacks it."""
    plain = plain_columns(table)
    for place, (name, column) in enumerate(table.columns.items()):
        if hasattr(column, "jd"):  # A time.
            plain.add_column(column, min(place, len(plain.columns)), name, copy=False)
    return plain


def _as_text(column: Column, with_unit: bool) -> Column:
    texts = cells.exact_texts(column)
    if with_unit and column.unit:
        texts = [text and f"{text} {column.unit}" for text in texts]
    return Column(texts, dtype=object, unit=None if with_unit else column.unit)
