"""Compares a catalogue with known answers. Boxes are `(x_min, x_max, y_min, y_max)`, inclusive.

Each score is an array that says which cases are right.
"""

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import binomtest

FR_CLASSES = ("FRI", "FRII", "bent")
BOX = ("x_min", "x_max", "y_min", "y_max")
BEAM = 3.0


def share(is_true):
    """A share as text, with its count and its 95% Wilson interval."""
    count, total = int(np.sum(is_true)), len(is_true)
    if not total:
        return "none"
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return f"{count / total:.1%} ({count} of {total}; {low:.1%} to {high:.1%})"


def columns(table, names):
    return np.stack([np.ma.filled(table[name], np.nan) for name in names], axis=1)


def overlaps(boxes, others):
    """The intersection over the union of each of `boxes` with each of `others`."""
    one, other = boxes[:, None], others[None]
    sides = np.minimum(one[..., 1::2], other[..., 1::2]) - np.maximum(
        one[..., ::2], other[..., ::2]
    )
    shared = (sides + 1).clip(0).prod(axis=-1)
    areas = [(each[..., 1::2] - each[..., ::2] + 1).prod(axis=-1) for each in (one, other)]
    return shared / (sum(areas) - shared)


def fr_matches(table, truth):
    """The FR rows and the FR galaxies, and which galaxy's box holds each row's centre."""
    rows = table[np.isin(table["class"], FR_CLASSES)]
    galaxies = truth[np.isin(truth["kind"], FR_CLASSES)]
    places, boxes = columns(rows, "xy")[:, None], columns(galaxies, BOX)
    is_in = ((places > boxes[:, ::2] - BEAM) & (places < boxes[:, 1::2] + BEAM)).all(axis=-1)
    return rows, galaxies, is_in


def fr_scores(table, truth):
    """A galaxy has at most one true row. The stricter scores also ask that the boxes agree."""
    rows, galaxies, is_in = fr_matches(table, truth)
    is_whole = overlaps(columns(rows, BOX), columns(galaxies, BOX)) >= 0.5
    is_named = is_in & (np.asarray(rows["class"])[:, None] == np.asarray(galaxies["kind"]))
    scores = {}
    for name, is_match in (("", is_in), (", with IoU of 0.5", is_whole)):
        is_found = is_match.any(axis=0)
        scores[f"purity{name}"] = np.arange(len(rows)) < is_found.sum()
        scores[f"completeness{name}"] = is_found
    is_clear = np.asarray(rows["flag"]) == ""
    found = is_in[is_clear].any(axis=0).sum()
    scores["purity of rows with no flag"] = np.arange(is_clear.sum()) < found
    scores["right class among those found"] = is_named.any(axis=0)[is_in.any(axis=0)]
    return scores


def point_scores(table, truth):
    points = truth[(truth["kind"] == "point") & (truth["peak"] > 6)]
    distances, rows = KDTree(columns(table, "xy")).query(columns(points, "xy"))
    is_found = distances < BEAM
    found, points = table[rows[is_found]], points[is_found]
    errors = columns(found, ["ra_error", "dec_error"]) / columns(found, ["pixel_scale"])
    misses = np.abs(columns(found, "xy") - columns(points, "xy")) / errors
    return {
        "points over 6 sigma with a row within a beam": is_found,
        "their x and y within 1 error": misses.ravel() < 1,
        "their x and y within 2 errors": misses.ravel() < 2,
    }


def flux_errors(table, truth, noise):
    """The sources over 20 sigma, and how far off the flux is: as a share, and in stated errors."""
    sources = truth[truth["peak"] > 20]
    sources = sources[sources["x_min"] >= 0]
    rows = table[overlaps(columns(sources, BOX), columns(table, BOX)).argmax(axis=1)]
    flux, error = columns(rows, ["flux", "flux_error"]).T / noise
    off = flux - np.asarray(sources["flux"])
    return sources, off / np.asarray(sources["flux"]), off / error


def flux_scores(table, truth, noise):
    sources, relative, sigmas = flux_errors(table, truth, noise)
    kinds = {
        "all sources": np.ones(len(sources), bool),
        "points": sources["kind"] == "point",
        "discs": sources["kind"] == "disc",
        "real galaxies": ~np.isin(sources["kind"], ["point", "disc"]),
    }
    is_within = {
        "10%": np.abs(relative) < 0.1,
        "1 error": np.abs(sigmas) < 1,
        "2 errors": np.abs(sigmas) < 2,
    }
    return {
        f"flux of {name} over 20 sigma within {limit}": is_close[is_kind]
        for name, is_kind in kinds.items()
        for limit, is_close in is_within.items()
    }


def average_precision(scores, is_right, total):
    """COCO's: the mean, over 101 levels of recall, of the best precision at or beyond each."""
    right = np.cumsum(is_right[np.argsort(-scores, kind="stable")])
    precision = np.maximum.accumulate((right / np.arange(1, len(right) + 1))[::-1])[::-1]
    places = np.searchsorted(right / total, np.linspace(0, 1, 101))
    return float(np.append(precision, 0)[places].mean())
