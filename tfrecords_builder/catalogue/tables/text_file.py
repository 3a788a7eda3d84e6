"""A file of text in any usual encoding, which may be compressed and too long to hold."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from astropy.utils.data import get_readable_fileobj

from tfrecords_builder.util import limits

_HEAD_CHARACTERS = 200_000
_BLOCK, _LONGEST_LINE = 2**16, 2**24


@contextmanager
def unpacked(path: Path) -> Iterator[IO[bytes]]:
    """A file's bytes, without any compression."""
    with path.open("rb") as file, get_readable_fileobj(file, encoding="binary") as content:
        yield content


class TextFile:
    """Its `head` is the start of its text. Line ends are left as they are.

    Raises:
        InputError: It holds more bytes than the `limit`.
    """

    def __init__(self, path: Path, limit: int) -> None:
        from bs4.dammit import EncodingDetector  # Slow to import.

        limits.enforce(path.stat().st_size, limit, "it has {} bytes")
        self._path = path
        with unpacked(path) as file:
            start = file.read(_HEAD_CHARACTERS)
            self._bytes = len(start)
            while block := file.read(_BLOCK):
                self._bytes += len(block)
                self._enforce(limit)
        self._enforce(limit)
        detector = EncodingDetector(start, user_encodings=["utf-8", "windows-1252"])
        self._mark_bytes = len(start) - len(detector.markup)  # Those of a byte-order mark.
        self._encoding = next(filter(self._decodes, detector.encodings), "utf-8")
        with self._open(self._encoding, "replace") as text:
            self.head = text.read(_HEAD_CHARACTERS)

    def lines(self) -> Iterator[str]:
        """The lines one by one. One of many megabytes is no row of a table, and comes in pieces."""
        with self._open(self._encoding, "replace") as text:
            while line := text.readline(_LONGEST_LINE):
                yield line

    def all_lines(self) -> list[str]:
        """The lines at once, for which the limit is lower."""
        self._enforce(limits.TEXT_TABLE_BYTES)
        with self._open(self._encoding, "replace") as text:
            return list(text)

    def _enforce(self, limit: int) -> None:
        limits.enforce(self._bytes, limit, "it unpacks to {} bytes or more")

    def _decodes(self, encoding: str) -> bool:
        with suppress(UnicodeError, LookupError), self._open(encoding, "strict") as text:
            while text.read(_BLOCK):
                pass
            return True
        return False

    @contextmanager
    def _open(self, encoding: str, errors: str) -> Iterator[IO[str]]:
        with unpacked(self._path) as file:
            file.read(self._mark_bytes)
            with io.TextIOWrapper(file, encoding, errors, newline="") as text:
                yield text
