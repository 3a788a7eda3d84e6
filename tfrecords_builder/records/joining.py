"""Whether sets of records can be used as one, and what they then say about themselves."""

import dataclasses
from collections.abc import Sequence

from tfrecords_builder.imaging.surveys import beam_width, beams_differ, scales_differ
from tfrecords_builder.records.manifest import Manifest
from tfrecords_builder.util.errors import InputError


def refuse_unlike(first: Manifest, other: Manifest, names: str) -> None:
    """Fail if two sets of records, called `names` in the message, hold unlike images."""
    if (other.pixels, other.channels) != (first.pixels, first.channels):
        raise InputError(
            f"{names} hold different pixels ({first.pixels} with {first.channels} channels, "
            f"{other.pixels} with {other.channels}); rebuild them with the same `pixels`"
        )
    if scales_differ(first.pixel_scale, other.pixel_scale):
        raise InputError(
            f'{names} have different pixel scales ({first.pixel_scale}" and '
            f'{other.pixel_scale}"); rebuild the sharper with `match_survey`'
        )
    if beams_differ(beam_width(first.beam), beam_width(other.beam)):
        raise InputError(
            f'{names} have different beams ({beam_width(first.beam):.3g}" and '
            f'{beam_width(other.beam):.3g}"); rebuild the sharper with `match_survey`'
        )


def join_manifests(manifests: Sequence[Manifest]) -> Manifest:
    """One manifest for several, still with the first one's classes and counts."""
    return dataclasses.replace(
        manifests[0],
        field=max(each.field for each in manifests),
        side=max(each.side for each in manifests),
        separation=max(each.separation for each in manifests),
        shards={},
        skipped=[entry for each in manifests for entry in each.skipped],
    )
