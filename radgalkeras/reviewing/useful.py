"""Picks the sources whose labels would teach most, from their embeddings."""

from collections.abc import Callable

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, StandardScaler

_PENALTY = 0.3  # Also the precision of the linear classifier's weights before any label.
_LABEL_PRECISION = 0.15  # What an average label adds to that: p(1 - p), for p near 0.8.
_FIRST_LABEL_PRECISION = 1.5  # Trusting the first labels more spreads them over more kinds.
_DOUBT_POWER = 3
_LEAST_DOUBT = 1e-6


def most_useful(
    unlabelled: np.ndarray, labelled: np.ndarray, labels: np.ndarray, count: int
) -> np.ndarray:
    """The rows of `unlabelled` to label next, the most useful first.

    Think of a linear classifier on the embeddings. Each pick is the source whose label would most
    reduce the variance of that classifier's answers over the whole catalogue, given the labels
    and the picks before it. So picks are typical, and unlike each other. Once two classes have
    labels, the sources near a boundary between classes count most.

    Args:
        unlabelled, labelled: Embeddings, one row a source.
        labels: The class of each row of `labelled`.
        count: How many to pick. There are fewer if fewer distinct sources are left.
    """
    if not len(unlabelled):
        return np.empty(0, int)
    # One picture under two names is worth one label.
    distinct = np.sort(np.unique(unlabelled.round(4), axis=0, return_index=True)[1])
    embeddings = np.concatenate([unlabelled[distinct], labelled], dtype=float)
    points = fit_scaling(embeddings)(embeddings)
    precisions = np.full(len(points), _FIRST_LABEL_PRECISION)
    if len(np.unique(labels)) > 1:
        head = fit_head(points[len(distinct) :], labels)
        ranked = np.sort(head.predict_proba(points), axis=1)
        doubts = (1 - ranked[:, -1] + ranked[:, -2]) ** _DOUBT_POWER + _LEAST_DOUBT
        precisions = _LABEL_PRECISION * doubts / doubts.mean()
    features = np.column_stack([points, np.ones(len(points))])
    return distinct[_reduce_variance(features, precisions, len(distinct), count)]


def fit_scaling(embeddings: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """A function that gives each feature of such embeddings one spread, and each row length 1."""
    return make_pipeline(StandardScaler(), Normalizer()).fit(embeddings).transform


def fit_head(points: np.ndarray, labels: np.ndarray) -> LogisticRegression:
    """A linear classifier of scaled embeddings. It knows classes that the model may not."""
    return LogisticRegression(alpha=_PENALTY, max_iter=1000).fit(points, labels)


def _reduce_variance(
    features: np.ndarray, precisions: np.ndarray, offered: int, count: int
) -> np.ndarray:
    """A greedy V-optimal design among the first `offered` rows. The others have labels already.

    `precisions` say both how much each row's label would tell, and how much its answer matters.
    """
    weighted = features * np.sqrt(precisions)[:, None]
    scatter = weighted.T @ weighted
    candidates, known = np.split(weighted, [offered])
    covariance = np.linalg.inv(_PENALTY * np.eye(len(scatter)) + known.T @ known)

    # Labelling a row lowers the summed variance by its `reach` over one more than its `variance`.
    influence = candidates @ covariance
    variance = np.vecdot(influence, candidates)
    reach = np.vecdot(influence @ scatter, influence)
    picks = []
    for _ in range(min(count, offered)):
        pick = np.argmax(reach / (1 + variance))
        picks.append(pick)
        # The Sherman-Morrison formula updates all three without another inverse.
        step = covariance @ candidates[pick] / np.sqrt(1 + variance[pick])
        shared, crossed = candidates @ step, candidates @ (covariance @ scatter @ step)
        reach += shared * (shared * (step @ scatter @ step) - 2 * crossed)
        variance -= shared**2
        covariance -= np.outer(step, step)
        reach[pick] = -np.inf
    return np.array(picks, int)
