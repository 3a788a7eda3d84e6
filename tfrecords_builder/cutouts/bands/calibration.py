"""Brings an optical image's pixels to SDSS's unit of flux, the nanomaggy."""

import math
import re
from collections.abc import Mapping
from typing import Any

from tfrecords_builder.util.errors import UnusableImage

_NANOMAGGY_MAGNITUDE = 22.5
_NANOMAGGIES_A_JANSKY = 1e9 / 3631
_SQUARE_ARCSEC_A_STERADIAN = math.degrees(3600) ** 2
_UNIT = re.compile(
    r"(?P<prefix>nano|micro|milli|mega|[num]|)(?:(?P<jansky>jy|janskys?)|mgy|maggy|maggies?)"
    r"(?:/pix(?:el)?|pix(?:el)?-1|/(?P<area>sr|arcsec2))?"
)
_PREFIXES = {
    "n": 1e-9,
    "nano": 1e-9,
    "u": 1e-6,
    "micro": 1e-6,
    "m": 1e-3,
    "milli": 1e-3,
    "mega": 1e6,
}
# MAGZPT and ZEROPT are left out: some programs mean them for one second, and some for all.
_ZERO_POINTS = ("MAGZERO", "MAGZP", "PHOTZP")
_MAGNITUDES_OF_COUNTS = {"FLUXMAG0": 0, "FLUX20": 20}  # Each gives the counts of such a star.


def nanomaggies_a_unit(
    header: Mapping[str, Any], pixel_scale: float, zero_point: float | None
) -> float:
    """The flux of a pixel whose value is 1 above the sky.

    Args:
        header: The image's cards. What they state comes first.
        pixel_scale: In arcseconds.
        zero_point: The AB magnitude of such a pixel, if the user gave it.

    Raises:
        UnusableImage: Nothing tells it, or the pixels are not linear in flux.
    """
    if header.get("BSOFTEN") is not None:
        raise UnusableImage("its pixels are asinh-scaled (BSOFTEN); save them as linear flux")
    unit = str(header.get("BUNIT") or "").strip()
    if flux := _flux_of_unit(unit, pixel_scale) or _positive(header.get("NMGY")):
        return flux
    zero_point = _stated_zero_point(header) or zero_point
    if zero_point is None:
        raise UnusableImage(
            f"{f'its unit is {unit!r}' if unit else 'it states no unit'} and it has no zero point, "
            "so its colours are unknown; give `zero_point`, which is 22.5 for nanomaggies"
        )
    return 10 ** (0.4 * (_NANOMAGGY_MAGNITUDE - zero_point))


def _flux_of_unit(unit: str, pixel_scale: float) -> float | None:
    """Headers spell units in any case, so astropy's parser would miss most."""
    found = _UNIT.fullmatch(re.sub(r"[\s^*_]", "", unit.lower()))
    if not found:
        return None
    is_mega = found["prefix"] == "m" and found["area"] == "sr" and unit.startswith("M")
    flux = _PREFIXES.get("mega" if is_mega else found["prefix"], 1)
    flux *= _NANOMAGGIES_A_JANSKY if found["jansky"] else 1e9
    if found["area"]:
        flux *= pixel_scale**2 / (_SQUARE_ARCSEC_A_STERADIAN if found["area"] == "sr" else 1)
    return flux


def _stated_zero_point(header: Mapping[str, Any]) -> float | None:
    for keyword, magnitude in _MAGNITUDES_OF_COUNTS.items():
        if counts := _positive(header.get(keyword)):
            return magnitude + 2.5 * math.log10(counts)
    return next(filter(None, (_positive(header.get(name)) for name in _ZERO_POINTS)), None)


def _positive(value: object) -> float | None:
    return float(value) if isinstance(value, int | float) and 0 < value < math.inf else None
