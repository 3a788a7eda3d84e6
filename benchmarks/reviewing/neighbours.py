"""Whether the sources that `like:ID` finds are of the example's class."""

from pathlib import Path

import click
import numpy as np

from benchmarks.reviewing import embeddings
from radgalkeras.reviewing import orders

_NEIGHBOURS = 10


@click.command()
@click.argument("model")
@click.argument("name", type=click.Choice(["galaxy_zoo", "first_four", "emu"]))
@click.option("--data", envvar="RADGALKERAS_TEST_DATA", required=True, type=Path)
@click.option("--work", default="build/accuracy", type=Path, show_default=True)
def neighbours(model, name, data, work):
    """How many of the 10 test sources most like each test source share its label."""
    embedded = embeddings.by_model(model, name, data, work, test_only=True)
    labels, rows = embedded.labels, np.arange(len(embedded.labels))
    shares = []
    for row in rows:
        (example,) = embedded.observe(rows[[row]])
        similar = orders.like(embedded.observe, rows, example, 1 + _NEIGHBOURS)[1:]
        shares.append(np.mean(labels[similar] == labels[row]))
    error = np.std(shares) / np.sqrt(len(shares))
    print(f"{np.mean(shares):.1%} (standard error {error:.1%}) over {len(rows)} test sources")
