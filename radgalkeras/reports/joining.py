"""Joins the files of a table's parts into one, since astropy writes only whole tables.

The first piece holds a few lead rows, and each other piece holds them and then a part. They give
all pieces one header and one layout of rows, and they are left out of the result.
"""

import base64
import csv
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from astropy.io import fits

from tfrecords_builder.cutouts.formats.fits_header import BLOCK

# Takes the pieces, the number of lead rows, and the file to write.
Join = Callable[[Iterator[Path], int, Path], None]

_ROWS_OF_VOTABLE = re.compile(rb"(.*?<(TABLEDATA|STREAM)\b[^>]*>)(.*)(</\2>.*)", re.DOTALL)


def join_csv(pieces: Iterator[Path], _: int, path: Path) -> None:
    first = next(pieces)
    with first.open(encoding="utf-8", newline="") as file:
        next(names := csv.reader(file))
    _join_lines(first.read_bytes(), names.line_num, pieces, path)


def join_ecsv(pieces: Iterator[Path], lead_rows: int, path: Path) -> None:
    _join_lines(next(pieces).read_bytes(), -lead_rows, pieces, path)


def _join_lines(lead: bytes, header_end: int, pieces: Iterator[Path], path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(lead.splitlines(keepends=True)[:header_end])
        for piece in pieces:
            file.write(_without(lead, piece.read_bytes()))


def _without(lead: bytes, piece: bytes) -> bytes:
    if not piece.startswith(lead):
        raise ValueError("the types of its columns change along it")
    return piece[len(lead) :]


def join_fits(pieces: Iterator[Path], _: int, path: Path) -> None:
    def split(piece: Path) -> tuple[bytes, fits.Header, bytes]:
        with fits.open(piece) as hdus:
            header, extent = hdus[1].header, hdus[1].fileinfo()
        content, end = piece.read_bytes(), extent["datLoc"] + header["NAXIS1"] * header["NAXIS2"]
        return content[: extent["hdrLoc"]], header, content[extent["datLoc"] : end]

    primary, header, lead = split(next(pieces))
    with path.open("wb") as file:
        start = file.write(primary + header.tostring().encode())
        for piece in pieces:
            file.write(_without(lead, split(piece)[2]))
        header["NAXIS2"] = (file.tell() - start) // header["NAXIS1"]
        file.write(bytes(-file.tell() % BLOCK))
        file.seek(len(primary))
        file.write(header.tostring().encode())


def join_votable(pieces: Iterator[Path], _: int, path: Path) -> None:
    def split(piece: Path) -> tuple[bytes, ...]:
        ((head, kind, rows, tail),) = _ROWS_OF_VOTABLE.findall(piece.read_bytes())
        return head, kind, base64.b64decode(rows) if kind == b"STREAM" else rows.rstrip(), tail

    head, kind, lead, tail = split(next(pieces))
    with path.open("wb") as file:
        file.write(head)
        waiting = b""
        for piece in pieces:
            rows = _without(lead, split(piece)[2])
            if kind == b"STREAM":  # Only whole groups of three bytes can be encoded apart.
                rows = waiting + rows
                whole = len(rows) - len(rows) % 3
                rows, waiting = base64.b64encode(rows[:whole]), rows[whole:]
            file.write(rows)
        file.write(base64.b64encode(waiting) + tail)


def join_parquet(pieces: Iterator[Path], lead_rows: int, path: Path) -> None:
    from pyarrow import parquet  # Slow to import.

    with parquet.ParquetWriter(path, parquet.read_schema(next(pieces))) as file:
        for piece in pieces:
            file.write_table(parquet.read_table(piece).slice(lead_rows))
