"""Writes that appear whole or not at all, one run at a time, and replace nothing unasked."""

import errno
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tfrecords_builder.util.errors import InputError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class DiskFull(OSError):
    """There was no room for the result that `filename` names."""


def refuse_existing(path: Path, overwrite: bool) -> None:
    """Fail before the work starts if `path` could not be written at its end."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file name")
    if path.exists() and not overwrite:
        raise InputError(f"{path} already exists; choose another name or pass `overwrite=True`")


def refuse_replacing_inputs(results: Path | Iterable[Path], inputs: Iterable[Path]) -> None:
    """Fail if a result is one of the `inputs`, under any name. Overwriting never allows that."""
    results = [results] if isinstance(results, Path) else results
    at_risk = {_identity(result): result for result in results if result.exists()}
    if not at_risk:
        return
    for path in inputs:
        if path.exists() and (result := at_risk.get(_identity(path))):
            raise InputError(f"{result} is also an input; choose another name for the result")


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino


@contextmanager
def naming_full_disk(result: Path) -> Iterator[None]:
    """A failed write names a temporary file, or none. Name the result instead."""
    try:
        yield
    except OSError as error:
        is_elsewhere = isinstance(error, DiskFull) and result not in Path(error.filename).parents
        if error.errno not in _NO_ROOM or is_elsewhere:
            raise
        advice = f"{os.strerror(error.errno)}; make room, or write elsewhere"
        raise DiskFull(error.errno, advice, str(result)) from None


@contextmanager
def claimed(path: Path, *, wait: bool = False) -> Iterator[None]:
    """Keep other runs from writing `path` until the block ends. Claims of one thread may nest.

    The system ends the claim of a run that is killed. Check whether `path` exists inside the
    block, where the answer cannot change.

    Raises:
        InputError: Another run has claimed it, and `wait` is false.
    """
    from filelock import FileLock, Timeout  # Slow to import.

    lock_file = path.parent.resolve() / f".{path.name}.lock"
    lock = FileLock(lock_file, is_singleton=True)
    try:
        with naming_full_disk(path):
            lock.acquire(blocking=wait)
    except Timeout:
        raise InputError(
            f"another run is writing {path}; wait for it to end, or write elsewhere"
        ) from None
    except PermissionError as error:
        raise PermissionError(error.errno, error.strerror, str(path)) from None
    try:
        yield
    finally:
        if lock.lock_counter == 1:
            with suppress(OSError):  # Windows keeps an open file, and filelock removes it there.
                lock_file.unlink()
        lock.release()


def staging_of(path: Path) -> Path:
    """The hidden folder in which the next version of `path` is made."""
    return path.with_name(f".{path.name}.partial")


def sync_listing(folder: Path) -> None:
    """Put on the disk which files `folder` holds, so that a rename outlasts a power cut."""
    if os.name == "posix":  # Windows cannot open a folder, and logs its renames itself.
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def sync_content(folder: Path) -> None:
    """Put all that is under `folder` on the disk. A network's full disk may only show here."""
    for parent, _, names in folder.walk():
        for name in names:
            with (parent / name).open("r+b") as file:
                os.fsync(file)
        sync_listing(parent)


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` if the block succeeds.

    Two writers of one `path` take turns.
    """
    staging = staging_of(path)
    with claimed(path, wait=True), naming_full_disk(path):
        shutil.rmtree(staging, ignore_errors=True)  # A killed run's.
        try:
            staging.mkdir()
            yield staging / path.name
            sync_content(staging)
            (staging / path.name).replace(path)
            sync_listing(path.parent)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
