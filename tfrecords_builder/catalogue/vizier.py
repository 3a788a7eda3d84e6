"""Fetches whole catalogues from VizieR.

astroquery's client cannot be pointed at a mirror on plain HTTP, nor kept from caching an error
page, through its public interface. So this sends the request that it would send.
"""

import io
import os
import re
import warnings
from collections import defaultdict

from astropy.io import votable
from astropy.table import Table, vstack

from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import InputError

_URL = "https://vizier.cds.unistra.fr/viz-bin"
_ID = re.compile(r"(J/[\w+]+|B|[IVX]+(?=/\d))(/[\w+-]+(\.\d[\w+-]*)*){1,4}")
_EVERYTHING = (
    *("-out.max=unlimited", "-out.all", "-out.add=_RAJ2000,_DEJ2000"),
    *("-out.meta=huD", "-out.form=mini", "-oc.form=d"),
)


def is_vizier_id(name: str) -> bool:
    """Whether `name` has the form of J/A+A/598/A49, VIII/92 or J/other/PASA/38.58/galcut."""
    return bool(_ID.fullmatch(name))


def fetch_vizier(catalogue: str) -> Table:
    """The table with this id, or the only one of the catalogue with this id."""
    tables = fetch_vizier_tables(catalogue)
    if len(tables) > 1:
        raise InputError(f"VizieR has several tables under this id; choose {' or '.join(tables)}")
    return next(iter(tables.values()))


def fetch_vizier_tables(catalogue: str) -> dict[str, Table]:
    """Every table under an id, with all its rows and columns and VizieR's J2000 positions."""
    from tfrecords_builder.util import web  # HTTP is slow to import.

    url = f"{os.environ.get('RADGALKERAS_VIZIER_URL', _URL)}/votable"
    query = "\n".join([f"-source={catalogue}", *_EVERYTHING])

    def attempt() -> votable.tree.VOTableFile:
        content = web.request("POST", url, limits.TEXT_TABLE_BYTES, data=query).content
        try:
            reply = votable.parse(io.BytesIO(content), invalid="mask")
        except ValueError:
            raise web.FetchFailed("VizieR's reply is not a table") from None
        if any(info.value == "ERROR" for info in reply.get_infos_by_name("QUERY_STATUS")):
            message = "".join(info.value for info in reply.get_infos_by_name("Error"))
            raise web.FetchFailed(f"VizieR reports an error: {message}")
        return reply

    with warnings.catch_warnings(action="ignore"):  # Mostly units outside the standard.
        tables = _tables_by_name(web.with_retries(attempt))
    if not tables:
        raise InputError(f"VizieR has no catalogue {catalogue}")
    limits.enforce(sum(map(len, tables.values())), limits.TABLE_ROWS, "it has {} rows")
    return tables


def _tables_by_name(reply: votable.tree.VOTableFile) -> dict[str, Table]:
    """VizieR may send a table in pieces, of which the later ones refer to the first."""
    pieces = defaultdict(list)
    for piece in reply.iter_tables():
        if len(piece.array):
            name = reply.get_table_by_id(piece.ref).name if piece.ref else piece.name
            pieces[name].append(piece.to_table(use_names_over_ids=True))
    return {name: vstack(tables, metadata_conflicts="silent") for name, tables in pieces.items()}
