"""Downloads each source's cutout from a survey, once."""

import hashlib
import logging
import time
from collections.abc import Sequence
from pathlib import Path

from tfrecords_builder.cutouts.cutting import Location, Place
from tfrecords_builder.cutouts.downloads import download_all, save_image
from tfrecords_builder.cutouts.services import Hips2Fits, SkyView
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
    def __init__(self, name: str) -> None:
        self._survey = find_survey(name)
        if not self._survey.service:
            raise InputError(f"{self._survey.name} cannot be downloaded; cut it with `mosaic`")
        self._service = (SkyView if self._survey.service == "skyview" else Hips2Fits)(self._survey)

    def locate(self, sources: Sequence[Source], side: int) -> list[Location]:
        if not any(source.has_position for source in sources):
            raise InputError("`survey` needs a table with positions, such as ra and dec columns")
        survey = self._survey
        server = hashlib.sha256(self._service.url.encode()).hexdigest()[:8]
        folder = cache_folder("cutouts", f"{survey_key(survey.name)}-{side}-{server}")
        suffix = "png" if survey.colour else "fits"
        paths = [folder / f"{s.dec:+.0f}" / f"{s.ra:.6f}{s.dec:+.6f}.{suffix}" for s in sources]
        missing = {
            path: _Download(self._service, source, side, path)
            for source, path in zip(sources, paths, strict=True)
            if source.has_position and not (path.exists() or _is_uncovered(path))
        }
        failures = download_all(missing, f"{survey.name} cutouts")
        if failures:
            logger.warning("%d downloads failed; run the command again to retry.", len(failures))

        def location(source: Source, path: Path) -> Location:
            if not source.has_position:
                return "no position"
            if path.exists():
                return [Place(path, survey=survey)]
            return failures.get(path, f"no {survey.name} coverage")

        return list(map(location, sources, paths, strict=True))

    def covers_any(self, sources: Sequence[Source]) -> bool:
        return False


class _Download:
    def __init__(self, service: SkyView | Hips2Fits, source: Source, side: int, path: Path) -> None:
        self._service, self._source, self._side, self._path = service, source, side, path
        self._misses = 0

    def __call__(self) -> None:
        try:
            save_image(
                self._service.fetch(self._source.ra, self._source.dec, self._side), self._path
            )
        except web.NotFound:
            self._misses += 1
            if self._misses < _MISSES_FOR_NO_COVERAGE:
                raise
            self._path.parent.mkdir(exist_ok=True)
            _marker(self._path).touch()


def _marker(path: Path) -> Path:
    return path.with_suffix(".uncovered")


def _is_uncovered(path: Path) -> bool:
    marker = _marker(path)
    return marker.exists() and time.time() - marker.stat().st_mtime < _NO_COVERAGE_SECONDS
