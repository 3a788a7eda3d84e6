"""The reasons to doubt an answer. In a graph they are the bits of one integer for each source."""

import enum
import functools
from collections.abc import Iterable
from typing import Any

from tfrecords_builder.imaging import cutout
from tfrecords_builder.imaging.preprocessing import Array


class Flag(enum.IntFlag):
    """Models and tables store these by name, so a name must never change."""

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
    NO_IMAGE = enum.auto()
    ASSUMED_SCALE = enum.auto()
    SMOOTH = enum.auto()
    TOO_COARSE = enum.auto()
    CUT_OFF = enum.auto()


# These withhold the class. Only the first that applies is told, since it explains the rest.
REASONS = {
    Flag.NO_IMAGE: "no usable image",
    Flag.BLANK: cutout.BLANK,
    Flag.BLANK_CENTRE: cutout.BLANK_CENTRE,
    Flag.COLOUR: "a colour image, and the model is for grey ones",
    Flag.GREY: "a grey image, and the model is for colour ones",
    Flag.OTHER_BEAM: "its beam is too unlike the model's",
    Flag.NO_EMISSION: "no emission above the noise",
    Flag.UNRESOLVED: "unresolved",
    Flag.SMOOTH: "smooth, with no jets or lobes",
    Flag.TOO_COARSE: "no galaxy at the centre, or too few pixels across it",
    Flag.CUT_OFF: "the galaxy runs off the picture",
}
# These keep the class, and all that apply are told.
DOUBTS = {
    Flag.PARTLY_BLANK: "partly blank",
    Flag.TOO_LARGE: "larger than the field",
    Flag.LOBE: "may be one lobe of a larger source",
    Flag.UNUSUAL: "unlike the training data",
    Flag.UNCERTAIN: "uncertain",
    Flag.ASSUMED_SCALE: "beam or pixel scale assumed",
}
TEXTS = REASONS | DOUBTS
WITHHOLDING = sum(REASONS)
SEPARATOR = "; "


def bits(conditions: dict[Flag, Array], xp: Any) -> Array:
    """The sum of the flags whose conditions hold, for each source."""
    return sum(xp.where(holds, int(flag), 0) for flag, holds in conditions.items())


def flag_names(code: int) -> list[str]:
    """The names under which these bits are stored.

    >>> flag_names(Flag.NO_EMISSION | Flag.LOBE)
    ['no_emission', 'lobe']
    """
    return [name.lower() for name, flag in Flag.__members__.items() if code & flag]


def named_flags(names: Iterable[str]) -> int:
    """The bits of the flags that `flag_names` gave."""
    return sum({Flag[name.upper()] for name in names})


@functools.cache
def flag_text(code: int) -> str:
    """What the `flag` column says.

    >>> flag_text(Flag.UNRESOLVED | Flag.UNCERTAIN), flag_text(Flag.PARTLY_BLANK | Flag.UNCERTAIN)
    ('unresolved', 'partly blank; uncertain')
    """
    texts = [text for flag, text in TEXTS.items() if code & flag]
    return texts[0] if code & WITHHOLDING else SEPARATOR.join(texts)


def told_flags(text: str) -> int:
    """The bits of the flags that a `flag` cell tells. A reader's own reason is `NO_IMAGE`."""
    for flag, reason in REASONS.items():
        if text == reason or text.endswith(f": {reason}"):  # A reader names the file first.
            return int(flag)
    parts = text.split(SEPARATOR)
    doubts = sum(flag for flag, doubt in DOUBTS.items() if doubt in parts)
    return int(Flag.NO_IMAGE) if text and not doubts else doubts
