"""Finds the EMU training fields that show a test galaxy. The pictures have no sky positions."""

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.spatial import KDTree

_SMALLEST_ISLAND = 30  # Pixels. Smaller ones come and go with each field's noise estimate.
_TOLERANCE = 1.5  # Pixels.
_VOTES = 3


def constellations(file):
    """Each island's place, and the steps from it to its two nearest neighbours."""
    lit = np.asarray(Image.open(file).convert("L")) > 0
    islands, _ = ndimage.label(lit)
    owner, areas = islands[lit], np.bincount(islands[lit])
    large = areas >= _SMALLEST_ISLAND
    sums = [np.bincount(owner, axis)[large] for axis in np.nonzero(lit)]
    places = np.stack(sums, axis=1) / areas[large, None]
    if len(places) < 3:
        return np.empty((0, 2)), np.empty((0, 4))
    _, nearest = KDTree(places).query(places, [2, 3])
    return places, (places[nearest] - places[:, None]).reshape(-1, 4)


def distances_to_test_galaxies(training_files, test_files):
    """For each training field, the pixels from its centre to the nearest test field's, or inf."""
    places, shapes = zip(*map(constellations, test_files), strict=True)
    fields = np.repeat(np.arange(len(places)), list(map(len, places)))
    places, tree = np.concatenate(places), KDTree(np.concatenate(shapes))
    distances = []
    for file in training_files:
        own_places, own_shapes = constellations(file)
        shifts = {}
        for place, alike in zip(
            own_places, tree.query_ball_point(own_shapes, _TOLERANCE), strict=True
        ):
            for island in alike:
                shifts.setdefault(fields[island], []).append(place - places[island])
        distances.append(min(map(_agreed_length, shifts.values()), default=np.inf))
    return np.array(distances)


def _agreed_length(shifts):
    """The length of the shift that several islands agree on, or inf."""
    if len(shifts) < _VOTES:
        return np.inf
    votes = KDTree(shifts).query_ball_point(shifts, _TOLERANCE, return_length=True)
    return np.hypot(*shifts[votes.argmax()]) if votes.max() >= _VOTES else np.inf
