"""Real galaxies with known answers: EMU's outlined fields, and FIRST's pictures as stamps."""

import json

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw
from scipy import ndimage

from tfrecords_builder.imaging.simulated_mosaic import SimulatedMosaic

EMU_PIXEL, EMU_BEAM = 2.0, 13.0
FIRST_BEAM_PIXELS = 3.0
CONNECTED = np.ones((3, 3))
VALIDATION_EVERY = 5


def rows_of(table, part):
    """The `test` rows, or those of the training part: all (`train`), `fit` or `validation`."""
    rows = table[table.split == ("test" if part == "test" else "train")]
    is_held_out = pd.factorize(rows.file)[0] % VALIDATION_EVERY == 0
    return {"fit": rows[~is_held_out], "validation": rows[is_held_out]}.get(part, rows)


def emu_fields(data, part):
    """Each field's file, and the table of its marked galaxies."""
    galaxies = rows_of(pd.read_csv(data / "emu/galaxies.csv"), part)
    fields = galaxies.groupby("file", sort=False)
    return [(data / "emu" / file, rows) for file, rows in fields if rows.central.any()]


def read_pixels(file):
    return np.asarray(Image.open(file).convert("L"), np.float32)


def outline_mask(galaxy, shape):
    mask = Image.new("1", shape[::-1])
    for polygon in json.loads(galaxy.outline):
        ImageDraw.Draw(mask).polygon(polygon, fill=1)
    return np.asarray(mask)


def own_islands(pixels, galaxy):
    """A picture's islands, and the labels of those that lie mostly within a galaxy's outline."""
    labels, count = ndimage.label(pixels > 0, CONNECTED)
    inside = np.bincount(labels[outline_mask(galaxy, pixels.shape)], minlength=count + 1)
    return labels, np.flatnonzero(inside[1:] > np.bincount(labels.ravel())[1:] / 2) + 1


def first_stamps(data, part):
    """The label and the central 150 pixels of each `first_four` galaxy, with a peak of 1."""
    stamps = []
    for row in rows_of(pd.read_csv(data / "first_four/sources.csv"), part).itertuples():
        pixels = read_pixels(data / "first_four" / row.file)[75:225, 75:225]
        stamp = _without_neighbours(pixels, row.label == "compact")
        if stamp.any():
            stamps.append((row.label, stamp / stamp.max()))
    return stamps


def _without_neighbours(pixels, is_compact):
    """The pictures have no outlines, so a plain rule says which islands are the galaxy's.

    Kept are the island nearest the centre, those near the centre, extended ones, those with a
    like one opposite, and the specks beside any of these. Far, lone points and noise go.
    """
    labels, count = ndimage.label(pixels > 0, CONNECTED)
    if not count:
        return pixels
    names = np.arange(1, count + 1)
    places = (np.array(ndimage.center_of_mass(pixels, labels, names)) - 74.5) @ (1j, 1)
    flux, peak = ndimage.sum(pixels, labels, names), ndimage.maximum(pixels, labels, names)
    is_real = (np.bincount(labels.ravel())[1:] >= 7) & (flux > 0.01 * flux.max())
    distances = np.where(is_real, np.abs(places), np.inf)
    is_own = distances == distances.min()
    if not is_compact:
        is_opposite = np.abs(places[:, None] + places) < 0.4 * np.abs(places[:, None] - places)
        is_alike = np.abs(np.log(flux[:, None] / flux)) < np.log(10)
        is_paired = (is_opposite & is_alike & is_real).any(axis=1)
        is_extended = (flux > 18 * peak) & (distances < 50)
        is_own |= is_real & ((distances < 15) | is_paired | is_extended)
        is_beside = ndimage.maximum_filter(np.isin(labels, names[is_own]), 11)
        is_own |= np.isin(names, labels[is_beside]) & ~is_real
    return pixels * np.isin(labels, names[is_own])


def pasted_mosaic(stamps, seed, side=3600, points=3000, discs=150):
    """Stamps of 20 to 1,000 sigma, apart from each other, among points and discs at random."""
    mosaic = SimulatedMosaic(side, rng := np.random.default_rng(seed))
    mosaic.add_apart([(label, stamp * 20 * 50 ** rng.random()) for label, stamp in stamps])
    mosaic.add_discs(discs)
    mosaic.add_points(points)
    return mosaic
