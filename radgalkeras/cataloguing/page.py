"""One page to look at: the counts, the outlines on each mosaic, and a gallery of each class."""

import io
import itertools
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

import numpy as np
from astropy.table import Table
from PIL import Image

from radgalkeras.cataloguing.merging import Galaxies
from radgalkeras.cataloguing.mosaic import Mosaic
from radgalkeras.cataloguing.tile_rows import closed_lines
from radgalkeras.checks.class_kinds import is_compact_class
from radgalkeras.flags import SEPARATOR
from radgalkeras.reports.pages import render_page
from tfrecords_builder.cutouts.formats.image import SkyImage
from tfrecords_builder.cutouts.open_mosaics import OpenMosaics
from tfrecords_builder.imaging.preprocessing import measure_sky, window

_COLOURS = ("#ff9f1c", "#35d0ff", "#ff6ad5", "#ffe94a", "#b9a2ff", "#ff6b5e", "#5ff2c8")
_COMPACT_COLOUR, _NO_COLOUR = "#6fbf73", "#b0b0b0"
_MOST_MOSAICS, _MOST_OUTLINES, _GALLERY = 6, 5000, 18
_MAP_SIDE, _THUMBNAIL_SIDE = 1800, 160
_BAND_PIXELS = 4_000_000
_THUMBNAIL_BEAMS, _THUMBNAIL_MARGIN = 14, 1.5
_GREYS = 32  # Fewer levels keep the noise from filling megabytes.


def class_colours(classes: Sequence[str]) -> dict[str, str]:
    """A colour for each class, and for no class. Compact sources are many, so theirs is quiet."""
    vivid = itertools.cycle(_COLOURS)
    colours = {name: _COMPACT_COLOUR if is_compact_class(name) else next(vivid) for name in classes}
    return colours | {"": _NO_COLOUR}


def catalogue_page(
    title: str,
    table: Table,
    galaxies: Galaxies,
    mosaics: Sequence[Mosaic],
    colours: Mapping[str, str],
) -> str:
    """The page's HTML, which holds its own pictures. Its size does not grow with the sky's."""
    classes, flags = np.asarray(table["class"]), np.asarray(table["flag"])
    counts = [
        (
            name or "no class",
            colour,
            (classes == name).sum(),
            ((classes == name) & (flags != "")).sum(),
        )
        for name, colour in colours.items()
    ]
    told = Counter(part for flag in flags.tolist() if flag for part in flag.split(SEPARATOR))
    groups = {name or "No class": classes == name for name in colours}
    groups["Doubtful joins"] = np.asarray(table["flag_doubtful_join"])

    with closing(OpenMosaics()) as opened:
        drawing = _Drawing(table, galaxies, mosaics, colours, opened)
        maps = [drawing.map(number) for number in range(min(len(mosaics), _MOST_MOSAICS))]
        galleries = [
            (name, is_member.sum(), drawing.gallery(np.flatnonzero(is_member)))
            for name, is_member in groups.items()
            if is_member.any()
        ]
    return render_page(
        "catalogue.html",
        title=title,
        total=len(table),
        mosaics=len(mosaics),
        model=table.meta["model"],
        counts=counts,
        flags=told.most_common(),
        maps=maps,
        galleries=galleries,
    )


