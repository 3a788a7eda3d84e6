"""The comparisons of docs/performance.md."""

import os
from pathlib import Path

import click

from benchmarks.speed import inputs
from benchmarks.speed.measure import Contender, compare

# Plain Keras has two speeds, because TensorFlow turns oneDNN on only for some processors.
ONEDNN = {"TF_ENABLE_ONEDNN_OPTS": "1"}


def ours(*arguments, name="radgalkeras", items=1):
    return Contender(name, ["-m", "radgalkeras", *arguments], items=items)


def peer(name, *arguments, items=1):
    return Contender(name, ["-m", "benchmarks.speed.peers", *arguments], ONEDNN, items=items)


def rate(name, *arguments, environment=None):
    return Contender(
        name, ["-m", "benchmarks.speed.rates", *arguments], environment, prints_time=True
    )


def frdeep():
    if "RADGALKERAS_TEST_DATA" not in os.environ:
        raise click.UsageError("this case needs the real data: set RADGALKERAS_TEST_DATA")
    return Path(os.environ["RADGALKERAS_TEST_DATA"], "frdeep", "first.csv")


def train(work):
    records = inputs.records(work, frdeep())
    yield (
        "Training the paper's network on rotated FR-DEEP images, images",
        [
            rate("radgalkeras", "train_recipe", "paper", records, "real", 25),
            rate("plain Keras with oneDNN", "train", "keras", frdeep(), 10, environment=ONEDNN),
            rate("PyTorch, channels last", "train", "torch", frdeep(), 3),
        ],
    )


def _predict_beside(title, array):
    return (
        f"Predicting with the paper's network on {title}, images",
        [
            rate("radgalkeras", "predict", "ours", array),
            rate("plain Keras with oneDNN", "predict", "keras", array, environment=ONEDNN),
            rate("PyTorch, channels last", "predict", "torch", array),
        ],
    )


def predict(work):
    yield _predict_beside("clipped FR-DEEP images", inputs.clipped_array(work, frdeep()))


def predict_dense(work):
    yield _predict_beside("images with no dark sky", inputs.random_array(work))


def predict_files(work):
    for count in (600, 10_000):
        table = inputs.survey(work, count)
        yield (
            f"predict on {count} FITS files, whole command",
            [
                ours("predict", inputs.paper_model(work), table, "--out", "{out}.csv"),
                peer("astropy loop and plain Keras", "predict_files", table, "{out}"),
            ],
        )


def pipeline(work):
    records = inputs.records(work, frdeep())
    for recipe, steps in (("paper", 30), ("quick", 300)):
        yield (
            f"The {recipe} recipe's model.fit, images",
            [
                rate(f"{batches} batches", "train_recipe", recipe, records, batches, steps)
                for batches in ("ready", "real")
            ],
        )


def quick(work):
    yield (
        "Training on FR-DEEP FIRST, whole command",
        [
            ours(
                "train", inputs.records(work, frdeep()), "--recipe", "quick", "--out", "{out}.keras"
            ),
            peer("the paper's recipe in plain Keras with oneDNN", "paper_recipe", frdeep()),
        ],
    )


def _build_beside(title, table, count, loop, job, peer_count):
    """The loop gets only the first rows, as its rate is steady and it would take minutes."""
    return (
        f"build-records on {count:,} {title}, whole command, sources",
        [
            ours("build-records", table, "--out", "{out}", items=count),
            peer(loop, job, table, "{out}", peer_count, items=peer_count),
        ],
    )


def build(work):
    table = inputs.survey(work, 10_000)
    yield _build_beside("FITS files", table, 10_000, "astropy loop", "build_pngs", 4_000)


def build_tiles(work):
    table = inputs.tiled_survey(work, 5_000)
    yield _build_beside("tile-compressed files", table, 5_000, "astropy loop", "build_pngs", 1_000)


def build_pictures(work):
    table = frdeep().parents[1] / "galaxy_zoo" / "sources.csv"
    yield _build_beside("colour JPEGs", table, 11_518, "Pillow loop", "repack_pictures", 1_000)


def compiling(work):
    records = inputs.records(work, frdeep())
    for recipe in ("default", "paper"):
        yield (
            f"Two steps of train's {recipe} recipe on 40 sources, runs",
            [rate("radgalkeras", "compiling", recipe, records)],
        )


