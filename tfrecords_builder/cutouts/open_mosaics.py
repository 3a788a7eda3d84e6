"""Keeps the last few wide images open, since their sources come in many chunks."""

from pathlib import Path

from tfrecords_builder.cutouts.formats.image import Facts, SkyImage
from tfrecords_builder.cutouts.opening import open_image

_KEPT = 8


class OpenMosaics:
    def __init__(self) -> None:
        self._open: dict[tuple[Path, Facts], SkyImage] = {}

    def get(self, path: Path, given: Facts) -> SkyImage:
        """The image, which stays open until several others have been asked for."""
        image = self._open.pop((path, given), None) or open_image(path, given)
        self._open[path, given] = image
        if len(self._open) > _KEPT:
            longest_unused = next(iter(self._open))
            self._open.pop(longest_unused).close()
        return image

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()
