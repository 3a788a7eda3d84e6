"""Recipes: what to train, on which views, and for how long."""

import dataclasses
from collections.abc import Callable

import keras

from radgalkeras.networks.paper import paper_network
from radgalkeras.networks.strided import strided_network
from radgalkeras.views import Views
from tfrecords_builder.errors import InputError
from tfrecords_builder.preprocessing import PAPER_FIELD

NETWORKS: dict[str, Callable[[int, int, int], keras.Model]] = {
    "paper": paper_network,
    "strided": strided_network,
}


@dataclasses.dataclass(frozen=True)
class Recipe:
    """Plain data; vary one with `dataclasses.replace`.

    Attributes:
        network: A key of `NETWORKS`.
        optimizer: The name of a Keras optimiser.
        cosine: Whether the learning rate warms up briefly and then falls to zero.
        epochs: The length as passes over the views. If it is None, `steps` is the length.
        average_orientations: Whether predictions are the mean over flips and quarter turns.
    """

    name: str
    network: str
    views: Views
    optimizer: str
    learning_rate: float
    batch_size: int
    weight_decay: float | None = None
    cosine: bool = False
    epochs: int | None = None
    steps: int | None = None
    average_orientations: bool = False

    def compile(self, network: keras.Model, steps: int) -> None:
        """Give `network` this recipe's optimiser and loss, for a run of `steps` batches."""
        rate: float | keras.optimizers.schedules.CosineDecay = self.learning_rate
        if self.cosine:
            warm_up = steps // 20
            rate = keras.optimizers.schedules.CosineDecay(
                0.0, steps - warm_up, warmup_target=self.learning_rate, warmup_steps=warm_up
            )
        config = {"learning_rate": rate, "weight_decay": self.weight_decay}
        network.compile(
            keras.optimizers.get({"class_name": self.optimizer, "config": config}),
            "categorical_crossentropy",
            metrics=["accuracy"],
        )


_PAPER = Recipe(
    "paper",
    network="paper",
    views=Views(PAPER_FIELD, PAPER_FIELD, "degrees", flip=False, zoom=0.0, shift=0.0),
    optimizer="Adagrad",
    learning_rate=0.01,
    batch_size=100,
    epochs=10,
)
_QUICK = Recipe(
    "quick",
    network="strided",
    views=Views(),
    optimizer="AdamW",
    learning_rate=0.003,
    batch_size=32,
    weight_decay=0.05,
    cosine=True,
    steps=1000,
    average_orientations=True,
)
RECIPES = {
    "default": dataclasses.replace(_QUICK, name="default", steps=4000),
    "quick": _QUICK,
    "paper": _PAPER,
}


def choose_recipe(
    recipe: str | Recipe, epochs: int | None, steps: int | None, field: int | None
) -> Recipe:
    """The recipe of this name, with any of these changes."""
    if isinstance(recipe, str):
        if recipe not in RECIPES:
            raise InputError(f"no recipe {recipe!r}; choose {', '.join(RECIPES)}")
        recipe = RECIPES[recipe]
    if epochs is not None and steps is not None:
        raise InputError("give --epochs or --steps, not both")
    if epochs is not None or steps is not None:
        recipe = dataclasses.replace(recipe, epochs=epochs, steps=steps)
    if (recipe.epochs or recipe.steps or 0) < 1:
        raise InputError("the length must be at least one epoch or step")
    if field is not None:
        recipe = dataclasses.replace(recipe, views=dataclasses.replace(recipe.views, field=field))
    return recipe
