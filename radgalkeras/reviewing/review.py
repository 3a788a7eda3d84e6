"""Chooses sources of a catalogue, and puts them on a page for labelling."""

import difflib
import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Unpack

import numpy as np
from astropy.table import Table

from radgalkeras.checks.class_kinds import is_compact_class
from radgalkeras.classifier.classifier import Classifier
from radgalkeras.flags import Flag, told_flags
from radgalkeras.prediction.job import Job, PredictOptions
from radgalkeras.reports.table_file import write_table
from radgalkeras.reviewing import orders
from radgalkeras.reviewing.known_labels import KnownLabels, known_labels
from radgalkeras.reviewing.page import ReviewPage, make_page
from tfrecords_builder.util import limits
from tfrecords_builder.util.atomic import claimed, refuse_existing, refuse_replacing_inputs, staged
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArg, PathArgs, as_list

logger = logging.getLogger(__name__)

MOST_SOURCES = 5000
_ORDERS = {
    "useful": "whose labels would teach most",
    "uncertain": "of which the model is least sure",
    "unusual": "least like the rest",
    "random": "drawn at random",
}
_LIKE = "like:"
_NOTHING_TO_SEE = Flag.NO_IMAGE | Flag.BLANK | Flag.BLANK_CENTRE | Flag.COLOUR | Flag.GREY


def review(
    model: Classifier | PathArg,
    inputs: PathArgs | Table,
    out: PathArg | None = None,
    *,
    count: int = 100,
    order: str = "useful",
    classes: Sequence[str] | None = None,
    shares: Mapping[str, float] | None = None,
    embeddings: bool = False,
    seed: int = 0,
    overwrite: bool = False,
    **options: Unpack[PredictOptions],
) -> ReviewPage:
    """Choose sources, and make a page on which to look at them and label them.

    Args:
        model: A classifier, its file, or the name of a shipped model.
        inputs: As for `predict`. Add the files that earlier pages saved, to go on from them.
        out: The `.html` file to write. The chosen sources are written beside it, as `.csv`.
        count: How many sources to show, at most.
        order: "useful" picks the unlabelled sources whose labels would teach most, "uncertain"
            the model's closest calls, "unusual" those least like the rest, and "random" a fair
            sample. "like:ID" shows that source, and then those most like it.
        classes: The labels to offer. By default they are the model's and then the inputs'.
        shares: As for `predict`.
        embeddings: As for `predict`.
        seed: Fixes the choice.
        overwrite: Replace an earlier page and its table. An input is never replaced.
        **options: Those of `predict`, such as `mosaic`, `survey`, `beam` and `pixel_scale`.

    Returns:
        The page, which shows in a notebook. Its `table` has the chosen sources in order, with the
        columns that `predict` gives.

    Raises:
        InputError: The model or an input cannot be read, no source can be shown, the order or its
            id is unknown, or a file to be written exists or is an input.
    """
    _check_choice(count, order)
    page_path = _page_path(out) if out else None
    results = [page_path, table_path(page_path)] if page_path else []
    if not isinstance(inputs, Table):  # First, since `overwrite` is no way out of this one.
        refuse_replacing_inputs(results, map(Path, as_list(inputs)))
    with ExitStack() as claims:
        for path in results:
            claims.enter_context(claimed(path))
            refuse_existing(path, overwrite)
        job = Job.open(model, inputs, shares, **options)
        refuse_replacing_inputs(results, job.input_files)

        known = known_labels(job)
        rows = _choose(job, known, order, count, seed)
        about = _ORDERS.get(order) or f"most like {order.removeprefix(_LIKE)}"
        page = make_page(job, rows, known, classes, about, embeddings, page_path)
        if page_path:
            with staged(page_path) as temporary:
                temporary.write_text(page.html, "utf-8", errors="replace")
                # Inside, so that a full disk replaces neither.
                write_table(page.table, table_path(page_path))
    return page


def table_path(page: Path) -> Path:
    """The file that lists the sources of this page."""
    return page.with_suffix(".csv")


