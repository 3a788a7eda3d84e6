"""Times every command and its Python call: `python -m benchmarks.commands --help`."""

import tempfile
import time
from pathlib import Path

import click

import radgalkeras as rg
from benchmarks.accuracy import TABLES
from benchmarks.speed.measure import Contender, run_once

_STEPS = 200


def jobs(table, shipped, folder):
    """Each function's name, arguments and options. Later ones read what earlier ones wrote."""
    records, model = folder / "records", folder / "model.keras"
    yield "build_records", [table], {"out": records}
    yield "inspect", [records], {}
    yield "train", [records], {"out": model, "steps": _STEPS}
    yield "evaluate", [model, records], {"out": folder / "report"}
    yield "predict", [shipped, table], {"out": folder / "classes.csv"}
    yield "export", [shipped], {"out": folder / "serving"}


def as_command(name, arguments, options, work):
    words = [word for option, value in options.items() for word in (f"--{option}", value)]
    command = ["-m", "radgalkeras", name.replace("_", "-"), *arguments, *words]
    return run_once(Contender(name, command), work)


def as_call(name, arguments, options):
    function = getattr(rg, name)  # The import, which a notebook pays once, is not timed.
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(["small", "MiraBest", "Galaxy-Zoo"]))
@click.option("--data", envvar="RADGALKERAS_TEST_DATA", required=True, type=Path)
def main(names, data):
    """Time the whole job on these inputs, or on all. Use an idle machine."""
    with tempfile.TemporaryDirectory() as temporary:
        work = Path(temporary)
        inputs = {
            "small": (rg.simulate_survey(work / "galaxies", 40), "first"),
            "MiraBest": (data / TABLES["all-MiraBest"], "first"),
            "Galaxy-Zoo": (data / "galaxy_zoo" / "sources.csv", "galaxy-zoo"),
        }
        for name in names or inputs:
            both = (jobs(*inputs[name], work / name / way) for way in ("command", "call"))
            for command, call in zip(*both, strict=True):
                seconds, peak = as_command(*command, work)
                times = f"command {seconds:.1f} s, {peak / 1e9:.1f} GB; call {as_call(*call):.1f} s"
                print(f"{name}, {command[0]}: {times}", flush=True)


if __name__ == "__main__":
    main()
