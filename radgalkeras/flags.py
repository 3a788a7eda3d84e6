"""The reasons to doubt an answer. In a graph they are the bits of one integer for each source."""

import enum
import functools
from typing import Any

from tfrecords_builder.imaging import cutout
from tfrecords_builder.imaging.preprocessing import Array


class Flag(enum.IntFlag):
    """Those up to `UNRESOLVED` withhold the class, and only the first of them is told."""

    BLANK = enum.auto()
    BLANK_CENTRE = enum.auto()
    COLOUR = enum.auto()
    GREY = enum.auto()
    OTHER_BEAM = enum.auto()
    NO_EMISSION = enum.auto()
    UNRESOLVED = enum.auto()
    PARTLY_BLANK = enum.auto()
    TOO_LARGE = enum.auto()
    LOBE = enum.auto()
    UNUSUAL = enum.auto()
    UNCERTAIN = enum.auto()


TEXTS = {
    Flag.BLANK: cutout.BLANK,
    Flag.BLANK_CENTRE: cutout.BLANK_CENTRE,
    Flag.COLOUR: "a colour image, and the model is for grey ones",
    Flag.GREY: "a grey image, and the model is for colour ones",
    Flag.OTHER_BEAM: "its beam is too unlike the model's",
    Flag.NO_EMISSION: "no emission above the noise",
    Flag.UNRESOLVED: "unresolved",
    Flag.PARTLY_BLANK: "partly blank",
    Flag.TOO_LARGE: "larger than the field",
    Flag.LOBE: "may be one lobe of a larger source",
    Flag.UNUSUAL: "unlike the training data",
    Flag.UNCERTAIN: "uncertain",
}
WITHHOLDING = 2 * int(Flag.UNRESOLVED) - 1
SEPARATOR = "; "


def bits(conditions: dict[Flag, Array], xp: Any) -> Array:
    """The sum of the flags whose conditions hold, for each source."""
    return sum(xp.where(holds, int(flag), 0) for flag, holds in conditions.items())


@functools.cache
def flag_text(code: int) -> str:
    """What the `flag` column says.

    >>> flag_text(Flag.UNRESOLVED | Flag.UNCERTAIN), flag_text(Flag.PARTLY_BLANK | Flag.UNCERTAIN)
    ('unresolved', 'partly blank; uncertain')
    """
    texts = [text for flag, text in TEXTS.items() if code & flag]
    return texts[0] if code & WITHHOLDING else SEPARATOR.join(texts)
