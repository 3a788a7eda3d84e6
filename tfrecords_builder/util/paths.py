"""Paths as users pass them: text or `Path`, and one or several."""

from collections.abc import Sequence
from os import PathLike

PathArg = str | PathLike[str]
PathArgs = PathArg | Sequence[PathArg]


def as_list(paths: PathArgs | None) -> list[PathArg]:
    return [paths] if isinstance(paths, str | PathLike) else list(paths or [])
