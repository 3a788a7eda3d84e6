"""Merges the rows that several files give for one source, such as several people's labels."""

import functools
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from tfrecords_builder.catalogue.labels import EITHER, label_parts
from tfrecords_builder.imaging import sky
from tfrecords_builder.imaging.source import Source

logger = logging.getLogger(__name__)

_SAME_ARCSEC = 2.0  # Files round their positions differently.
_NEIGHBOURS = 8
_MOST_LISTED = 200
_HELD_OUT_FIRST = ("test", "validation", "train", "")


def same_source_groups(sources: Sequence[Source]) -> np.ndarray:
    """A group number for each row, which the rows of one source share.

    Such rows have one id, and one position or one image. Two surveys' images of a galaxy stay
    apart, and so do the like ids of two catalogues.
    """
    from scipy.sparse import coo_array, csgraph  # Slow to import.

    counts = Counter(source.id for source in sources)
    resolve = functools.cache(Path.resolve)
    repeated = {
        row: source._replace(file=source.file and resolve(source.file))
        for row, source in enumerate(sources)
        if counts[source.id] > 1
    }
    pairs = [*_at_one_position(repeated), *_in_one_image(repeated), *_by_id_alone(repeated)]
    links = np.array(pairs, int).reshape(-1, 2)
    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(len(sources),) * 2)
    return csgraph.connected_components(graph, directed=False)[1]


def _at_one_position(sources: dict[int, Source]) -> Iterator[tuple[int, int]]:
    from scipy.spatial import KDTree  # Slow to import.

    rows = [row for row, source in sources.items() if source.has_position]
    if not rows:
        return
    vectors = sky.unit_vectors(np.array([(sources[row].ra, sources[row].dec) for row in rows]))
    # As a fourth coordinate, the id's number keeps other ids out of reach.
    id_numbers = np.unique([sources[row].id for row in rows], return_inverse=True)[1]
    points = np.column_stack([vectors, id_numbers])
    reach = sky.chord(_SAME_ARCSEC)
    _, neighbours = KDTree(points).query(points, _NEIGHBOURS, distance_upper_bound=reach)
    for row, near in zip(rows, neighbours.tolist(), strict=True):
        for other in (rows[place] for place in near if place < len(rows)):
            if len({sources[row].file, sources[other].file} - {None}) < 2:
                yield row, other


def _in_one_image(sources: dict[int, Source]) -> Iterator[tuple[int, int]]:
    """A row with no position is the source that has its id in the same image."""
    by_image = defaultdict(list)
    for row, source in sources.items():
        by_image[source.id, source.file, source.stack_item].append(row)
    for rows in by_image.values():
        anchor = next((row for row in rows if sources[row].has_position), rows[0])
        yield from ((row, anchor) for row in rows if not sources[row].has_position)


def _by_id_alone(sources: dict[int, Source]) -> Iterator[tuple[int, int]]:
    """A row with neither position nor file is the source with its id, if that has one image."""
    bare: list[int] = []
    placed: dict[str, list[int]] = defaultdict(list)
    for row, source in sources.items():
        (placed[source.id] if source.file or source.has_position else bare).append(row)
    for row in bare:
        others = placed[sources[row].id]
        if len({sources[other].file for other in others}) == 1:
            yield row, others[0]


def merge_repeats(sources: Sequence[Source], origins: Sequence[str]) -> dict[int, Source]:
    """Each source once, under the number of its first row. Repeats within one origin are kept.

    Labels that agree become the source's label. If they disagree it is left unlabelled, and a
    warning lists it. Any other label overrules a model's guess.

    Args:
        sources: The rows of all inputs, with one spelling for each class.
        origins: For each row, the name of the file or person that it comes from.
    """
    groups = defaultdict(list)
    for row, group in enumerate(same_source_groups(sources).tolist()):
        groups[group].append(row)
    merged: dict[int, Source] = {}
    disputes = []
    for rows in groups.values():
        if len({origins[row] for row in rows}) == 1:
            merged |= {row: sources[row] for row in rows}
            continue
        labelled = [row for row in rows if sources[row].label]
        checked = [row for row in labelled if not sources[row].is_guess]
        votes = checked or labelled
        label = _agreed([sources[row].label for row in votes])
        source = _combined([sources[row] for row in rows])
        merged[rows[0]] = source._replace(label=label, is_guess=bool(label) and not checked)
        if votes and not label:
            said = ", ".join(f"{sources[row].label} ({origins[row]})" for row in votes)
            disputes.append(f"{sources[rows[0]].id}: {said}")
    if repeats := len(sources) - len(merged):
        logger.info("Merged %d rows that repeat a source of another input.", repeats)
    if disputes:
        listed = "\n".join(disputes[:_MOST_LISTED])
        message = "The labels of %d sources disagree, so they are left unlabelled:\n%s"
        logger.warning(message, len(disputes), listed)
    return dict(sorted(merged.items()))


def _agreed(labels: list[str]) -> str:
    """What all the labels allow: FRI and FRI|bent agree on FRI."""
    allowed = [set(label_parts(label)) for label in labels]
    return EITHER.join(sorted(set.intersection(*allowed))) if allowed else ""


def _combined(rows: list[Source]) -> Source:
    """The first known value of each field. A source that any row holds out stays held out."""

    def is_known(value: object) -> bool:
        return value is not None and value == value  # NaN differs from itself.

    fields = (next(filter(is_known, values), values[0]) for values in zip(*rows, strict=True))
    split = min((row.split for row in rows), key=_HELD_OUT_FIRST.index)
    return Source._make(fields)._replace(split=split)
