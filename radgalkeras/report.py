"""The evaluation as one self-contained page."""

import io
from typing import Any

import numpy as np
from PIL import Image
from sklearn.metrics import roc_curve

from radgalkeras import plots
from radgalkeras.card import Card
from radgalkeras.classifier import Verdicts
from radgalkeras.pages import render_page
from tfrecords_builder.records.reader import Records

_WORST_MISTAKES = 24


def render_report(
    card: Card,
    test: Records,
    labels: np.ndarray,
    verdicts: Verdicts,
    scores: dict[str, Any],
    notes: list[str],
) -> str:
    probabilities = verdicts.probabilities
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
        scores=scores,
        notes=notes,
        roc=curves and plots.roc_curves(curves),
        learning=history and plots.learning_curves(history),
        mistakes=_worst_mistakes(card, test, labels, verdicts),
    )


def _worst_mistakes(
    card: Card, test: Records, labels: np.ndarray, verdicts: Verdicts
) -> list[dict[str, Any]]:
    predicted, confidence = (
        verdicts.probabilities.argmax(axis=1),
        verdicts.probabilities.max(axis=1),
    )
    wrong = np.flatnonzero(predicted != labels)
    worst = wrong[np.argsort(-confidence[wrong], kind="stable")][:_WORST_MISTAKES]
    mistakes = []
    for row, image in zip(worst, test[worst].iter_images(), strict=True):
        encoded = io.BytesIO()
        Image.fromarray(plots.thumbnail(image, test.clip_noise[row], card.field)).save(
            encoded, "png"
        )
        mistakes.append(
            {
                "id": str(test.index["id"][row]),
                "label": card.classes[labels[row]],
                "called": card.classes[predicted[row]],
                "probability": confidence[row],
                "flag": verdicts.flags[row],
                "picture": encoded.getvalue(),
            }
        )
    return mistakes
