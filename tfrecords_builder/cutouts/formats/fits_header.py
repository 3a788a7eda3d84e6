"""What a FITS header says about the sky: position, pixel scale, beam and survey."""

import math
import re
import warnings
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from astropy.io import fits

from tfrecords_builder.imaging.surveys import find_survey
from tfrecords_builder.util.errors import UnusableImage

if TYPE_CHECKING:
    from astropy.wcs import WCS

_HISTORY_BEAM = re.compile(r"BMAJ\s*=\s*([\d.]+(?:E[-+]?\d+)?)\s+BMIN\s*=\s*([\d.]+(?:E[-+]?\d+)?)")
_SKY_AXIS = re.compile(r"RA--|DEC-|.LON|.LAT")
_NEEDS_WCSLIB = re.compile(r"(CD|PC)\d|PV\d|[AB]_ORDER")
_SQUARE_PIXEL_TOLERANCE = 0.05


class SkyHeader:
    """Angles on the sky are ICRS degrees; scales and beams are arcseconds; pixels count from 0."""

    def __init__(self, header: fits.Header, shape: tuple[int, ...]) -> None:
        self._header = header
        self._keywords = set(header)
        self._centre = ((shape[1] - 1) / 2, (shape[0] - 1) / 2)

    def _get(self, keyword: str, default: Any = None) -> Any:
        return self._header[keyword] if keyword in self._keywords else default

    @cached_property
    def has_wcs(self) -> bool:
        return all(_SKY_AXIS.match(str(self._get(f"CTYPE{axis}", ""))) for axis in (1, 2))

    @cached_property
    def _is_simple(self) -> bool:
        """Whether the scale is just CDELT in degrees. A WCS costs more than the rest of a read."""
        return (
            {"CDELT1", "CDELT2"} <= self._keywords
            and self._get("CUNIT1", "deg") == self._get("CUNIT2", "deg") == "deg"
            and not any(map(_NEEDS_WCSLIB.match, self._keywords))
        )

    @cached_property
    def _is_j2000(self) -> bool:
        return (
            self._get("CTYPE1").startswith("RA--")
            and self._get("RADESYS", self._get("RADECSYS", "FK5")) in ("FK5", "ICRS")
            and self._get("EQUINOX", self._get("EPOCH", 2000)) == 2000
        )

    @cached_property
    def wcs(self) -> WCS:
        from astropy.wcs import WCS  # Slow to import, and most cutouts never need it.

        cards = [card for card in self._header.cards if card.keyword not in ("COMMENT", "HISTORY")]
        try:
            with warnings.catch_warnings(action="ignore"):  # Notes on old keywords that it mends.
                return WCS(fits.Header(cards), naxis=2)
        except (ValueError, KeyError, MemoryError) as error:
            cause = str(error).strip().splitlines()[-1]
            raise UnusableImage(f"its WCS is invalid ({cause})") from None

    @cached_property
    def centre(self) -> tuple[float, float]:
        """The position of the image's centre, or NaN."""
        if not self.has_wcs:
            return math.nan, math.nan
        reference = (self._get("CRPIX1", 0) - 1, self._get("CRPIX2", 0) - 1)
        if not self._is_j2000:
            position = self.wcs.pixel_to_world(*self._centre).icrs
            return float(position.ra.deg), float(position.dec.deg)
        # J2000 and ICRS differ by 0.03", which does not matter for telling sources apart.
        if self._is_simple and reference == self._centre:
            return float(self._get("CRVAL1", 0)) % 360, float(self._get("CRVAL2", 0))
        ra, dec = self.wcs.pixel_to_world_values(*self._centre)
        return float(ra) % 360, float(dec)

    def pixel_at(self, ra: Any, dec: Any) -> tuple[np.ndarray, np.ndarray]:
        """The x and y of positions, with NaN for those that the projection cannot show."""
        from astropy.coordinates import SkyCoord

        with warnings.catch_warnings(action="ignore"):  # Distortions diverge far off the image.
            return self.wcs.world_to_pixel(SkyCoord(ra, dec, unit="deg"))

    @cached_property
    def pixel_scale(self) -> float:
        if not self.has_wcs:
            return math.nan
        if self._is_simple:
            x, y = abs(self._get("CDELT1")), abs(self._get("CDELT2"))
        else:
            x, y = np.hypot(*self.wcs.pixel_scale_matrix)
        if not x * y or abs(x / y - 1) > _SQUARE_PIXEL_TOLERANCE:
            raise UnusableImage(
                f'its pixels are not square ({3600 * x:.3g}" by {3600 * y:.3g}"); regrid it first'
            )
        return 3600 * math.sqrt(x * y)

    @cached_property
    def unit(self) -> str:
        return str(self._get("BUNIT") or "").strip()

    @cached_property
    def survey(self) -> str:
        name = str(self._get("SURVEY") or "").strip()
        return name and find_survey(name).name

    @cached_property
    def beam(self) -> tuple[float, float]:
        """The major and minor FWHM: from keywords, else the last HISTORY card, else the survey."""
        major = self._get("BMAJ")
        if isinstance(major, int | float) and major > 0:
            return 3600 * major, 3600 * (self._get("BMIN") or major)
        if found := _HISTORY_BEAM.findall("\n".join(self._get("HISTORY", []))):
            return 3600 * float(found[-1][0]), 3600 * float(found[-1][1])
        nominal = find_survey(self.survey).beam or math.nan
        return nominal, nominal
