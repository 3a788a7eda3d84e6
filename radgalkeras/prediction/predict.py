"""Classifies the sources of a catalogue, a chunk at a time."""

import logging
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from importlib.metadata import version
from pathlib import Path
from typing import Unpack

import numpy as np
from astropy.table import Table

from radgalkeras.classifier.classifier import Classifier, load_classifier
from radgalkeras.prediction.answer_columns import answer_columns
from radgalkeras.prediction.chunks import Chunk, Judge, chunk_key, judge_chunk
from radgalkeras.prediction.journal import Journal, journal_of
from radgalkeras.prediction.result_table import result_table
from radgalkeras.quiet_import import load_tensorflow
from radgalkeras.reports.table_file import check_table_path, write_table
from tfrecords_builder.catalogue.inputs import TableOptions, read_catalogue
from tfrecords_builder.cutouts.cutting import mosaic_band
from tfrecords_builder.cutouts.readers import CutoutReader, ImageOptions, choose_reader
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util import parallel
from tfrecords_builder.util.options import split_options
from tfrecords_builder.util.parallel import EngineOptions
from tfrecords_builder.util.paths import PathArg, PathArgs
from tfrecords_builder.util.progress import progress_bar

logger = logging.getLogger(__name__)

_CHUNK = 256
_MOST_NOTES = 3


class PredictOptions(ImageOptions, TableOptions, EngineOptions):
    """The keywords that `predict` hands on."""


def predict(
    model: Classifier | PathArg,
    inputs: PathArgs | Table,
    out: PathArg | None = None,
    *,
    shares: Mapping[str, float] | None = None,
    embeddings: bool = False,
    overwrite: bool = False,
    **options: Unpack[PredictOptions],
) -> Table:
    """Give one row for each input row, in order, and write it to `out` if that is given.

    A row has the input's columns, `id`, `class`, `p_<name>` for each class, and `flag`. With `out`,
    the same call resumes an interrupted run. `inputs` may be an astropy table.

    Args:
        shares: Each class's share of this population, if it differs from the training sample's.
        embeddings: Add a column of vectors, in which like sources lie close together.
        Others: As for `build_records`.
    """
    if out:
        check_table_path(Path(out), overwrite)
    where, reading, cluster = split_options(options, ImageOptions, TableOptions, EngineOptions)
    on_dask = parallel.wants_dask(cluster)
    classifier = load_classifier(model)
    classifier = classifier.for_population(shares) if shares else classifier
    reader = choose_reader(where)
    sources, table = read_catalogue(inputs, reader, **reading)
    judge = Judge(classifier, embeddings)
    edition = f"{classifier.digest} (radgalkeras {version('radgalkeras')})"
    with ExitStack() as stack:
        journal = stack.enter_context(journal_of(Path(out))) if out else None
        engine = parallel.dask(cluster, load_tensorflow) if on_dask else parallel.threads()
        with closing(judge.mosaics), engine as running:
            answers = _answer_all(sources, reader, judge, running, journal, edition)
        ids = [source.id for source in sources]
        del sources
        result = result_table(table, ids, answer_columns(classifier.classes, answers))
        name = "in memory" if isinstance(model, Classifier) else Path(model).stem
        result.meta["model"] = f"{name} {edition}"
        if out:
            write_table(result, Path(out))
    return result


def _answer_all(
    sources: Sequence[Source],
    reader: CutoutReader,
    judge: Judge,
    engine: parallel.Engine,
    journal: Journal | None,
    edition: str,
) -> dict[str, np.ndarray]:
    """The arrays of `judge_chunk` for every source. Images are read mosaic by mosaic."""
    locations = reader.locate(sources, judge.classifier.card.side)
    order = np.array(sorted(range(len(sources)), key=lambda row: mosaic_band(locations[row])))
    settings = f"{edition} {judge.embeddings}"
    answers: dict[str, np.ndarray] = {}
    said: set[str] = set()
    submitted: deque[tuple[np.ndarray, bytes]] = deque()

    def store(rows: np.ndarray, found: dict[str, np.ndarray]) -> None:
        for note in found.pop("notes").tolist():
            if note and note not in said and len(said) < _MOST_NOTES:
                said.add(note)
                logger.warning("%s", note)
        for name, values in found.items():
            if values.dtype.kind == "U":  # As shared objects, until the longest text is known.
                texts, places = np.unique(values, return_inverse=True)
                values = texts.astype(object)[places]
            if name not in answers:
                answers[name] = np.empty((len(sources), *values.shape[1:]), values.dtype)
            answers[name][rows] = values
        advance(len(rows))

    def unfinished() -> Iterator[Chunk]:
        for start in range(0, len(order), _CHUNK):
            rows = order[start : start + _CHUNK]
            chunk = [(sources[row], locations[row]) for row in rows.tolist()]
            key = chunk_key(chunk, settings) if journal else b""
            if journal and (found := journal.get(key)):
                store(rows, found)
            else:
                submitted.append((rows, key))
                yield chunk

    with progress_bar("Classifying", len(sources)) as advance:
        shared = judge.packed() if engine.is_remote else judge
        with closing(engine.map(judge_chunk, unfinished(), shared)) as results:
            for found in results:
                rows, key = submitted.popleft()
                if journal:
                    journal.add(key, found)
                store(rows, found)
    return answers
