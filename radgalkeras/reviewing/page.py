"""Fills the page: one file that holds its pictures, its style and its scripts."""

import base64
import dataclasses
import hashlib
import html
import json
import math
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from astropy.table import Row, Table

from radgalkeras.flags import SEPARATOR, Flag
from radgalkeras.prediction.job import Job
from radgalkeras.reports.pages import render_page
from radgalkeras.reviewing.known_labels import KnownLabels
from radgalkeras.reviewing.pictures import FRAMING, picture_of
from tfrecords_builder.catalogue.labels import NO_LABEL, join_classes, label_parts
from tfrecords_builder.catalogue.tables import cells
from tfrecords_builder.cutouts.cutting import read_cutouts
from tfrecords_builder.imaging.cutout import Cutout
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.progress import progress_bar

_SCRIPTS = ("drawing.js", "labels_file.js", "progress.js", "grid.js", "page.js")
# Each brightens steadily, so none needs colour vision.
_PALETTES = {"Inferno": "inferno", "Grey": "gray", "Negative": "gray_r", "Cividis": "cividis"}
# A page of 1,000 sources stays small enough to mail, and a shorter one gets finer pictures.
_PAGE_IMAGE_BYTES, _FEWEST_IMAGE_BYTES, _MOST_IMAGE_BYTES = 12_000_000, 12_000, 60_000


@dataclasses.dataclass(frozen=True, repr=False)
class ReviewPage:
    """A page for labelling. As the last line of a notebook's cell, it shows there.

    Attributes:
        html: The whole page.
        table: Its sources in order, with the columns that `predict` gives.
        path: The file that holds it, if any.
    """

    html: str
    table: Table
    path: Path | None

    def __repr__(self) -> str:
        return f"<ReviewPage of {len(self.table)} sources>"

    def _repr_html_(self) -> str:
        # A frame keeps the page's keys and style apart from the notebook's.
        style = "width: 100%; height: 760px; border: 0"
        return f'<iframe title="Review" style="{style}" srcdoc="{html.escape(self.html)}"></iframe>'


def make_page(
    job: Job,
    rows: np.ndarray,
    known: KnownLabels,
    classes: Sequence[str] | None,
    about: str,
    embeddings: bool,
    path: Path | None,
) -> ReviewPage:
    """The page of these rows of a job.

    Args:
        job: The model and the catalogue.
        rows: The sources to show, in order.
        known: The catalogue's labels.
        classes: The labels to offer, or None for the model's and the catalogue's.
        about: What sets these sources apart, to follow the word "sources".
        embeddings: Whether the table holds them.
        path: Where the page will be written, if anywhere.

    Raises:
        InputError: An image that was just classified can no longer be read.
    """
    table = job.result(rows, embeddings)
    sources = _entries(job, rows, table, known)
    content = {
        "name": path.stem if path else "review",
        "classes": _offered(classes, known, job.classifier.classes),
        "modelClasses": job.classifier.classes,
        "noLabel": sorted((cells.MISSING - {"none"}).union(NO_LABEL)),
        "stretch": "linear" if sources[0]["picture"]["range"] is None else "asinh",
        "palettes": {name: _palette(colours) for name, colours in _PALETTES.items()},
        "sources": sources,
    }
    # Progress is stored under this key. The same command makes the same page, and so keeps it.
    saved_rows = [source["row"] for source in sources]
    identity = [str(path and path.resolve()), content["classes"], saved_rows]
    content["key"] = hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:32]

    templates = resources.files(__package__) / "templates"
    scripts = [(templates / name).read_text("utf-8") for name in _SCRIPTS]
    text = render_page(
        "page.html",
        package=__package__,
        content=content,
        summary=f"The {len(rows):,} of {len(known.rows):,} sources {about}",
        scripts=scripts,
        style=(templates / "page.css").read_text("utf-8"),
        policy=_policy(scripts),
    )
    return ReviewPage(text, table, path)


def _offered(chosen: Sequence[str] | None, known: KnownLabels, own: list[str]) -> list[str]:
    """The classes to offer, with one spelling for each. The model's keep their keys each round."""
    given = sorted({part for label in set(known.labels.values()) for part in label_parts(label)})
    names = [name.strip() for name in chosen or [*own, *given] if name.strip()]
    spellings, (numbers,) = join_classes([names])
    return [spellings[number] for number in dict.fromkeys(numbers)]


