"""From records to a stored classifier."""

import dataclasses
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict, Unpack

import keras
import numpy as np

from radgalkeras.classifier.classifier import Classifier, load_classifier
from radgalkeras.classifier.model_file import check_model_path, find_model
from radgalkeras.classifier.priors import class_shares, favour_rare_classes
from radgalkeras.datasets.devices import choose_strategy, describe_devices
from radgalkeras.datasets.field import fit_views
from radgalkeras.datasets.partial_labels import distinct_classes
from radgalkeras.networks.copying import copy_network
from radgalkeras.ssl.base import SemiSupervised
from radgalkeras.ssl.methods import choose_ssl_method
from radgalkeras.training.checkpoints import RunFiles
from radgalkeras.training.cross_validation import cross_validate
from radgalkeras.training.fitting import fit_network
from radgalkeras.training.parent import fit_to_parent, recipe_name_of, validate_on_unseen
from radgalkeras.training.pool import draw_labels, gather_pool
from radgalkeras.training.pool_fitting import fit_with_pool
from radgalkeras.training.recipes import Recipe, RecipeChanges, choose_recipe, for_fine_tuning
from radgalkeras.training.surveys import RecordsArg, open_training_records
from radgalkeras.training.transfer import choose_transfer, transfer_network
from tfrecords_builder.records.reader import Records
from tfrecords_builder.util.atomic import claimed, refuse_existing, refuse_replacing_inputs, staged
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.options import split_options
from tfrecords_builder.util.paths import PathArg

logger = logging.getLogger(__name__)


class FewLabelOptions(TypedDict, total=False):
    """How to learn from unlabelled images too. `train` describes each."""

    ssl: str | type[SemiSupervised] | None
    labels: int | None
    unlabelled: RecordsArg | None
    keep_pretraining: PathArg | None


class NetworkOptions(TypedDict, total=False):
    """Where a network's first weights come from, and how it computes. `train` describes each."""

    parent: Classifier | PathArg | None
    transfer: str | int | None
    mixed_precision: bool


class TrainOptions(RecipeChanges, NetworkOptions, FewLabelOptions):
    """The keywords that `train` hands on."""


def train(
    records: RecordsArg,
    out: PathArg | None = None,
    *,
    recipe: str | Recipe | None = None,
    folds: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    **options: Unpack[TrainOptions],
) -> Classifier:
    """Train a classifier on the training part of `records`. The test part is never learnt from.

    Args:
        records: Records, their folder, or a list of either. Those of surveys with different beams
            give one model for any beam.
        out: The `.keras` file to write, with its learning curves beside it as `.curves.png`.
            Checkpoints are kept there too, so the same call resumes an interrupted run.
        recipe: "default", "quick", "paper" or a `Recipe`. If None, the parent's or else "default".
        folds: First cross-validate in this many folds of the training and validation sources.
        seed: Fixes the first weights, the order of the sources and their views.
        overwrite: Replace `out` if it exists.
        epochs, steps: Another length than the recipe's.
        field: The side, in pixels, of the central square that the network sees.
        parent: A classifier to start from, whose network is used in place of the recipe's.
        transfer: The method of `transfer_network`: "0" (the default), "A" or "B".
        mixed_precision: Compute the convolutions in bfloat16. The classifier is float32 anyway.
        ssl: A key of `SSL_METHODS`. If None, "dta" with `unlabelled`, "supervised" with `labels`.
        labels: Keep this many labels of the training and validation sources, and hide the rest.
        unlabelled: More sources to learn from. Their labels are ignored, and their test part too.
        keep_pretraining: A folder in which pre-training is kept, for runs on the same images.

    Returns:
        The classifier, calibrated on the validation part.

    Raises:
        InputError: The records hold fewer than two classes, the options conflict, or `out` exists.
    """
    changes, start, few = split_options(options, RecipeChanges, NetworkOptions, FewLabelOptions)
    labels, unlabelled = few.get("labels"), few.get("unlabelled")
    if start.get("parent") is None and start.get("transfer") is not None:
        raise InputError("`transfer` needs a model to start from; give one with `parent`")
    if labels is not None and folds:
        raise InputError("`folds` needs every label, so it cannot go with `labels`")
    given = start.get("parent")
    parent_file = find_model(given) if isinstance(given, str | PathLike) else None
    transfer = choose_transfer(start.get("transfer") or 0)
    method = choose_ssl_method(few.get("ssl"), labels, unlabelled)

    with ExitStack() as stack:
        path = stack.enter_context(_claimed_result(out, parent_file, overwrite)) if out else None
        parent = None if given is None else load_classifier(given)
        opened = stack.enter_context(open_training_records(records, unlabelled, parent))
        records = opened.labelled
        _check_classes(records["train"])
        if parent:
            records = validate_on_unseen(records, parent)
        if labels is not None:
            records = draw_labels(records, labels, seed)
        channels = records.manifest.channels
        recipe = recipe or recipe_name_of(parent)
        if isinstance(recipe, str) and parent and parent.card.by_beam and not method:
            recipe = for_fine_tuning(recipe) if transfer == "0" else recipe
        plan = choose_recipe(recipe, channels, bool(method), **changes)
        if parent:
            plan = fit_to_parent(plan, parent, records)
        # With `labels`, all the images set the field, so that it does not vary with the draw.
        shown = records[records.index["split"] != "test"] if labels else records["train"]
        run = _Run(
            recipe=dataclasses.replace(plan, views=fit_views(plan.views, shown)),
            records=records,
            unlabelled=opened.unlabelled,
            by_beam=opened.by_beam,
            parent=parent,
            parent_name=parent_file.stem if parent_file else "in memory",
            transfer=transfer,
            method=method,
            mixed_precision=start.get("mixed_precision", False),
            seed=seed,
            files=RunFiles(path, seed, few.get("keep_pretraining")),
        )
        classifier = run.fit_all(folds)
        if path:
            _save(classifier, path, overwrite)
        run.files.remove()
    return classifier


