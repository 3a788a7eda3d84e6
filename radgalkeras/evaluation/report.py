"""The evaluation as one self-contained page."""

import io
from typing import Any

import numpy as np
from PIL import Image
from sklearn.metrics import roc_curve

from radgalkeras.classifier.classifier import Classifier, Verdicts
from radgalkeras.classifier.source_images import source_images
from radgalkeras.evaluation.saliency_maps import saliency
from radgalkeras.reports import plots
from radgalkeras.reports.pages import render_page
from tfrecords_builder.records.reader import Records

_WORST_MISTAKES = 24
_EXAMPLES, _CLASSES = 3, 8


def render_report(
    classifier: Classifier,
    test: Records,
    labels: np.ndarray,
    verdicts: Verdicts,
    scores: dict[str, Any],
    notes: list[str],
) -> str:
    card, probabilities = classifier.card, verdicts.probabilities
    surest = np.argsort(-probabilities.max(axis=1), kind="stable")
    is_right = probabilities.argmax(axis=1) == labels
    worst = surest[~is_right[surest]][:_WORST_MISTAKES]
    examples = [np.flatnonzero(is_right & (labels == n))[:_EXAMPLES] for n in np.unique(labels)]
    tiles = _tiles(
        classifier, test, labels, verdicts, np.concatenate([worst, *examples[:_CLASSES]])
    )
    curves = {
        card.classes[number]: roc_curve(labels == number, probabilities[:, number])[:2]
        for number in np.unique(labels)
        if scores["auc"] is not None
    }
    history = card.training.get("history")
    return render_page(
        "evaluation.html",
        card=card,
        survey=test.manifest.survey,
        unit='"' if test.manifest.pixel_scale else " pixels",
        scores=scores,
        notes=notes,
        roc=curves and plots.roc_curves(curves),
        learning=history and plots.learning_curves(history, card.classes),
        reliability=plots.reliability(scores["calibration"]["bins"]),
        mistakes=tiles[: len(worst)],
        examples=tiles[len(worst) :],
    )


def _tiles(
    classifier: Classifier, test: Records, labels: np.ndarray, verdicts: Verdicts, rows: np.ndarray
) -> list[dict[str, Any]]:
    """These sources, each beside its saliency map."""
    card, shown = classifier.card, test[rows]
    tiles = []
    for row, image, why in zip(
        rows, source_images(shown), saliency(classifier, shown), strict=True
    ):
        framed = card.framing.frame(image)
        picture = plots.thumbnail(framed.pixels, framed.noise, card.field)
        encoded = io.BytesIO()
        Image.fromarray(np.hstack([picture, plots.overlay(picture, why)])).save(encoded, "png")
        tiles.append(
            {
                "id": str(test.index["id"][row]),
                "label": card.classes[labels[row]],
                "called": card.classes[verdicts.probabilities[row].argmax()],
                "probability": verdicts.probabilities[row].max(),
                "flag": verdicts.flags[row],
                "picture": encoded.getvalue(),
            }
        )
    return tiles
