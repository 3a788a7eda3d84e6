"""Data sets known by name."""

import logging
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from urllib.parse import quote

from astropy.table import Table

from tfrecords_builder.catalogue.catalogue import Catalogue, from_table
from tfrecords_builder.catalogue.tables.table_file import read_table
from tfrecords_builder.catalogue.vizier import fetch_vizier_tables
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util.cache import cache_folder
from tfrecords_builder.util.errors import InputError

FRDEEP_COMMIT = "197ef1f153dfedff3af4d881b487812b644fab24"
_FRDEEP_URL = "https://raw.githubusercontent.com/HongmingTang060313/FRDEEP_v2.0"
_FRDEEP_TABLE_SHA256 = {
    "train": "0fd0db642b9079d111db5b04d2c06f52983e8789b9e3558127c81410eaefe896",
    "test": "73ae9a39f60ba7679a55ce915012fd713344a0b6b49114adada4972d01037fc1",
}
CONFIG_ID = "J/MNRAS/404/1719"
FRICAT_ID = "J/A+A/598/A49"


def frdeep(survey: str) -> Catalogue:
    """FR-DEEP v2 with its authors' split and FITS files."""
    from tfrecords_builder.cutouts import downloads
    from tfrecords_builder.util import web  # HTTP is slow to import.

    root = f"{os.environ.get('RADGALKERAS_FRDEEP_URL', _FRDEEP_URL)}/{FRDEEP_COMMIT}"
    folder = cache_folder("frdeep", FRDEEP_COMMIT)

    def fetch_image(name: str, path: Path) -> None:
        url = f"{root}/2_Source_raw_fits_image/{survey}/{quote(name)}"
        downloads.save_image(web.request("GET", url).content, path)

    sources: list[Source] = []
    missing = {}
    for split, sha256 in _FRDEEP_TABLE_SHA256.items():
        table = folder / f"FRDEEPv2_{split}.csv"
        web.with_retries(partial(_fetch_pinned, f"{root}/{table.name}", sha256, table))
        for row, source in enumerate(from_table(read_table(table, {}), folder, {}).sources):
            path = folder / survey / f"{split}-{row}.fits"
            sources.append(source._replace(split=split, file=path))
            if not path.exists():
                missing[path] = partial(fetch_image, f"{source.id}_{source.label}.fits", path)
    if failures := downloads.download_all(missing, f"FR-DEEP {survey} images"):
        raise InputError(f"{len(failures)} images are missing: {next(iter(failures.values()))}")
    return _listed(sources)


def _fetch_pinned(url: str, sha256: str, path: Path) -> None:
    """Download a file, unless `path` already holds it with this checksum."""
    import pooch  # These are slow to import.

    from tfrecords_builder.util import web

    def download(url: str, output_file: str, _: object) -> None:
        Path(output_file).write_bytes(web.request("GET", url).content)

    pooch.get_logger().setLevel(logging.WARNING)
    try:
        pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent, downloader=download)
    except InputError:
        raise
    except ValueError:
        raise web.FetchFailed(f"{path.name} arrived with the wrong checksum") from None


def tang2019() -> Catalogue:
    """The paper's sample, without images: CoNFIG's confirmed FR I and FR II, and FRICAT."""
    sources = []
    for catalogue in (CONFIG_ID, FRICAT_ID):
        longest = max(fetch_vizier_tables(catalogue).values(), key=len)
        labelled = [source for source in from_table(longest, Path(), {}).sources if source.label]
        if not labelled:
            raise InputError(f"VizieR's {catalogue} lacks the rows or columns that are expected")
        sources += labelled
    return _listed(sources)


def _listed(sources: list[Source]) -> Catalogue:
    names = ("id", "ra", "dec", "label", "split")
    return Catalogue(sources, Table({name: [getattr(s, name) for s in sources] for name in names}))


DATASETS: dict[str, Callable[[], Catalogue]] = {
    "frdeep-first": partial(frdeep, "FIRST"),
    "frdeep-nvss": partial(frdeep, "NVSS"),
    "tang2019": tang2019,
}
