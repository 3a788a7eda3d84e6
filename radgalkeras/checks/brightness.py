"""A rule that classifies by brightness alone, since most radio samples' classes differ in it."""

from typing import Any

import numpy as np

from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.surveys import beam_in_pixels
from tfrecords_builder.records.reader import Records

_CENTRE_ARCSEC, _CENTRE_BEAMS = 270, 6
_SIZE_FLOOR = 0.05  # Of the peak.


def has_brightness(records: Records) -> bool:
    """Pictures were scaled to their peak, so they have none."""
    return bool((records.index["noise"] > 0).all()) and records.manifest.pixels == "float"


def measure_sources(records: Records) -> tuple[np.ndarray, np.ndarray]:
    """Each source's peak signal-to-noise near the centre, and its length in pixels.

    The length is twice its light's root-mean-square distance from the centre.
    """
    manifest = records.manifest
    beams = _CENTRE_BEAMS * beam_in_pixels(manifest.beam, manifest.pixel_scale)
    wanted = max(_CENTRE_ARCSEC / manifest.pixel_scale, beams) if manifest.pixel_scale else 150
    side = 2 * round(min(wanted, manifest.field) / 2)
    axis = np.arange(side) - (side - 1) / 2
    squares = axis[:, None] ** 2 + axis**2
    peaks, lengths = np.zeros((2, len(records)))
    for row, (image, noise) in enumerate(
        zip(records.iter_levelled(), records.clip_noise, strict=True)
    ):
        light = preprocessing.clip(preprocessing.fit_square(image, side), noise)[..., 0]
        peaks[row] = light.max() / noise if noise else np.nan
        light = light * (light > max(_SIZE_FLOOR * light.max(), preprocessing.SURE_SIGMAS * noise))
        lengths[row] = 2 * np.sqrt(np.average(squares, weights=light)) if light.any() else 0
    return peaks, lengths


def fit_brightness_rule(training: Records, classes: np.ndarray) -> dict[str, list[Any]] | None:
    """The `cuts` on signal-to-noise, one fewer than the classes, and the class of each interval.

    `classes` gives the model's number for each of the records' labels.
    """
    from sklearn.tree import DecisionTreeClassifier  # Slow to import, and `predict` needs none.

    if not has_brightness(training):
        return None
    peaks, _ = measure_sources(training)
    tree = DecisionTreeClassifier(max_leaf_nodes=max(len(training.classes), 2), random_state=0)
    tree.fit(peaks[:, None], classes[training.labels])
    cuts = np.sort(tree.tree_.threshold[tree.tree_.feature >= 0])
    edges = np.concatenate([[0], cuts, [peaks.max() + 1]])
    inside = (edges[:-1] + edges[1:]) / 2
    return {"cuts": cuts.tolist(), "classes": tree.predict(inside[:, None]).tolist()}
