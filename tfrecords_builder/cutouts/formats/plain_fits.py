"""A quick way into an unscaled float primary image, as nearly all radio images are."""

import functools
import math
import mmap
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits

from tfrecords_builder.util.errors import UnusableImage

BLOCK = 2880
_CARD = re.compile(r".{80}", re.DOTALL)
_LONGEST_HEADER = 12 * BLOCK
_ASCII = bytes(range(128)) + b"?" * 128  # As astropy reads a stray byte.


class PlainHeader(Mapping[str, Any]):
    """The values of a header's cards, which astropy parses only if they are asked for and new.

    Parsing costs more than the rest of a read, and one survey's files share most of their cards.
    """

    def __init__(self, cards: list[str]) -> None:
        self._history = [card[8:] for card in cards if card.startswith("HISTORY")]
        valued = [card for card in cards if card[8] == "="]
        self._cards = {card[:8].rstrip().upper(): card for card in reversed(valued)}
        self._cards["HISTORY"] = "HISTORY"

    def __getitem__(self, keyword: str) -> Any:
        return self._history if keyword == "HISTORY" else _value(self._cards[keyword])

    def __iter__(self) -> Iterator[str]:
        return iter(self._cards)

    def __len__(self) -> int:
        return len(self._cards)

    @property
    def cards(self) -> list[fits.Card]:
        return list(map(fits.Card.fromstring, reversed(self._cards.values())))


@functools.lru_cache(1024)
def _value(card: str) -> Any:
    value = fits.Card.fromstring(card).value
    return None if value is fits.card.UNDEFINED else value


def map_plain_image(path: Path) -> tuple[PlainHeader, np.ndarray] | None:
    """The header and the memory-mapped pixels, or None for any other kind of file."""
    with path.open("rb") as file:
        if file.read(6) != b"SIMPLE":
            return None
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    cards = []
    for found in _CARD.finditer(content[:_LONGEST_HEADER].translate(_ASCII).decode()):
        cards.append(found[0])
        if cards[-1].startswith("END     "):
            break
    else:
        return None
    header, start = PlainHeader(cards), math.ceil(80 * len(cards) / BLOCK) * BLOCK
    shape = [header[f"NAXIS{axis}"] for axis in range(header["NAXIS"], 0, -1)]
    unscaled = header.get("BSCALE", 1) == 1 and header.get("BZERO", 0) == 0
    if not (header["BITPIX"] < 0 and unscaled and len(shape) >= 2 and min(shape) > 0):
        return None
    dtype = np.dtype(f">f{-header['BITPIX'] // 8}")
    check_length(len(content), start + math.prod(shape) * dtype.itemsize)
    return header, np.frombuffer(content, dtype, math.prod(shape), start).reshape(shape)


def check_length(length: int, needed: int) -> None:
    if length < needed:
        raise UnusableImage(f"truncated: it has {length:,} bytes and its header needs {needed:,}")
