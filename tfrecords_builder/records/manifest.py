"""What a records folder says about itself."""

import dataclasses
import json
from pathlib import Path
from typing import Self

from tfrecords_builder.records.example import PixelFormat
from tfrecords_builder.util.errors import InputError

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
INDEX = "index.npz"
ARRAYS = "arrays.npz"
SHEET = "contact_sheet.png"


@dataclasses.dataclass(frozen=True)
class Manifest:
    """The content of `manifest.json`; docs/records.md describes each field."""

    classes: list[str]
    pixels: PixelFormat
    field: int
    side: int
    channels: int
    survey: str | None
    pixel_scale: float | None
    beam: list[float] | None
    seed: int
    separation: float
    counts: dict[str, dict[str, int]]
    shards: dict[str, int]
    skipped: list[dict[str, str]]
    format_version: int = FORMAT_VERSION

    def write(self, folder: Path) -> None:
        (folder / MANIFEST).write_text(json.dumps(dataclasses.asdict(self), indent=1), "utf-8")

    @classmethod
    def read(cls, folder: Path) -> Self:
        path = folder / MANIFEST
        if not path.is_file():
            raise InputError(
                f"{folder} holds no records (it has no {MANIFEST}); make them with `build_records`"
            )
        try:
            content = json.loads(path.read_bytes())
            if (version := content["format_version"]) <= FORMAT_VERSION:
                return cls(**content)
        except ValueError, KeyError, TypeError:
            raise damaged(path) from None
        raise InputError(
            f"{folder} is in records format {version}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade radgalkeras"
        )


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is missing or damaged; copy the records again, or rebuild them")
