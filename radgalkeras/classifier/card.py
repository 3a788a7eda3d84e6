"""What a stored classifier says about itself."""

import dataclasses
from typing import Any, Self

import numpy as np

from radgalkeras.checks.brightness import fit_brightness_rule
from radgalkeras.classifier.provenance import Seen
from radgalkeras.views.views import Views
from tfrecords_builder.imaging.framing import Framing
from tfrecords_builder.imaging.preprocessing import rotation_side
from tfrecords_builder.imaging.surveys import beam_in_pixels
from tfrecords_builder.records.reader import Records
from tfrecords_builder.util.errors import InputError

FORMAT_VERSION = 1
FITTING_SAMPLE = 1000  # Sources to which a card's few numbers are fitted.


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

    @classmethod
    def of(cls, views: Views, train: Records, **others: Any) -> Self:
        """The card of a network that learnt from these `views` of `train`."""
        manifest = train.manifest
        counts = np.bincount(train.labels, minlength=len(manifest.classes)).clip(1)
        return cls(
            classes=manifest.classes,
            size=views.size,
            field=views.fixed_field,
            side=max(rotation_side(manifest.field), views.fixed_field),
            polar=views.polar,
            channels=manifest.channels,
            pixels=manifest.pixels,
            survey=manifest.survey,
            pixel_scale=manifest.pixel_scale,
            beam=manifest.beam,
            shares=(counts / counts.sum()).tolist(),
            brightness_rule=fit_brightness_rule(train.sample(FITTING_SAMPLE)),
            **others,
        )

    @property
    def framing(self) -> Framing:
        # The margin beyond the field is for measuring noise, which a colour picture has lost.
        side = self.side if self.channels == 1 else self.field
        return Framing(side, self.field, self.pixel_scale)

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
