"""The beam that a FITS file states."""

import math
import re
from typing import NamedTuple

from astropy.io import fits

from tfrecords_builder.cutouts.formats.fits_header import Header

_KEYWORDS = (("BMAJ", "BMIN", "BPA"), ("CLEANBMJ", "CLEANBMN", "CLEANBPA"))  # The second is Obit's.
_NUMBER = r"\s*([-+]?\d*\.?\d+\.?(?:[ED][-+]?\d+)?)\s*"
_AIPS = rf"BMAJ\s*={_NUMBER}\D{{0,80}}?BMIN\s*={_NUMBER}(?:,?\s*BPA\s*={_NUMBER})?"
_CASA = rf"restoration\s*:{_NUMBER}by{_NUMBER}\(arcsec\)(?:\s*at\s+pa{_NUMBER})?"
_MIRIAD = rf"Beam\s*[=:]{_NUMBER}(?:arcsec\s*)?[x,]{_NUMBER}arcsec(?:,\s*(?:pa\s*=)?{_NUMBER})?"
# Each program's words, and the arcseconds in its unit. radio-beam's reader of HISTORY is not used:
# it takes CONVL's arcseconds for degrees, and knows neither Miriad's line nor CASA's wrapped one.
_HISTORY_WORDS = ((rf"\bCONVL\s+{_AIPS}", 1), (_AIPS, 3600), (_CASA, 1), (_MIRIAD, 1))
# Arcseconds that are taken for degrees give a beam of thousands of pixels, which no image has.
_WIDEST_BEAM_PIXELS = 1000


class Beam(NamedTuple):
    """Each axis's FWHM in arcseconds, and the major one's degrees east of north, or NaN."""

    major: float
    minor: float
    angle: float


def beam_in_header(header: Header, pixel_scale: float | None) -> Beam | None:
    """The beam in the header's keywords, or else the last one in its HISTORY.

    `pixel_scale`, in arcseconds, shows where a program wrote arcseconds in place of degrees.
    """
    beam = _beam_in_keywords(header) or _beam_in_history(header.history)
    if beam and pixel_scale and beam.minor > _WIDEST_BEAM_PIXELS * pixel_scale:
        return Beam(beam.major / 3600, beam.minor / 3600, beam.angle)
    return beam


def _beam_in_keywords(header: Header) -> Beam | None:
    for major_keyword, minor_keyword, angle_keyword in _KEYWORDS:
        major = header.get(major_keyword, 0)
        minor = header.get(minor_keyword) or major
        if beam := _checked(3600 * major, 3600 * minor, header.get(angle_keyword, math.nan)):
            return beam
    return None


def _beam_in_history(lines: list[str]) -> Beam | None:
    text = " ".join(line.removeprefix(">") for line in lines)  # CASA marks a wrapped line so.
    by_place: dict[int, Beam] = {}
    for pattern, unit in _HISTORY_WORDS:
        for found in re.finditer(pattern, text, re.IGNORECASE):
            numbers = (number.upper().replace("D", "E") for number in found.groups("NAN"))
            major, minor, angle = map(float, numbers)
            if beam := _checked(unit * major, unit * minor, angle):
                by_place.setdefault(found.start(1), beam)
    return by_place[max(by_place)] if by_place else None


def beam_in_table(table: fits.BinTableHDU, stokes_plane: int) -> Beam | None:
    """The beam of one plane in CASA's BEAMS table, which has a row for each."""
    from radio_beam import Beams  # Slow to import.

    # radio-beam needs the names and units exactly as today's CASA writes them.
    columns = [
        fits.Column(
            column.name.upper(),
            column.format,
            unit=(column.unit or "arcsec").lower().removesuffix("s"),
            array=table.data[column.name],
        )
        for column in table.columns
    ]
    beams = Beams.from_fits_bintable(fits.BinTableHDU.from_columns(columns))
    planes = [row.get("POL", stokes_plane) for row in beams.meta]
    if stokes_plane not in planes:
        return None
    row = planes.index(stokes_plane)
    major, minor = (float(axis[row].to_value("arcsec")) for axis in (beams.major, beams.minor))
    return _checked(major, minor, float(beams.pa[row].to_value("deg")))


def _checked(first: float, second: float, angle: float) -> Beam | None:
    """Programs write zero or less for a beam that they do not know."""
    if not (0 < first < math.inf and 0 < second < math.inf):
        return None
    return Beam(first, second, angle) if first >= second else Beam(second, first, angle + 90)
