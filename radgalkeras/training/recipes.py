"""Recipes: what to train, on which views, and for how long."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypedDict

import keras

from radgalkeras.networks import NETWORKS
from radgalkeras.networks.losses import is_allowed, label_loss
from radgalkeras.networks.optimizers import FusedAdamW
from radgalkeras.views.light import Light
from radgalkeras.views.views import Views
from tfrecords_builder.imaging.preprocessing import PAPER_FIELD
from tfrecords_builder.util.errors import InputError

_PASSES = 100


@dataclasses.dataclass(frozen=True)
class Recipe:
    """Plain data; vary one with `dataclasses.replace`.

    Attributes:
        network: "polar", "folded", "strided" or "paper", or your own function that makes a Keras
            model from the number of classes, the views' size and the number of channels.
        optimizer: The name of a Keras optimiser.
        momentum: Nesterov momentum, for SGD.
        cosine: Whether the learning rate warms up briefly and then falls to zero.
        epochs: The length as passes over the views. If it is None, `steps` is the length.
        most_steps: If given, a large sample gets up to this many steps instead.
        average_orientations: Whether predictions are the mean over flips and quarter turns.
        strong: The strong views of unlabelled images. `views` are the weak ones.
        ratio: Unlabelled images in a batch for each labelled one.
        pretraining: Steps of contrastive pre-training, where there are unlabelled images.
        logit_adjustment: After training, each class's odds are divided by this power of its
            share, since a network under-predicts the classes of which it has few labels.
    """

    name: str
    network: str | Callable[[int, int, int], keras.Model]
    views: Views
    optimizer: str
    learning_rate: float
    batch_size: int
    weight_decay: float | None = None
    momentum: float | None = None
    cosine: bool = False
    epochs: int | None = None
    steps: int | None = None
    most_steps: int | None = None
    average_orientations: bool = False
    strong: Views | None = None
    ratio: int = 4
    pretraining: int = 0
    logit_adjustment: float = 0.0

    def length(self, epoch: int) -> int:
        """The number of steps, where an epoch has this many views."""
        batches = math.ceil(epoch / self.batch_size)
        if self.epochs:
            return self.epochs * batches
        return max(self.steps or 0, min(_PASSES * batches, self.most_steps or 0))

    def new_network(self, classes: int, channels: int) -> keras.Model:
        """An untrained network for this recipe's views."""
        if callable(self.network):
            return self.network(classes, self.views.size, channels)
        if self.network not in NETWORKS:
            raise InputError(
                f"no network {self.network!r}; choose {', '.join(NETWORKS)}, or give a function"
            )
        return NETWORKS[self.network](classes, self.views.size, channels)

    def as_data(self) -> dict[str, Any]:
        """What a model's card holds of it. A network function is given by its name."""
        name = self.network if isinstance(self.network, str) else _function_name(self.network)
        return dataclasses.asdict(replace(self, network=name))

    def strong_views(self) -> Views:
        """`strong`, on the grid of the weak views and, unless it has its own, their field."""
        weak, strong = self.views, self.strong or self.views
        field, light = strong.field or weak.field, replace(strong.light, beam=weak.light.beam)
        grid = replace(strong, size=weak.size, polar=weak.polar, by_size=weak.by_size)
        return replace(grid, field=field, light=light)

    def compile(self, network: keras.Model, steps: int) -> None:
        """Give `network` this recipe's optimiser and loss, for a run of `steps` batches."""
        rate: float | keras.optimizers.schedules.CosineDecay = self.learning_rate
        if self.cosine:
            warm_up = steps // 20
            rate = keras.optimizers.schedules.CosineDecay(
                0.0, steps - warm_up, warmup_target=self.learning_rate, warmup_steps=warm_up
            )
        config = {"learning_rate": rate, "weight_decay": self.weight_decay}
        if self.momentum:
            config |= {"momentum": self.momentum, "nesterov": True}
        if self.optimizer == "AdamW":
            optimizer = FusedAdamW(self.weight_decay or 0.0, learning_rate=rate)
        else:
            optimizer = keras.optimizers.get({"class_name": self.optimizer, "config": config})
        network.compile(
            optimizer,
            label_loss,
            metrics=[keras.metrics.MeanMetricWrapper(is_allowed, "accuracy")],
        )


class RecipeChanges(TypedDict, total=False):
    """The keywords of `choose_recipe` that `train` takes too."""

    epochs: int | None
    steps: int | None
    field: int | None


def _function_name(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)


def _jiang_views(smallest: int, largest: int, shift: int, jitter: float) -> Views:
    """Those of section 3.2, which gives the range of crops, and a shift in resized pixels."""
    field, zoom = 2 * round(math.sqrt(smallest * largest) / 2), math.sqrt(largest / smallest) - 1
    light = Light(brightness=jitter, contrast=jitter, saturation=jitter, hue=jitter)
    return Views(98, field, zoom=zoom, shift=shift / 98, light=light)


