"""The values in a FITS header, also where its cards bend the standard."""

import functools
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import IO, Any

from astropy import units
from astropy.io import fits

from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import UnusableImage

BLOCK = 2880
_CARD_LENGTH = 80
_LONGEST_HEADER_BLOCKS = 20_000
_PRINTABLE = b" " * 32 + bytes(range(32, 127)) + b"?" * 129
_KEYWORD = re.compile(r"([\w-]{1,8}) {0,7}=")
_PLAIN_NUMBER = re.compile(r" *([-+]?\d+(\.\d*(E[-+]\d+)?)?) *(/|$)")
_NUMERIC = re.compile(
    r"B(MAJ|MIN|PA|SCALE|ZERO)$|CLEANB|EQUINOX|EPOCH|(CRVAL|CRPIX|CDELT|CROTA|CD|PC|PV)\d"
)
_UPPER_CASE = re.compile(r"CTYPE\d|RADEC?SYS")
_FRAME_OF_EQUINOX = {"J2000": "FK5", "B1950": "FK4"}


class Header(Mapping[str, Any]):
    """A header, read from where `file` stands. astropy parses a value only when it is asked for.

    Parsing a whole header costs more than the rest of a read, and astropy's mending of a loose
    card can change its value: it takes `JY/BEAM` without quotes for `JY` and a comment.

    Attributes:
        history: The text of the HISTORY cards, in order.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self.history: list[str] = []
        self._fields: dict[str, str] = {}
        for card in _read_cards(file):
            if card.startswith("HISTORY"):
                self.history.append(card[8:].rstrip())
            elif not card.startswith("COMMENT") and (found := _KEYWORD.match(card)):
                self._fields.setdefault(found[1].upper(), card[found.end() :])

    def __getitem__(self, keyword: str) -> Any:
        value = self.get(keyword)
        if value is None:  # A card with no usable value counts as absent.
            raise KeyError(keyword)
        return value

    def get(self, keyword: str, default: Any = None) -> Any:
        """As a mapping's, without the cost of an exception for each absent card."""
        field = self._fields.get(keyword)
        value = None if field is None else _value(keyword, field)
        return default if value is None else value

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)


def _read_cards(file: IO[bytes]) -> Iterator[str]:
    for count in range(1, _LONGEST_HEADER_BLOCKS + 2):
        limits.enforce(count, _LONGEST_HEADER_BLOCKS, "a header of {} blocks", UnusableImage)
        block = file.read(BLOCK).translate(_PRINTABLE).decode()
        if len(block) < BLOCK:
            raise UnusableImage("truncated: its header has no end")
        for start in range(0, BLOCK, _CARD_LENGTH):
            card = block[start : start + _CARD_LENGTH]
            if card.startswith("END     "):
                return
            yield card


@functools.lru_cache(1024)  # One survey's files share most of their cards.
def _value(keyword: str, field: str) -> Any:
    value = _parsed(field)
    if isinstance(value, str) and _NUMERIC.match(keyword):
        value = _degrees(value) if keyword in ("BMAJ", "BMIN") else _number(value)
    if isinstance(value, str) and _UPPER_CASE.match(keyword):
        return _FRAME_OF_EQUINOX.get(value.upper(), value.upper().strip())
    if value is fits.card.UNDEFINED or (keyword in ("EQUINOX", "EPOCH") and (value or 0) <= 0):
        return None
    return value


def _parsed(field: str) -> Any:
    if number := _PLAIN_NUMBER.match(field):  # Positions differ in every file, and miss the cache.
        return float(number[1]) if "." in number[1] else int(number[1])
    try:
        return fits.Card.fromstring(f"VALUE   = {field.strip()}"[:_CARD_LENGTH]).value
    except fits.VerifyError:  # Text with no quotes, or the wrong ones.
        return field.partition(" /")[0].strip(" \"'")


def _number(text: str) -> float | None:
    """The number in text such as "5D-4", "J2000" or "0.5 deg"."""
    first_word = text.strip().partition(" ")[0]
    with suppress(ValueError):
        return float(first_word.upper().lstrip("JB").replace("D", "E"))
    return None


def _degrees(text: str) -> float | None:
    """An angle that may come with its unit, such as "15 arcsec"."""
    with suppress(ValueError, TypeError, units.UnitsError):
        return float(units.Quantity(text.lower()).to_value("deg"))
    return _number(text)
