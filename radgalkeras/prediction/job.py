"""A model and a catalogue, whose answers come a chunk at a time."""

import dataclasses
import logging
from collections.abc import Generator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from importlib.metadata import version
from pathlib import Path
from typing import Self, Unpack

import numpy as np
from astropy.table import Table

from radgalkeras.classifier.classifier import Classifier, load_classifier
from radgalkeras.classifier.model_file import find_model, model_name
from radgalkeras.prediction.answer_columns import answer_columns
from radgalkeras.prediction.answers import Answers
from radgalkeras.prediction.chunks import Chunk, ChunkClassifier, chunk_key, classify_chunk
from radgalkeras.prediction.journal import Journal
from radgalkeras.prediction.result_table import result_table
from radgalkeras.quiet_import import load_tensorflow
from tfrecords_builder.catalogue.inputs import TableOptions, read_catalogue
from tfrecords_builder.cutouts.cutting import Location, mosaic_band
from tfrecords_builder.cutouts.readers import ImageOptions, choose_reader
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util import parallel
from tfrecords_builder.util.atomic import refuse_replacing_inputs
from tfrecords_builder.util.options import split_options
from tfrecords_builder.util.parallel import EngineOptions
from tfrecords_builder.util.paths import PathArg, PathArgs, as_list
from tfrecords_builder.util.progress import progress_bar

logger = logging.getLogger(__name__)

_CHUNK = 256
_MOST_NOTES = 3

Rows = list[int] | np.ndarray


class PredictOptions(ImageOptions, TableOptions, EngineOptions):
    """Where the images are, how to read the table, and where the work is done."""


