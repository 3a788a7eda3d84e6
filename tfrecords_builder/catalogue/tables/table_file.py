"""Opens a table file in any of the formats that catalogues come in."""

import warnings
from collections.abc import Mapping
from pathlib import Path

from astropy.io import fits
from astropy.table import Table

from tfrecords_builder.catalogue.tables.text_table import read_text_table
from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import InputError

_SIGNATURES = {
    b"SIMPLE  =": "fits",
    b"PAR1": "parquet",
    b"# %ECSV": "ascii.ecsv",
    b"<?xml": "votable",
    b"<VOTABLE": "votable",
}
_UNSUPPORTED = {
    b"PK\x03\x04": "it is a spreadsheet or zip file; save it as CSV",
    b"\xd0\xcf\x11\xe0": "it is a spreadsheet; save it as CSV",
    b"\x1f\x8b": "it is gzipped; gunzip it first",
}
_CDS_MARK = b"byte-by-byte description"
_HEAD_BYTES = 65536


def holds_fits_table(path: Path) -> bool:
    """Whether a FITS file is a catalogue rather than an image."""
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            path.open("rb") as file,
            fits.open(file) as hdus,
        ):
            filled = next(hdu for hdu in hdus if hdu.header.get("NAXIS", 0) >= 2)
            return not filled.is_image
    except Exception:  # The image reader names the fault.
        return False


def read_table(path: Path, chosen: Mapping[str, str]) -> Table:
    """The first table in a file, whose content rather than its suffix tells the format."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    for start, problem in _UNSUPPORTED.items():
        if head.startswith(start):
            raise InputError(problem)
    kind = next((kind for start, kind in _SIGNATURES.items() if head.startswith(start)), None)
    limit = limits.TABLE_BYTES if kind in ("fits", "parquet") else limits.TEXT_TABLE_BYTES
    limits.enforce(path.stat().st_size, limit, "it has {} bytes")
    try:
        with warnings.catch_warnings(action="ignore"):  # Mostly units outside the standards.
            if kind:
                table = _read_with_astropy(path, kind)
            elif _CDS_MARK in head.lower():
                table = Table.read(path, format="ascii.cds")
            else:
                table = read_text_table(path, chosen)
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; save it as CSV UTF-8") from None
    except InputError:
        raise
    except Exception as error:  # Each format has errors of its own.
        raise InputError(f"it cannot be read as a table ({error})") from None
    limits.enforce(len(table), limits.TABLE_ROWS, "it has {} rows")
    return table


def _read_with_astropy(path: Path, kind: str) -> Table:
    if kind == "votable":
        return Table.read(path, format=kind, table_id=0, use_names_over_ids=True)
    if kind == "fits":
        limits.enforce(fits.getval(path, "NAXIS2", ext=1), limits.TABLE_ROWS, "it has {} rows")
    if kind == "parquet":
        import pandas  # These are slow to import.
        from pyarrow import parquet

        limits.enforce(parquet.read_metadata(path).num_rows, limits.TABLE_ROWS, "it has {} rows")
        # astropy reads units from its own files, but fails on the empty cells of others'.
        if b"table_meta_yaml" not in (parquet.read_schema(path).metadata or {}):
            frame = pandas.read_parquet(path, dtype_backend="numpy_nullable")
            return Table.from_pandas(frame, index=bool(frame.index.name))
    return Table.read(path, format=kind)
