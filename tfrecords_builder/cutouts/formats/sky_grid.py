"""Where the pixels of a FITS image lie on the sky."""

import math
import re
import warnings
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from astropy.io import fits

from tfrecords_builder.util.errors import UnusableImage

if TYPE_CHECKING:
    from astropy.wcs import WCS

_SKY_AXIS = re.compile(r"RA(--|$)|DEC(-|$)|.LON|.LAT")
_SCALE_CARD = re.compile(r"CD\d+_\d+$|CD00\d00\d$")
_NEEDS_WCSLIB = re.compile(r"(CD|PC)\d|PV\d|[AB]_ORDER")
_WCS_CARD = re.compile(
    r"C(TYPE|RVAL|RPIX|DELT|ROTA|UNIT)|(CD|PC|PV)\d|[AB]_|RADE|EQUINOX|EPOCH|L..POLE|D[PQ]\d|PROJP"
)
_PLAIN_CARD = re.compile(r"C(TYPE|RVAL|RPIX|DELT|UNIT)[1-4]|CD[12]_[12]|RADESYS|EQUINOX")
_PLAIN_AXES = (("RA---TAN", "DEC--TAN"), ("RA---SIN", "DEC--SIN"))
_SQUARE_PIXEL_TOLERANCE = 0.05
_ANGLE_UNIT = re.compile(r"deg|arcsec|arcmin|mas|rad", re.I)  # With any ending, as in DEGREES.
_LONGEST_TEXT = 68  # In one card.


def sky_axes(header: Mapping[str, Any], count: int) -> tuple[int, int] | None:
    """The FITS numbers of the two sky axes among an image's `count`, if it has them."""
    kinds = {axis: str(header.get(f"CTYPE{axis}")) for axis in range(1, count + 1)}
    axes = [axis for axis, kind in kinds.items() if _SKY_AXIS.match(kind)]
    return (axes[0], axes[1]) if len(axes) == 2 else None