def _entries(job: Job, rows: np.ndarray, table: Table, known: KnownLabels) -> list[dict[str, Any]]:
    """All that the page's scripts know of each source."""
    located = [(job.sources[row], job.locations[row]) for row in rows.tolist()]
    most_bytes = np.clip(_PAGE_IMAGE_BYTES // len(rows), _FEWEST_IMAGE_BYTES, _MOST_IMAGE_BYTES)
    entries = []
    with progress_bar("Drawing", len(rows)) as advance:
        for row, answer, cutout in zip(rows, table, read_cutouts(located, FRAMING), strict=True):
            source = job.sources[row]
            if isinstance(cutout, str):
                raise InputError(f"{source.id} can no longer be read: {cutout}")
            entry = {
                "row": _saved_row(source, cutout),
                "picture": picture_of(cutout, most_bytes, source.size),
                "facts": _facts(answer, cutout),
                "givenLabel": known.labels.get(row, ""),
                "answer": str(answer["class"]),
                "probabilities": [
                    round(float(answer[f"p_{name}"]), 3) for name in job.classifier.classes
                ],
                "flags": _flags(answer),
            }
            entries.append(entry)
            advance(1)
    return entries


def _flags(answer: Row) -> list[str]:
    """The model's flags, and the input's own, such as the doubtful joins of `catalogue`."""
    told = str(answer["flag"]).split(SEPARATOR) if answer["flag"] else []
    for column in answer.colnames:
        name = column.removeprefix("flag_")
        is_inputs = name != column and name.upper() not in Flag.__members__
        if is_inputs and str(answer[column]).casefold() == "true":
            told.append(name.replace("_", " "))
    return told


def _saved_row(source: Source, cutout: Cutout) -> dict[str, Any]:
    """The cells with which `build_records` finds this source's pixels again, from any folder."""
    x, y = source.pixel or (None, None)
    array, index = source.stack_item or (None, None)
    numbers = {
        "ra_deg": round(cutout.ra, 7),
        "dec_deg": round(cutout.dec, 7),
        "size_arcsec": round(source.size, 3),
        "pixel_scale_arcsec": round(cutout.pixel_scale, 7),
        "beam_arcsec": round(math.sqrt(math.prod(cutout.beam)), 5),
    }
    return {
        "id": source.id,
        "split": source.split,
        "file": str(cutout.file and cutout.file.resolve()),
        "pixel_x": x,
        "pixel_y": y,
        "stack_array": array,
        "stack_index": index,
        **{name: float(value) if math.isfinite(value) else None for name, value in numbers.items()},
    }


def _facts(answer: Row, cutout: Cutout) -> list[tuple[str, str]]:
    """What is measured of a source. None of it tells the model's answer."""
    size, peak, flux, snr = (
        float(np.ma.filled(answer.get(f"measured_{name}", math.nan), math.nan))
        for name in ("size", "peak", "flux", "snr")
    )
    major, minor = cutout.beam
    facts = [
        ("Position", cutout.ra, f"{cutout.ra:.5f}° {cutout.dec:+.5f}°"),
        ("Size", size, f"{size:.0f}\N{DOUBLE PRIME}"),
        ("Peak", peak, f"{1000 * peak:.4g} mJy/beam"),
        ("Flux", flux, f"{1000 * flux:.4g} mJy"),
        ("Peak / noise", snr, f"{snr:.0f}"),
        ("Beam", major, f"{major:.3g}\N{DOUBLE PRIME} by {minor:.3g}\N{DOUBLE PRIME}"),
    ]
    return [(name, text) for name, value, text in facts if math.isfinite(value)]


def _palette(name: str) -> list[list[int]]:
    return matplotlib.colormaps[name](np.arange(256), bytes=True)[:, :3].tolist()


def _policy(scripts: list[str]) -> str:
    """Lets the browser run these scripts and no others, and fetch nothing."""
    digests = (base64.b64encode(hashlib.sha256(each.encode()).digest()) for each in scripts)
    allowed = " ".join(f"'sha256-{digest.decode()}'" for digest in digests)
    return f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src {allowed}"
