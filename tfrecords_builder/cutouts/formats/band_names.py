"""Which optical band a file's name, a header or a cube's plane stands for."""

import re
from collections.abc import Collection, Mapping
from typing import Any

from tfrecords_builder.util.errors import UnusableImage

BANDS = "ugrizy"
COLOUR_BANDS = "gri"
# The letter stands alone, as in frame-g-001, NGC5_r, SDSSi or "g DECam".
BAND_WORD = re.compile(rf"(?<![a-z0-9])(?:sdss)?([{BANDS}])(?:band)?(?![a-z0-9])", re.I)
_KEYWORDS = ("FILTER", "BAND")


class SeveralBands(UnusableImage):
    """A FITS file holds several bands, and none was asked for."""


def are_optical(letters: Collection[str]) -> bool:
    """Whether these name optical bands together. I, U and R may be Stokes planes or classes."""
    return len(letters) > 1 and ("g" in letters or {"r", "i", "z"} <= set(letters))


def require_colours(bands: Collection[str]) -> None:
    if missing := [band for band in COLOUR_BANDS if band not in bands]:
        raise UnusableImage(
            f"it has the bands {', '.join(sorted(set(bands) - {''}))} but no "
            f"{' or '.join(missing)}; a colour picture needs g, r and i"
        )


def band_in(text: object) -> str:
    """The one band that the text names, or ""."""
    found = {letter.lower() for letter in BAND_WORD.findall(str(text or ""))}
    return found.pop() if len(found) == 1 else ""


def stated_band(header: Mapping[str, Any]) -> str:
    """The band of a plain image, or ""."""
    named = (band_in(header.get(keyword)) for keyword in (*_KEYWORDS, "EXTNAME"))
    return next(filter(None, named), "")


def band_list(text: str) -> list[str]:
    """The bands in text such as "gri" or "g, r, i", with "" for any that is not known."""
    if re.fullmatch(f"[{BANDS}]+", text.strip(), re.I):
        return list(text.strip().lower())
    return [band_in(word) for word in re.split(r"[,;\s]+", text.strip())]


def cube_bands(header: Mapping[str, Any], count: int, given: str) -> list[str]:
    """The band of each of a cube's planes, as stated or else as `given`. Empty if unknown."""
    lists = []
    for keyword in _KEYWORDS:
        first = 0 if header.get(f"{keyword}0") else 1
        lists.append([band_in(header.get(f"{keyword}{first + n}")) for n in range(count)])
        lists += [band_list(str(header.get(name, ""))) for name in (f"{keyword}S", keyword)]
    for bands in lists:
        known = list(filter(None, bands))
        if len(bands) == count and len(known) == len(set(known)) and are_optical(known):
            return bands
    if given and len(given) != count:
        raise UnusableImage(f"a cube with {count} planes, and `bands` names {len(given)}")
    return list(given)
