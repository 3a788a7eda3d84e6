"""The surveys known by name."""

import re
from typing import NamedTuple


class Survey(NamedTuple):
    """A survey and where it is served. Angles are in arcseconds; beams are nominal."""

    name: str
    remote_name: str
    service: str = "skyview"
    beam: float | None = None
    pixel_scale: float | None = None  # SkyView chooses its own.
    colour: bool = False


SURVEYS = (
    Survey("FIRST", "VLA FIRST (1.4 GHz)", beam=5.4),
    Survey("NVSS", "NVSS", beam=45),
    Survey("TGSS", "TGSS ADR1", beam=25),
    Survey("SUMSS", "SUMSS 843 MHz", beam=45),
    Survey("LoTSS", "astron.nl/P/lotss_dr2_high", "hips2fits", 6, 1.5),
    Survey("RACS", "CSIRO/P/RACS/low/I", "hips2fits", 25, 2.5),
    Survey("RACS-mid", "CSIRO/P/RACS/mid/I", "hips2fits", None, 2.0),
    Survey("VLASS", "NRAO/P/VLASS-Quicklook-MedianStack", "hips2fits", 2.5, 1.0),
    Survey("SDSS", "CDS/P/SDSS9/color", "hips2fits", None, 0.396, colour=True),
)


def survey_key(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


_BY_KEY = {survey_key(name): survey for survey in SURVEYS for name in survey[:2]}


def find_survey(name: str) -> Survey:
    """The survey of this name. Any name not listed here is taken to be one of SkyView's."""
    return _BY_KEY.get(survey_key(name), Survey(name, name))
