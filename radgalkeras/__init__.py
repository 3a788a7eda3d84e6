"""Classify galaxies by shape with Keras 3 and TensorFlow."""

import importlib
import os
from typing import Any

# TensorFlow reads this once, as it is imported, and leaves its fast convolutions off on many
# processors that have them.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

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
    "RECIPES": "radgalkeras.recipes",
    "Recipe": "radgalkeras.recipes",
    "Classifier": "radgalkeras.classifier",
    "load_classifier": "radgalkeras.classifier",
    "train": "radgalkeras.training",
    "evaluate": "radgalkeras.evaluation",
    "predict": "radgalkeras.prediction",
    "export": "radgalkeras.serving",
    "inspect": "radgalkeras.inspection",
    "run_demo": "radgalkeras.demo",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'radgalkeras' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
