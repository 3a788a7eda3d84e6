"""How many labels `useful` saves, with a data set's true labels standing in for the labeller."""

import click
import numpy as np

from benchmarks.accuracy import experiment
from benchmarks.reviewing import embeddings
from radgalkeras.reviewing import orders
from radgalkeras.reviewing.useful import fit_head, fit_scaling

_ROUND = 50
_USEFUL_COUNTS = np.arange(1, 7) * _ROUND
_RANDOM_COUNTS = np.array([50, 100, 150, 200, 250, 300, 400, 500, 600, 800, 1000, 1250, 1500])
_RANDOM_DRAWS = 5  # For each seed, since one random curve is too rough to read a count from.
_POOL_SHARE = 0.8


@experiment
@click.argument("name", type=click.Choice(["galaxy_zoo", "emu"]))
@click.option("--emu-model", default="first", show_default=True)
def labelling(name, data, seeds, work, emu_model):
    """Rounds of `useful` against random labels."""
    if name == "galaxy_zoo":
        compare("Galaxy Zoo", embeddings.galaxy_zoo_without_labels(data, work), seeds)
        return
    emu = embeddings.by_model(emu_model, "emu", data, work)
    compare("EMU", emu, seeds)
    compare("EMU, where the labeller marks FRX as unsure", emu, seeds, unsure="FRX")


def compare(title, embedded, seeds, unsure=None):
    """Print the accuracy after each round, and how many random labels give as much."""
    trials = [Trial(embedded, seed, unsure) for seed in seeds]
    useful = np.array([trial.useful_curve() for trial in trials])
    random = np.array([trial.random_curve() for trial in trials])
    print(f"{title}: test accuracy, as the mean (range) of {len(seeds)} seeds")
    for count, ours, theirs in zip(_USEFUL_COUNTS, useful.T, random.T, strict=False):
        needed = _labels_needed(ours.mean(), random.mean(axis=0))
        print(
            f"  {count} labels: useful {_spread(ours)}, random {_spread(theirs)}; "
            f"random needs {needed:.0f}, {needed / count:.1f} times as many"
        )


class Trial:
    """One labeller, who may label a random part of the training sources.

    A linear classifier on the frozen embedding stands for training again. A source with the label
    `unsure` costs a label, teaches nothing, and is not scored.
    """

    def __init__(self, embedded, seed, unsure):
        self.embedded, self.seed = embedded, seed
        self.rng = np.random.default_rng(seed)
        training = self.rng.permutation(np.flatnonzero(~embedded.is_test))
        self.pool = training[: round(_POOL_SHARE * len(training))]
        self.points = fit_scaling(embedded.embeddings[self.pool])(embedded.embeddings)
        self.is_sure = embedded.labels != unsure

    def accuracy(self, seen):
        labels = self.embedded.labels
        taught, scored = seen[self.is_sure[seen]], self.embedded.is_test & self.is_sure
        head = fit_head(self.points[taught], labels[taught])
        return head.score(self.points[scored], labels[scored])

    def useful_curve(self):
        seen = np.empty(0, int)
        for _ in _USEFUL_COUNTS:
            known = {row: self.embedded.labels[row] for row in seen[self.is_sure[seen]].tolist()}
            left = np.setdiff1d(self.pool, seen)
            chosen = orders.useful(self.embedded.observe, left, known, _ROUND, self.seed)
            seen = np.concatenate([seen, chosen])
        return [self.accuracy(seen[:count]) for count in _USEFUL_COUNTS]

    def random_curve(self):
        draws = [self.rng.permutation(self.pool) for _ in range(_RANDOM_DRAWS)]
        return [
            np.mean([self.accuracy(draw[:count]) for draw in draws]) for count in _RANDOM_COUNTS
        ]


def _labels_needed(accuracy, curve):
    """Where a random curve first reaches `accuracy`, or infinity if it never does."""
    return np.interp(accuracy, np.maximum.accumulate(curve), _RANDOM_COUNTS, right=np.inf)


def _spread(shares):
    return f"{shares.mean():.1%} ({shares.min():.1%} to {shares.max():.1%})"