_RADIO_LIGHT = Light(dim=0.6, neighbours=0.3, crowd=0.2, logarithmic=0.1, gamma=0.15)
_COLOUR_LIGHT = Light(gamma=0.2, saturation=0.4, tint=0.1)
_RADIO_STRONG = Views(zoom=0.5, light=Light(dim=1.0, neighbours=0.5, gamma=0.3))
_TANG = Recipe(
    "paper",
    network="paper",
    views=Views(PAPER_FIELD, PAPER_FIELD, "degrees", flip=False, zoom=0.0, shift=0.0),
    optimizer="Adagrad",
    learning_rate=0.01,
    batch_size=100,
    epochs=10,
    strong=_RADIO_STRONG,
)
_JIANG = Recipe(
    "paper",
    network="efficientnet_stand_in",
    views=_jiang_views(160, 240, shift=2, jitter=0.2),
    optimizer="SGD",
    learning_rate=0.001,
    momentum=0.9,
    batch_size=16,
    steps=50_000,
    strong=_jiang_views(160, 280, shift=6, jitter=0.4),
    ratio=7,
)
_RADIO = Recipe(
    "default",
    network="polar",
    views=Views(24, shift=0.01, polar=True, light=_RADIO_LIGHT),
    optimizer="AdamW",
    learning_rate=0.003,
    batch_size=32,
    weight_decay=0.05,
    cosine=True,
    steps=4000,
    most_steps=16_000,
    average_orientations=True,
    strong=_RADIO_STRONG,
    logit_adjustment=0.5,
)
_COLOUR = replace(
    _RADIO,
    network="folded",
    views=Views(32, zoom=0.4, shift=0.008, polar=True, light=_COLOUR_LIGHT, by_size=True),
    strong=Views(zoom=0.4, shift=0.03, light=Light(gamma=0.7, saturation=1, tint=0.3, grain=0.05)),
    logit_adjustment=0.0,
)


def _family(default: Recipe, paper: Recipe) -> dict[str, Recipe]:
    quick = replace(default, name="quick", steps=1000, most_steps=None)
    return {"default": default, "quick": quick, "paper": paper}


RECIPES, COLOUR_RECIPES = _family(_RADIO, _TANG), _family(_COLOUR, _JIANG)
_FEW_LABELS = {"batch_size": 16, "learning_rate": 0.002, "logit_adjustment": 0.5}
# What each recipe changes when it also learns from unlabelled images.
_WITH_POOL: dict[str, dict[str, Any]] = {
    "default": _FEW_LABELS | {"steps": 1500, "most_steps": 3500},
    "quick": _FEW_LABELS | {"steps": 300},
    "paper": {"batch_size": 16, "ratio": 7, "epochs": None, "steps": 50_000},
}
# A few labels can be told apart by colour and concentration alone. Harder changes of light make the
# network look for arms.
_FEW_LABELS_LIGHT = Light(gamma=0.4, saturation=0.7, tint=0.15, grain=0.02)
_COLOUR_FEW_LABELS = {
    "learning_rate": 0.003,
    "views": replace(_COLOUR.views, light=_FEW_LABELS_LIGHT),
}
# What colour recipes change besides.
_COLOUR_WITH_POOL: dict[str, dict[str, Any]] = {
    "default": _COLOUR_FEW_LABELS | {"steps": 2000},
    "quick": _COLOUR_FEW_LABELS,
    "paper": {},
}

_FINE_TUNING: dict[str, Any] = {"learning_rate": 0.0005, "steps": 500}


def for_fine_tuning(name: str) -> str | Recipe:
    """A grey recipe made gentler and shorter, so that a good model keeps what it knows."""
    return replace(RECIPES[name], **_FINE_TUNING) if name in ("default", "quick") else name


def choose_recipe(
    recipe: str | Recipe,
    channels: int,
    has_pool: bool = False,
    epochs: int | None = None,
    steps: int | None = None,
    field: int | None = None,
) -> Recipe:
    """Give the recipe of this name for this kind of image and of learning.

    Args:
        recipe: "default", "quick" or "paper", or a `Recipe` that is only to be changed.
        channels: 1 for radio images, and 3 for colour pictures.
        has_pool: Whether there are unlabelled images to learn from too.
        epochs, steps: Another length than the recipe's own.
        field: The side, in pixels, of the central square that the network sees.

    Returns:
        The recipe, with those changes.

    Raises:
        InputError: The name is unknown, or the length is given twice or is not positive.
    """
    if isinstance(recipe, str):
        if recipe not in RECIPES:
            raise InputError(f"no recipe {recipe!r}; choose {', '.join(RECIPES)}")
        recipe = (COLOUR_RECIPES if channels == 3 else RECIPES)[recipe]
        if has_pool:
            views = replace(recipe.views, rotation="random", flip=True)
            recipe = replace(recipe, views=views, **_WITH_POOL[recipe.name])
        if has_pool and channels == 3:
            recipe = replace(recipe, **_COLOUR_WITH_POOL[recipe.name])
    if epochs is not None and steps is not None:
        raise InputError("give `epochs` or `steps`, not both")
    if epochs is not None or steps is not None:
        shorter = min(recipe.pretraining, steps or recipe.pretraining)
        recipe = replace(recipe, epochs=epochs, steps=steps, most_steps=None, pretraining=shorter)
    if (recipe.epochs or recipe.steps or 0) < 1:
        raise InputError("the length must be at least one epoch or step")
    if field is not None:
        strong = recipe.strong and replace(recipe.strong, field=None)
        recipe = replace(
            recipe, views=replace(recipe.views, field=field, by_size=False), strong=strong
        )
    return recipe
