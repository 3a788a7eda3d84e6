"""Finds the wide images that cover each source."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from tfrecords_builder.cutouts.cutting import Location, Place, is_inside, is_picture
from tfrecords_builder.cutouts.files import images_under
from tfrecords_builder.cutouts.formats.fits_image import FitsImage
from tfrecords_builder.imaging import sky
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util.errors import InputError, UnusableImage

_WIDE_FIELD_ARCSEC = 20 * 3600  # Beyond this a projection's pixels no longer bound its reach.


class MosaicReader:
    """Offers every mosaic that holds a source, the one centred nearest to it first."""

    def __init__(self, paths: Sequence[Path]) -> None:
        found = (images_under(path) if path.is_dir() else [path] for path in paths)
        self._files = sorted(
            {file.absolute() for files in found for file in files if not is_picture(file)}
        )
        if not self._files:
            raise InputError(f"`mosaic` {paths[0]} holds no FITS image")

    def locate(self, sources: Sequence[Source], side: int) -> list[Location]:
        positions = np.array([(source.ra, source.dec) for source in sources])
        known = np.flatnonzero(sky.is_known(positions))
        if not known.size:
            raise InputError("`mosaic` needs a table with positions, such as ra and dec columns")
        tree = KDTree(sky.unit_vectors(positions[known]))
        offers: list[list[tuple[float, Place]]] = [[] for _ in sources]
        for file in self._files:
            try:
                with FitsImage(file) as mosaic:
                    rows = known[_within_reach(mosaic, tree)]
                    x, y = mosaic.header.pixel_at(*positions[rows].T)
            except UnusableImage as error:
                raise InputError(f"cannot use the mosaic {file}: {error}") from None
            inside = is_inside(x, y, mosaic.shape)
            off_centre = np.hypot(x / mosaic.shape[1] - 0.5, y / mosaic.shape[0] - 0.5)
            found = (values[inside].tolist() for values in (rows, off_centre, x, y))
            for row, distance, *pixel in zip(*found, strict=True):
                offers[row].append((distance, Place(file, (pixel[0], pixel[1]))))
        return [
            [place for _, place in sorted(offer)]
            or ("off the mosaic" if source.has_position else "no position")
            for source, offer in zip(sources, offers, strict=True)
        ]

    def covers_any(self, sources: Sequence[Source]) -> bool:
        return not all(isinstance(location, str) for location in self.locate(sources, 0))


def _within_reach(mosaic: FitsImage, tree: KDTree) -> np.ndarray:
    """The sources worth projecting, so that many mosaics do not each cost the whole catalogue."""
    if not mosaic.header.has_wcs:
        raise UnusableImage("it has no celestial WCS")
    reach = math.hypot(*mosaic.shape) * mosaic.pixel_scale  # Twice its half diagonal.
    if reach > _WIDE_FIELD_ARCSEC or np.isnan(mosaic.centre).any():
        return np.arange(tree.n)
    centre = sky.unit_vectors(np.array(mosaic.centre))
    return np.array(tree.query_ball_point(centre, sky.chord(reach)), int)
