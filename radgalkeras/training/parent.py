"""What follows from starting a run from a trained classifier."""

import dataclasses
import logging

import numpy as np

from radgalkeras.classifier.classifier import Classifier
from radgalkeras.training.recipes import RECIPES, Recipe
from tfrecords_builder.imaging.surveys import scales_differ
from tfrecords_builder.records.reader import Records
from tfrecords_builder.util.errors import InputError

logger = logging.getLogger(__name__)


def recipe_name_of(parent: Classifier | None) -> str:
    name = parent and parent.card.training.get("recipe", {}).get("name")
    return name if name in RECIPES else "default"


def fit_to_parent(recipe: Recipe, parent: Classifier, records: Records) -> Recipe:
    """Use the parent's input size and, on pixels like its own, its field."""
    card, manifest = parent.card, records.manifest
    if card.channels != manifest.channels:
        raise InputError(
            f"the `parent` model takes images with {card.channels} channels, and the records have "
            f"{manifest.channels}; start from a model for images of that kind"
        )
    known = card.pixel_scale and manifest.pixel_scale
    is_alike = known and not scales_differ(card.pixel_scale, manifest.pixel_scale)
    by_size = card.by_size and not recipe.views.field
    field = recipe.views.field or (card.field if is_alike or card.by_beam or by_size else None)
    views = dataclasses.replace(
        recipe.views, size=card.size, field=field, polar=card.polar, by_size=by_size
    )
    return dataclasses.replace(recipe, network=parent.network.name, views=views, pretraining=0)


def validate_on_unseen(records: Records, parent: Classifier) -> Records:
    """Move to the training part any validation source that the parent has already learnt."""
    splits = records.index["split"]
    seen = parent.card.has_seen(records) & np.isin(splits, ("train", "validation"))
    if not seen.any():
        return records
    logger.warning(
        "The `parent` model has already seen %d of these sources. The %d of them in the validation "
        "part are trained on instead, since they would flatter the new model.",
        seen.sum(),
        (seen & (splits == "validation")).sum(),
    )
    moved = {"split": np.where(seen, "train", splits)}
    return dataclasses.replace(records, index=records.index | moved)
