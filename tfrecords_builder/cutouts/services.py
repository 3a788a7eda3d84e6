"""One request for one cutout, from SkyView or from hips2fits.

astroquery's clients have no public way to limit a reply's size, and SkyView's has none to set a
time-out or an exact position. So every request goes through `web.request`.
"""

import io
import os
from functools import cached_property
from urllib.parse import urljoin

from astropy.coordinates import Angle, SkyCoord
from astroquery import skyview
from astroquery.hips2fits import hips2fits
from bs4 import BeautifulSoup, Tag

from tfrecords_builder.imaging.surveys import SURVEYS, Survey, survey_key
from tfrecords_builder.util import web
from tfrecords_builder.util.errors import InputError

_SENT_FIELDS = "input[name]:is([type=text i], [type=hidden i], [checked], :not([type]))"


class SkyView:
    """Fills in SkyView's form, and follows the reply's link to the FITS file."""

    def __init__(self, survey: Survey) -> None:
        self.url: str = os.environ.get("RADGALKERAS_SKYVIEW_URL") or skyview.conf.url
        self._survey = survey

    def width_for(self, side: int) -> int:
        """The width to ask for, so that the source is in the middle of the central `side`."""
        return side

    def fetch(self, ra: float, dec: float, width: int) -> bytes:
        """The FITS file of `width` pixels around an ICRS position, in degrees."""
        url, fields = self._form
        position = SkyCoord(ra, dec, unit="deg").fk5.to_string(precision=7)
        page = web.request("GET", url, params=fields | {"Position": position, "pixels": width})
        for link in _parsed(page).select("a[href]"):
            if link.text == "FITS":
                return web.request("GET", urljoin(page.url, str(link["href"]))).content
        raise web.NotFound("SkyView offered no image")

    @cached_property
    def _form(self) -> tuple[str, dict[str, str]]:
        """Where the form is sent, and its values with this survey chosen."""
        page = web.request("GET", self.url)
        form = _parsed(page).form
        if form is None:
            raise web.FetchFailed("SkyView's page has no query form")
        options = form.select("select[name=survey]:not([id*=overlay]) option")
        offered = {survey_key(name): name for name in map(_label, options)}
        name = offered.get(survey_key(self._survey.remote_name))
        if name is None:
            known = ", ".join(survey.name for survey in SURVEYS if survey.service)
            raise InputError(
                f"SkyView offers no survey {self._survey.remote_name!r}; choose {known}, "
                "or a name on its form"
            )
        return urljoin(page.url, str(form.get("action", ""))), _defaults(form) | {"survey": name}


def _parsed(page: web.Reply) -> BeautifulSoup:
    return BeautifulSoup(io.BytesIO(page.content), "html.parser")


def _label(option: Tag) -> str:
    """An option's own text. The page leaves some unclosed, so that they hold those after them."""
    return next(option.stripped_strings, "")


def _defaults(form: Tag) -> dict[str, str]:
    """The values that a browser would send if nothing on the form were touched."""
    values = {}
    for field in form.select(_SENT_FIELDS):
        values[field["name"]] = field.get("value", "on" if field.has_attr("checked") else "")
    for menu in form.select("select[name]:not([multiple])"):
        if option := menu.select_one("option[selected]") or menu.option:
            values[menu["name"]] = option.get("value", _label(option))
    return {str(name): str(value) for name, value in values.items() if value not in ("", "null")}


class Hips2Fits:
    """Asks the CDS to project a survey's HiPS tiles onto a square."""

    def __init__(self, survey: Survey) -> None:
        self.url: str = os.environ.get("RADGALKERAS_HIPS2FITS_URL") or hips2fits.server
        self._survey = survey

    def width_for(self, side: int) -> int:
        """The width to ask for, so that the source is in the middle of the central `side`.

        The service puts the source half a pixel short of its image's middle. The spare row and
        column lie on the far side, and that is where the central crop drops them.
        """
        return side + 1

    def fetch(self, ra: float, dec: float, width: int) -> bytes:
        """The FITS file, or colour PNG, of `width` pixels around an ICRS position, in degrees."""
        assert self._survey.pixel_scale
        query = hips2fits.query(
            hips=self._survey.remote_name,
            width=width,
            height=width,
            projection="TAN",
            ra=Angle(ra, "deg"),
            dec=Angle(dec, "deg"),
            fov=Angle(width * self._survey.pixel_scale, "arcsec"),
            format="png" if self._survey.colour else "fits",
            get_query_payload=True,
        )
        try:
            return web.request("GET", self.url, params=query).content
        except web.NotFound as error:  # Uncovered sky comes as a blank image instead.
            raise web.FetchFailed(str(error)) from None
