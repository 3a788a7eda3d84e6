"""The beam that a FITS file states, as major and minor FWHM in arcseconds."""

import math
import re

import numpy as np
from astropy.io import fits

from tfrecords_builder.cutouts.formats.fits_header import Header

Beam = tuple[float, float]

_KEYWORDS = (("BMAJ", "BMIN"), ("CLEANBMJ", "CLEANBMN"))  # Obit writes the second pair.
_NUMBER = r"\s*(\d*\.?\d+\.?(?:E[-+]?\d+)?)\s*"
# Each program's line, and the arcseconds in its unit. radio-beam's reader of HISTORY is not used:
# it takes CONVL's arcseconds for degrees, and knows neither Miriad's line nor CASA's wrapped one.
_HISTORY_LINES = (
    (re.compile(rf"\bCONVL\s+BMAJ\s*={_NUMBER}BMIN\s*={_NUMBER}", re.I), 1),  # AIPS
    (re.compile(rf"BMAJ\s*={_NUMBER}BMIN\s*={_NUMBER}", re.I), 3600),  # AIPS
    (re.compile(rf"restoration\s*:{_NUMBER}by{_NUMBER}\(arcsec", re.I), 1),  # CASA
    (re.compile(rf"Beam\s*={_NUMBER}x{_NUMBER}arcsec", re.I), 1),  # Miriad
)


def beam_in_header(header: Header) -> Beam | None:
    """The beam in the header's keywords, or else the last one in its HISTORY."""
    for major_keyword, minor_keyword in _KEYWORDS:
        major = header.get(major_keyword) or 0
        if beam := _checked(3600 * major, 3600 * (header.get(minor_keyword) or major)):
            return beam
    for line in reversed(header.history):
        for pattern, unit in _HISTORY_LINES:
            found = pattern.search(line)
            if found and (beam := _checked(unit * float(found[1]), unit * float(found[2]))):
                return beam
    return None


def beam_in_table(table: fits.BinTableHDU, stokes_plane: int) -> Beam | None:
    """The beam of one plane in CASA's BEAMS table, which has a row for each."""
    from radio_beam import Beams  # Slow to import.

    beams = Beams.from_fits_bintable(table)
    planes = [row.get("POL", stokes_plane) for row in beams.meta]
    if stokes_plane not in planes:
        return None
    row = planes.index(stokes_plane)
    major, minor = np.array([axis[row].to_value("arcsec") for axis in (beams.major, beams.minor)])
    return _checked(float(major), float(minor))


def _checked(first: float, second: float) -> Beam | None:
    """Programs write zero or less for a beam that they do not know."""
    if not (0 < first < math.inf and 0 < second < math.inf):
        return None
    return max(first, second), min(first, second)
