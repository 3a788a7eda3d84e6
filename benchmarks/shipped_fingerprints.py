"""Gives fingerprints to the shipped models that were trained before models kept them.

`python -m benchmarks.shipped_fingerprints --help`. Their weights and answers stay as they are.
"""

import dataclasses
from pathlib import Path

import click
import numpy as np

import radgalkeras as rg
from benchmarks.copies import SETS
from radgalkeras.classifier.model_file import find_model
from radgalkeras.reproduce.workspace import records_in

TRAINED_ON = {
    "first": ["FR-DEEP FIRST", "MiraBest"],
    "nvss": ["FR-DEEP NVSS"],
    "paper-first": ["FR-DEEP FIRST"],
    "paper-nvss": ["FR-DEEP NVSS"],
    "galaxy-zoo": ["Galaxy Zoo"],
}


def add_fingerprints(name, parts):
    old = rg.load_classifier(name)
    seen = [each.with_fingerprints(*parts) for each in old.card.seen]
    new = rg.Classifier(old.network, dataclasses.replace(old.card, seen=seen))
    new.set_weights(old.get_weights())
    new.save(find_model(name), overwrite=True)

    saved, sample = rg.load_classifier(name), parts[0].sample(16)
    np.testing.assert_equal(saved.get_weights(), old.get_weights())
    np.testing.assert_equal(saved.judge(sample), old.judge(sample))
    for each in saved.card.seen:
        print(f"{name}: fingerprints for all but {each.lacking_fingerprints} of its sources")


@click.command()
@click.option("--data", envvar="RADGALKERAS_TEST_DATA", required=True, type=Path)
@click.option("--work", default="build/copies", type=Path, show_default=True)
def main(data, work):
    """Rebuild each model's records, and store the fingerprints of the images that it has seen."""
    built = {
        name: records_in(work / name, data / table, **options)
        for name, (table, options) in SETS.items()
        if any(name in sets for sets in TRAINED_ON.values())
    }
    for model, sets in TRAINED_ON.items():
        add_fingerprints(model, [built[name] for name in sets])


if __name__ == "__main__":
    main()
