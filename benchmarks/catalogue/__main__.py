"""Measures `radgalkeras catalogue`: `python -m benchmarks.catalogue --help`."""

import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path
from pprint import pp
from types import SimpleNamespace

import click
import numpy as np
from astropy.coordinates import SkyCoord
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS
from regions import Regions

import radgalkeras as rg
from benchmarks.catalogue import real_galaxies as real
from benchmarks.catalogue import scores
from benchmarks.catalogue.emu import emu_scores
from tfrecords_builder.finding.field import Beam
from tfrecords_builder.imaging.simulate import NOISE
from tfrecords_builder.imaging.simulated_mosaic import SimulatedMosaic

PEER = Path(__file__).with_name("run_pybdsf.py")
SIDE = 3600
LOTSS_BOX = 80  # Pixels: 20 beams, as in our own noise map.
peer_option = click.option("--pybdsf", required=True, help="A Python that has PyBDSF.")


@click.group(help=__doc__)
@click.option("--data", type=Path, envvar="RADGALKERAS_TEST_DATA", required=True)
@click.option("--work", type=Path, required=True, help="A folder for mosaics and tables.")
@click.option("--part", type=click.Choice(["validation", "test"]), default="test")
@click.option("--model", default="radio")
@click.pass_context
def main(context, **settings):
    settings["work"].mkdir(parents=True, exist_ok=True)
    context.obj = SimpleNamespace(**settings)


def pasted(run, seed):
    """The file of a mosaic of `first_four` galaxies, points and discs, and what is in it."""
    file = run.work / f"{run.part}-{seed}.fits"
    if not file.with_suffix(".ecsv").exists():
        sky = real.pasted_mosaic(real.first_stamps(run.data, run.part), seed, SIDE)
        sky.write(file)
        sky.truth().write(file.with_suffix(".ecsv"))
    return file, Table.read(file.with_suffix(".ecsv"))


def timed(*command):
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    return f"{wall:.1f} s, {cpu:.1f} CPU s, {usage.ru_maxrss / 1e6:.2f} GB"


@main.command()
@click.pass_obj
def emu(run):
    """Boxes and AP50 on EMU's fields."""
    fields = real.emu_fields(run.data, run.part)
    files = [file for file, _ in fields]
    table = rg.catalogue(files, model=run.model, pixel_scale=real.EMU_PIXEL, beam=real.EMU_BEAM)
    pp(emu_scores(table, fields))


@main.command()
@click.argument("seeds", type=int, nargs=-1, required=True)
@click.pass_obj
def mosaic(run, seeds):
    """Purity, completeness and fluxes on mosaics with known answers.

    The seeds share their galaxies, so the intervals, which pool them, are too narrow for those.
    """
    pooled = defaultdict(list)
    for seed in seeds:
        file, truth = pasted(run, seed)
        table = rg.catalogue(file, file.with_suffix(".rows.fits"), model=run.model, overwrite=True)
        found = scores.fr_scores(table, truth) | scores.point_scores(table, truth)
        for name, is_true in (found | scores.flux_scores(table, truth, NOISE)).items():
            pooled[name].append(is_true)
    for name, parts in pooled.items():
        each = ", ".join(f"{np.mean(part):.1%}" for part in parts)
        click.echo(f"{name}: {scores.share(np.concatenate(parts))}; by seed {each}")


@main.command()
@click.pass_obj
def noise(run):
    """Rows on pure noise that is as smooth as the beam, and less so."""
    for seed, smoothing in enumerate((1.0, 0.7)):
        SimulatedMosaic(SIDE, np.random.default_rng(seed)).write(run.work / "noise.fits", smoothing)
        rows = len(rg.catalogue(run.work / "noise.fits", model=run.model))
        beams = SIDE**2 / Beam(scores.BEAM, scores.BEAM).area
        pp(f"smoothed by {smoothing} beams: {rows} rows in {beams:,.0f} beams")


@main.command()
@peer_option
@click.pass_obj
def lotss(run, pybdsf):
    """PyBDSF's sources over 7 sigma that lie within our outlines, on real LoTSS pieces."""
    is_inside = {box: [] for box in ((), (LOTSS_BOX,))}
    for original in sorted((run.data / "fits/lotss").glob("*.fits")):
        file = original.copy_into(run.work)  # PyBDSF writes its log beside the image.
        listed, out = file.with_suffix(".pybdsf.fits"), file.with_suffix(".csv")
        rg.catalogue(file, out, model=run.model, overwrite=True)
        wcs = WCS(fits.getheader(file)).celestial
        outlines = Regions.read(f"{out}.reg", format="ds9")
        for box, results in is_inside.items():
            timed(pybdsf, PEER, file, listed, *box)
            sources = Table.read(listed, unit_parse_strict="silent")
            sources = sources[sources["Peak_flux"] > 7 * sources["Isl_rms"]]
            positions = SkyCoord(sources["RA"], sources["DEC"], frame="fk5")
            results += np.any([each.contains(positions, wcs) for each in outlines], axis=0).tolist()
    for box, results in is_inside.items():
        pp({"with a noise map" if box else "with its defaults": scores.share(results)})


def tiled(file, down, across):
    """The file of a mosaic that repeats this one."""
    larger = file.with_suffix(f".{down * across}x.fits")
    if not larger.exists():
        pixels, header = fits.getdata(file, header=True)
        fits.writeto(larger, np.tile(pixels, (down, across)), header)
    return larger


@main.command()
@peer_option
@click.pass_obj
def speed(run, pybdsf):
    """The whole command beside PyBDSF's finding, and on up to ten times the area."""
    file, _ = pasted(run, 0)
    ours = [sys.executable, "-m", "radgalkeras", "catalogue", "--model", run.model, "--overwrite"]
    for each in [file] * 3 + [tiled(file, 2, 2), tiled(file, 2, 5)]:
        pp({each.name: timed(*ours, each, "--out", run.work / "timed.fits")})
    pp({"PyBDSF": timed(pybdsf, PEER, file, run.work / "pybdsf.fits")})


if __name__ == "__main__":
    main()
