"""Fills the HTML templates. All text is escaped, and pictures are put inside the page."""

import base64
from importlib.metadata import version
from typing import Any

import jinja2


def render_page(template: str, package: str = "radgalkeras.reports", **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(package),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters["png"] = _data_url
    environment.globals["radgalkeras_version"] = version("radgalkeras")
    return environment.get_template(template).render(**values)


def _data_url(png: bytes) -> str:
    return "data:image/png;base64," + base64.b64encode(png).decode()
