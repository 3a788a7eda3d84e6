"""Which model was scored, and a paragraph on how, to start a paper's methods from."""

import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

from radgalkeras.classifier.card import Card
from radgalkeras.classifier.classifier import Classifier
from radgalkeras.classifier.model_file import SHIPPED

_REFERENCES = {
    "DeLong et al. 1988": "DeLong, E. R., DeLong, D. M. & Clarke-Pearson, D. L. 1988, "
    "Biometrics, 44, 837",
    "Guo et al. 2017": "Guo, C., Pleiss, G., Sun, Y. & Weinberger, K. Q. 2017, "
    "On Calibration of Modern Neural Networks, ICML",
    "Jiang et al. 2023": "Jiang, J., Zhang, J., Li, X., Li, H. & Du, P. 2023, Galaxy Morphology "
    "Classification Using a Semi-supervised Learning Algorithm Based on Dynamic Threshold",
    "Tang, Scaife & Leahy 2019": "Tang, H., Scaife, A. M. M. & Leahy, J. P. 2019, "
    "Transfer learning for radio galaxy classification, MNRAS, 488, 3358",
    "Wilson 1927": "Wilson, E. B. 1927, Journal of the American Statistical Association, 22, 209",
}


def identify(classifier: Classifier, file: Path | None) -> dict[str, Any]:
    """The `model` entry of `metrics.json`. What the card does not say is None."""
    training = classifier.card.training
    history = training.get("history")
    return {
        "name": file.stem if file else "in memory",
        "version": classifier.digest,
        "radgalkeras": version("radgalkeras"),
        "parent": parent_of(classifier.card),
        "recipe": training.get("recipe", {}).get("name"),
        "seed": training.get("seed"),
        "sources": training.get("sources"),
        "steps": history[-1]["step"] if history else None,
    }


def parent_of(card: Card) -> str | None:
    """The model that this one started from, as nearly as its card tells."""
    transfer = card.training.get("transfer", {})
    if "parent" in transfer:
        return f"{transfer['parent']} (version {transfer['version']})"
    if transfer.get("survey"):
        return f"a model for {transfer['survey']}"
    return "another model" if transfer or len(card.seen) > 1 else None


def describe_methods(card: Card, file: Path | None, scores: dict[str, Any]) -> str:
    """One paragraph, and then the works that it cites, one on each line."""
    model = scores["model"]
    sentences = [
        f"Sources were classified as {', '.join(card.classes[:-1])} or {card.classes[-1]} with "
        f'radgalkeras {model["radgalkeras"]}, using the model "{model["name"]}" '
        f"(version {model['version']}).",
        *_on_training(card, model),
        *_on_shipped_data(file),
        *_on_answering(card),
        *_on_scoring(scores),
    ]
    paragraph = " ".join(sentences)
    cited = [entry for citation, entry in _REFERENCES.items() if citation in paragraph]
    return "\n".join([paragraph, "", "References", *cited, ""])


def _on_training(card: Card, model: dict[str, Any]) -> list[str]:
    sentences = []
    if model["steps"] and model["recipe"]:
        sentences.append(
            f"Its network was trained on {model['sources']} labelled sources for {model['steps']} "
            f"steps, with the {model['recipe']} recipe and seed {model['seed']}."
        )
    if transfer := card.training.get("transfer"):
        sentences.append(
            f"It started from {model['parent']}, by transfer method {transfer['method']} "
            "(Tang, Scaife & Leahy 2019)."
        )
    if ssl := card.training.get("ssl"):
        source = " (Jiang et al. 2023)" if ssl["method"] == "DTA" else ""
        sentences.append(f"Training used {ssl['method']}{source} on {ssl['pool']} images.")
    return sentences


def _on_shipped_data(file: Path | None) -> list[str]:
    """A shipped model's card names the people whose labels it learnt from."""
    if not file or file.parent != SHIPPED:
        return []
    card = file.with_suffix(".md").read_text("utf-8")
    found = re.findall(r"^\*\*Data\.\*\*(.*?)$\n\n", card, re.DOTALL | re.MULTILINE)
    return [f"Its data: {' '.join(paragraph.split())}" for paragraph in found]


def _on_answering(card: Card) -> list[str]:
    sentences = []
    if card.by_beam:
        sentences.append(f"Each image was resampled to {card.beam_pixels:g} pixels a beam.")
    if card.channels == 1:
        sentences.append(
            "Unclipped images had their background removed, and were clipped at three times "
            "their noise (Tang, Scaife & Leahy 2019)."
        )
    turns = ", averaged over flips and quarter turns" if card.average_orientations else ""
    sentences.append(f"The network saw the central {card.field} pixels{turns}.")
    if card.temperature:
        sentences.append(
            "Probabilities were calibrated on validation sources by temperature scaling "
            "(Guo et al. 2017)."
        )
    return sentences


def _on_scoring(scores: dict[str, Any]) -> list[str]:
    low, high = scores["intervals"]["accuracy"]
    sentences = [
        f"We scored the most probable class of {scores['n']} test sources, having left out "
        f"{scores['already_seen']} that the model had seen and {scores['repeats']} repeats.",
        *scores["notes"],
        f"The accuracy was {scores['accuracy']:.1%} (95% interval {low:.1%} to {high:.1%}; "
        "Wilson 1927).",
    ]
    if scores["auc"] is not None:
        low, high = scores["intervals"]["auc"]
        sentences.append(
            f"The mean area under the ROC curves was {scores['auc']:.3f} ({low:.3f} to {high:.3f}; "
            "DeLong et al. 1988)."
        )
    if two_way := scores["two_way"]:
        low, high = two_way["interval"]
        sentences.append(
            f"Choosing only between FR I (with any bent class) and FR II, the mean of the two "
            f"recalls was {two_way['score']:.1%} ({low:.1%} to {high:.1%}); "
            f"{two_way['without_fr_class']['share']:.1%} of these sources were given no FR class."
        )
    return sentences
