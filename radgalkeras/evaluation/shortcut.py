"""How far brightness alone gets, since the classes of most radio samples differ in it."""

from typing import Any

import numpy as np

from radgalkeras.checks.brightness import has_brightness, measure_sources
from radgalkeras.evaluation.metrics import accuracy_of
from tfrecords_builder.records.reader import Records


def check_shortcut(
    rule: dict[str, list[Any]] | None, test: Records, allowed: np.ndarray, right: np.ndarray
) -> dict[str, Any]:
    """The `rule`'s score, and the model's by quarters of signal-to-noise and of size.

    `allowed` gives the model's classes that each label allows, and `right` is where it was right.
    """

    def by_quarter(values: np.ndarray) -> list[dict[str, Any]]:
        quarter = np.searchsorted(np.quantile(values, (0.25, 0.5, 0.75)), values)
        groups = (quarter == each for each in np.unique(quarter))
        return [
            accuracy_of(right[rows]) | {"range": [values[rows].min(), values[rows].max()]}
            for rows in groups
        ]

    peaks, lengths = measure_sources(test)
    found: dict[str, Any] = {"brightness_only": None, "by_signal_to_noise": []}
    if has_brightness(test):
        found["by_signal_to_noise"] = by_quarter(peaks)
        if rule:
            guesses = np.take(rule["classes"], np.searchsorted(rule["cuts"], peaks))
            found["brightness_only"] = accuracy_of(allowed[np.arange(len(test)), guesses])
    return found | {"by_size": by_quarter(lengths * (test.manifest.pixel_scale or 1))}
