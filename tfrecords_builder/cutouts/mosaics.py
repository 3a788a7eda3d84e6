"""Finds the wide images that cover each source."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from tfrecords_builder.cutouts.bands.siblings import one_for_each_image, with_siblings
from tfrecords_builder.cutouts.cutting import Location, Place, is_inside
from tfrecords_builder.cutouts.files import images_under
from tfrecords_builder.cutouts.formats.image import Facts, SkyImage
from tfrecords_builder.cutouts.opening import NOTHING_GIVEN, is_fits, open_image
from tfrecords_builder.imaging import sky
from tfrecords_builder.imaging.framing import Framing
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util.errors import InputError, UnusableImage

_WIDE_FIELD_ARCSEC = 20 * 3600  # Beyond this a projection's pixels no longer bound its reach.


class MosaicReader:
    """Offers every mosaic that holds a source, the one centred nearest to it first."""

    def __init__(self, paths: Sequence[Path], given: Facts = NOTHING_GIVEN) -> None:
        found = (images_under(path) if path.is_dir() else [path] for path in paths)
        self._files = one_for_each_image(
            sorted({file.absolute() for each in found for file in each if is_fits(file)})
        )
        self._given = given
        if not self._files:
            raise InputError(f"`mosaic` {paths[0]} holds no FITS image")

    def locate(self, sources: Sequence[Source], side: int | Framing) -> list[Location]:
        positions = np.array([(source.ra, source.dec) for source in sources])
        known = np.flatnonzero(sky.is_known(positions))
        if not known.size:
            raise InputError("`mosaic` needs a table with positions, such as ra and dec columns")
        tree = KDTree(sky.unit_vectors(positions[known]))
        offers: list[list[tuple[float, Place]]] = [[] for _ in sources]
        for file in self._files:
            try:
                with open_image(file, self._given) as mosaic:
                    if not mosaic.grid:
                        raise UnusableImage("it has no celestial WCS with a position and a scale")
                    rows = known[_within_reach(mosaic, tree)]
                    x, y = mosaic.grid.pixel_at(*positions[rows].T)
                    inside = is_inside(x, y, mosaic.shape)
                    if not inside.any():
                        continue
                    # Handed on, so that a beam that must be measured is measured once.
                    given = self._given._replace(beam=mosaic.beam)
            except UnusableImage as error:
                raise InputError(f"cannot use the mosaic {file}: {error}") from None
            off_centre = np.hypot(x / mosaic.shape[1] - 0.5, y / mosaic.shape[0] - 0.5)
            found = (values[inside].tolist() for values in (rows, off_centre, x, y))
            for row, distance, column, line in zip(*found, strict=True):
                offers[row].append((distance, Place(file, (column, line), given, is_shared=True)))
        return list(map(_nearest_first, sources, offers, strict=True))

    def covers_any(self, sources: Sequence[Source]) -> bool:
        return not all(isinstance(location, str) for location in self.locate(sources, 0))

    def input_files(self, locations: Iterable[Location]) -> set[Path]:
        return with_siblings(self._files)


def _nearest_first(source: Source, offers: list[tuple[float, Place]]) -> Location:
    if not offers:
        return "off the mosaic" if source.has_position else "no position"
    return [place for _, place in sorted(offers)]


def _within_reach(mosaic: SkyImage, tree: KDTree) -> np.ndarray:
    """The sources worth projecting, so that many mosaics do not each cost the whole catalogue."""
    reach = math.hypot(*mosaic.shape) * mosaic.pixel_scale  # Twice its half diagonal.
    if reach > _WIDE_FIELD_ARCSEC or np.isnan(mosaic.centre).any():
        return np.arange(tree.n)
    centre = sky.unit_vectors(np.array(mosaic.centre))
    return np.array(tree.query_ball_point(centre, sky.chord(reach)), int)
