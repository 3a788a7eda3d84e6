"""Which sources get an FR or bent class: `python -m benchmarks.guards.plain_sources MODEL`."""

import csv
from collections import Counter
from pathlib import Path

import click
import numpy as np
from astropy.io import fits
from astropy.table import Table

import radgalkeras as rg
from radgalkeras.checks.class_kinds import needs_structure
from radgalkeras.evaluation.metrics import wilson_interval
from tfrecords_builder.imaging import plain_sources, preprocessing

TABLES = {
    "FR-DEEP": "frdeep/first.csv",
    "MiraBest": "mirabest/confident.csv",
    "first_four": "first_four/sources.csv",
}
FIRST = {"pixel_scale": 1.8, "beam": 5.4}
SIDE, BEAM_PIXELS = 150, 3.0
PEAK_SIGMAS, SIZE_BEAMS = (5, 1000), (0.5, 15)


def rows_of(table, part):
    with table.open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == part]
    return [(table.parent / row["file"], row["label"]) for row in rows]


def real_skies(files):
    """Cutouts of small sources, in units of the noise, with the source rolled to an edge."""
    axis = np.arange(SIDE) - (SIDE - 1) / 2
    radius = np.hypot(axis[:, None], axis)
    for file in files:
        image, noise = preprocessing.level(fits.getdata(file).squeeze())
        is_whole = np.isfinite(image).all() and np.mean(image == np.median(image)) < 0.01
        if is_whole and image[(radius > 22) & (radius < 40)].max() < 5 * noise:
            # Half a side each way would leave its outer lobes paired about the new centre.
            yield np.roll(image / noise, (SIDE // 2, SIDE // 3), (0, 1))


def simulated(kind, skies, rng):
    def log_uniform(limits):
        return np.exp(rng.uniform(*np.log(limits)))

    if kind == "point":
        shape = plain_sources.point(rng, SIDE, BEAM_PIXELS)
    else:
        size = BEAM_PIXELS * log_uniform(SIZE_BEAMS)
        shape = plain_sources.smooth_blob(rng, SIDE, BEAM_PIXELS, size, kind)
    return skies[rng.integers(len(skies))] + log_uniform(PEAK_SIGMAS) * shape


def report(title, classes, should_have):
    hits = sum(bool(name and needs_structure(name)) == should_have for name in classes)
    low, high = wilson_interval(hits, len(classes))
    verb = "get an" if should_have else "get no"
    counts = ", ".join(f"{n} {name or 'none'}" for name, n in Counter(classes).most_common())
    share = f"{hits / len(classes):.1%} ({low:.1%}-{high:.1%})"
    print(f"{title}: {share} of {len(classes)} {verb} FR or bent class [{counts}]", flush=True)


@click.command()
@click.argument("model")
@click.option("--data", envvar="RADGALKERAS_TEST_DATA", required=True, type=Path)
@click.option("--part", type=click.Choice(["train", "test"]), default="test", show_default=True)
@click.option("--count", default=300, show_default=True, help="Simulated sources of each kind.")
@click.option("--seed", default=1, show_default=True)
def main(model, data, part, count, seed):
    """Classify real FIRST sources, and simulated ones on FIRST's noise. Intervals are Wilson's."""
    classifier = rg.load_classifier(model)
    rows = {name: rows_of(data / table, part) for name, table in TABLES.items()}
    galaxies, compact = [], []
    for name, sample in rows.items():
        files, labels = zip(*sample, strict=True)
        classes = rg.predict(classifier, Table({"file": list(map(str, files))}), **FIRST)["class"]
        is_galaxy = np.array(list(map(needs_structure, labels)))
        report(f"{name}, FR and bent", classes[is_galaxy].tolist(), True)
        galaxies += classes[is_galaxy].tolist()
        compact += classes[~is_galaxy].tolist()
    report("All real FR and bent", galaxies, True)
    report("Real compact", compact, False)

    skies = list(real_skies(file for file, _ in rows["FR-DEEP"] + rows["MiraBest"]))
    rng, everything = np.random.default_rng(seed), []
    for kind in ("point", *plain_sources.PROFILES):
        images = (simulated(kind, skies, rng) for _ in range(count))
        classes = classifier.classify(images, **FIRST).classes
        report(f"Simulated, {kind}", classes, False)
        everything += classes
    report("All simulated", everything, False)


if __name__ == "__main__":
    main()
