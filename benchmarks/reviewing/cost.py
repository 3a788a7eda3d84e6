"""What a page costs to make beside `predict`, and how fast it is in a browser."""

import shutil
import statistics
import time
from pathlib import Path

import click
import numpy as np
from playwright.sync_api import sync_playwright

import radgalkeras as rg
from benchmarks import inputs
from radgalkeras.reviewing import orders

_CHUNK = 256
# From the key to the next frame, by when the next source has been drawn.
_TIME_A_KEY = """async () => {
  const start = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "1", bubbles: true }));
  await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
  return performance.now() - start;
}"""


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

    rows = np.arange(total)
    labels = {row: row % 2 for row in range(count)}
    ways = {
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
                tab.goto(page.resolve().as_uri())
                opens.append(tab.evaluate("new Promise(requestAnimationFrame)") / 1000)
                keys += [tab.evaluate(_TIME_A_KEY) for _ in range(20)]
    print(f"{page.stat().st_size / 1e6:.1f} MB")
    print(f"Opens in {statistics.median(opens):.2f} s ({min(opens):.2f} to {max(opens):.2f})")
    print(f"Answers a key in {statistics.median(keys):.0f} ms ({min(keys):.0f} to {max(keys):.0f})")


def _cpu_seconds(work):
    start = time.process_time()
    work()
    return time.process_time() - start
