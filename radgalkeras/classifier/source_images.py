"""Records and bare arrays, as the images that a classifier takes."""

from collections.abc import Iterable, Iterator
from itertools import repeat

import numpy as np

from tfrecords_builder.cutouts.blanks import with_true_blanks
from tfrecords_builder.imaging.centring import with_even_sides
from tfrecords_builder.imaging.framing import SourceImage
from tfrecords_builder.records.reader import Records
from tfrecords_builder.util.errors import InputError

_FEWEST_PIXELS = 4


def source_images(records: Records) -> Iterator[SourceImage]:
    """Each stored image, with what the records know of it."""
    noise = records.clip_noise.tolist()
    scales, beams, sizes = (records.index[key].tolist() for key in ("pixel_scale", "beam", "size"))
    return map(SourceImage, records.iter_whole_images(), noise, scales, beams, sizes, strict=True)


def describe_arrays(
    images: Iterable[np.ndarray], noise: Iterable[float] | None, pixel_scale: float, beam: float
) -> Iterator[SourceImage]:
    """Each array, with what was given to `Classifier.classify`.

    Raises:
        InputError: An array has not the shape of an image.
    """
    levels = repeat(None) if noise is None else noise
    for image, level in zip(map(np.atleast_3d, images), levels, strict=noise is not None):
        if min(image.shape[:2]) < _FEWEST_PIXELS or image.shape[2:] not in ((1,), (3,)):
            raise InputError(
                f"an image has the shape {image.shape}; give a list or array of images, each "
                "(height, width) or (height, width, 1 or 3), even for one source"
            )
        image = with_even_sides(image)
        if image.shape[2] == 1:
            image = with_true_blanks(np.asarray(image, np.float32))
        yield SourceImage(image, level, pixel_scale, (beam, beam))
