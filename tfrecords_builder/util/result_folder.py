"""A result of several files, in a folder that may also hold the user's own."""

import dataclasses
import json
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from tfrecords_builder.util import atomic
from tfrecords_builder.util.errors import InputError

_ARRIVING = "arriving.json"  # It exists only while files change places.


@dataclasses.dataclass(frozen=True)
class ResultFolder:
    """Replaces an earlier result as a whole, and touches nothing else in the folder.

    Attributes:
        path: The folder.
        names: Files that the new result is sure to have. The first marks a whole result: it
            leaves first and arrives last.
        list_earlier: Given the folder, names the files of an earlier result in it.
    """

    path: Path
    names: Sequence[str]
    list_earlier: Callable[[Path], Iterable[str]]

    def earlier_files(self) -> list[Path]:
        """The files that a new result would replace or remove."""
        paths = {self.path / Path(name).name for name in self.list_earlier(self.path)}
        return sorted(filter(Path.is_file, paths), key=self._mark_first)

    @contextmanager
    def staged(self, overwrite: bool) -> Iterator[Path]:
        """Yield an empty folder, whose files become the result if the block succeeds.

        Raises:
            InputError: Another run is writing here, there is an earlier result and `overwrite` is
                false, or one of the user's own files is in the way.
        """
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file; give a folder")
        was_there, mark = self.path.exists(), self.path / self.names[0]
        try:
            with atomic.naming_full_disk(self.path), atomic.claimed(mark):
                _put_back(mark)
                if (earlier := self.earlier_files()) and not overwrite:
                    raise InputError(
                        f"{earlier[0]} already exists; "
                        "choose another folder or pass `overwrite=True`"
                    )
                self._refuse_own_files(self.names, earlier)
                staging = atomic.staging_of(mark)
                try:
                    (staging / "new").mkdir(parents=True)
                    yield staging / "new"
                    self._swap(staging)
                finally:
                    _put_back(mark)
        finally:
            if not was_there:
                with suppress(OSError):  # Only an empty folder goes.
                    self.path.rmdir()

    def _swap(self, staging: Path) -> None:
        earlier = self.earlier_files()
        arriving = sorted((staging / "new").iterdir(), key=self._mark_first, reverse=True)
        names = [path.name for path in arriving]
        self._refuse_own_files(names, earlier)
        atomic.sync_content(staging)
        (staging / "old").mkdir()
        with atomic.staged(staging / _ARRIVING) as temporary:
            temporary.write_text(json.dumps(names), "utf-8")
        for path in earlier:
            path.replace(staging / "old" / path.name)
        for path in arriving:
            path.replace(self.path / path.name)
        atomic.sync_listing(self.path)
        (staging / _ARRIVING).unlink()
        atomic.sync_listing(staging)

    def _refuse_own_files(self, names: Iterable[str], earlier: Iterable[Path]) -> None:
        for name in sorted(set(names) - {path.name for path in earlier}):
            if (self.path / name).exists(follow_symlinks=False):
                raise InputError(
                    f"{self.path / name} is in the way, and is no part of an earlier result; "
                    "move it, or choose another folder"
                )

    def _mark_first(self, path: Path) -> tuple[bool, str]:
        return path.name != self.names[0], path.name


def restore_if_killed(mark: Path) -> None:
    """Make a result whole before it is read, if a run was killed as it replaced the files.

    `mark` is the file that marks a whole result.
    """
    if (atomic.staging_of(mark) / _ARRIVING).exists():
        with atomic.claimed(mark, wait=True):  # A run that is alive is about to finish.
            _put_back(mark)


def _put_back(mark: Path) -> None:
    """Undo an unfinished swap and clear the staging. This too may be killed and begun again."""
    folder, staging = mark.parent, atomic.staging_of(mark)
    leads_elsewhere = any(path.is_symlink() for path in (staging, staging / "old", staging / "new"))
    if (staging / _ARRIVING).exists() and not leads_elsewhere:
        for name in reversed(json.loads((staging / _ARRIVING).read_bytes())):
            arrived, origin = folder / Path(name).name, staging / "new" / Path(name).name
            if arrived.exists() and not origin.exists():
                arrived.replace(origin)
        for path in sorted((staging / "old").iterdir(), key=lambda path: path.name == mark.name):
            path.replace(folder / path.name)
        atomic.sync_listing(folder)
        (staging / _ARRIVING).unlink()
    shutil.rmtree(staging, ignore_errors=True)
