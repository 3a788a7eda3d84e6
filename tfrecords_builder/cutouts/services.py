"""One request for one cutout, from SkyView or from hips2fits."""

import os
from functools import cached_property
from typing import Any

from astropy.coordinates import SkyCoord
from astroquery.skyview import SkyViewClass

from tfrecords_builder.imaging.surveys import SURVEYS, Survey, survey_key
from tfrecords_builder.util import web
from tfrecords_builder.util.errors import InputError

_HIPS2FITS_URL = "https://alasky.cds.unistra.fr/hips-image-services/hips2fits"


class SkyView(SkyViewClass):
    """astroquery's client, made safe for threads and precise in position."""

    def __init__(self, survey: Survey) -> None:
        super().__init__()
        self.url: str = os.environ.get("RADGALKERAS_SKYVIEW_URL") or SkyViewClass.URL
        self.URL = self.url
        self._survey = survey
        self._form: Any = None

    def _request(self, method: str, url: str, params: Any = None, **_: Any) -> Any:
        if params is not None:
            return web.request(method, url, params=params)
        if self._form is None:
            reply = web.request(method, url)
            if b"<form" not in reply.content.lower():
                raise web.FetchFailed("SkyView's page has no query form")
            self._form = reply
        return self._form

    @cached_property
    def _query(self) -> tuple[str, dict[str, Any]]:
        """The form's action and values. Parsing the page takes far longer than a query."""
        offered = {survey_key(name): name for name in self._valid_surveys}
        if survey_key(self._survey.remote_name) not in offered:
            raise InputError(
                f"SkyView offers no survey {self._survey.remote_name!r}; choose "
                f"{', '.join(survey.name for survey in SURVEYS if survey.service)}, "
                "or a name on its form"
            )
        return self._generate_payload({"survey": offered[survey_key(self._survey.remote_name)]})

    def fetch(self, ra: float, dec: float, side: int) -> bytes:
        url, defaults = self._query
        # `get_image_list` would round the position to 6 digits, which is up to a FIRST pixel.
        position = SkyCoord(ra, dec, unit="deg").fk5.to_string(precision=7)
        page = self._request("GET", url, defaults | {"Position": position, "pixels": side})
        links = self._parse_response(page)
        if not links:
            raise web.NotFound("SkyView offered no image")
        return web.request("GET", links[0]).content


class Hips2Fits:
    def __init__(self, survey: Survey) -> None:
        self.url = os.environ.get("RADGALKERAS_HIPS2FITS_URL", _HIPS2FITS_URL)
        self._survey = survey

    def fetch(self, ra: float, dec: float, side: int) -> bytes:
        assert self._survey.pixel_scale
        query = {
            "hips": self._survey.remote_name,
            "width": side,
            "height": side,
            "projection": "TAN",
            "coordsys": "icrs",
            "ra": ra,
            "dec": dec,
            "fov": side * self._survey.pixel_scale / 3600,
            "format": "png" if self._survey.colour else "fits",
        }
        try:
            return web.request("GET", self.url, params=query).content
        except web.NotFound as error:  # Uncovered sky comes as a blank image instead.
            raise web.FetchFailed(str(error)) from None
