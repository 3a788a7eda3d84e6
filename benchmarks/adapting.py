"""The routes by number of labels in docs/transfer.md: `python -m benchmarks.adapting --help`."""

from collections import defaultdict
from dataclasses import replace

import click
import numpy as np

import radgalkeras as rg
from benchmarks.accuracy import experiment, sample
from benchmarks.nvss import equally_bright, matched_sample
from radgalkeras.evaluation.metrics import accuracy_of
from tfrecords_builder.imaging import sky
from tfrecords_builder.records.reader import join_records
from tfrecords_builder.records.split import SEPARATION, partition, shuffle_keys

_FOLDS = 2


def apart_from(held_out, records):
    """Every training and validation source but the `held_out` galaxies, all to train on."""
    records = records[records.index["split"] != "test"]
    records = records[
        ~sky.is_near(records.index["position"], held_out.index["position"], SEPARATION)
    ]
    return replace(records, index=records.index | {"split": np.full(len(records), "train")})


def models(first, matched, nvss, counts, seed, steps):
    """Each route's name, number of NVSS labels, and classifier."""

    def train(records, **options):
        return rg.train(records, recipe="quick", steps=steps, seed=seed, **options)

    parents = {"FIRST": train(first), "matched": train(matched)}
    yield "matched alone", 0, parents["matched"]
    for count in counts:
        labelled = rg.draw_labels(nvss, min(count, len(nvss)), seed)["train"]
        yield "NVSS alone", count, train(labelled)
        yield "joined", count, train(join_records([labelled, matched]))
        for name, parent in parents.items():
            for method in "0A":
                yield f"{name}, {method}", count, train(labelled, parent=parent, transfer=method)


@experiment
@click.option("--labels", "counts", multiple=True, default=(20, 228), show_default=True)
@click.option("--steps", default=500, show_default=True)
def main(counts, steps, data, seeds, work):
    """Cross-validate each route to NVSS in two folds of FR-DEEP. No test source is read."""
    nvss = sample("NVSS", data, work)
    samples = sample("FR-DEEP", data, work), matched_sample(data, work), nvss
    nvss = nvss[nvss.index["split"] != "test"]
    is_paired = np.isin(nvss.index["id"], equally_bright(nvss).index["id"])
    for seed in seeds:
        keys = shuffle_keys(nvss.index["id"].tolist(), seed)
        folds = partition(keys, nvss.labels, nvss.index["position"], [1] * _FOLDS)
        right = defaultdict(lambda: np.zeros(len(is_paired), bool))
        for fold in range(_FOLDS):
            held_out = nvss[folds == fold]
            parts = (apart_from(held_out, records) for records in samples)
            for route, count, model in models(*parts, counts, seed, steps):
                answers = model.predict(held_out).argmax(axis=1)
                right[route, count][folds == fold] = answers == held_out.labels
        for (route, count), hits in right.items():
            scores = accuracy_of(hits), accuracy_of(hits[is_paired])
            print(
                f"Seed {seed}, {route}, {count} labels: all {scores[0]}; equally bright {scores[1]}"
            )


if __name__ == "__main__":
    main()