class SkyGrid:
    """Positions are ICRS degrees, and pixels count from 0.

    Args:
        header: The values of the image's cards.
        axes: The FITS numbers of the axes along a row and along a column.
        shape: The numbers of rows and columns.
    """

    def __init__(
        self, header: Mapping[str, Any], axes: tuple[int, int], shape: tuple[int, ...]
    ) -> None:
        self._header, self._axes = header, axes
        self._middle = ((shape[1] - 1) / 2, (shape[0] - 1) / 2)

    def _pair(self, stem: str, default: Any = None) -> tuple[Any, Any]:
        """The values of one keyword for the two sky axes."""
        x, y = (self._header.get(f"{stem}{axis}", default) for axis in self._axes)
        return x, y

    @property
    def cards(self) -> dict[str, Any]:
        """The values that place the pixels. Grids with the same ones are the same."""
        return {name: self._header.get(name) for name in filter(_WCS_CARD.match, self._header)}

    @property
    def has_position(self) -> bool:
        """Whether the header says where on the sky its reference pixel lies."""
        return None not in self._pair("CRVAL")

    @cached_property
    def _has_scale(self) -> bool:
        """Whether the header gives a scale. Without one it places only its reference pixel."""
        steps = self._pair("CDELT")
        # Programs that know no scale write 0, or the standard's default of one degree.
        is_default = steps == (1, 1) and self._pair("CUNIT", "deg")[0].lower()[:3] in ("deg", "")
        if all(steps) and not is_default:
            return True
        has_matrix = any(map(_SCALE_CARD.match, self._header))
        # A PC matrix that does more than turn the axes holds the scale itself.
        x, y = self._axes
        row = [abs(self._header.get(f"PC{x}_{axis}", 0)) for axis in (x, y)]
        return has_matrix or 0 < max(row) < 0.5

    @cached_property
    def _is_simple(self) -> bool:
        """Whether the scale is just CDELT in degrees. A WCS costs more than the rest of a read."""
        in_degrees = self._pair("CUNIT", "deg") == ("deg", "deg")
        return in_degrees and not any(map(_NEEDS_WCSLIB.match, self._header))

    @cached_property
    def _is_j2000(self) -> bool:
        header = self._header
        return (
            self._pair("CTYPE")[0].startswith("RA")
            and header.get("RADESYS", header.get("RADECSYS", "FK5")) in ("FK5", "ICRS")
            and header.get("EQUINOX", header.get("EPOCH", 2000)) == 2000
        )

    @cached_property
    def wcs(self) -> WCS:
        """astropy's WCS of the two sky axes, in the header's own frame."""
        from astropy.wcs import WCS  # Slow to import, and most cutouts never need it.

        try:
            with warnings.catch_warnings(action="ignore"):  # Notes on old keywords that it mends.
                wcs = self._plain_wcs() or WCS(self._standard_header(), naxis=list(self._axes))
                wcs.wcs.set()
                return wcs
        except (ValueError, KeyError, MemoryError) as error:
            cause = str(error).strip().splitlines()[-1]
            raise UnusableImage(f"its WCS is invalid ({cause})") from None

    def _plain_wcs(self) -> WCS | None:
        """The commonest kinds, set directly. Parsing a header would double the cost of a read."""
        from astropy.wcs import WCS

        header, cards = self._header, self.cards
        is_plain = self._axes == (1, 2) and self._pair("CTYPE") in _PLAIN_AXES and self._is_j2000
        is_whole = self._has_scale and self.has_position and None not in cards.values()
        in_degrees = self._pair("CUNIT", "deg") == ("deg", "deg")
        if not (is_plain and is_whole and in_degrees and all(map(_PLAIN_CARD.fullmatch, cards))):
            return None
        wcs = WCS(naxis=2)
        wcs.wcs.ctype, wcs.wcs.crval = self._pair("CTYPE"), self._pair("CRVAL")
        wcs.wcs.crpix = self._pair("CRPIX", 0)
        wcs.wcs.radesys, wcs.wcs.equinox = (
            header.get("RADESYS", ""),
            header.get("EQUINOX", math.nan),
        )
        if any(map(_SCALE_CARD.match, cards)):
            wcs.wcs.cd = [self._pair("CD1_", 0), self._pair("CD2_", 0)]
        else:
            wcs.wcs.cdelt = self._pair("CDELT", 1)
        return wcs

    def _standard_header(self) -> fits.Header:
        """The header written afresh, since wcslib silently misreads cards that astropy reads."""
        cards = {}
        for keyword in self._header:
            value = self._header.get(keyword)
            if keyword.startswith("CUNIT") and (unit := _ANGLE_UNIT.match(str(value).strip())):
                value = unit[0].lower()
            elif keyword.startswith("CTYPE") and value in ("RA", "DEC"):
                value = f"{value:-<5}TAN"
            if isinstance(value, int | float | str) and len(str(value)) <= _LONGEST_TEXT:
                cards[keyword] = value
        if not self._has_scale:  # Pixels of no size all lie at the reference position.
            cards |= {f"CDELT{axis}": 1e-12 for axis in self._axes}
        return fits.Header(cards)

    @cached_property
    def _frame(self) -> Any:
        from astropy.coordinates import BarycentricMeanEcliptic
        from astropy.wcs.utils import wcs_to_celestial_frame

        kind = self.wcs.wcs.lngtyp
        if kind == "ELON":  # astropy would take these for RA and Dec.
            equinox = self.wcs.wcs.equinox
            return BarycentricMeanEcliptic(equinox=f"J{2000 if math.isnan(equinox) else equinox}")
        if kind == "SLON":
            return "supergalactic"
        if kind not in ("RA", "GLON"):
            raise UnusableImage(f"its axis {kind} is no equatorial, galactic or ecliptic one")
        try:
            return wcs_to_celestial_frame(self.wcs)
        except ValueError:
            raise UnusableImage(f"its frame {self.wcs.wcs.radesys!r} is unknown") from None

    @cached_property
    def centre(self) -> tuple[float, float]:
        """The position of the image's centre, or NaN if the header cannot place it."""
        x, y = self._pair("CRPIX", 0)
        is_reachable = self._has_scale or math.dist((x - 1, y - 1), self._middle) <= 2
        if not (self.has_position and is_reachable):
            return math.nan, math.nan
        # J2000 and ICRS differ by 0.03", which does not matter for telling sources apart.
        if not self._is_j2000:
            ra, dec = self.position_at(*self._middle)
        elif self._is_simple and (x - 1, y - 1) == self._middle:
            ra, dec = self._pair("CRVAL")
        else:
            ra, dec = self.wcs.pixel_to_world_values(*self._middle)
        return float(ra) % 360, float(dec)

    def position_at(self, x: Any, y: Any) -> tuple[np.ndarray, np.ndarray]:
        """The right ascension and declination of pixels."""
        from astropy.coordinates import SkyCoord

        world = self.wcs.pixel_to_world_values(x, y)
        longitude, latitude = world[self.wcs.wcs.lng], world[self.wcs.wcs.lat]
        position = SkyCoord(longitude, latitude, unit="deg", frame=self._frame).icrs
        return position.ra.deg, position.dec.deg

    def pixel_at(self, ra: Any, dec: Any) -> tuple[np.ndarray, np.ndarray]:
        """The x and y of positions, with NaN for those that the projection cannot show."""
        from astropy.coordinates import SkyCoord

        position = SkyCoord(ra, dec, unit="deg").transform_to(self._frame).spherical
        world = {self.wcs.wcs.lng: position.lon.deg, self.wcs.wcs.lat: position.lat.deg}
        with warnings.catch_warnings(action="ignore"):  # Distortions diverge far off the image.
            return self.wcs.world_to_pixel_values(world[0], world[1])

    @cached_property
    def pixel_scale(self) -> float | None:
        """The side of a pixel in arcseconds, or None if the header gives no scale."""
        if not self._has_scale:
            return None
        if self._is_simple:
            x, y = map(abs, self._pair("CDELT"))
        else:
            x, y = np.hypot(*self.wcs.pixel_scale_matrix)
        if not x * y or abs(x / y - 1) > _SQUARE_PIXEL_TOLERANCE:
            raise UnusableImage(
                f'its pixels are not square ({3600 * x:.3g}" by {3600 * y:.3g}"); regrid it first'
            )
        return 3600 * math.sqrt(x * y)
