"""A few lines of plain text about each kind of result."""

from typing import TYPE_CHECKING, Any

from astropy.table import Table

from radgalkeras.prediction.tally import Tally
from tfrecords_builder.records.manifest import MANIFEST, Manifest
from tfrecords_builder.records.reader import Records

if TYPE_CHECKING:
    from radgalkeras.classifier.card import Card
    from radgalkeras.classifier.classifier import Classifier

_LISTED = 10


def describe_records(records: Records) -> str:
    manifest = records.manifest
    shape = f"{manifest.side} x {manifest.side} x {manifest.channels}"
    sources = "1 source" if len(records) == 1 else f"{len(records)} sources"
    lines = [f"{sources}, as {shape} {manifest.pixels} pixels{_survey(manifest)}"]
    for split, counts in manifest.counts.items():
        if total := sum(counts.values()):
            classes = ", ".join(
                f"{name} {count}" for name, count in counts.items() if name != split
            )
            lines.append(f"  {split:<10} {total:>7}  {classes}".rstrip())
    if matched := records.index["noiseless"].sum():
        lines.append(f"{matched} are beam-matched from sharper images, and get noise when read")
    if skipped := manifest.skipped:
        lines.append(f"Skipped {len(skipped)}:")
        lines += [f"  {entry['id']}: {entry['reason']}" for entry in skipped[:_LISTED]]
        if len(skipped) > _LISTED:
            lines.append(f"  and {len(skipped) - _LISTED} more, listed in {MANIFEST}")
    return "\n".join(lines)


def describe_classifier(classifier: Classifier) -> str:
    from radgalkeras.evaluation.methods import parent_of  # Records need no TensorFlow.

    card, parameters = classifier.card, classifier.network.count_params()
    training = card.training
    lines = [
        f"A classifier of {', '.join(card.classes)}, with {parameters:,} parameters",
        f"Its version is {classifier.digest}",
        f"It sees the central {card.field} x {card.field} pixels{_survey(card)}",
    ]
    if "recipe" in training:
        lines.append(
            f"Trained with the {training['recipe']['name']} recipe and seed {training['seed']} on "
            f"{training['sources']} sources, for {training['history'][-1]['step']} steps"
        )
    if transfer := training.get("transfer"):
        lines.append(f"Started from {parent_of(card)}, by method {transfer['method']}")
    if ssl := training.get("ssl"):
        lines.append(f"{ssl['method']}, with a pool of {ssl['pool']} images")
    if not card.temperature:
        lines.append("Its probabilities are not calibrated, for want of validation sources")
    if folds := training.get("cross_validation"):
        lines.append(
            f"Cross-validated accuracy {_share(folds['accuracy'], folds['interval'])} "
            f"on {folds['n']} sources in {len(folds['folds'])} folds"
        )
    return "\n".join(lines)


def describe_scores(scores: dict[str, Any]) -> str:
    accuracy = _share(scores["accuracy"], scores["intervals"]["accuracy"])
    auc = "" if scores["auc"] is None else f", AUC {scores['auc']:.3f}"
    alone = (scores["shortcut"] or {}).get("brightness_only")
    summary = (
        f"Accuracy {accuracy} on {scores['n']} test sources; macro F1 {scores['macro_f1']:.3f}{auc}"
        + (f". Brightness alone: {alone['accuracy']:.1%}" if alone else "")
    )
    if two_way := scores["two_way"]:
        summary += (
            f"\nTwo-way score {_share(two_way['score'], two_way['interval'])} on {two_way['n']} "
            f"FR I and FR II sources; {two_way['without_fr_class']['share']:.1%} get no FR class"
        )
    return summary


def describe_predictions(table: Table) -> str:
    (tally := Tally()).add(table)
    return describe_tally(tally)


def describe_tally(tally: Tally) -> str:
    found = ", ".join(f"{name} {count}" for name, count in sorted(tally.classes.items()) if name)
    total = tally.classes.total()
    lines = [f"Classified {total - tally.classes['']} of {total} sources. {found}".rstrip()]
    lines += [f"  {count} flagged: {reason}" for reason, count in tally.flags.most_common(_LISTED)]
    return "\n".join(lines)


def _share(value: float, interval: list[float]) -> str:
    return f"{value:.1%} (95% interval {interval[0]:.1%} to {interval[1]:.1%})"


def _survey(about: Manifest | Card) -> str:
    scale = about.pixel_scale and f'{about.pixel_scale:.3g}" a pixel'
    beam = about.beam and f'beam {about.beam[0]:.3g}" x {about.beam[1]:.3g}"'
    facts = [str(fact) for fact in (about.survey, scale, beam) if fact]
    return f" ({', '.join(facts)})" if facts else ""