def mosaic(work):
    table, image = inputs.mosaic(work, 20_000, 20_000)
    yield (
        "20,000 cutouts from a 20,000 x 20,000 mosaic, whole command",
        [
            ours("build-records", table, "--mosaic", image, "--out", "{out}"),
            peer("Cutout2D and sigma_clipped_stats", "cut_mosaic", table, image),
        ],
    )


def predict_mosaic(work):
    # Each gets as many sources as take it about as long, so that start-up weighs on all alike.
    def radio(name, count, compact_share, *options):
        table, image = inputs.sky(work, count, compact_share)
        command = "predict", "radio", table, "--mosaic", image, "--out", "{out}.csv", *options
        return ours(*command, name=name, items=count)

    def plain(name, job, count, *out):
        return peer(name, job, *inputs.sky(work, count), *out, items=count)

    yield (
        "predict radio from a mosaic, whole command, sources",
        [
            radio("extended sources", 8_000, 0.0),
            radio("the same with --no-measure", 8_000, 0.0, "--no-measure"),
            radio("nine in ten compact", 8_000, 0.9),
            plain("Cutout2D and plain Keras", "predict_mosaic", 1_200, "{out}"),
            plain("only Cutout2D and sigma_clipped_stats", "cut_mosaic", 3_000),
        ],
    )


def predict_one(work):
    image = inputs.survey(work, 1).with_name("0.fits")
    yield (
        "predict radio on one file, whole command",
        [
            ours("predict", "radio", image, "--out", "{out}.csv"),
            Contender("import tensorflow", ["-c", "import tensorflow"]),
        ],
    )


def predict_rows(work):
    def rows(count):
        table, image = inputs.all_sky(work, count)
        command = "predict", "radio", table, "--mosaic", image, "--out", "{out}.csv"
        return ours(*command, name=f"{count:,} rows")

    yield "predict on a long catalogue, whole command", [rows(100_000), rows(400_000)]


def few_labels(work):
    table = frdeep().parents[1] / "galaxy_zoo" / "sources.csv"
    sources = {"ours": inputs.records(work, table, pixels="jpeg"), "torch": table}

    def both(case, ours, theirs, *options):
        return [
            Contender(
                name,
                ["-m", "benchmarks.speed.ssl_rates", case, who, sources[who], *options, steps],
                prints_time=True,
            )
            for name, who, steps in (
                ("radgalkeras", "ours", ours),
                ("Pillow and PyTorch", "torch", theirs),
            )
        ]

    yield "The second paper's weak and strong views, views", both("views", 40, 8)
    yield "DTA beside FixMatch, steps", both("step", 60, 10, "real")
    yield "The same on ready-made batches, steps", both("step", 60, 25, "ready")


def scaling(work):
    tables = {count: inputs.survey(work, count) for count in (10_000, 100_000)}
    yield (
        "build-records, sources",
        [
            ours("build-records", table, "--out", "{out}", name=f"{count:,}", items=count)
            for count, table in tables.items()
        ],
    )
    yield (
        "The quick recipe's model.fit, for as long as one epoch of the larger, sources",
        [
            rate(
                f"{count:,}",
                "train_recipe",
                "quick",
                inputs.records(work, table),
                "real",
                1750,
            )
            for count, table in tables.items()
        ],
    )


def start_up(work):
    yield (
        "Start-up",
        [Contender("import click", ["-c", "import click"]), ours("--help", name="--help")],
    )


def arithmetic(work):
    yield (
        "A float32 matrix product, operations",
        [rate("TensorFlow", "multiply", environment=ONEDNN)],
    )


CASES = {
    case.__name__.replace("_", "-"): case
    for case in (
        arithmetic,
        start_up,
        train,
        predict,
        predict_dense,
        predict_files,
        pipeline,
        build,
        build_tiles,
        build_pictures,
        compiling,
        mosaic,
        predict_mosaic,
        predict_one,
        predict_rows,
        few_labels,
        scaling,
        quick,
    )
}


@click.command()
@click.argument("cases", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--repeats", default=3, show_default=True, help="Fresh processes for each contender.")
@click.option(
    "--work", default="build/benchmarks", type=Path, show_default=True, help="Needs 35 GB."
)
def main(cases, repeats, work):
    """Time the CASES, or all of them. Use an idle machine."""
    work.mkdir(parents=True, exist_ok=True)
    for case in cases or CASES:
        for title, contenders in CASES[case](work):
            compare(title, contenders, repeats, work)


if __name__ == "__main__":
    main()
