"""The evaluation's figures, and all of it as one self-contained page."""

import io
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from sklearn.metrics import roc_curve

from radgalkeras.classifier.source_images import source_images
from radgalkeras.evaluation.outcome import Outcome
from radgalkeras.evaluation.saliency_maps import saliency
from radgalkeras.reports import plots
from radgalkeras.reports.pages import render_page

_WORST_MISTAKES = 24
_EXAMPLES, _CLASSES = 3, 8


def draw_figures(outcome: Outcome, scores: dict[str, Any]) -> dict[str, Figure]:
    """The figures by name. One with nothing to show is left out."""
    card = outcome.classifier.card
    figures = {
        "confusion": plots.confusion_figure(np.array(scores["confusion"]), scores["classes"]),
        "reliability": plots.reliability_figure(scores["calibration"]["bins"]),
    }
    if scores["auc"] is not None:
        is_definite = outcome.labels >= 0
        labels, probabilities = outcome.labels[is_definite], outcome.probabilities[is_definite]
        curves = {
            scores["classes"][number]: roc_curve(labels == number, probabilities[:, number])[:2]
            for number in np.unique(labels)
        }
        figures["roc"] = plots.roc_figure(curves)
    if history := card.training.get("history"):
        figures["learning"] = plots.learning_figure(history, card.classes)
    return figures


def render_report(
    outcome: Outcome, scores: dict[str, Any], figures: dict[str, Figure], methods: str
) -> str:
    """The HTML of `report.html`."""
    labels, is_right, manifest = outcome.labels, outcome.is_right, outcome.test.manifest
    surest = np.argsort(-outcome.verdicts.probabilities.max(axis=1), kind="stable")
    worst = surest[~is_right[surest]][:_WORST_MISTAKES]
    shown_classes = np.unique(labels)[:_CLASSES]
    examples = [np.flatnonzero(is_right & (labels == each))[:_EXAMPLES] for each in shown_classes]
    tiles = _tiles(outcome, np.concatenate([worst, *examples]))
    # The page gives the confusion matrix as a table.
    pictures = {name: plots.to_png(each) for name, each in figures.items() if name != "confusion"}
    return render_page(
        "evaluation.html",
        card=outcome.classifier.card,
        survey=manifest.survey,
        unit='"' if manifest.pixel_scale else " pixels",
        scores=scores,
        pictures=pictures,
        methods=methods,
        mistakes=tiles[: len(worst)],
        examples=tiles[len(worst) :],
    )


def _tiles(outcome: Outcome, rows: np.ndarray) -> list[dict[str, Any]]:
    """These sources, each beside its saliency map."""
    card, shown, verdicts = outcome.classifier.card, outcome.test[rows], outcome.verdicts
    maps = saliency(outcome.classifier, shown)
    tiles = []
    for row, label, image, why in zip(
        rows, shown.label_names, source_images(shown), maps, strict=True
    ):
        framed = card.framing.frame(image)
        picture = plots.thumbnail(framed.pixels, framed.noise, card.field)
        encoded = io.BytesIO()
        Image.fromarray(np.hstack([picture, plots.overlay(picture, why)])).save(encoded, "png")
        tiles.append(
            {
                "id": str(outcome.test.index["id"][row]),
                "label": label,
                "called": card.classes[verdicts.probabilities[row].argmax()],
                "probability": verdicts.probabilities[row].max(),
                "flag": verdicts.flags[row],
                "picture": encoded.getvalue(),
            }
        )
    return tiles
