"""The routes to an NVSS classifier in docs/results.md: `python -m benchmarks.nvss --help`."""

import click
import numpy as np

import radgalkeras as rg
from benchmarks.accuracy import TABLES, experiment, sample, train_and_score, trained
from radgalkeras.evaluation.shortcut import measure_sources
from radgalkeras.reproduce.workspace import records_in

ROUTES = ("matched", "joined", "nvss", "first-to-nvss")
_PAIR_DEX = 0.1


def matched_sample(data, work):
    return records_in(work / "matched", data / TABLES["FR-DEEP"], match_survey="NVSS")


def equally_bright(records):
    """Pairs of an FR I and an FR II of nearly one brightness, the closest pairs first."""
    levels, labels = np.log10(measure_sources(records)[0]), records.labels
    gaps = np.where(labels[:, None] < labels, np.abs(levels[:, None] - levels), np.inf)
    paired = np.zeros(len(records), bool)
    while gaps.min() <= _PAIR_DEX:
        first, second = np.unravel_index(gaps.argmin(), gaps.shape)
        paired[[first, second]] = True
        gaps[first] = gaps[:, second] = np.inf
    return records[paired]


@experiment
@click.argument("routes", nargs=-1, type=click.Choice(ROUTES))
def main(routes, data, seeds, work):
    """Train the default recipe by these ROUTES, and score it on FR-DEEP's NVSS test sources."""
    nvss, first = sample("NVSS", data, work), sample("FR-DEEP", data, work)
    matched = matched_sample(data, work)
    joined = rg.load_records(work / "NVSS", work / "matched")
    samples = {"all": nvss["test"], "equally bright": equally_bright(nvss["test"])}
    for route in routes or ROUTES:
        for seed in seeds:
            records = {"matched": matched, "joined": joined}.get(route, nvss)
            parent = trained(work, "default-FR-DEEP", seed, first) if "-to-" in route else None
            train_and_score(work, route, seed, records, samples, parent=parent)


if __name__ == "__main__":
    main()
