"""Decides which islands make one galaxy."""

import numpy as np
from scipy import ndimage

from tfrecords_builder.finding.field import Field
from tfrecords_builder.finding.islands import Islands


def join_islands(field: Field, islands: Islands) -> np.ndarray:
    """The number of each island's galaxy. Islands within about a beam of each other are one."""
    is_emission = np.zeros(field.pixels.shape, bool)
    is_emission[islands.y, islands.x] = True
    groups, _ = ndimage.label(ndimage.maximum_filter(is_emission, round(field.beam.width) + 1))
    x, y = islands.peaks.T
    return np.unique(groups[y, x], return_inverse=True)[1]
