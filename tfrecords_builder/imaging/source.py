"""One row of a catalogue."""

import math
from pathlib import Path
from typing import NamedTuple


class Source(NamedTuple):
    """A catalogued source. Positions are ICRS degrees and other angles arcseconds, or NaN.

    Attributes:
        pixel: Its x and y in `file`, which are used in place of its position. The first pixel's
            centre is (0, 0), and y follows the file's own rows, so it runs down a picture.
        stack_item: If `file` holds a stack of images, the array's name and its number there.
        pixel_scale: That of `file`, if the file does not state it.
        beam: The FWHM of the beam of `file`, if the file does not state it.
        is_guess: Whether the label is a model's answer.
    """

    id: str
    ra: float = math.nan
    dec: float = math.nan
    size: float = math.nan
    label: str = ""
    split: str = ""
    file: Path | None = None
    pixel: tuple[float, float] | None = None
    stack_item: tuple[str, int] | None = None
    pixel_scale: float = math.nan
    beam: float = math.nan
    is_guess: bool = False

    @property
    def has_position(self) -> bool:
        return math.isfinite(self.ra) and math.isfinite(self.dec)
