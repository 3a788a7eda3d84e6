"""Hands chunks of sources to an engine, and gives back their answers."""

import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from importlib.metadata import version

import numpy as np
from threadpoolctl import threadpool_limits

from radgalkeras.classifier.classifier import Classifier
from radgalkeras.prediction.answers import Answers, joined_answers
from radgalkeras.prediction.chunks import Chunk, ChunkClassifier, chunk_key, classify_chunk
from radgalkeras.prediction.journal import Journal
from tfrecords_builder.cutouts.cutting import Location, mosaic_band
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util import parallel
from tfrecords_builder.util.parallel import EngineOptions
from tfrecords_builder.util.progress import progress_bar

logger = logging.getLogger(__name__)

_CHUNK = 256
_MOST_NOTES = 3

# Some places in a list of sources, and their answers.
Stream = Generator[tuple[np.ndarray, Answers]]


def model_version(classifier: Classifier) -> str:
    """The hash of the model and the version of this package, which fix the answers."""
    return f"{classifier.digest} (radgalkeras {version('radgalkeras')})"


@contextmanager
def running(
    shared: ChunkClassifier,
    options: EngineOptions,
    total: int,
    notes_given: set[str],
    journal: Journal | None = None,
) -> Iterator[Runner]:
    """A runner with its engine, and a progress bar.

    Args:
        shared: The model, and what to ask of it.
        options: Where the work is done.
        total: How many sources it will be given in all.
        notes_given: The warnings that are not to be repeated. It adds to them.
        journal: Keeps each finished chunk, and gives back those of an interrupted run.
    """
    with ExitStack() as stack:
        advance = stack.enter_context(progress_bar("Classifying", total))
        stack.enter_context(closing(shared.mosaics))
        # NumPy's own threads would spin between its small products, on cores that ours need.
        stack.enter_context(threadpool_limits(1, "blas"))
        is_remote = parallel.wants_dask(options)
        engine = parallel.dask(options) if is_remote else parallel.threads()
        shared = shared.packed() if is_remote else shared
        yield Runner(shared, stack.enter_context(engine), advance, notes_given, journal)


class Runner:
    """Classifies any number of lists of sources. Make one with `running`."""

    def __init__(
        self,
        shared: ChunkClassifier,
        engine: parallel.Engine,
        advance: Callable[[int], None],
        notes_given: set[str],
        journal: Journal | None,
    ) -> None:
        self._shared, self._advance, self._journal = shared, advance, journal
        self._notes_given = notes_given
        # Shared once, so that a worker loads the model once for all the lists.
        handle = engine.share(shared)
        self._engine = engine._replace(share=lambda _: handle)

    def answers(self, sources: Sequence[Source], locations: Sequence[Location]) -> Answers:
        """All that `stream` yields, in the order of `sources`."""
        with closing(self.stream(sources, locations)) as stream:
            places, chunks = zip(*stream, strict=True)
        order = np.concatenate(places).argsort()
        return {name: values[order] for name, values in joined_answers(chunks).items()}

    def stream(self, sources: Sequence[Source], locations: Sequence[Location]) -> Stream:
        """Classify the sources mosaic by mosaic, holding only a few chunks at a time.

        Yields:
            Some places in `sources`, and their answers. Close the generator to stop early.
        """
        with closing(self._classify(sources, locations)) as chunks:
            for rows, answers in chunks:
                for note in answers.pop("notes").tolist():
                    said = self._notes_given
                    if note and note not in said and len(said) < _MOST_NOTES:
                        said.add(note)
                        logger.warning("%s", note)
                self._advance(len(rows))
                yield rows, answers

    @cached_property
    def _settings(self) -> str:
        return f"{model_version(self._shared.classifier)} {self._shared.extras}"

    def _classify(self, sources: Sequence[Source], locations: Sequence[Location]) -> Stream:
        """First the chunks that the journal holds, and then the rest."""

        def chunk_of(rows: np.ndarray) -> Chunk:
            return [(sources[row], locations[row]) for row in rows.tolist()]

        bands = list(map(mosaic_band, locations))
        order, journal = np.array(sorted(range(len(bands)), key=bands.__getitem__)), self._journal
        unfinished: list[tuple[np.ndarray, bytes]] = []
        for start in range(0, len(order), _CHUNK):
            rows = order[start : start + _CHUNK]
            key = chunk_key(chunk_of(rows), self._settings) if journal else b""
            if journal and (answers := journal.get(key)):
                yield rows, answers
            else:
                unfinished.append((rows, key))

        chunks = (chunk_of(rows) for rows, _ in unfinished)
        with closing(self._engine.map(classify_chunk, chunks, self._shared)) as results:
            for (rows, key), answers in zip(unfinished, results, strict=True):
                if journal:
                    journal.add(key, answers)
                yield rows, answers
