"""Trains the `radio` model, and gives its scores in docs/results.md."""

import logging

import click
import numpy as np

from benchmarks.accuracy import experiment, trained
from benchmarks.radio.sample import RECIPE, training_sample
from benchmarks.radio.scores import score_model, test_parts


@experiment
@click.option("--steps", default=20_000, show_default=True)
@click.option("--score/--no-score", default=True, help="Score the models on the test parts.")
def main(steps, score, data, seeds, work):
    """Train `radio` once for each seed, as WORK/radio-SEED.keras. Seed 0 is the shipped model."""
    logging.basicConfig(level="INFO", format="%(message)s")
    parts = list(training_sample(data, work).values())
    models = [trained(work, "radio", seed, parts, recipe=RECIPE, steps=steps) for seed in seeds]
    if not score:
        return
    tests = test_parts(data, work)
    runs = [score_model(model, tests) for model in models]
    for name in runs[0]:
        each = "; ".join(_describe(*run[name]) for run in runs)
        print(f"{name}: mean {np.mean([run[name][0] for run in runs]):.3f} from {each}")


def _describe(value, interval):
    return f"{value:.3f}" + (" ({:.3f}-{:.3f})".format(*interval) if interval else "")


if __name__ == "__main__":
    main()