def curves_path(model: Path) -> Path:
    return model.with_suffix(".curves.png")


@dataclasses.dataclass(frozen=True)
class _Run:
    """All that is the same for each fold, and for the final model."""

    recipe: Recipe
    records: Records
    unlabelled: Records | None
    by_beam: bool
    parent: Classifier | None
    parent_name: str
    transfer: str
    method: type[SemiSupervised] | None
    mixed_precision: bool
    seed: int
    files: RunFiles

    def fit_all(self, folds: int | None) -> Classifier:
        training, validation = self.records["train"], self.records["validation"]
        logger.info(
            "Training the %s recipe on %d sources, seeing their central %d pixels, on %s.",
            self.recipe.name,
            len(training),
            self.recipe.views.field,
            describe_devices(),
        )
        if not folds:
            return self.fit(training, validation)
        scores = cross_validate(self.records, folds, self.seed, self.fit, self.parent)
        return self.fit(training, validation, cross_validation=scores)

    def fit(self, training: Records, validation: Records, **about: Any) -> Classifier:
        recipe, seed, pool = self.recipe, self.seed, None
        keras.utils.set_random_seed(seed)
        if self.method:
            pool = gather_pool(self.records, training, validation, self.unlabelled, recipe.views)
        with choose_strategy().scope():
            network = self._network(distinct_classes(training.classes))
            if self.method and pool:
                about["ssl"] = {"method": self.method.__name__, "pool": len(pool)}
                parts = training, validation, pool
                history = fit_with_pool(network, self.method, *parts, recipe, seed, self.files)
            else:
                checkpoint = self.files.of(network, recipe.as_data(), training, validation)
                history = fit_network(network, training, validation, recipe, seed, checkpoint)
        favour_rare_classes(network, class_shares(training), recipe.logit_adjustment)
        if self.parent:
            about["transfer"] = {
                "method": self.transfer,
                "survey": self.parent.card.survey,
                "parent": self.parent_name,
                "version": self.parent.digest,
            }
        sources = len(set(training.index["digest"].tolist()))  # Repeats and copies count once.
        about |= {"recipe": recipe.as_data(), "seed": seed, "sources": sources}
        return Classifier.wrap(
            network,
            recipe.views,
            training,
            validation,
            unlabelled=pool,
            average_orientations=recipe.average_orientations,
            by_beam=self.by_beam,
            parent=self.parent,
            training=about | {"history": history},
        )

    def _network(self, classes: list[str]) -> keras.Model:
        if self.parent:
            network = transfer_network(self.parent, self.transfer, classes)
        else:
            network = self.recipe.new_network(len(classes), self.records.manifest.channels)
        return copy_network(network, "mixed_bfloat16") if self.mixed_precision else network


@contextmanager
def _claimed_result(out: PathArg, parent_file: Path | None, overwrite: bool) -> Iterator[Path]:
    with claimed(Path(out)):
        path = check_model_path(out, overwrite)
        refuse_existing(curves_path(path), overwrite)
        refuse_replacing_inputs(path, [parent_file] if parent_file else [])
        yield path


def _save(classifier: Classifier, path: Path, overwrite: bool) -> None:
    from radgalkeras.reports import plots  # Slow to import.

    history = classifier.card.training["history"]
    with staged(curves_path(path)) as temporary:
        temporary.write_bytes(plots.learning_curves(history, classifier.classes))
        classifier.save(path, overwrite)  # Inside, so that a full disk replaces neither.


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
