"""Where downloads and unpacked data sets are kept."""

import os
from pathlib import Path

import platformdirs


def cache_folder(*parts: str) -> Path:
    root = os.environ.get("RADGALKERAS_CACHE") or platformdirs.user_cache_dir("radgalkeras")
    folder = Path(root, *parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder
