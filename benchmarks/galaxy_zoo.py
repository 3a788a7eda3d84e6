"""Galaxy Zoo, for docs/results.md: `python -m benchmarks.galaxy_zoo --help`."""

import math

import click
import numpy as np
from PIL import Image

import radgalkeras as rg
from benchmarks.accuracy import experiment, trained
from radgalkeras.inspection.summaries import describe_scores
from radgalkeras.reproduce.jiang2023.experiment import FROM_SCRATCH
from radgalkeras.reproduce.workspace import records_in

KAGGLE_SIDE = 424
# With fixed thresholds the entropy rule rejects nothing, so six runs cover all eight cases.
NO_ENTROPY, NO_GATE = {"most_entropy": math.inf}, {"opening_loss": math.inf}
DTA_PARTS = {
    "whole": {},
    "no-entropy": NO_ENTROPY,
    "no-gate": NO_GATE,
    "thresholds-alone": NO_ENTROPY | NO_GATE,
    "gate-alone": {"aligns": False},
    "none": {"aligns": False} | NO_GATE,
    "exponent-0": {"exponent": 0.0},
    "exponent-minus-1": {"exponent": -1.0},
}


def galaxy_zoo(data, work):
    return records_in(work / "galaxy-zoo", data / "galaxy_zoo" / "sources.csv", pixels="jpeg")


@click.group()
def main():
    """The default recipe's scores, the parts of DTA, and a model on users' pictures."""


@experiment
@click.argument("labels", nargs=-1, type=int)
def recipe(labels, data, seeds, work):
    """DTA with each number of LABELS. With none, plain training on all of them."""
    records = galaxy_zoo(data, work)
    for seed in seeds:
        for count in labels or [None]:
            options = {"ssl": "dta", "labels": count} if count else {}
            name = f"galaxy-zoo-{count or 'all'}"
            scores = rg.evaluate(trained(work, name, seed, records, **options), records)
            cigars = f"cigar recall {scores['per_class']['cigar']['recall']:.1%}"
            print(f"{name}, seed {seed}: {describe_scores(scores)}; {cigars}", flush=True)


@experiment
@click.option("--labels", default=100, show_default=True)
@click.argument("parts", nargs=-1, type=click.Choice(list(DTA_PARTS)))
def dta(labels, parts, data, seeds, work):
    """DTA from scratch with some PARTS changed, on validation galaxies with hidden labels."""
    records = galaxy_zoo(data, work)
    for seed in seeds:
        validation = records["validation"]
        shown = rg.draw_labels(records, labels, seed)["train"].index["id"]
        hidden = validation[~np.isin(validation.index["id"], shown)]
        for name in parts or DTA_PARTS:
            method = type("DTA", (rg.SSL_METHODS["dta"],), DTA_PARTS[name])
            options = {"recipe": FROM_SCRATCH, "ssl": method, "labels": labels}
            classifier = trained(work, f"dta-{name}-{labels}", seed, records, **options)
            is_right = classifier.predict(hidden).argmax(axis=1) == hidden.labels
            cigars = is_right[hidden.labels == records.classes.index("cigar")]
            scores = f"accuracy {is_right.mean():.1%}, cigar recall {cigars.mean():.1%}"
            print(f"{name}, seed {seed}: {scores}", flush=True)


def resized(side):
    """As Kaggle's whole picture would be at this side, though ours are only its middle."""
    return lambda picture: picture.resize([round(picture.width * side / KAGGLE_SIDE)] * 2)


def cropped(side):
    return lambda picture: picture.crop(
        [(picture.width - side) // 2] * 2 + [(picture.width + side) // 2] * 2
    )


CHANGES = {
    "as it is": lambda picture: picture,
    "resized to 128": resized(128),
    "resized to 69": resized(69),
    "central 160": cropped(160),
    "central 128": cropped(128),
    "central 69": cropped(69),
    "off centre by 5": lambda picture: picture.crop((10, 0, *picture.size)),
    "a corner of sky": lambda picture: picture.crop((0, 0, 80, 80)),
}


@experiment
@click.argument("model", default="galaxy-zoo")
def pictures(model, data, work, **_):
    """The MODEL on test galaxies whose pictures are resized, cropped or off centre."""
    classifier, test = rg.load_classifier(model), galaxy_zoo(data, work)["test"]
    for name, change in CHANGES.items():
        changed = (np.asarray(change(Image.fromarray(each))) for each in test.iter_images())
        verdicts = classifier.classify(changed)
        is_right = verdicts.probabilities.argmax(axis=1) == test.labels
        groups = {
            "all": np.ones(len(test), bool),
            "with a class": np.array(verdicts.classes) != "",
            "with no flag": np.array(verdicts.flags) == "",
        }
        counts = (f"{is_right[rows].sum()} of {rows.sum()} {k}" for k, rows in groups.items())
        print(f"{name}: right are {', '.join(counts)}", flush=True)


for command in (recipe, dta, pictures):
    main.add_command(command)

if __name__ == "__main__":
    main()
