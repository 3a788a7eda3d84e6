"""From records to a stored classifier."""

import dataclasses
import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from radgalkeras.classifier import Classifier, check_model_path, load_classifier
from radgalkeras.cross_validation import cross_validate
from radgalkeras.field import fit_views
from radgalkeras.fitting import fit_network
from radgalkeras.recipes import NETWORKS, RECIPES, Recipe, choose_recipe
from radgalkeras.transfer import choose_method, transfer_network
from tfrecords_builder.atomic import refuse_existing, staged
from tfrecords_builder.cutouts.readers import PathArg, as_list
from tfrecords_builder.errors import InputError
from tfrecords_builder.records.reader import Records, load_records
from tfrecords_builder.surveys import scales_differ

logger = logging.getLogger(__name__)


def train(
    records: Records | PathArg | Sequence[PathArg],
    out: PathArg | None = None,
    *,
    recipe: str | Recipe | None = None,
    parent: Classifier | PathArg | None = None,
    transfer: str | int | None = None,
    epochs: int | None = None,
    steps: int | None = None,
    field: int | None = None,
    folds: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
) -> Classifier:
    """Train a classifier on the training part of `records`. The test part is never read.

    Args:
        out: The `.keras` file to write, with its learning curves beside it as `.curves.png`.
            Checkpoints are kept there too, so the same call resumes an interrupted run.
        recipe: "default", "quick", "paper" or a `Recipe`. If None, the parent's or else "default".
        parent: A classifier to start from, whose network is used in place of the recipe's.
        transfer: The method of `transfer_network`: "0" (the default), "A" or "B".
        epochs, steps: Another length than the recipe's.
        field: The side, in pixels, of the central square that the network sees.
        folds: First cross-validate in this many folds of the training and validation sources.
    """
    if parent is None and transfer is not None:
        raise InputError("--transfer needs a model to start from; give one with --from")
    start, method = (
        None if parent is None else load_classifier(parent),
        choose_method(transfer or 0),
    )
    recipe = choose_recipe(recipe or _recipe_of(start), epochs, steps, field)
    if not isinstance(records, Records):
        records = load_records(*as_list(records))
    path = check_model_path(out, overwrite) if out else None
    if path:
        refuse_existing(curves_path(path), overwrite)
    training, validation = records["train"], records["validation"]
    _check_classes(training)
    recipe = _fit_to_parent(recipe, start, training) if start else recipe
    recipe = dataclasses.replace(recipe, views=fit_views(recipe.views, training))
    logger.info(
        "Training the %s recipe on %d sources, seeing their central %d pixels.",
        *(recipe.name, len(training), recipe.views.field),
    )

    checkpoints: set[Path] = set()

    def fit(training: Records, validation: Records, **about: Any) -> Classifier:
        keras.utils.set_random_seed(seed)
        if start:
            network = transfer_network(start, method, training.classes)
            about["transfer"] = {"method": method, "survey": start.card.survey}
        else:
            shape = len(training.classes), recipe.views.size, training.manifest.channels
            network = NETWORKS[recipe.network](*shape)
        checkpoint = path and _checkpoint_path(path, network, training, validation, recipe, seed)
        checkpoints.update([checkpoint] if checkpoint else [])
        history = fit_network(network, training, validation, recipe, seed, checkpoint)
        about |= {"recipe": dataclasses.asdict(recipe), "seed": seed, "sources": len(training)}
        return Classifier.wrap(
            network,
            recipe.views,
            training,
            validation,
            average_orientations=recipe.average_orientations,
            parent=start,
            training=about | {"history": history},
        )

    scores = {"cross_validation": cross_validate(records, folds, seed, fit, start)} if folds else {}
    classifier = fit(training, validation, **scores)
    if path:
        from radgalkeras import plots  # Slow to import.

        classifier.save(path, overwrite)
        with staged(curves_path(path)) as temporary:
            temporary.write_bytes(plots.learning_curves(classifier.card.training["history"]))
    for checkpoint in checkpoints:
        checkpoint.unlink(missing_ok=True)
    return classifier


def curves_path(model: Path) -> Path:
    return model.with_suffix(".curves.png")


def _recipe_of(parent: Classifier | None) -> str:
    name = parent and parent.card.training.get("recipe", {}).get("name")
    return name if name in RECIPES else "default"


def _fit_to_parent(recipe: Recipe, parent: Classifier, records: Records) -> Recipe:
    """Use the parent's input size and, on pixels like its own, its field."""
    card, manifest = parent.card, records.manifest
    if card.channels != manifest.channels:
        raise InputError(
            f"the --from model takes images with {card.channels} channels, and the records have "
            f"{manifest.channels}; start from a model for images of that kind"
        )
    known = card.pixel_scale and manifest.pixel_scale
    is_alike = known and not scales_differ(card.pixel_scale, manifest.pixel_scale)
    field = recipe.views.field or (card.field if is_alike else None)
    views = dataclasses.replace(recipe.views, size=card.size, field=field)
    return dataclasses.replace(recipe, network=parent.network.name, views=views)


def _check_classes(training: Records) -> None:
    counts = np.bincount(training.labels, minlength=len(training.classes))
    if np.count_nonzero(counts) < 2:
        found = [name for name, count in zip(training.classes, counts, strict=True) if count]
        raise InputError(
            "training needs sources of at least two classes, and the training part has "
            + (f"only {found[0]}" if found else "none; check the labels and the split")
        )
    if not counts.all():
        raise InputError(
            f"the class {training.classes[counts.argmin()]} has no training source; "
            "add some, or rebuild the records with --classes"
        )


def _checkpoint_path(
    model: Path,
    network: keras.Model,
    training: Records,
    validation: Records,
    recipe: Recipe,
    seed: int,
) -> Path:
    """Named after all that shapes the run, so that another run neither resumes nor replaces it."""
    manifest = training.manifest
    settings = recipe, seed, manifest.pixels, manifest.side, len(network.trainable_weights)
    digest = hashlib.sha256(repr(settings).encode())
    names = ("digest", "label", "noise", "beam", "pixel_scale")
    columns = [part.index[name] for part in (training, validation) for name in names]
    for array in (*columns, *network.get_weights()):
        digest.update(array.tobytes())
    return model.with_suffix(f".{digest.hexdigest()[:12]}.checkpoint")
