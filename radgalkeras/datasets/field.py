"""Chooses how much sky a network sees, so that no survey needs a setting of its own."""

import dataclasses

import numpy as np

from radgalkeras.views.views import Views
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.surveys import beam_in_pixels
from tfrecords_builder.records.reader import Records
from tfrecords_builder.util.errors import InputError

_SAMPLE = 500
_ENCLOSED_SHARE = 0.95
_SMALLEST_FIELD = 16
_PIXELS_A_CELL = 2.5  # Of views by size, whose pixels are ours to choose.
# Outer rings cost little, and radio galaxies differ far more in size than optical ones.
_POLAR_MARGINS = {1: 2.0, 3: 1.2}


def fit_views(views: Views, records: Records) -> Views:
    """Give views that have no field the one that holds nearly all of the sources' own light.

    In a stack of many images the sources pile up in the centre, while their neighbours spread
    into an even floor, which is left out. Views that add noise or neighbours also get the beam,
    and any shift reaches at least a pixel.

    Args:
        views: Views, with or without a field.
        records: The training sources.

    Returns:
        The same views, with their field in pixels.
    """
    if views.light.needs_beam:
        beam = beam_in_pixels(records.manifest.beam, records.manifest.pixel_scale)
        views = dataclasses.replace(views, light=dataclasses.replace(views.light, beam=beam))
    if views.by_size:
        if records.manifest.channels == 1:
            raise InputError("views `by_size` are for colour pictures, and these records are grey")
        field = views.field or 2 * round(_PIXELS_A_CELL * views.size / 2)
        return dataclasses.replace(views, field=field)
    field = views.field or _usual_field(records, views.polar)
    # A cutout is centred only to the nearest pixel, which a narrow field would magnify.
    shift = views.shift and max(views.shift, 1 / field)
    return dataclasses.replace(views, field=field, shift=shift)


def _usual_field(records: Records, polar: bool) -> int:
    sample = records.sample(_SAMPLE)
    side = records.manifest.field // 2 * 2
    stack = np.zeros((side, side))
    for image, noise in zip(sample.iter_levelled(), sample.clip_noise, strict=True):
        clipped = preprocessing.clip(preprocessing.fit_square(image, side), noise)
        stack += preprocessing.scale(clipped).mean(axis=-1)
    axis = np.arange(side) - (side - 1) / 2
    ring = np.hypot(axis[:, None], axis).astype(int).ravel()
    area = np.bincount(ring)
    profile = np.bincount(ring, stack.ravel()) / area
    floor = np.median(profile[side // 3 :])
    enclosed = np.cumsum((profile - floor) * area)[: side // 2]
    radius = 1 + int(np.argmax(enclosed >= _ENCLOSED_SHARE * enclosed.max()))
    if polar:
        radius = round(radius * _POLAR_MARGINS[records.manifest.channels])
    return min(max(2 * radius, _SMALLEST_FIELD), side)
