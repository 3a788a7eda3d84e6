"""Keywords that several public functions share, and hand on together."""

from collections.abc import Mapping
from typing import Any


def split_options(options: Mapping[str, Any], *groups: type) -> list[Any]:
    """The `options` that belong to each of these `TypedDict` classes."""
    names = [group.__annotations__ for group in groups]
    for name in options:
        if not any(name in known for known in names):
            raise TypeError(f"got an unexpected keyword argument {name!r}")
    return [{name: options[name] for name in known if name in options} for known in names]
