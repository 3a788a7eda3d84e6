"""The one interface behind which files, mosaics and services stand."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from tfrecords_builder.cutouts.cutout import Location
from tfrecords_builder.cutouts.files import FileReader
from tfrecords_builder.cutouts.mosaics import MosaicReader
from tfrecords_builder.errors import InputError
from tfrecords_builder.paths import PathArg, PathArgs, as_list
from tfrecords_builder.source import Source


class CutoutReader(Protocol):
    def locate(self, sources: Sequence[Source], side: int) -> list[Location]:
        """Find, or fetch, the pixels within `side` of each source, for `read_cutouts`."""

    def covers_any(self, sources: Sequence[Source]) -> bool:
        """Whether local images show that any of these positions is right."""


def choose_reader(
    images: PathArg | None, mosaic: PathArgs | None, survey: str | None
) -> CutoutReader:
    if sum(map(bool, (images, mosaic, survey))) > 1:
        raise InputError("give only one of --images, --mosaic and --survey")
    if mosaic:
        return MosaicReader([Path(path) for path in as_list(mosaic)])
    if survey:
        from tfrecords_builder.cutouts.survey_reader import SurveyReader  # HTTP is slow to import.

        return SurveyReader(survey)
    return FileReader(Path(images) if images else None)
