"""Finds each source's own image file."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from tfrecords_builder.cutouts.bands.siblings import one_for_each_image, plain_path
from tfrecords_builder.cutouts.cutting import Location, Place, files_in, source_pixel
from tfrecords_builder.cutouts.formats.image import Facts
from tfrecords_builder.cutouts.opening import NOTHING_GIVEN, image_stem, open_image
from tfrecords_builder.imaging.framing import Framing
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util.errors import InputError, UnusableImage

logger = logging.getLogger(__name__)

_FILES_TO_PROBE = 20
_UNREAD_IMAGE = re.compile(
    r"\.(avif|heic|heif|jp2|j2k|jxl|exr|hdr|tga|pcx|pbm|pnm|pfm|psd|xcf|svg|eps|dng|cr2|nef|xisf"
    r"|asdf|mat|img|(fits?|fts)\.(z|zip|zst)|(png|jpe?g|tiff?|npy)\.(gz|bz2|xz|zip))$",
    re.IGNORECASE,
)


def images_under(folder: Path) -> list[Path]:
    """Every image file below `folder`, in a fixed order, leaving out hidden files and folders.

    Images in formats that cannot be read are left out with a warning. One file stands for all the
    optical bands of an image.
    """
    found, unread, visited = [], [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        here = Path(parent)
        if (real := here.resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        for path in (here / name for name in sorted(names) if not name.startswith(".")):
            if image_stem(path) is not None:
                found.append(path)
            elif _UNREAD_IMAGE.search(path.name):
                unread.append(path)
    if unread:
        logger.warning(
            "Left out %d images whose format cannot be read, such as %s. Save them as FITS or PNG.",
            len(unread),
            unread[0],
        )
    return one_for_each_image(found)


class FileReader:
    """Reads the file that a source names or, given a `folder`, the one there named after it."""

    def __init__(self, folder: Path | None = None, given: Facts = NOTHING_GIVEN) -> None:
        if folder and not folder.is_dir():
            raise InputError(f"`images` {folder} is not a folder")
        self._folder = folder and folder.absolute()  # Workers may start in another folder.
        self._given = given

    def locate(self, sources: Sequence[Source], side: int | Framing) -> list[Location]:
        files = self._files_or_reasons(sources)
        uses = Counter(files)

        def location(source: Source, file: Path | str) -> Location:
            if isinstance(file, str):
                return file
            is_shared = uses[file] > 1 and source.stack_item is None
            return [Place(file, source.pixel, self._given_for(source), is_shared)]

        return list(map(location, sources, files, strict=True))

    def _files_or_reasons(self, sources: Sequence[Source]) -> list[Path | str]:
        if self._folder:
            return _match_by_name(sources, self._folder)
        if not any(source.file for source in sources):
            raise InputError(
                "the table has no file column; say where the images are, "
                "with `images`, `mosaic` or `survey`"
            )
        return [source.file.absolute() if source.file else "no file given" for source in sources]

    def _given_for(self, source: Source) -> Facts:
        """A source's own pixel scale and beam come before those given for all."""
        given = self._given
        if source.pixel_scale > 0:
            given = given._replace(pixel_scale=source.pixel_scale)
        if source.beam > 0:
            given = given._replace(beam=(source.beam, source.beam))
        return given

    def covers_any(self, sources: Sequence[Source]) -> bool:
        pairs = zip(sources, self._files_or_reasons(sources), strict=True)
        files = [(source, file) for source, file in pairs if isinstance(file, Path)]
        for source, file in files[:_FILES_TO_PROBE]:
            with suppress(UnusableImage, OSError), open_image(file, self._given) as image:
                source_pixel(source, image)
                if source.has_position and image.grid:
                    return True
        return False

    def input_files(self, locations: Iterable[Location]) -> set[Path]:
        return files_in(locations)


def _name_key(name: str) -> str:
    return re.sub(r"[\s_]+", "", name).casefold()


def _match_by_name(sources: Sequence[Source], folder: Path) -> list[Path | str]:
    """Match `file` or `id` against the names that are there, so an id is never used as a path."""
    names = [(source.file and image_stem(source.file)) or source.id for source in sources]
    wanted = set(map(_name_key, names))
    exact, loose = defaultdict(list), defaultdict(list)
    for path in images_under(folder):
        stem = image_stem(plain_path(path)) or ""
        for name in {stem, image_stem(path)}:
            exact[name].append(path)
        key = _name_key(stem)
        # A word may follow the id, as the label does in "4C 31.30_II.fits".
        loose[key if key in wanted else _name_key(re.sub(r"_[A-Za-z]\w*$", "", stem))].append(path)

    def match(source: Source, name: str) -> Path | str:
        paths = exact.get(name) or loose.get(_name_key(name), [])
        if len(paths) > 1 and source.file:
            tail = source.file.parts[-2:]
            paths = [path for path in paths if path.parts[-2:] == tail] or paths
        if len(paths) > 1:
            return "several images match: " + ", ".join(str(p.relative_to(folder)) for p in paths)
        return paths[0] if paths else f"no image is named after it in {folder.name}"

    return list(map(match, sources, names, strict=True))
