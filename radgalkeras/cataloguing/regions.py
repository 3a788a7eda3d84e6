"""The galaxies' outlines as DS9 regions, in the plain part of that format that CARTA reads too."""

import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from astropy.table import Table

from radgalkeras.cataloguing.tile_rows import closed_lines

_UNSAFE_IN_TEXT = re.compile(r"[^\w .+|-]", re.ASCII)


def region_lines(
    table: Table, outlines: Iterable[np.ndarray], colours: Mapping[str, str], on_sky: bool
) -> Iterator[str]:
    """The lines of a region file, with a polygon for each closed line of each row's outline.

    The `regions` package takes milliseconds for each polygon, and a survey has millions.
    """
    yield "# Region file format: DS9 version 4.1\n"
    yield "icrs\n" if on_sky else "image\n"
    for name, kind, outline in zip(table["id"], table["class"], outlines, strict=True):
        label = _UNSAFE_IN_TEXT.sub("_", f"{name} {kind}".strip())
        for number, line in enumerate(sorted(closed_lines(outline), key=len, reverse=True)):
            # DS9 counts pixels from 1.
            values, form = (line[:, 2:], "{:.6f}") if on_sky else (line[:, :2] + 1, "{:.1f}")
            corners = ",".join(map(form.format, values.ravel().tolist()))
            text = "" if number else f" text={{{label}}}"
            yield f"polygon({corners}) # color={colours[kind]}{text}\n"