@dataclasses.dataclass(frozen=True)
class Job:
    """All that it takes to classify a catalogue. Make one with `Job.open`.

    Attributes:
        classifier: The model, with any population's shares.
        model_name: The stem of its file, or "in memory".
        sources, table, locations: For each row its source, its own columns, and where its image is.
        input_files: Every table, image and model file that the job reads.
        engine: Where the work is done.
    """

    classifier: Classifier
    model_name: str
    sources: Sequence[Source]
    table: Table
    locations: Sequence[Location]
    input_files: set[Path]
    engine: EngineOptions
    _notes_given: set[str] = dataclasses.field(default_factory=set, init=False)

    @classmethod
    def open(
        cls,
        model: Classifier | PathArg,
        inputs: PathArgs | Table,
        shares: Mapping[str, float] | None = None,
        **options: Unpack[PredictOptions],
    ) -> Self:
        """Open the model, read the catalogue, and find or fetch each source's image.

        The arguments and the errors are those of `predict`.
        """
        where, reading, engine = split_options(options, ImageOptions, TableOptions, EngineOptions)
        parallel.wants_dask(engine)  # Refuses a wrong choice before any slow work.
        classifier = load_classifier(model, shares)
        reader = choose_reader(where)
        sources, table = read_catalogue(inputs, reader, **reading)
        locations = reader.locate(sources, classifier.card.framing)

        files = set(reader.input_files(locations))
        if not isinstance(inputs, Table):
            files.update(map(Path, as_list(inputs)))
        if not isinstance(model, Classifier):
            files.add(find_model(model))
        return cls(classifier, model_name(model), sources, table, locations, files, engine)

    @property
    def model_version(self) -> str:
        """The hash of the model and the version of this package, which fix the answers."""
        return f"{self.classifier.digest} (radgalkeras {version('radgalkeras')})"

    def refuse_replacing(self, result: PathArg) -> None:
        """Raise `InputError` if `result` is one of the job's inputs, under any name."""
        refuse_replacing_inputs(Path(result), self.input_files)

    def result(
        self,
        embeddings: bool = False,
        journal: Journal | None = None,
        rows: Rows | None = None,
        measure: bool = True,
    ) -> Table:
        """The table that `predict` gives, or some `rows` of it. The arguments are `stream`'s."""
        answers = self.answers(embeddings, journal, rows, measure)
        columns = answer_columns(self.classifier.classes, answers)
        table = self.table if rows is None else self.table[rows]
        sources = self.sources if rows is None else [self.sources[row] for row in rows]
        result = result_table(table, [source.id for source in sources], columns)
        result.meta["model"] = f"{self.model_name} {self.model_version}"
        return result

    def answers(
        self,
        embeddings: bool = False,
        journal: Journal | None = None,
        rows: Rows | None = None,
        measure: bool = True,
    ) -> Answers:
        """All that `stream` yields, in the order of `rows`, or else of `sources`."""
        answers: Answers = {}
        with closing(self.stream(embeddings, journal, rows, measure)) as chunks:
            for places, found in chunks:
                for name, values in found.items():
                    if values.dtype.kind == "U":  # As shared objects, since lengths vary by chunk.
                        texts, numbers = np.unique(values, return_inverse=True)
                        values = texts.astype(object)[numbers]
                    if name not in answers:
                        shape = len(self.sources), *values.shape[1:]
                        answers[name] = np.empty(shape, values.dtype)
                    answers[name][places] = values
        return answers if rows is None else {name: each[rows] for name, each in answers.items()}

    def stream(
        self,
        embeddings: bool = False,
        journal: Journal | None = None,
        rows: Rows | None = None,
        measure: bool = True,
    ) -> Generator[tuple[np.ndarray, Answers]]:
        """Classify the sources mosaic by mosaic, holding only a few chunks at a time.

        Args:
            embeddings: Whether the answers include them.
            journal: Keeps each finished chunk, and gives back those of an interrupted run.
            rows: The places in `sources` to classify. By default these are all.
            measure: Whether the answers include the sources' sizes and fluxes.

        Yields:
            Some places in `sources`, and their answers. Close the generator to stop early.
        """
        wanted = range(len(self.sources)) if rows is None else rows
        order = np.array(sorted(wanted, key=lambda row: mosaic_band(self.locations[row])), int)
        shared = ChunkClassifier(self.classifier, embeddings, measure)
        said = self._notes_given
        with (
            progress_bar("Classifying", len(order)) as advance,
            closing(self._classify(order, shared, journal)) as chunks,
        ):
            for chunk_rows, answers in chunks:
                for note in answers.pop("notes").tolist():
                    if note and note not in said and len(said) < _MOST_NOTES:
                        said.add(note)
                        logger.warning("%s", note)
                advance(len(chunk_rows))
                yield chunk_rows, answers

    def _classify(
        self, order: np.ndarray, shared: ChunkClassifier, journal: Journal | None
    ) -> Generator[tuple[np.ndarray, Answers]]:
        """First the chunks that the journal holds, and then the rest."""
        settings = f"{self.model_version} {shared.extras}"
        unfinished: list[tuple[np.ndarray, bytes]] = []
        for start in range(0, len(order), _CHUNK):
            rows = order[start : start + _CHUNK]
            key = chunk_key(self._chunk(rows), settings) if journal else b""
            if journal and (answers := journal.get(key)):
                yield rows, answers
            else:
                unfinished.append((rows, key))

        chunks = (self._chunk(rows) for rows, _ in unfinished)
        with closing(shared.mosaics), self._start_engine() as engine:
            shared = shared.packed() if engine.is_remote else shared
            with closing(engine.map(classify_chunk, chunks, shared)) as results:
                for (rows, key), answers in zip(unfinished, results, strict=True):
                    if journal:
                        journal.add(key, answers)
                    yield rows, answers

    def _chunk(self, rows: np.ndarray) -> Chunk:
        return [(self.sources[row], self.locations[row]) for row in rows.tolist()]

    def _start_engine(self) -> AbstractContextManager[parallel.Engine]:
        if parallel.wants_dask(self.engine):
            return parallel.dask(self.engine, load_tensorflow)
        return parallel.threads()
