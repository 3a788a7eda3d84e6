"""Writes that appear whole or not at all, and replace nothing unasked."""

import errno
import glob
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tfrecords_builder.util.errors import InputError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Fail before the work starts if `path` could not be written at its end."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file name")
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists; choose another name or pass `overwrite=True`")


def refuse_replacing_inputs(result: Path, inputs: Iterable[Path]) -> None:
    """Fail if `result` is one of the `inputs`, under any name. Overwriting never allows that."""
    if not result.exists():
        return
    for path in inputs:
        if path.exists() and path.samefile(result):
            raise InputError(f"{result} is also an input; choose another name for the result")


@contextmanager
def naming_full_disk(result: Path) -> Iterator[None]:
    """A failed write names a temporary file, or none. Name the result instead."""
    try:
        yield
    except OSError as error:
        if error.errno not in _NO_ROOM:
            raise
        advice = f"{os.strerror(error.errno)}; make room, or write elsewhere"
        raise OSError(error.errno, advice, str(result)) from None


@contextmanager
def _staging(folder: Path, name: str, result: Path) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    prefix = f".{name}.partial-"
    for left_by_killed_run in folder.glob(f"{glob.escape(prefix)}*"):
        shutil.rmtree(left_by_killed_run, ignore_errors=True)
    with naming_full_disk(result), tempfile.TemporaryDirectory(None, prefix, folder) as staging:
        yield Path(staging)


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` if the block succeeds."""
    with _staging(path.parent, path.name, path) as staging:
        yield staging / path.name
        (staging / path.name).replace(path)


@contextmanager
def staged_files(folder: Path, owned: Sequence[str], overwrite: bool) -> Iterator[Path]:
    """Yield an empty folder, whose content moves into `folder` if the block succeeds.

    `owned` holds the glob patterns of an earlier result, which is replaced as a whole. Anything
    else in `folder` is left alone. The first pattern names the file that marks a whole result:
    it leaves first and arrives last.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; give a folder")
    earlier = [path for pattern in owned for path in sorted(folder.glob(pattern))]
    if earlier and not overwrite:
        raise InputError(
            f"{earlier[0]} already exists; choose another folder or pass `overwrite=True`"
        )
    was_there = folder.exists()
    try:
        with _staging(folder, owned[0], folder) as staging:
            new = staging / "new"
            new.mkdir()
            yield new
            arriving = sorted(new.iterdir(), key=lambda path: path.name == owned[0])
            _move_all(
                [(path, staging / f"old-{path.name}") for path in earlier]
                + [(path, folder / path.name) for path in arriving]
            )
    finally:
        if not was_there and folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    done = []
    try:
        for source, target in moves:
            done.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(done):
            if not source.exists():
                target.replace(source)
        raise
