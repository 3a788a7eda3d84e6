"""Scores of a classifier, each with a 95% interval."""

from typing import Any

import numpy as np
from scipy import stats
from sklearn import metrics

_RESAMPLES = 2000
_Z = stats.norm.ppf(0.975)
_MEASURES = ("precision", "recall", "f1")


def wilson_interval(hits: int, total: int) -> list[float] | None:
    """The 95% interval of a share, or None if `total` is 0."""
    if not total:
        return None
    low, high = stats.binomtest(int(hits), int(total)).proportion_ci(0.95, "wilson")
    return [float(low), float(high)]


def score(
    labels: np.ndarray,
    probabilities: np.ndarray,
    classes: list[str],
    predicted: np.ndarray | None = None,
) -> dict[str, Any]:
    """The scores of the `predicted` classes, which are by default the most probable.

    Macro scores are means over the classes that occur in `labels`. What is undefined for a class,
    such as the recall of one with no sources, is None.
    """
    predicted = probabilities.argmax(axis=1) if predicted is None else predicted
    confidence = probabilities[np.arange(len(labels)), predicted]
    numbers = np.arange(len(classes))
    confusion = metrics.confusion_matrix(labels, predicted, labels=numbers)
    *per_class, support = metrics.precision_recall_fscore_support(
        labels, predicted, labels=numbers, average=None, zero_division=np.nan
    )
    present, right = support > 0, confusion.diagonal()
    resampled = dict(zip(_MEASURES, _bootstrap(confusion), strict=True))
    scores = {"n": len(labels), "accuracy": float(metrics.accuracy_score(labels, predicted))}
    intervals = {"accuracy": wilson_interval(right.sum(), len(labels))}
    for name, values in zip(_MEASURES, per_class, strict=True):
        scores[f"macro_{name}"] = mean = float(np.nan_to_num(values[present]).mean())
        intervals[f"macro_{name}"] = _interval(resampled[name][:, present].mean(axis=1), mean)
    auc, intervals["auc"] = _auc(labels, probabilities, numbers[present])

    def of_class(number: int) -> dict[str, Any]:
        values = [None if np.isnan(each[number]) else float(each[number]) for each in per_class]
        found = dict(zip(_MEASURES, values, strict=True))
        f1_draws = resampled["f1"][:, number]
        return found | {
            "n": int(support[number]),
            "intervals": {
                "precision": wilson_interval(right[number], confusion[:, number].sum()),
                "recall": wilson_interval(right[number], support[number]),
                "f1": _interval(f1_draws, found["f1"] or 0.0) if present[number] else None,
            },
        }

    return scores | {
        "auc": auc,
        "calibration": reliability(confidence, predicted == labels),
        "intervals": intervals,
        "classes": classes,
        "confusion": confusion.tolist(),
        "per_class": {name: of_class(number) for number, name in enumerate(classes)},
    }


def share_of(holds: np.ndarray, name: str = "share") -> dict[str, Any]:
    """The number of sources, the share for which something `holds`, and its interval."""
    interval = wilson_interval(holds.sum(), len(holds))
    return {"n": len(holds), name: float(holds.mean()), "interval": interval}


def accuracy_of(right: np.ndarray) -> dict[str, Any]:
    """`share_of`, under the name `accuracy`."""
    return share_of(right, "accuracy")


def reliability(confidence: np.ndarray, right: np.ndarray) -> dict[str, Any]:
    """The accuracy in each tenth of the chosen class's probability, and their mean distance."""
    tenth = np.minimum(10 * confidence, 9).astype(int)
    bins = [
        accuracy_of(right[tenth == each]) | {"probability": float(confidence[tenth == each].mean())}
        for each in np.unique(tenth)
    ]
    error = sum(each["n"] * abs(each["accuracy"] - each["probability"]) for each in bins)
    return {"error": error / len(right), "bins": bins}


def _bootstrap(confusion: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Precision, recall and F1, `(resamples, classes)`, by a Bayesian bootstrap within classes.

    Each class gains half a hit and half a miss, which is Jeffreys' prior. Without it, a class
    with no mistake in the sample could never be drawn with one.
    """
    rng = np.random.default_rng(0)
    support = confusion.sum(axis=1)
    right, called = np.zeros((2, _RESAMPLES, len(confusion)))
    for number in np.flatnonzero(support):
        prior = np.full(len(confusion), 0.5 / (len(confusion) - 1))
        prior[number] = 0.5
        row = support[number] * rng.dirichlet(confusion[number] + prior, _RESAMPLES)
        right[:, number] = row[:, number]
        called += row
    called = called.clip(min=1e-12)
    return right / called, right / support.clip(min=1), 2 * right / (called + support)


def _interval(draws: np.ndarray, measured: float) -> list[float]:
    low, high = np.percentile(draws, (2.5, 97.5)).tolist()
    return [min(low, measured), max(high, measured)]


def _auc(
    labels: np.ndarray, probabilities: np.ndarray, present: np.ndarray
) -> tuple[float | None, list[float] | None]:
    """The mean one-against-the-rest AUC, with DeLong's interval.

    That has no width for a perfect ranking. So the error is at least what one more source of
    each class, ranked at random, would bring.
    """
    if len(present) < 2:
        return None, None
    areas, influence = [], np.zeros(len(labels))
    for number in present:
        scores, is_class = probabilities[:, number], labels == number
        areas.append(metrics.roc_auc_score(is_class, scores))
        ranks = stats.rankdata(scores)
        for side, sign in ((is_class, 1), (~is_class, -1)):
            beaten = (ranks[side] - stats.rankdata(scores[side])) / (~side).sum()
            influence[side] += sign * (beaten - beaten.mean()) / side.sum() / len(present)
    least_influence = 1 / np.bincount(labels)[present] / len(present)
    error = max(np.linalg.norm(influence), np.linalg.norm(least_influence))
    auc, margin = float(np.mean(areas)), _Z * float(error)
    return auc, [max(auc - margin, 0.0), min(auc + margin, 1.0)]
