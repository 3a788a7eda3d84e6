"""From records to a stored classifier."""

import dataclasses
import logging
from pathlib import Path
from typing import Any

import keras
import numpy as np

from radgalkeras.classifier.classifier import Classifier, load_classifier
from radgalkeras.classifier.model_file import check_model_path
from radgalkeras.datasets.devices import choose_strategy
from radgalkeras.datasets.field import fit_views
from radgalkeras.networks import NETWORKS
from radgalkeras.networks.copying import copy_network
from radgalkeras.ssl.base import SemiSupervised
from radgalkeras.ssl.methods import choose_ssl_method
from radgalkeras.training.checkpoints import RunFiles
from radgalkeras.training.cross_validation import cross_validate
from radgalkeras.training.fitting import fit_network
from radgalkeras.training.pool import draw_labels, gather_pool
from radgalkeras.training.pool_fitting import fit_with_pool
from radgalkeras.training.recipes import RECIPES, Recipe, choose_recipe
from radgalkeras.training.transfer import choose_transfer, transfer_network
from tfrecords_builder.imaging.surveys import scales_differ
from tfrecords_builder.records.reader import Records, as_records
from tfrecords_builder.util.atomic import refuse_existing, staged
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArg, PathArgs

logger = logging.getLogger(__name__)


def train(
    records: Records | PathArgs,
    out: PathArg | None = None,
    *,
    recipe: str | Recipe | None = None,
    parent: Classifier | PathArg | None = None,
    transfer: str | int | None = None,
    ssl: str | type[SemiSupervised] | None = None,
    labels: int | None = None,
    unlabelled: Records | PathArgs | None = None,
    keep_pretraining: PathArg | None = None,
    epochs: int | None = None,
    steps: int | None = None,
    field: int | None = None,
    folds: int | None = None,
    mixed_precision: bool = False,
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
        ssl: A key of `SSL_METHODS`. If None, "dta" with `unlabelled`, "supervised" with `labels`.
        labels: Keep this many labels of the training and validation sources, and hide the rest.
        unlabelled: More sources to learn from. Their labels are ignored, and their test part too.
        keep_pretraining: A folder in which pre-training is kept, for runs on the same images.
        epochs, steps: Another length than the recipe's.
        field: The side, in pixels, of the central square that the network sees.
        folds: First cross-validate in this many folds of the training and validation sources.
        mixed_precision: Compute the convolutions in bfloat16. The classifier is float32 anyway.
    """
    if parent is None and transfer is not None:
        raise InputError("`transfer` needs a model to start from; give one with `parent`")
    path = check_model_path(out, overwrite) if out else None
    if path:
        refuse_existing(curves_path(path), overwrite)
    start = None if parent is None else load_classifier(parent)
    method, learner = choose_transfer(transfer or 0), choose_ssl_method(ssl, labels, unlabelled)
    records = as_records(records)
    _check_classes(records["train"])
    if labels is not None:
        if folds:
            raise InputError("`folds` needs every label, so it cannot go with `labels`")
        records = draw_labels(records, labels, seed)
    others = None if unlabelled is None else as_records(unlabelled)
    channels = records.manifest.channels
    plan = choose_recipe(recipe or _recipe_of(start), channels, bool(learner), epochs, steps, field)
    plan = _fit_to_parent(plan, start, records) if start else plan
    # With `labels` the field is fitted to all the images, so that it does not vary with the draw.
    shown = records[records.index["split"] != "test"] if labels else records["train"]
    plan = dataclasses.replace(plan, views=fit_views(plan.views, shown))
    logger.info(
        "Training the %s recipe on %d sources, seeing their central %d pixels.",
        *(plan.name, len(records["train"]), plan.views.field),
    )
    checkpoints = RunFiles(path, seed, keep_pretraining)

    def fit(training: Records, validation: Records, **about: Any) -> Classifier:
        keras.utils.set_random_seed(seed)
        pool = gather_pool(records, training, validation, others, plan.views) if learner else None
        with choose_strategy().scope():
            if start:
                network = transfer_network(start, method, training.classes)
                about["transfer"] = {"method": method, "survey": start.card.survey}
            else:
                network = NETWORKS[plan.network](len(training.classes), plan.views.size, channels)
            network = copy_network(network, "mixed_bfloat16") if mixed_precision else network
            if learner and pool:
                about["ssl"] = {"method": learner.__name__, "pool": len(pool)}
                parts = training, validation, pool
                history = fit_with_pool(network, learner, *parts, plan, seed, checkpoints)
            else:
                checkpoint = checkpoints.of(network, plan, training, validation)
                history = fit_network(network, training, validation, plan, seed, checkpoint)
        about |= {"recipe": dataclasses.asdict(plan), "seed": seed, "sources": len(training)}
        return Classifier.wrap(
            network,
            plan.views,
            training,
            validation,
            unlabelled=pool,
            average_orientations=plan.average_orientations,
            parent=start,
            training=about | {"history": history},
        )

    scores = {"cross_validation": cross_validate(records, folds, seed, fit, start)} if folds else {}
    classifier = fit(records["train"], records["validation"], **scores)
    if path:
        from radgalkeras.reports import plots  # Slow to import.

        history = classifier.card.training["history"]
        with staged(curves_path(path)) as temporary:
            temporary.write_bytes(plots.learning_curves(history, classifier.classes))
            classifier.save(path, overwrite)  # Inside, so that a full disk replaces neither.
    checkpoints.remove()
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
            f"the `parent` model takes images with {card.channels} channels, and the records have "
            f"{manifest.channels}; start from a model for images of that kind"
        )
    known = card.pixel_scale and manifest.pixel_scale
    is_alike = known and not scales_differ(card.pixel_scale, manifest.pixel_scale)
    field = recipe.views.field or (card.field if is_alike else None)
    views = dataclasses.replace(recipe.views, size=card.size, field=field, polar=card.polar)
    return dataclasses.replace(recipe, network=parent.network.name, views=views, pretraining=0)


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
            "add some, or rebuild the records with `classes`"
        )
