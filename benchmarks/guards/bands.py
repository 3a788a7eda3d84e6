"""Scores `galaxy-zoo` on g, r and i FITS cubes, for docs/images.md.

Run `python -m benchmarks.guards.bands --help`. The cubes are made from Galaxy Zoo's pictures, by
undoing our stretch, so this shows how much pixels, noise and a wrong stretch cost. It cannot show
how near our stretch is to SDSS's own.
"""

import shutil
from pathlib import Path

import click
import numpy as np
from astropy.io import fits
from astropy.table import Table
from PIL import Image

import radgalkeras as rg
from tfrecords_builder.cutouts.bands.band import SDSS_PIXEL
from tfrecords_builder.cutouts.bands.colour_image import SOFTENING, STRETCH, WEIGHTS

SKY_LEVELS = (4, 4, 2)  # The pictures' median red, green and blue.
NOISE = (0.042, 0.025, 0.016)  # Nanomaggies a pixel in i, r and g, roughly as in SDSS.
SIDE = 128  # Of SDSS pixels. Kaggle's pictures are enlarged about 2.3 times.


def cube_of(picture, rng):
    levels = np.asarray(Image.open(picture))[::-1] - np.float32(SKY_LEVELS)
    mean = levels.mean(axis=-1, keepdims=True) + 1e-4
    intensity = np.sinh(mean * np.arcsinh(0.1 * SOFTENING) / 25.5) * STRETCH / SOFTENING
    flux = np.float32(levels * intensity / mean / list(WEIGHTS.values()))
    planes = [Image.fromarray(plane).resize((SIDE, SIDE), Image.BOX) for plane in flux.T.mT]
    return np.float32(planes + rng.normal(size=(3, SIDE, SIDE)) * np.reshape(NOISE, (3, 1, 1)))


def report(name, rows, **options):
    answers = rg.predict("galaxy-zoo", rows["id", "file"], **options)
    classes = np.array([column[2:] for column in answers.colnames if column.startswith("p_")])
    probabilities = np.transpose([np.ma.filled(answers[f"p_{each}"], 0) for each in classes])
    is_right = (classes[probabilities.argmax(axis=1)] == rows["label"]) & probabilities.any(axis=1)
    is_flagged = np.ma.filled(answers["flag"], "") != ""
    print(f"| {name} | {is_right.mean():.1%} | {is_flagged.mean():.1%} |", flush=True)


@click.command()
@click.option("--data", envvar="RADGALKERAS_TEST_DATA", required=True, type=Path)
@click.option("--work", default="build/bands", type=Path, show_default=True)
@click.option("--most", default=500, show_default=True, help="Test galaxies.")
def main(data, work, most):
    """Classify test galaxies as pictures, and as cubes at the right and at wrong zero points."""
    rng, folder = np.random.default_rng(0), data / "galaxy_zoo"
    rows = Table.read(folder / "sources.csv")
    rows = rows[rng.permutation(np.flatnonzero(rows["split"] == "test"))[:most]]
    rows["file"] = [str(folder / name) for name in rows["file"]]
    print("| Input | Right | Flagged |")
    report("Kaggle's pictures", rows)

    shutil.rmtree(work / "cubes", ignore_errors=True)
    (work / "cubes").mkdir(parents=True)
    cubes = [str(work / "cubes" / f"{name}.fits") for name in rows["id"]]
    for picture, cube in zip(rows["file"], cubes, strict=True):
        fits.writeto(cube, cube_of(picture, rng))
    rows["file"] = cubes
    for name, zero_point in {"Cubes": 22.5, "Twice as bright": 21.75, "Half": 23.25}.items():
        report(name, rows, bands="irg", zero_point=zero_point, pixel_scale=SDSS_PIXEL)


if __name__ == "__main__":
    main()
