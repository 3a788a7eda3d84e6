"""The default recipe on Galaxy Zoo: `python -m benchmarks.galaxy_zoo --help`."""

import click

import radgalkeras as rg
from benchmarks.accuracy import experiment, trained
from radgalkeras.inspection.summaries import describe_scores
from radgalkeras.reproduce.workspace import records_in


@experiment
@click.argument("labels", nargs=-1, type=int)
def main(labels, data, seeds, work):
    """DTA with each number of LABELS. With none, plain training on all of them."""
    records = records_in(work / "galaxy-zoo", data / "galaxy_zoo" / "sources.csv", pixels="jpeg")
    for seed in seeds:
        for count in labels or [None]:
            options = {"ssl": "dta", "labels": count, "keep_pretraining": work} if count else {}
            name = f"galaxy-zoo-{count or 'all'}"
            scores = rg.evaluate(trained(work, name, seed, records, **options), records)
            cigars = f"cigar recall {scores['per_class']['cigar']['recall']:.1%}"
            print(f"{name}, seed {seed}: {describe_scores(scores)}; {cigars}", flush=True)


if __name__ == "__main__":
    main()
