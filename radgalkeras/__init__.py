"""Classify galaxies by shape with Keras 3 and TensorFlow."""

import ast
import importlib
import os
import platform
import sys
import warnings
from pathlib import Path
from typing import Any

# TensorFlow reads this once, as it is imported, and leaves its fast convolutions off on many
# processors that have them.
_port = sys.modules.get("tensorflow.python.util._pywrap_util_port")
if "TF_ENABLE_ONEDNN_OPTS" not in os.environ and platform.machine() in ("x86_64", "AMD64"):
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"
    if _port and not _port.IsMklEnabled():
        warnings.warn(
            "TensorFlow was imported with oneDNN off, so training on this CPU will be slower. "
            "Import radgalkeras before keras and tensorflow, or set TF_ENABLE_ONEDNN_OPTS=1.",
            stacklevel=2,
        )

# Names load on first use, because TensorFlow takes seconds to import. The stub beside this file
# says where each one lives, to editors and to us.
_STUB = ast.parse(Path(__file__).with_suffix(".pyi").read_text("utf-8"))
_HOMES = {name.name: line.module for line in _STUB.body for name in line.names}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'radgalkeras' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
