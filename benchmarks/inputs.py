"""Simulated inputs for the benchmarks, made once and kept in the work folder."""

import numpy as np
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS

import radgalkeras as rg
from tfrecords_builder.simulate import NOISE, TABLE, sky_header


def survey(work, count):
    """The table of `count` FITS cutouts."""
    table = work / f"survey-{count}" / TABLE
    return table if table.exists() else rg.simulate_survey(table.parent, count, seed=count)


def records(work, table):
    folder = work / f"records-{table.parent.name}"
    if not folder.exists():
        rg.build_records(table, folder)
    return folder


def paper_model(work):
    path = work / "paper.keras"
    if not path.exists():
        rg.train(records(work, survey(work, 600)), path, recipe="paper", steps=2)
    return path


def mosaic(work, side, count):
    """A mosaic of noise, and a table of `count` positions spread over it."""
    image, table = work / f"mosaic-{side}.fits", work / f"mosaic-{side}-{count}.csv"
    if not table.exists():
        rng, header = np.random.default_rng(0), sky_header(150, 20, side)
        fits.writeto(
            image, NOISE * rng.standard_normal((side, side), np.float32), header, overwrite=True
        )
        ra, dec = WCS(header).pixel_to_world_values(*rng.uniform(0, side - 1, (2, count)))
        Table({"ra": ra, "dec": dec, "label": np.resize(["FRI", "FRII"], count)}).write(table)
    return table, image