def _check_choice(count: int, order: str) -> None:
    if count < 1:
        raise InputError(f"`count={count}` must be at least 1")
    limits.enforce(count, MOST_SOURCES, "`count` asks for {} sources on one page")
    if order not in _ORDERS and not order.startswith(_LIKE):
        raise InputError(f"no `order` {order!r}; choose {', '.join(_ORDERS)} or {_LIKE}ID")


def _page_path(out: PathArg) -> Path:
    if Path(out).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the page {out} must end in .html")
    return Path(out)


def _choose(job: Job, known: KnownLabels, order: str, count: int, seed: int) -> np.ndarray:
    """The rows to show, in order."""
    observe = _Observer(job)
    if order == "useful":
        rows = _choose_useful(observe, known, count, seed)
    elif order == "uncertain":
        rows = orders.uncertain(observe, known.rows, count)
    elif order == "unusual":
        rows = orders.unusual(observe, known.rows, count, seed)
    elif order == "random":
        rows = orders.random(observe, known.rows, count, seed)
    else:
        name = order.removeprefix(_LIKE)
        example = orders.joined(observe(_row_named(name, job, known.rows)))
        if example is None:
            raise InputError(f"nothing can be compared with {name!r}: {observe.usual_reason}")
        rows = orders.like(observe, known.rows, example, count)

    if not len(rows):
        raise InputError(f"no source has an image to show; one says: {observe.usual_reason}")
    if left_out := observe.reasons.total():
        message = "Left out %d sources that have no image to show; one says: %s"
        logger.warning(message, left_out, observe.usual_reason)
    return rows


def _choose_useful(observe: _Observer, known: KnownLabels, count: int, seed: int) -> np.ndarray:
    if len(known.wanted):
        return orders.useful(observe, known.wanted, known.teaching, count, seed)
    logger.warning(
        "Every source is labelled, marked unsure or held out for testing, so the page shows "
        "a varied sample of them."
    )
    return orders.useful(observe, known.rows, {}, count, seed)


def _row_named(name: str, job: Job, rows: np.ndarray) -> np.ndarray:
    ids = [job.sources[row].id for row in rows.tolist()]
    found = rows[[each == name.strip() for each in ids]]
    if len(found) > 1:
        raise InputError(f"{len(found)} sources have the id {name!r}; give them different ids")
    if not len(found):
        (nearest,) = difflib.get_close_matches(name, ids[:MOST_SOURCES], 1, cutoff=0)
        raise InputError(f"no source has the id {name!r}; the ids look like {nearest!r}")
    return found


class _Observer:
    """Classifies the rows that an order asks for, and counts those with nothing to show."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.reasons: Counter[int] = Counter()
        self._first_texts: dict[int, str] = {}

    @property
    def usual_reason(self) -> str:
        return self._first_texts[self.reasons.most_common(1)[0][0]]

    def __call__(self, wanted: np.ndarray) -> Iterator[orders.Batch]:
        with closing(self.job.stream(wanted)) as chunks:
            for rows, answers in chunks:
                texts = answers["flags"].tolist()
                codes = np.array(list(map(told_flags, texts)), int)
                is_shown = (codes & _NOTHING_TO_SEE) == 0
                for place in np.flatnonzero(~is_shown):
                    self.reasons[codes[place]] += 1
                    self._first_texts.setdefault(codes[place], texts[place])
                kinds = _kinds(codes, answers["classes"])
                batch = orders.Batch(rows, answers["embeddings"], answers["probabilities"], kinds)
                yield batch.where(is_shown)


def _kinds(codes: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """The `Kind` of each source, from its flags and its class."""
    kinds = np.full(len(codes), orders.Kind.SHAPE)
    kinds[np.isin(classes, list(filter(is_compact_class, set(classes))))] = orders.Kind.COMPACT
    kinds[codes & Flag.SMOOTH > 0] = orders.Kind.BLOB
    kinds[codes & Flag.UNRESOLVED > 0] = orders.Kind.POINT
    kinds[codes & Flag.NO_EMISSION > 0] = orders.Kind.EMPTY
    return kinds
