"""DTA on radio galaxies, for docs/few-labels.md: `python -m benchmarks.few_labels --help`."""

import click
import numpy as np
from astropy.io import fits

import radgalkeras as rg
from benchmarks import robustness
from benchmarks.accuracy import experiment, sample, train_and_score
from tfrecords_builder.imaging.simulate import NOISE, sky_header


def classless(work, count):
    """Records of point sources and, one in four, plain noise, on sky that FIRST does not cover."""
    if not (work / "classless").exists():
        rng, folder = np.random.default_rng(0), work / "classless-images"
        folder.mkdir(exist_ok=True)
        for number in range(count):
            peak = 10 ** rng.uniform(np.log10(5), 3) * (number % 4 > 0)
            image = robustness.noise(rng) + peak * robustness.point(*rng.uniform(-1, 1, 2))
            header = sky_header(rng.uniform(0, 360), rng.uniform(-60, -30), robustness.SIDE)
            fits.writeto(
                folder / f"{number}.fits", np.float32(NOISE * image), header, overwrite=True
            )
        rg.build_records(folder, work / "classless")
    return rg.load_records(work / "classless")


@experiment
@click.option("--labels", multiple=True, default=(50, 145), show_default=True)
@click.option("--steps", type=int)
def main(labels, steps, data, seeds, work):
    """MiraBest with few labels: supervised, DTA, and DTA with a pool that is 80% classless."""
    records = sample("MiraBest", data, work)
    junk = classless(work, 4 * (len(records) - len(records["test"])))
    runs = {"supervised": {}, "dta": {"ssl": "dta"}, "dta-classless": {"unlabelled": junk}}
    for seed in seeds:
        for count in labels:
            for name, options in runs.items():
                options = options | {"labels": count, "steps": steps}
                train_and_score(
                    work, f"{name}-{count}", seed, records, {"test": records}, **options
                )


if __name__ == "__main__":
    main()
