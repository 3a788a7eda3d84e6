"""Brings the card of an earlier model format up to today's.

What an old format meant is written out here, so that no later change can alter it.
"""

from typing import Any

import numpy as np

from radgalkeras.classifier.priors import logit_adjusted
from tfrecords_builder.util.errors import InputError

FORMAT_VERSION = 2

# The only bits that format 1 could hold in `own_flags`.
_FORMAT_1_FLAGS = {8: "grey", 32: "no_emission", 64: "unresolved"}


def migrate(card: dict[str, Any]) -> dict[str, Any]:
    """A stored card's content in today's format.

    Raises:
        InputError: A later release wrote it.
    """
    if (version := card["format_version"]) > FORMAT_VERSION:
        raise InputError(
            f"it is in model format {version}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade radgalkeras"
        )
    return _from_format_1(card) if version == 1 else card


def _from_format_1(card: dict[str, Any]) -> dict[str, Any]:
    shown = np.array(card["shares"])
    recipe = card["training"].get("recipe", {})
    if recipe.get("views", {}).get("rotation") == "degrees":
        # The largest class had 50 turned copies, and the others as many more as evened them out.
        copies = np.ceil(np.round(50 * shown.max() / shown, 6))
        shown = shown * np.minimum(copies, 360)
    return card | {
        "own_flags": [name for bit, name in _FORMAT_1_FLAGS.items() if card["own_flags"] & bit],
        "prior": logit_adjusted(shown, card["training"]),
        "format_version": 2,
    }
