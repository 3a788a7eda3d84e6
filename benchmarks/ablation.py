"""What each ingredient of the radio recipes earns: `python -m benchmarks.ablation --help`."""

from dataclasses import replace

import click
import numpy as np
from astropy.table import Table

import radgalkeras as rg
from benchmarks import robustness
from benchmarks.accuracy import TABLES, experiment, sample
from radgalkeras.training.cross_validation import cross_validate

QUICK = rg.RECIPES["quick"]


def without(**light):
    return replace(QUICK, views=replace(QUICK.views, light=replace(QUICK.views.light, **light)))


VARIANTS = {
    "whole": QUICK,
    "no-dimming": without(dim=0.0),
    "no-neighbours": without(neighbours=0.0),
    "square": replace(QUICK, network="strided", views=rg.Views(light=QUICK.views.light)),
}


def measure(recipe, records, uncertain, seed):
    changed, transferred = [], []

    def fit(training, held_out):
        others = replace(
            training, index=training.index | {"split": np.full(len(training), "train")}
        )
        classifier = rg.train(others, recipe=recipe, seed=seed)
        images = robustness.images_of(held_out)
        crowded = robustness.with_neighbours(images, np.random.default_rng(seed))
        changed.append(robustness.changes(classifier, images, crowded))
        unseen = uncertain[~classifier.card.has_seen(uncertain)]
        transferred.append(
            np.mean(classifier.judge(unseen).probabilities.argmax(1) == unseen.labels)
        )
        return classifier

    scores = cross_validate(records, 3, seed, fit, None)
    return (
        f"{scores['accuracy']:.1%} {np.round(scores['interval'], 3)} of {scores['n']}; "
        f"{np.mean(changed):.1%} changed by a neighbour; "
        f"{np.mean(transferred):.1%} of up to {len(uncertain)} uncertain MiraBest sources"
    )


@experiment
@click.argument("variants", nargs=-1, type=click.Choice(list(VARIANTS)))
@click.option("--on", multiple=True, default=("FR-DEEP", "MiraBest"), show_default=True)
def main(variants, on, data, seeds, work):
    """Cross-validate the quick recipe and its VARIANTS in three folds. No test source is read."""
    everything, table = (
        sample("all-MiraBest", data, work),
        Table.read(data / TABLES["all-MiraBest"]),
    )
    is_uncertain = np.isin(
        everything.index["id"], table["id"][np.isin(table["code"], (110, 112, 210))]
    )
    uncertain = everything[is_uncertain & (everything.index["split"] != "test")]
    for variant in variants or VARIANTS:
        for name in on:
            for seed in seeds:
                found = measure(VARIANTS[variant], sample(name, data, work), uncertain, seed)
                print(f"{variant}, {name}, seed {seed}: {found}", flush=True)


if __name__ == "__main__":
    main()
