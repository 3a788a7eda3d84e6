"""The one interface behind which files, mosaics and services stand."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, TypedDict

from tfrecords_builder.cutouts.cutting import Location
from tfrecords_builder.cutouts.files import FileReader
from tfrecords_builder.cutouts.mosaics import MosaicReader
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArg, PathArgs, as_list


class ImageOptions(TypedDict, total=False):
    """Where the sources' pixels are. By default they are in the files that the input names.

    Attributes:
        images: A folder whose images are named after the sources.
        mosaic: Wide FITS images, or folders of them, to cut the sources from.
        survey: A survey to download the cutouts from.
    """

    images: PathArg | None
    mosaic: PathArgs | None
    survey: str | None


class CutoutReader(Protocol):
    def locate(self, sources: Sequence[Source], side: int) -> list[Location]:
        """Find, or fetch, the pixels within `side` of each source, for `read_cutouts`."""

    def covers_any(self, sources: Sequence[Source]) -> bool:
        """Whether local images show that any of these positions is right."""


def choose_reader(options: ImageOptions) -> CutoutReader:
    images, mosaic, survey = options.get("images"), options.get("mosaic"), options.get("survey")
    if sum(map(bool, (images, mosaic, survey))) > 1:
        raise InputError("give only one of `images`, `mosaic` and `survey`")
    if mosaic:
        return MosaicReader([Path(path) for path in as_list(mosaic)])
    if survey:
        from tfrecords_builder.cutouts.survey_reader import SurveyReader  # HTTP is slow to import.

        return SurveyReader(survey)
    return FileReader(Path(images) if images else None)
