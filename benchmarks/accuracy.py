"""The scores of docs/results.md: `python -m benchmarks.accuracy --help`."""

from pathlib import Path

import click

import radgalkeras as rg
from benchmarks.brightness import brightness_cut
from radgalkeras.summaries import describe_scores


def train_and_score(work, name, seed, training, samples, **options):
    """Train the model unless `work` has it, and print its score on each sample."""
    model = work / f"{name}-{seed}.keras"
    if not model.exists():
        rg.train(training, model, seed=seed, **options)
    for sample, records in samples.items():
        scores = describe_scores(rg.evaluate(model, records))
        print(f"{name}, seed {seed}, {sample}: {scores}", flush=True)


@click.command()
@click.argument("recipes", nargs=-1, required=True)
@click.option("--data", envvar="RADGALKERAS_TEST_DATA", required=True, type=Path)
@click.option("--seeds", default=3, show_default=True)
@click.option("--work", default="build/accuracy", type=Path, show_default=True)
def main(recipes, data, seeds, work):
    """Train the RECIPES on FR-DEEP FIRST, and score them there and on MiraBest. It resumes."""
    tables = {"FR-DEEP": "frdeep/first.csv", "MiraBest": "mirabest/independent.csv"}
    samples = {
        name: rg.build_records(data / table, work / name, overwrite=True)
        for name, table in tables.items()
    }
    training = samples["FR-DEEP"]
    for name, records in samples.items():
        print(f"Brightness alone, {name}: {brightness_cut(training['train'], records['test']):.1%}")
    for recipe in recipes:
        for seed in range(seeds):
            train_and_score(work, recipe, seed, training, samples, recipe=recipe)


if __name__ == "__main__":
    main()
