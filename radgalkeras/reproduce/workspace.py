"""The folder in which an experiment keeps what it has finished."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tfrecords_builder.build import build_records
from tfrecords_builder.records.manifest import MANIFEST
from tfrecords_builder.records.reader import Records, load_records
from tfrecords_builder.util.atomic import claimed, staged
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.result_folder import restore_if_killed


@contextmanager
def claim(mark: Path, settings: dict[str, Any]) -> Iterator[None]:
    """Go on alone, and only in an empty folder or in one where the same experiment was begun."""
    with claimed(mark):
        if not any(mark.parent.glob("[!.]*")):
            write(mark, json.dumps(settings))
        elif not (mark.exists() and json.loads(mark.read_bytes()) == settings):
            raise InputError(
                f"{mark.parent} holds other files, or a run with other settings; "
                "choose another folder"
            )
        yield


def write(path: Path, text: str) -> None:
    with staged(path) as temporary:
        temporary.write_text(text, "utf-8")


def records_in(folder: Path, table: str, **options: Any) -> Records:
    restore_if_killed(folder / MANIFEST)
    if (folder / MANIFEST).exists():
        return load_records(folder)
    return build_records(table, folder, **options)
