"""Baselines that see no shape, since FR-DEEP's FR II sources are far brighter than its FR I."""

import numpy as np

_CENTRE_ARCSEC = 270
_PAIR_DEX = 0.1


def brightness(records):
    """Each source's peak signal-to-noise near the centre."""
    half, middle = (
        round(_CENTRE_ARCSEC / records.manifest.pixel_scale / 2),
        records.manifest.side // 2,
    )
    centre = slice(middle - half, middle + half)
    peaks = [np.nanmax(image[centre, centre]) for image in records.iter_images()]
    return peaks / records.index["noise"]


def brightness_cut(train, test):
    """The accuracy on `test` of the best single cut on `train`."""
    known = brightness(train)
    cut = known[((known[:, None] <= known) == train.labels).mean(axis=1).argmax()]
    return ((brightness(test) >= cut) == test.labels).mean()


def equally_bright(records):
    """Pairs of an FR I and an FR II of nearly one brightness, the closest pairs first."""
    levels, labels = np.log10(brightness(records)), records.labels
    gaps = np.where(labels[:, None] < labels, np.abs(levels[:, None] - levels), np.inf)
    paired = np.zeros(len(records), bool)
    while gaps.min() <= _PAIR_DEX:
        first, second = np.unravel_index(gaps.argmin(), gaps.shape)
        paired[[first, second]] = True
        gaps[first] = gaps[:, second] = np.inf
    return records[paired]