class _Drawing:
    """Pictures with outlines. In SVG, y runs down, so it is the mosaic's own with a minus."""

    def __init__(
        self,
        table: Table,
        galaxies: Galaxies,
        mosaics: Sequence[Mosaic],
        colours: Mapping[str, str],
        opened: OpenMosaics,
    ) -> None:
        self._table = {name: np.asarray(column) for name, column in table.columns.items()}
        self._galaxies, self._mosaics = galaxies, mosaics
        self._colours, self._opened = colours, opened

    def map(self, number: int) -> dict[str, Any]:
        """A whole mosaic, with the outlines of its largest galaxies."""
        mosaic, columns = self._mosaics[number], self._galaxies.columns
        factor = math.ceil(max(mosaic.shape) / _MAP_SIDE)
        pixels = _shrunk(self._opened.get(mosaic.file, mosaic.facts), factor)
        rows = np.flatnonzero(columns["mosaic"] == number)
        largest = rows[np.argsort(-columns["area"][rows], kind="stable")[:_MOST_OUTLINES]]
        height, width = np.multiply(pixels.shape, factor).tolist()
        return {
            "name": mosaic.file.name,
            "count": len(rows),
            "png": _grey_png(pixels, top_sigmas=40),
            "box": (-0.5, 0.5 - height, width, height),
            "outlines": list(map(self._outline, largest.tolist())),
        }

    def gallery(self, rows: np.ndarray) -> list[dict[str, Any]]:
        """An even sample from the largest to the smallest, so that it flatters nothing."""
        rows = rows[np.argsort(-self._galaxies.columns["area"][rows], kind="stable")]
        picks = np.linspace(0, len(rows) - 1, min(len(rows), _GALLERY)).round().astype(int)
        return list(map(self._thumbnail, rows[picks].tolist()))

    def _thumbnail(self, row: int) -> dict[str, Any]:
        mosaic = self._mosaics[self._galaxies.columns["mosaic"][row]]
        corners = self._galaxies.outlines[row][:, :2]
        low, high = np.nanmin(corners, axis=0), np.nanmax(corners, axis=0)
        side = math.ceil(
            max(_THUMBNAIL_MARGIN * (high - low).max(), _THUMBNAIL_BEAMS * mosaic.beam.width)
        )
        left, bottom = np.ceil((low + high - side) / 2).astype(int).tolist()
        pixels = window(self._opened.get(mosaic.file, mosaic.facts), bottom, left, side)
        step = math.ceil(side / _THUMBNAIL_SIDE)
        return {
            "png": _grey_png(pixels[::step, ::step], peak=self._galaxies.columns["peak"][row]),
            "box": (left - 0.5, 0.5 - bottom - side, side, side),
            "outlines": [self._outline(row)],
        }

    def _outline(self, row: int) -> dict[str, str]:
        name, kind, size, flag = (self._table[key][row] for key in ("id", "class", "size", "flag"))
        lines = closed_lines(self._galaxies.outlines[row][:, :2] * (1, -1))
        chance = f"{kind} {self._table[f'p_{kind}'][row]:.2f}" if kind else ""
        return {
            "path": "".join(f"M{' '.join(map(str, line.ravel().tolist()))}Z" for line in lines),
            "colour": self._colours[kind],
            "id": name,
            "about": ", ".join(filter(None, [chance, f'{size:.0f}"', flag])),
        }


def _shrunk(image: SkyImage, factor: int) -> np.ndarray:
    """The means of squares of `factor` pixels, read in bands."""
    height, width = image.shape
    rows = factor * max(_BAND_PIXELS // (factor * width), 1)
    bands = (image[start : start + rows, 0:width] for start in range(0, height, rows))
    return np.concatenate([np.asarray(Image.fromarray(band).reduce(factor)) for band in bands])


def _grey_png(pixels: np.ndarray, top_sigmas: float = 0, peak: float = 0) -> bytes:
    """A stretch that shows the noise, and is white from `top_sigmas` or `peak` up."""
    step = max(1, min(pixels.shape) // 200)
    floor, noise = measure_sky(pixels[::step, ::step])
    light = np.nan_to_num(pixels - np.float32(floor), posinf=0, neginf=0).clip(0)
    white = max(top_sigmas * noise, peak) or light.max() or 1.0
    knee = 3 * noise or white / 5
    shades = (np.arcsinh(light / knee) / np.arcsinh(white / knee)).clip(max=1)
    levels = (shades * (_GREYS - 1)).astype(np.uint8) * (255 // (_GREYS - 1))
    encoded = io.BytesIO()
    Image.fromarray(levels[::-1]).save(encoded, "PNG", compress_level=3)
    return encoded.getvalue()
