"""Scores of a classifier, each with a 95% interval."""

from typing import Any

import numpy as np
from scipy import stats
from sklearn import metrics

_RESAMPLES = 2000
_Z = stats.norm.ppf(0.975)
_MEASURES = ("precision", "recall", "f1")


def wilson_interval(hits: int, total: int) -> list[float] | None:
    if not total:
        return None
    return [
        float(end) for end in stats.binomtest(int(hits), int(total)).proportion_ci(0.95, "wilson")
    ]


def score(labels: np.ndarray, probabilities: np.ndarray, classes: list[str]) -> dict[str, Any]:
    """The content of `metrics.json`.

    Macro scores are means over the classes that occur in `labels`. What is undefined for a class,
    such as the recall of one with no sources, is None.
    """
    predicted, numbers = probabilities.argmax(axis=1), np.arange(len(classes))
    confusion = metrics.confusion_matrix(labels, predicted, labels=numbers)
    *per_class, support = metrics.precision_recall_fscore_support(
        labels, predicted, labels=numbers, average=None, zero_division=np.nan
    )
    present, right = support > 0, confusion.diagonal()
    resampled = dict(zip(_MEASURES, _bootstrap(confusion), strict=True))
    scores = {"n": len(labels), "accuracy": float(metrics.accuracy_score(labels, predicted))}
    intervals = {"accuracy": wilson_interval(right.sum(), len(labels))}
    for name, values in zip(_MEASURES, per_class, strict=True):
        scores[f"macro_{name}"] = float(np.nan_to_num(values[present]).mean())
        intervals[f"macro_{name}"] = _percentiles(resampled[name][:, present].mean(axis=1))
    auc, intervals["auc"] = _auc(labels, probabilities, numbers[present])

    def of_class(number: int) -> dict[str, Any]:
        values = [None if np.isnan(each[number]) else float(each[number]) for each in per_class]
        return dict(zip(_MEASURES, values, strict=True)) | {
            "n": int(support[number]),
            "intervals": {
                "precision": wilson_interval(right[number], confusion[:, number].sum()),
                "recall": wilson_interval(right[number], support[number]),
                "f1": _percentiles(resampled["f1"][:, number]) if present[number] else None,
            },
        }

    return scores | {
        "auc": auc,
        "calibration": reliability(probabilities.max(axis=1), predicted == labels),
        "intervals": intervals,
        "classes": classes,
        "confusion": confusion.tolist(),
        "per_class": {name: of_class(number) for number, name in enumerate(classes)},
    }


def accuracy_of(right: np.ndarray) -> dict[str, Any]:
    interval = wilson_interval(right.sum(), len(right))
    return {"n": len(right), "accuracy": float(right.mean()), "interval": interval}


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
    """Precision, recall and F1, `(resamples, classes)`, resampling the sources of each class."""
    rng = np.random.default_rng(0)
    support = confusion.sum(axis=1)
    right, called = np.zeros((2, _RESAMPLES, len(confusion)))
    for number in np.flatnonzero(support):
        row = rng.multinomial(support[number], confusion[number] / support[number], _RESAMPLES)
        right[:, number] = row[:, number]
        called += row
    return right / called.clip(1), right / support.clip(1), 2 * right / (called + support).clip(1)


def _percentiles(values: np.ndarray) -> list[float]:
    return np.percentile(values, (2.5, 97.5)).tolist()


def _auc(
    labels: np.ndarray, probabilities: np.ndarray, present: np.ndarray
) -> tuple[float | None, list[float] | None]:
    """The mean one-against-the-rest AUC, with DeLong's interval."""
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
    auc, margin = float(np.mean(areas)), _Z * float(np.linalg.norm(influence))
    return auc, [max(auc - margin, 0.0), min(auc + margin, 1.0)]
