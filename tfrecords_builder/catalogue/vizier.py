"""Fetches whole catalogues from VizieR."""

import os
import warnings

from astropy.table import Table

from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import InputError

_URL = "https://vizier.cds.unistra.fr/viz-bin"


def fetch_vizier(catalogue: str) -> Table:
    """The table with this id, or the only one of the catalogue with this id."""
    tables = fetch_vizier_tables(catalogue)
    if len(tables) > 1:
        raise InputError(f"VizieR has several tables under this id; choose {' or '.join(tables)}")
    return next(iter(tables.values()))


def fetch_vizier_tables(catalogue: str) -> dict[str, Table]:
    """Every table under an id, with all its rows and columns and VizieR's J2000 positions."""
    # These are slow to import.
    from astroquery.exceptions import RemoteServiceError, TableParseError
    from astroquery.vizier import VizierClass

    from tfrecords_builder.util import web

    class Client(VizierClass):
        def _server_to_url(self, return_type: str = "votable") -> str:
            return f"{os.environ.get('RADGALKERAS_VIZIER_URL', _URL)}/{return_type}"

        # astroquery's own would keep an error page in its cache for a week, and not retry.
        def _request(self, method: str, url: str, data: str, **_: object) -> object:
            return web.request(method, url, limits.TEXT_TABLE_BYTES, data=data)

        _last_query = None  # Its `_request` would set this, for reporting errors.

    def attempt() -> dict[str, Table]:
        client = Client(row_limit=-1, columns=["**", "_RAJ2000", "_DEJ2000"])
        try:
            with warnings.catch_warnings(action="ignore"):
                found = client.get_catalogs(catalogue)
        except (RemoteServiceError, TableParseError) as error:
            raise web.FetchFailed(f"VizieR reports an error: {error}") from None
        if found is None:
            raise web.FetchFailed("VizieR's reply is not a table")
        return {name: found[name] for name in found.keys()}  # noqa: SIM118 (iterates over tables)

    tables = web.with_retries(attempt)
    if not tables:
        raise InputError(f"VizieR has no catalogue {catalogue}")
    limits.enforce(sum(map(len, tables.values())), limits.TABLE_ROWS, "it has {} rows")
    return tables
