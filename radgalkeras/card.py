"""What a stored classifier says about itself."""

import dataclasses
from typing import Any, Self

import numpy as np

from radgalkeras.provenance import Seen
from tfrecords_builder.errors import InputError
from tfrecords_builder.framing import Framing
from tfrecords_builder.records.reader import Records
from tfrecords_builder.surveys import beam_in_pixels

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Card:
    """docs/formats.md describes each field."""

    classes: list[str]
    size: int
    field: int
    side: int
    polar: bool
    channels: int
    pixels: str
    average_orientations: bool
    survey: str | None
    pixel_scale: float | None
    beam: list[float] | None
    seen: list[Seen]
    training: dict[str, Any]
    shares: list[float]
    population: list[float] | None = None
    temperature: float | None = None
    own_flags: int = 0
    brightness_rule: dict[str, list[Any]] | None = None
    format_version: int = FORMAT_VERSION

    @property
    def framing(self) -> Framing:
        return Framing(self.side, self.field, self.pixel_scale)

    @property
    def beam_pixels(self) -> float:
        return beam_in_pixels(self.beam, self.pixel_scale)

    def has_seen(self, records: Records) -> np.ndarray:
        """Which sources this model, or one that it started from, was trained or validated on."""
        return np.any([seen.includes(records) for seen in self.seen], axis=0)

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> Self:
        if (version := content["format_version"]) > FORMAT_VERSION:
            raise InputError(
                f"it is in model format {version}, and this release reads up to "
                f"{FORMAT_VERSION}; upgrade radgalkeras"
            )
        return dataclasses.replace(cls(**content), seen=[Seen(**each) for each in content["seen"]])
