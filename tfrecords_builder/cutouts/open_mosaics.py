"""Keeps the last few mosaics open, since their sources come in many chunks."""

from pathlib import Path

from tfrecords_builder.cutouts.formats.fits_image import FitsImage

_KEPT = 8


class OpenMosaics:
    def __init__(self) -> None:
        self._open: dict[Path, FitsImage] = {}

    def __getitem__(self, path: Path) -> FitsImage:
        self._open[path] = image = self._open.pop(path, None) or FitsImage(path)
        if len(self._open) > _KEPT:
            self._open.pop(next(iter(self._open))).close()
        return image

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()
