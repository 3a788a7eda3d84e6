"""What a stored classifier says about itself."""

import dataclasses
from typing import Any, Self

import numpy as np

from radgalkeras.provenance import Seen
from tfrecords_builder.errors import InputError
from tfrecords_builder.records.reader import Records

FORMAT_VERSION = 1


@dataclasses.dataclass(frozen=True)
class Card:
    """docs/formats.md describes each field."""

    classes: list[str]
    size: int
    field: int
    side: int
    channels: int
    pixels: str
    average_orientations: bool
    survey: str | None
    pixel_scale: float | None
    beam: list[float] | None
    seen: list[Seen]
    training: dict[str, Any]
    format_version: int = FORMAT_VERSION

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
