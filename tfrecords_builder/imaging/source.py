"""One row of a catalogue."""

import math
from pathlib import Path
from typing import NamedTuple


class Source(NamedTuple):
    """A catalogued source. Positions are ICRS degrees and `size` is in arcseconds, or NaN."""

    id: str
    ra: float = math.nan
    dec: float = math.nan
    size: float = math.nan
    label: str = ""
    split: str = ""
    file: Path | None = None

    @property
    def has_position(self) -> bool:
        return math.isfinite(self.ra) and math.isfinite(self.dec)
