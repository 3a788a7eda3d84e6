"""Simulated inputs for the benchmarks, made once and kept in the work folder."""

import numpy as np
import pandas
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS

import radgalkeras as rg
from tfrecords_builder.imaging.simulate import CLASSES, NOISE, TABLE, simulate_galaxy, sky_header
from tfrecords_builder.imaging.simulated_mosaic import simulate_mosaic

_SKY_SIDE = 7200


def survey(work, count):
    """The table of `count` FITS cutouts: 600 simulated galaxies, each at many places and gains."""
    table = work / f"survey-{count}" / TABLE
    if table.exists():
        return table
    table.parent.mkdir(exist_ok=True)
    rng, header, rows = np.random.default_rng(count), sky_header(0, 0, 150), []
    galaxies = [simulate_galaxy(CLASSES[number % 2], rng) for number in range(600)]
    header = fits.PrimaryHDU(galaxies[0], header).header
    for number in range(count):
        header["CRVAL1"], header["CRVAL2"] = position = rng.uniform((0, -60), (360, 60)).round(6)
        pixels = (galaxies[number % 600] * rng.uniform(1, 2)).astype(">f4").tobytes()
        padding = bytes(-len(pixels) % 2880)
        (table.parent / f"{number}.fits").write_bytes(header.tostring().encode() + pixels + padding)
        rows.append((number, *position, CLASSES[number % 2], f"{number}.fits"))
    Table(rows=rows, names=("id", "ra", "dec", "label", "file")).write(table)
    return table


def tiled_survey(work, count):
    """`survey` as fpack would compress it: Rice's method, with a tile for each row."""
    table = work / f"tiled-{count}" / TABLE
    if table.exists():
        return table
    table.parent.mkdir(exist_ok=True)
    plain = survey(work, 10_000)
    rows = Table.read(plain)[:count]
    for name in rows["file"]:
        pixels, header = fits.getdata(plain.with_name(name), header=True)
        tiled = fits.CompImageHDU(pixels, header, quantize_method=1, dither_seed=1)
        tiled.writeto(table.with_name(f"{name}.fz"), overwrite=True)
    rows["file"] = np.strings.add(rows["file"], ".fz")
    rows.write(table)
    return table


def clipped_array(work, table):
    """The file of a table's images as the paper's network sees them."""
    images, _ = rg.load_records(records(work, table)).arrays()
    np.save(path := work / "clipped.npy", images[:600])
    return path


def random_array(work):
    np.save(path := work / "random.npy", np.random.default_rng(0).random((600, 150, 150, 1), "f"))
    return path


def records(work, table, **options):
    folder = work / f"records-{table.parent.name}"
    if not folder.exists():
        rg.build_records(table, folder, **options)
    return folder


def paper_model(work):
    path = work / "paper.keras"
    if not path.exists():
        rg.train(records(work, survey(work, 600)), path, recipe="paper", steps=2)
    return path


def sky(work, count, compact_share=0.0):
    """A mosaic of galaxies among discs and points, and `count` positions within a pixel of them.

    The positions that are not on points are on FR galaxies. Each source is listed several times.
    """
    image, truth = work / "sky.fits", work / "sky-truth.fits"
    table = work / f"sky-{count}-{compact_share}.csv"
    if not truth.exists():
        simulate_mosaic(image, _SKY_SIDE).write(truth)
    if not table.exists():
        rng, sources = np.random.default_rng(count), Table.read(truth)
        points = np.flatnonzero((sources["kind"] == "point") & (sources["peak"] > 5))
        galaxies = np.flatnonzero(np.isin(sources["kind"].astype(str), CLASSES))
        is_compact = rng.random(count) < compact_share
        chosen = sources[np.where(is_compact, *(rng.choice(k, count) for k in (points, galaxies)))]
        x, y = (chosen[axis] + rng.uniform(-0.5, 0.5, count) for axis in "xy")
        ra, dec = WCS(fits.getheader(image)).pixel_to_world_values(x, y)
        Table({"ra": ra, "dec": dec}).write(table)
    return table, image


def all_sky(work, count):
    """A catalogue of `count` rows, of which one in 500 is on the mosaic, so the table shows."""
    galaxies, image = sky(work, count // 500)
    table = work / f"all-sky-{count}.csv"
    if not table.exists():
        rng, galaxies = np.random.default_rng(count), Table.read(galaxies)
        ra, dec = rng.uniform((0, -80), (360, 20), (count, 2)).T
        ra[::500], dec[::500] = galaxies["ra"], galaxies["dec"]
        names = np.strings.add("EMU J", np.arange(count).astype(str))
        columns = {"name": names, "ra": ra.round(6), "dec": dec.round(6)}
        columns |= {name: rng.lognormal(2, 0.5, count).round(3) for name in ("maj", "peak", "flux")}
        pandas.DataFrame(columns).to_csv(table, index=False)
    return table, image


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
