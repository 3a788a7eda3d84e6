"""Finds each source's own image file."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from tfrecords_builder.cutouts.cutting import Location, Place, image_stem, source_pixel
from tfrecords_builder.cutouts.formats.fits_image import FitsImage
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util.errors import InputError, UnusableImage

_FILES_TO_PROBE = 20


def images_under(folder: Path) -> list[Path]:
    """Every image below `folder`, in a fixed order, leaving out hidden files and folders."""
    found, visited = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        if (real := here.resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        paths = (here / name for name in sorted(names) if not name.startswith("."))
        found += [path for path in paths if image_stem(path) is not None]
    return found


class FileReader:
    """Reads the file that a source names or, given a `folder`, the one there named after it."""

    def __init__(self, folder: Path | None = None) -> None:
        if folder and not folder.is_dir():
            raise InputError(f"`images` {folder} is not a folder")
        self._folder = folder and folder.absolute()  # Workers may start in another folder.

    def locate(self, sources: Sequence[Source], side: int) -> list[Location]:
        if self._folder:
            return _match_by_name(sources, self._folder)
        if not any(source.file for source in sources):
            raise InputError(
                "the table has no file column; say where the images are, "
                "with `images`, `mosaic` or `survey`"
            )
        files = (source.file for source in sources)
        return [[Place(file.absolute())] if file else "no file given" for file in files]

    def covers_any(self, sources: Sequence[Source]) -> bool:
        located = zip(sources, self.locate(sources, 0), strict=True)
        files = [(source, at[0].file) for source, at in located if not isinstance(at, str)]
        for source, file in files[:_FILES_TO_PROBE]:
            with suppress(UnusableImage, OSError), FitsImage(file) as image:
                source_pixel(source, image)
                if source.has_position and image.header.has_wcs:
                    return True
        return False


def _name_key(name: str) -> str:
    return re.sub(r"[\s_]+", "", name).casefold()


def _match_by_name(sources: Sequence[Source], folder: Path) -> list[Location]:
    """Match `file` or `id` against the names that are there, so an id is never used as a path."""
    names = [(source.file and image_stem(source.file)) or source.id for source in sources]
    wanted = set(map(_name_key, names))
    exact, loose = defaultdict(list), defaultdict(list)
    for path in images_under(folder):
        stem = image_stem(path) or ""
        exact[stem].append(path)
        key = _name_key(stem)
        # A word may follow the id, as the label does in "4C 31.30_II.fits".
        loose[key if key in wanted else _name_key(re.sub(r"_[A-Za-z]\w*$", "", stem))].append(path)

    def match(source: Source, name: str) -> Location:
        paths = exact.get(name) or loose.get(_name_key(name), [])
        if len(paths) > 1 and source.file:
            tail = source.file.parts[-2:]
            paths = [path for path in paths if path.parts[-2:] == tail] or paths
        if len(paths) > 1:
            return "several images match: " + ", ".join(str(p.relative_to(folder)) for p in paths)
        return [Place(paths[0])] if paths else f"no image is named after it in {folder.name}"

    return list(map(match, sources, names, strict=True))
