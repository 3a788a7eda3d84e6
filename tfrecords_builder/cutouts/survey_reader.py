"""Downloads each source's cutout from a survey, once."""

import hashlib
import logging
import math
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from tfrecords_builder.cutouts.cutting import Location, Place, files_in, side_to_read
from tfrecords_builder.cutouts.downloads import download_all, save_image
from tfrecords_builder.cutouts.formats.image import UNKNOWN_BEAM, Facts
from tfrecords_builder.cutouts.opening import NOTHING_GIVEN
from tfrecords_builder.cutouts.services import Hips2Fits, SkyView
from tfrecords_builder.imaging.framing import Framing
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.imaging.surveys import find_survey, survey_key
from tfrecords_builder.util import web
from tfrecords_builder.util.cache import cache_folder
from tfrecords_builder.util.errors import InputError

logger = logging.getLogger(__name__)

# Uncovered sky and a passing fault both come as a dead link or a blank image. It takes several
# fresh queries to tell them apart, and even then the verdict is checked again another day.
_MISSES_FOR_NO_COVERAGE = 5
_NO_COVERAGE_SECONDS = 24 * 3600


class SurveyReader:
    def __init__(self, name: str, given: Facts = NOTHING_GIVEN) -> None:
        self._survey = survey = find_survey(name)
        if not survey.service:
            raise InputError(f"{survey.name} cannot be downloaded; cut it with `mosaic`")
        self._service = (SkyView if survey.service == "skyview" else Hips2Fits)(survey)
        pixel_scale = survey.pixel_scale or given.pixel_scale
        self._given = Facts(pixel_scale, given.beam, survey=survey.name)

    def locate(self, sources: Sequence[Source], side: int | Framing) -> list[Location]:
        if not any(source.has_position for source in sources):
            raise InputError("`survey` needs a table with positions, such as ra and dec columns")
        cache = cache_folder("cutouts")
        downloads = [
            self._download(source, side, cache) if source.has_position else None
            for source in sources
        ]
        missing = {each.path: each for each in downloads if each and not each.is_settled()}
        failures = download_all(missing, f"{self._survey.name} cutouts")
        if failures:
            logger.warning("%d downloads failed; run the command again to retry.", len(failures))

        def location(download: _Download | None) -> Location:
            if download is None:
                return "no position"
            if download.path.exists():
                return [Place(download.path, given=self._given)]
            return failures.get(download.path, f"no {self._survey.name} coverage")

        return list(map(location, downloads))

    def _download(self, source: Source, side: int | Framing, cache: Path) -> _Download:
        survey = self._survey
        beam = self._given.beam or survey.beam_at(source.dec) or UNKNOWN_BEAM
        side = side_to_read(side, source, self._given.pixel_scale or math.nan, beam)
        width = self._service.width_for(side)
        server = hashlib.sha256(self._service.url.encode()).hexdigest()[:8]
        folder = cache / f"{survey_key(survey.name)}-{width}-{server}" / f"{source.dec:+.0f}"
        name = f"{source.ra:.6f}{source.dec:+.6f}.{'png' if survey.colour else 'fits'}"
        return _Download(self._service, source, width, folder / name)

    def covers_any(self, sources: Sequence[Source]) -> bool:
        return False

    def input_files(self, locations: Iterable[Location]) -> set[Path]:
        return files_in(locations)


class _Download:
    """Each call is one attempt to fetch a cutout into `path`."""

    def __init__(
        self, service: SkyView | Hips2Fits, source: Source, width: int, path: Path
    ) -> None:
        self._service, self._source, self._width, self.path = service, source, width, path
        self._misses = 0

    @property
    def _no_coverage_marker(self) -> Path:
        return self.path.with_suffix(".uncovered")

    def is_settled(self) -> bool:
        """Whether the cutout is in the cache, or was lately found not to exist."""
        if self.path.exists():
            return True
        marker = self._no_coverage_marker
        return marker.exists() and time.time() - marker.stat().st_mtime < _NO_COVERAGE_SECONDS

    def __call__(self) -> None:
        try:
            content = self._service.fetch(self._source.ra, self._source.dec, self._width)
            save_image(content, self.path)
        except web.NotFound:
            self._misses += 1
            if self._misses < _MISSES_FOR_NO_COVERAGE:
                raise
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._no_coverage_marker.touch()
