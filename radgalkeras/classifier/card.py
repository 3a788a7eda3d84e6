"""What a stored classifier says about itself."""

import dataclasses
from typing import Any, Self

import numpy as np

from radgalkeras.checks.brightness import fit_brightness_rule
from radgalkeras.classifier.migrations import FORMAT_VERSION, migrate
from radgalkeras.classifier.priors import class_shares
from radgalkeras.classifier.provenance import Seen
from radgalkeras.classifier.size_framing import SizeFraming
from radgalkeras.datasets.partial_labels import allowed_classes, distinct_classes
from radgalkeras.views.views import Views
from tfrecords_builder.imaging.framing import Framing
from tfrecords_builder.imaging.preprocessing import rotation_side
from tfrecords_builder.imaging.surveys import beam_in_pixels
from tfrecords_builder.records.reader import Records

FITTING_SAMPLE = 1000  # Sources to which a card's few numbers are fitted.


@dataclasses.dataclass(frozen=True)
class Card:
    """The stored settings of a classifier's pieces. docs/formats.md describes each field."""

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
    prior: list[float]
    by_beam: bool = False
    by_size: bool = False
    population: list[float] | None = None
    temperature: float | None = None
    own_flags: list[str] = dataclasses.field(default_factory=list)
    brightness_rule: dict[str, list[Any]] | None = None
    format_version: int = FORMAT_VERSION

    @classmethod
    def of(cls, views: Views, train: Records, by_beam: bool = False, **others: Any) -> Self:
        """The card of a network that learnt from these `views` of `train`.

        A model that is framed by beam or by size belongs to no survey. `others` are the remaining
        fields.
        """
        manifest = train.manifest
        classes = distinct_classes(manifest.classes)
        first_allowed = allowed_classes(manifest.classes, classes).argmax(axis=1)
        any_survey = by_beam or views.by_size
        return cls(
            classes=classes,
            size=views.size,
            field=views.fixed_field,
            side=max(rotation_side(manifest.field), views.fixed_field),
            polar=views.polar,
            channels=manifest.channels,
            pixels=manifest.pixels,
            survey=None if any_survey else manifest.survey,
            pixel_scale=None if any_survey else manifest.pixel_scale,
            beam=None if any_survey else manifest.beam,
            by_beam=by_beam,
            by_size=views.by_size,
            shares=class_shares(train).tolist(),
            brightness_rule=fit_brightness_rule(train.sample(FITTING_SAMPLE), first_allowed),
            **others,
        )

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> Self:
        """The card that a model file holds, in this or any earlier format."""
        content = migrate(content)
        return dataclasses.replace(cls(**content), seen=[Seen(**each) for each in content["seen"]])

    @property
    def framing(self) -> Framing:
        """What brings an image onto the model's pixels."""
        if self.by_size:
            return SizeFraming(self.field, self.field)
        # The margin beyond the field is for measuring noise, which a colour picture has lost.
        side = self.side if self.channels == 1 else self.field
        return Framing(side, self.field, self.pixel_scale, self.beam_pixels, self.by_beam)

    @property
    def beam_pixels(self) -> float:
        """The FWHM of the model's beam, in its own pixels."""
        return beam_in_pixels(self.beam, self.pixel_scale)

    def has_seen(self, records: Records) -> np.ndarray:
        """Which sources this model, or one that it started from, was trained or validated on."""
        return np.any([seen.includes(records) for seen in self.seen], axis=0)
