"""From records to a stored classifier."""

import dataclasses
import hashlib
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from radgalkeras.classifier import Classifier, check_model_path
from radgalkeras.cross_validation import cross_validate
from radgalkeras.field import fit_views
from radgalkeras.fitting import fit_network
from radgalkeras.recipes import Recipe, choose_recipe
from tfrecords_builder.atomic import refuse_existing, staged
from tfrecords_builder.cutouts.readers import PathArg, as_list
from tfrecords_builder.errors import InputError
from tfrecords_builder.records.reader import Records, load_records

logger = logging.getLogger(__name__)


def train(
    records: Records | PathArg | Sequence[PathArg],
    out: PathArg | None = None,
    *,
    recipe: str | Recipe = "default",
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
        recipe: "default", "quick", "paper" or a `Recipe`.
        epochs, steps: Another length than the recipe's.
        field: The side, in pixels, of the central square that the network sees.
        folds: First cross-validate in this many folds of the training and validation sources.
    """
    recipe = choose_recipe(recipe, epochs, steps, field)
    if not isinstance(records, Records):
        records = load_records(*as_list(records))
    path = check_model_path(out, overwrite) if out else None
    if path:
        refuse_existing(curves_path(path), overwrite)
    training, validation = records["train"], records["validation"]
    _check_classes(training)
    recipe = dataclasses.replace(recipe, views=fit_views(recipe.views, training))
    logger.info(
        "Training the %s recipe on %d sources, seeing their central %d pixels.",
        *(recipe.name, len(training), recipe.views.field),
    )

    checkpoints: set[Path] = set()

    def fit(training: Records, validation: Records, **about: Any) -> Classifier:
        checkpoint = path and _checkpoint_path(path, training, validation, recipe, seed)
        checkpoints.update([checkpoint] if checkpoint else [])
        network, history = fit_network(training, validation, recipe, seed, checkpoint)
        about |= {"recipe": dataclasses.asdict(recipe), "seed": seed, "sources": len(training)}
        return Classifier.wrap(
            network,
            recipe.views,
            training,
            validation,
            average_orientations=recipe.average_orientations,
            training=about | {"history": history},
        )

    scores = {"cross_validation": cross_validate(records, folds, seed, fit)} if folds else {}
    classifier = fit(training, validation, **scores)
    if path:
        from radgalkeras import plots  # Slow to import.

        classifier.save(path, overwrite)
        with staged(curves_path(path)) as temporary:
            temporary.write_bytes(plots.learning_curves(classifier.card.training["history"]))
    for checkpoint in checkpoints:
        checkpoint.unlink()
    return classifier


def curves_path(model: Path) -> Path:
    return model.with_suffix(".curves.png")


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
    model: Path, training: Records, validation: Records, recipe: Recipe, seed: int
) -> Path:
    """Named after all that shapes the run, so that another run neither resumes nor replaces it."""
    manifest = training.manifest
    digest = hashlib.sha256(repr((recipe, seed, manifest.pixels, manifest.side)).encode())
    for part in (training, validation):
        digest.update(part.index["digest"].tobytes() + part.labels.tobytes())
    return model.with_suffix(f".{digest.hexdigest()[:12]}.checkpoint")
