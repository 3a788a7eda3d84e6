"""Reads the tables in a FITS file, and tells a catalogue from an image."""

import io
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from astropy.io import fits
from astropy.table import Table
from astropy.time import Time

from tfrecords_builder.catalogue.tables import cells
from tfrecords_builder.catalogue.tables.columns import has_position, recognise
from tfrecords_builder.catalogue.tables.position_columns import axes_among
from tfrecords_builder.catalogue.tables.rows import rows_in_a_part
from tfrecords_builder.catalogue.tables.text_file import unpacked
from tfrecords_builder.cutouts.formats.fits_header import BLOCK
from tfrecords_builder.util import limits

SIGNATURE = b"SIMPLE  ="
# With a column's number, the keyword by which we mark text that holds backslash escapes.
ESCAPED = "TESC"

_HEAD_BYTES = 5 * BLOCK
_BYTES_A_CELL = 16  # A wider cell counts as several, as it may hold a whole array.
_END_CARD = b"END".ljust(80)
_SKY_IMAGE = re.compile(rb"\A.{160}NAXIS   = +[2-9].*CTYPE1  =|ZIMAGE  =", re.DOTALL)


def holds_fits_table(path: Path) -> bool:
    """Whether a file is a FITS catalogue rather than an image."""
    try:
        with unpacked(path) as content:
            head = content.read(_HEAD_BYTES)
        # Most images show what they are at once, which matters among thousands of them.
        first_headers = b"".join(head.split(_END_CARD)[:2])
        if not head.startswith(SIGNATURE) or _SKY_IMAGE.search(first_headers):
            return False
        with (
            warnings.catch_warnings(action="ignore"),
            path.open("rb") as file,
            fits.open(file) as hdus,
        ):
            return _is_catalogue(hdus)
    except Exception:  # The image reader names the fault.
        return False


def _is_catalogue(hdus: fits.HDUList) -> bool:
    """An image may come with a table of beams, and a catalogue with a picture that has no WCS."""
    filled = [hdu for hdu in hdus if hdu.header.get("NAXIS", 0) >= 2]
    for hdu in filled:
        if hdu.is_image and "CTYPE1" in hdu.header:
            return False
        if not hdu.is_image and has_position(recognise(hdu.columns.names, {})):
            return True
    return bool(filled) and not any(hdu.is_image for hdu in filled)


def fits_tables(path: Path, in_parts: bool) -> Iterator[Iterator[Table]]:
    """Each table in a FITS file, which may be gzipped, whole or `in_parts`."""
    with path.open("rb") as file, fits.open(file, memmap=False, character_as_bytes=True) as hdus:
        for hdu in hdus:
            if not hdu.is_image:
                limits.enforce(hdu.header["NAXIS2"], limits.TABLE_ROWS, "it has {} rows")
                limits.enforce(hdu.size, limits.TABLE_BYTES, "it has {} bytes")
                count = rows_in_a_part(
                    max(hdu.header["TFIELDS"], hdu.header["NAXIS1"] // _BYTES_A_CELL)
                )
                has_heap = hdu.header.get("PCOUNT", 0) > 0  # Its rows point into that.
                if in_parts and hdu.header["NAXIS2"] > count and not has_heap:
                    yield _parts(path, hdu.header.copy(), hdu.fileinfo()["datLoc"], count)
                else:
                    yield iter([_read(hdu)])


def _parts(path: Path, header: fits.Header, start: int, count: int) -> Iterator[Table]:
    """Each `count` rows of a table, read as a small file of their own."""
    rows, primary = header["NAXIS2"], fits.PrimaryHDU().header.tostring()
    with unpacked(path) as file:
        file.seek(start)
        for first in range(0, rows, count):
            header["NAXIS2"] = min(count, rows - first)
            length = header["NAXIS1"] * header["NAXIS2"]
            if len(data := file.read(length)) < length:
                raise EOFError("it is truncated")
            content = (primary + header.tostring()).encode() + data + bytes(-length % BLOCK)
            with fits.open(io.BytesIO(content), character_as_bytes=True) as hdus:
                yield _read(hdus[1])


def _read(hdu: fits.BinTableHDU) -> Table:
    # Without this test astropy would also turn any plain column that is called TIME into dates.
    holds_times = "TIMESYS" in hdu.header or any(hdu.header["TCTYP*"].values())
    table = Table.read(hdu, astropy_native=holds_times)
    for column in table.itercols():
        if isinstance(column, Time):  # FITS keeps no format.
            column.format, column.precision = "isot", 6
    if "1950" in str(hdu.header.get("EQUINOX")) or hdu.header.get("RADESYS") == "FK4":
        for axis in axes_among(table.colnames):
            column = table[axis.name]
            column.description = f"{column.description or ''} (B1950)".strip()
    for number, name in enumerate(hdu.columns.names, 1):
        if hdu.header.get(f"{ESCAPED}{number}"):
            texts = cells.exact_texts(table[name])
            table[name] = [text.encode().decode("unicode_escape") for text in texts]
    return table
