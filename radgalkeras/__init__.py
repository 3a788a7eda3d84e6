"""Classify galaxies by shape with Keras 3 and TensorFlow."""

import importlib
import os
import platform
import sys
import warnings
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

# Names load on first use, because TensorFlow takes seconds to import.
_HOMES = {
    "InputError": "tfrecords_builder.errors",
    "simulate_survey": "tfrecords_builder.simulate",
    "build_records": "tfrecords_builder.build",
    "Records": "tfrecords_builder.records.reader",
    "load_records": "tfrecords_builder.records.reader",
    "Views": "radgalkeras.views",
    "fit_views": "radgalkeras.field",
    "make_dataset": "radgalkeras.datasets",
    "paper_network": "radgalkeras.networks.paper",
    "strided_network": "radgalkeras.networks.strided",
    "polar_network": "radgalkeras.networks.polar",
    "Light": "radgalkeras.light",
    "choose_recipe": "radgalkeras.recipes",
    "RECIPES": "radgalkeras.recipes",
    "Recipe": "radgalkeras.recipes",
    "Classifier": "radgalkeras.classifier",
    "load_classifier": "radgalkeras.classifier",
    "train": "radgalkeras.training",
    "transfer_network": "radgalkeras.transfer",
    "SSL_METHODS": "radgalkeras.ssl.methods",
    "draw_labels": "radgalkeras.ssl.pool",
    "make_ssl_dataset": "radgalkeras.ssl.batches",
    "saliency": "radgalkeras.saliency_maps",
    "evaluate": "radgalkeras.evaluation",
    "predict": "radgalkeras.prediction",
    "export": "radgalkeras.serving",
    "inspect": "radgalkeras.inspection",
    "reproduce_tang2019": "radgalkeras.reproduce.tang2019",
    "reproduce_jiang2023": "radgalkeras.reproduce.jiang2023",
    "run_demo": "radgalkeras.demo",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'radgalkeras' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
