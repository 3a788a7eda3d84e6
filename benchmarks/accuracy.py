"""The FIRST scores of docs/results.md: `python -m benchmarks.accuracy --help`."""

from pathlib import Path

import click

import radgalkeras as rg
from benchmarks import robustness
from radgalkeras.inspection.summaries import describe_scores
from radgalkeras.reproduce.workspace import records_in

TABLES = {
    "FR-DEEP": "frdeep/first.csv",
    "NVSS": "frdeep/nvss.csv",
    "MiraBest": "mirabest/confident.csv",
    "independent": "mirabest/independent.csv",
    "all-MiraBest": "mirabest/all.csv",
}


def experiment(command):
    """The options that the accuracy benchmarks share. Each resumes from what `--work` holds."""
    data = click.option("--data", envvar="RADGALKERAS_TEST_DATA", required=True, type=Path)
    seeds = click.option("--seed", "seeds", multiple=True, default=(0, 1, 2), show_default=True)
    work = click.option("--work", default="build/accuracy", type=Path, show_default=True)
    return click.command()(data(seeds(work(command))))


def sample(name, data, work):
    return records_in(work / name, data / TABLES[name])


def trained(work, name, seed, training, **options):
    model = work / f"{name}-{seed}.keras"
    if model.exists():
        return rg.load_classifier(model)
    return rg.train(training, model, seed=seed, **options)


def train_and_score(work, name, seed, training, samples, **options):
    classifier = trained(work, name, seed, training, **options)
    for title, records in samples.items():
        scores = rg.evaluate(classifier, records)
        error = f"calibration error {scores['calibration']['error']:.3f}"
        print(f"{name}, seed {seed}, {title}: {describe_scores(scores)}; {error}", flush=True)
    return classifier


@experiment
@click.argument("recipes", nargs=-1, required=True)
@click.option("--on", multiple=True, default=("FR-DEEP", "MiraBest", "both"), show_default=True)
def main(recipes, on, data, seeds, work):
    """Train the RECIPES on FR-DEEP, on MiraBest, and on both as `first` is, and score them."""
    samples = {name: sample(name, data, work) for name in ("FR-DEEP", "MiraBest", "independent")}
    samples["both"] = rg.load_records(work / "FR-DEEP", work / "MiraBest")
    tests = {"FR-DEEP": ("FR-DEEP", "independent"), "MiraBest": ("MiraBest",)}
    for recipe in recipes:
        for name in on:
            shown = {test: samples[test] for test in tests.get(name, ("FR-DEEP", "MiraBest", name))}
            for seed in seeds:
                model = f"{recipe}-{name}"
                found = train_and_score(work, model, seed, samples[name], shown, recipe=recipe)
                if name == "both":
                    print(robustness.report(found, samples[name]["test"]), flush=True)


if __name__ == "__main__":
    main()
