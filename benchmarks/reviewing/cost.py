"""What a page costs to make beside `predict`, and how fast it is in a browser."""

import shutil
import time
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
from playwright.sync_api import sync_playwright

import radgalkeras as rg
from benchmarks.speed import inputs
from benchmarks.speed.measure import spread
from radgalkeras.prediction.job import Job
from radgalkeras.reviewing import orders
from radgalkeras.reviewing.known_labels import known_labels

_CHUNK = 256
_NEXT_FRAME = "new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))"


@click.group()
def cost():
    """The cost of choosing sources, and of their page."""


@cost.command()
@click.option("--model", default="first", show_default=True)
@click.option("--rows", "total", default=1_000_000, show_default=True)
@click.option("--count", default=1000, show_default=True)
@click.option("--work", default="build/accuracy", type=Path, show_default=True)
def choosing(model, total, count, work):
    """CPU seconds of `predict` and `review` on simulated cutouts, and of each order alone."""
    work.mkdir(parents=True, exist_ok=True)
    classifier, table = rg.load_classifier(model), inputs.survey(work, count)
    real = np.asarray(rg.predict(classifier, table, embeddings=True)["embedding"])
    predicting = _cpu_seconds(lambda: rg.predict(classifier, table)) / count * total
    print(f"predict: {1000 * predicting / total:.2f} ms a source, so {predicting:.0f} s in all")
    page = {"out": work / "page.html", "count": count, "order": "unusual", "overwrite": True}
    paging = _cpu_seconds(lambda: rg.review(classifier, table, **page))
    print(f"A whole review of {count}: {paging:.1f} s, {paging / predicting:.1%} of that")

    # Making noise for each row would cost more than most of the choosing, so rows share it.
    rng = np.random.default_rng(0)
    noise = np.float32(0.3 * real.std(axis=0) * rng.standard_normal((10_007, real.shape[1])))
    probabilities = rng.dirichlet([1] * len(classifier.classes), len(noise))

    def observe(rows):
        for start in range(0, len(rows), _CHUNK):
            part = rows[start : start + _CHUNK]
            embeddings = real[part % count] + noise[part % len(noise)]
            kinds = np.full(len(part), orders.Kind.SHAPE)
            yield orders.Batch(part, embeddings, probabilities[part % len(noise)], kinds)

    job = Job.open(classifier, table)
    repeated = np.arange(total) % count
    sources = [job.sources[row]._replace(id=str(place)) for place, row in enumerate(repeated)]
    job = replace(job, sources=sources, table=job.table[repeated])

    rows = np.arange(total)
    labels = {row: row % 2 for row in range(count)}
    ways = {
        "Gathering the labels so far": lambda: known_labels(job),
        "useful": lambda: orders.useful(observe, rows[count:], labels, count, 0),
        "uncertain": lambda: orders.uncertain(observe, rows, count),
        "unusual": lambda: orders.unusual(observe, rows, count, 0),
        "like": lambda: orders.like(observe, rows, next(observe(rows[:1])), count),
    }
    for name, choose in ways.items():
        seconds = _cpu_seconds(choose)
        print(f"{name}: {seconds:.1f} s, {seconds / predicting:.1%} of predict's", flush=True)


@cost.command()
@click.argument("page", type=click.Path(exists=True, path_type=Path))
@click.option("--repeats", default=3, show_default=True)
def opening(page, repeats):
    """A page's size, its time to open in Chromium, and its time to answer a key."""
    opens, keys = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(repeats):
            with browser.new_page() as tab:
                clocks = _clocks_of(tab)
                start = clocks()
                tab.goto(page.resolve().as_uri())
                tab.evaluate(_NEXT_FRAME)
                opens.append(clocks() - start)
                for _ in range(10):
                    start = clocks()
                    tab.keyboard.press("1")
                    tab.evaluate(_NEXT_FRAME)
                    keys.append(clocks() - start)
    print(f"{page.stat().st_size / 1e6:.1f} MB. Seconds, as the median (range):")
    for name, times in {"Opening": opens, "A key": keys}.items():
        elapsed, busy = map(spread, np.transpose(times))
        print(f"{name}: {elapsed} elapsed, and {busy} of CPU on the page's main thread")


def _clocks_of(tab):
    """A reader of the wall clock, and of the tab's own, which other programs do not slow."""
    session = tab.context.new_cdp_session(tab)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def read():
        metrics = session.send("Performance.getMetrics")["metrics"]
        busy = next(each["value"] for each in metrics if each["name"] == "TaskDuration")
        return np.array([time.perf_counter(), busy])

    return read


def _cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start
