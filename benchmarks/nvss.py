"""The routes to an NVSS classifier in docs/results.md: `python -m benchmarks.nvss --help`."""

from pathlib import Path

import click

import radgalkeras as rg
from benchmarks.accuracy import train_and_score
from benchmarks.brightness import brightness_cut, equally_bright


@click.command()
@click.option("--data", envvar="RADGALKERAS_TEST_DATA", required=True, type=Path)
@click.option("--seeds", default=3, show_default=True)
@click.option("--work", default="build/accuracy", type=Path, show_default=True)
def main(data, seeds, work):
    """Train the default recipe by each route, and score it on FR-DEEP's NVSS test. It resumes."""

    def build(name, table, **options):
        return rg.build_records(data / "frdeep" / table, work / name, overwrite=True, **options)

    nvss = build("NVSS", "nvss.csv")
    samples = {"all": nvss["test"], "equally bright": equally_bright(nvss["test"])}
    for name, test in samples.items():
        print(f"Brightness alone, {name}: {brightness_cut(nvss['train'], test):.1%} of {len(test)}")
    first, matched = build("FIRST", "first.csv"), build("matched", "first.csv", match_survey="NVSS")
    for seed in range(seeds):
        routes = {
            "default": (first, None),  # The same file as benchmarks.accuracy makes.
            "matched": (matched, None),
            "nvss": (nvss, None),
            "first-to-nvss": (nvss, work / f"default-{seed}.keras"),
        }
        for route, (records, parent) in routes.items():
            train_and_score(work, route, seed, records, samples, parent=parent)


if __name__ == "__main__":
    main()
