"""The one interface behind which files, mosaics and services stand."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol, TypedDict

from tfrecords_builder.cutouts.cutting import Location
from tfrecords_builder.cutouts.files import FileReader
from tfrecords_builder.cutouts.mosaics import MosaicReader
from tfrecords_builder.cutouts.opening import given_facts
from tfrecords_builder.imaging.framing import Framing
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArg, PathArgs, as_list


class ImageOptions(TypedDict, total=False):
    """Where the sources' pixels are. By default they are in the files that the input names.

    Attributes:
        images: A folder whose images are named after the sources.
        mosaic: Wide FITS images, or folders of them, to cut the sources from.
        survey: A survey to download the cutouts from.
        pixel_scale: The side of a pixel, in arcseconds, for images that do not state it.
        beam: The beam's FWHM, in arcseconds, for images that do not state it.
        bands: The optical band of each plane, such as "gri", for cubes that do not state them.
        zero_point: The AB magnitude of a pixel of value 1, for optical images that do not state
            their flux. It is one number, or one each for g, r and i.
    """

    images: PathArg | None
    mosaic: PathArgs | None
    survey: str | None
    pixel_scale: float | None
    beam: float | None
    bands: str | None
    zero_point: float | Sequence[float] | None


class CutoutReader(Protocol):
    def locate(self, sources: Sequence[Source], side: int | Framing) -> list[Location]:
        """Find, or fetch, the pixels that `read_cutouts` will need with the same `side`."""

    def covers_any(self, sources: Sequence[Source]) -> bool:
        """Whether local images show that any of these positions is right."""

    def input_files(self, locations: Iterable[Location]) -> set[Path]:
        """The image files that are inputs, given what `locate` found. None may be written over."""


def choose_reader(options: ImageOptions) -> CutoutReader:
    """The reader that the options ask for.

    Raises:
        InputError: They name two places for the images, or one that cannot be used.
    """
    optics = options.get("bands"), options.get("zero_point")
    given = given_facts(options.get("pixel_scale"), options.get("beam"), *optics)
    images, mosaic, survey = options.get("images"), options.get("mosaic"), options.get("survey")
    if sum(map(bool, (images, mosaic, survey))) > 1:
        raise InputError("give only one of `images`, `mosaic` and `survey`")
    if mosaic:
        return MosaicReader([Path(path) for path in as_list(mosaic)], given)
    if survey:
        from tfrecords_builder.cutouts.survey_reader import SurveyReader  # HTTP is slow to import.

        return SurveyReader(survey, given)
    return FileReader(Path(images) if images else None, given)
