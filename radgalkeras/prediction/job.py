"""A model and a whole catalogue in memory, of which any rows can be classified."""

import dataclasses
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import Self, Unpack

import numpy as np
from astropy.table import Table

from radgalkeras.classifier.classifier import Classifier, load_classifier
from radgalkeras.classifier.model_file import find_model, model_name
from radgalkeras.prediction.answer_columns import answer_columns
from radgalkeras.prediction.chunks import ChunkClassifier
from radgalkeras.prediction.result_table import result_table
from radgalkeras.prediction.runner import Runner, Stream, model_version, running
from tfrecords_builder.catalogue.inputs import TableOptions, read_catalogue
from tfrecords_builder.cutouts.cutting import Location
from tfrecords_builder.cutouts.readers import CutoutReader, ImageOptions, choose_reader
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util import parallel
from tfrecords_builder.util.options import split_options
from tfrecords_builder.util.parallel import EngineOptions
from tfrecords_builder.util.paths import PathArg, PathArgs, as_list


class PredictOptions(ImageOptions, TableOptions, EngineOptions):
    """Where the images are, how to read the table, and where the work is done."""


def split_predict_options(
    options: PredictOptions,
) -> tuple[CutoutReader, TableOptions, EngineOptions]:
    """The reader that the options ask for, and the rest. A wrong choice is refused at once."""
    where, reading, engine = split_options(options, ImageOptions, TableOptions, EngineOptions)
    parallel.wants_dask(engine)
    return choose_reader(where), reading, engine


def named_files(model: Classifier | PathArg, inputs: PathArgs | Table) -> set[Path]:
    """The model's file and the inputs, unless they are in memory."""
    files = set() if isinstance(inputs, Table) else set(map(Path, as_list(inputs)))
    return files if isinstance(model, Classifier) else files | {find_model(model)}


@dataclasses.dataclass(frozen=True)
class Job:
    """All that it takes to classify chosen rows of a catalogue. Make one with `Job.open`.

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
        reader, reading, engine = split_predict_options(options)
        classifier = load_classifier(model, shares)
        sources, table = read_catalogue(inputs, reader, **reading)
        locations = reader.locate(sources, classifier.card.framing)
        files = reader.input_files(locations) | named_files(model, inputs)
        return cls(classifier, model_name(model), sources, table, locations, files, engine)

    def result(self, rows: np.ndarray, embeddings: bool = False) -> Table:
        """These `rows` of the table that `predict` gives."""
        sources, locations = self._located(rows)
        with self._running(rows, embeddings, measure=True) as runner:
            columns = answer_columns(self.classifier.classes, runner.answers(sources, locations))
        result = result_table(self.table[rows], [source.id for source in sources], columns)
        result.meta["model"] = f"{self.model_name} {model_version(self.classifier)}"
        return result

    def stream(self, rows: np.ndarray) -> Stream:
        """Some of these `rows` at a time, and their answers, with embeddings and unmeasured."""
        with (
            self._running(rows, embeddings=True, measure=False) as runner,
            closing(runner.stream(*self._located(rows))) as chunks,
        ):
            for places, answers in chunks:
                yield rows[places], answers

    def _located(self, rows: np.ndarray) -> tuple[list[Source], list[Location]]:
        return [self.sources[row] for row in rows], [self.locations[row] for row in rows]

    def _running(
        self, rows: np.ndarray, embeddings: bool, measure: bool
    ) -> AbstractContextManager[Runner]:
        shared = ChunkClassifier(self.classifier, embeddings, measure)
        return running(shared, self.engine, len(rows), self._notes_given)
