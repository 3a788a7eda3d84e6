"""The surveys known by name, and when two of them are too unlike for one model."""

import math
import re
from typing import Any, NamedTuple

import numpy as np

FWHM_PER_SIGMA = float(np.sqrt(8 * np.log(2)))
# Within these factors two surveys count as one. Training's zoom covers the pixel scale.
SCALE_TOLERANCE = 1.25
BEAM_TOLERANCE = 1.5
USUAL_BEAM_PIXELS = 3.0
# In degrees. The limits lie a little outside each survey, where its cutouts can still reach.
_SUMSS_NORTHERN_LIMIT, _TGSS_SOUTHERN_LIMIT, _GMRT_LATITUDE = -25, -58, 19


class Survey(NamedTuple):
    """A survey and where it is served. Figures are nominal: arcseconds, and mJy/beam for noise."""

    name: str
    remote_name: str
    service: str | None = "skyview"
    beam: float | None = None
    pixel_scale: float | None = None
    noise: float | None = None
    colour: bool = False

    @property
    def unit(self) -> str:
        """The unit of its pixels, which hips2fits does not state, or "" if it is not known."""
        return "Jy/beam" if self.pixel_scale and not self.colour else ""

    def beam_at(self, dec: float) -> tuple[float, float] | None:
        """The nominal major and minor FWHM at a declination in degrees, which may be NaN."""
        if self.beam is None:
            return None
        # These telescopes lie along the ground, and so look shorter from lower in the sky.
        foreshortening = 1.0
        if self.name == "SUMSS" and dec <= _SUMSS_NORTHERN_LIMIT:
            foreshortening = math.sin(math.radians(-dec))
        elif self.name == "TGSS" and _TGSS_SOUTHERN_LIMIT <= dec < _GMRT_LATITUDE:
            foreshortening = math.cos(math.radians(dec - _GMRT_LATITUDE))
        return self.beam / foreshortening, self.beam


SURVEYS = (
    Survey("FIRST", "VLA FIRST (1.4 GHz)", "skyview", 5.4, 1.8, 0.15),
    Survey("NVSS", "NVSS", "skyview", 45, 15, 0.45),
    Survey("TGSS", "TGSS ADR1", "skyview", 25, 6.2, 3.5),
    Survey("SUMSS", "SUMSS 843 MHz", "skyview", 45, 11, 1.0),
    Survey("LoTSS", "astron.nl/P/lotss_dr2_high", "hips2fits", 6, 1.5, 0.083),
    Survey("RACS", "CSIRO/P/RACS/low/I", "hips2fits", 25, 2.5, 0.25),
    Survey("RACS-mid", "CSIRO/P/RACS/mid/I", "hips2fits", None, 2.0),
    Survey("VLASS", "NRAO/P/VLASS-Quicklook-MedianStack", "hips2fits", 2.5, 1.0, 0.12),
    Survey("EMU", "EMU", None, 15, 2.0, 0.03),
    Survey("SDSS", "CDS/P/SDSS9/color", "hips2fits", None, 0.396, colour=True),
)


def survey_key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


_BY_KEY = {survey_key(name): survey for survey in SURVEYS for name in survey[:2]}


def find_survey(name: str) -> Survey:
    """The survey of this name. Any name not listed here is taken to be one of SkyView's."""
    return _BY_KEY.get(survey_key(name), Survey(name, name))


def beam_width(beam: Any) -> Any:
    """The FWHM of the round beam with the area of each `(major, minor)`, or NaN for None."""
    return np.sqrt(np.prod(np.array(beam, float), axis=-1))


def beam_in_pixels(beam: list[float] | None, pixel_scale: float | None) -> float:
    """A survey's beam width in its own pixels, or the usual one if it is not known."""
    return float(beam_width(beam) / pixel_scale) if beam and pixel_scale else USUAL_BEAM_PIXELS


def scales_differ(scale: Any, other: Any, factor: float = SCALE_TOLERANCE, xp: Any = np) -> Any:
    """Whether two pixel scales are both known and too far apart for one model.

    What is unknown is None or NaN. `xp` is the module that the arrays belong to.
    """
    scale, other = (math.nan if value is None else value for value in (scale, other))
    return xp.abs(xp.log(xp.divide(scale, other))) > math.log(factor)


def beams_differ(width: Any, other: Any, xp: Any = np) -> Any:
    """The same for the widths of two beams, as `beam_width` gives them."""
    return scales_differ(width, other, BEAM_TOLERANCE, xp)
