"""Classifies the sources of a catalogue, and gives one table."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple, Unpack

from astropy.table import Table

from radgalkeras.classifier.classifier import Classifier, load_classifier
from radgalkeras.classifier.model_file import model_name
from radgalkeras.prediction.answer_columns import answer_columns
from radgalkeras.prediction.chunks import ChunkClassifier
from radgalkeras.prediction.job import PredictOptions, named_files, split_predict_options
from radgalkeras.prediction.journal import journal_of
from radgalkeras.prediction.result_table import InputColumns
from radgalkeras.prediction.runner import model_version, running
from radgalkeras.prediction.tally import Tally
from radgalkeras.reports.table_columns import one_under_another
from radgalkeras.reports.table_file import check_table_path, write_parts
from tfrecords_builder.catalogue.parts import CatalogueParts
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util.atomic import claimed, naming_full_disk, refuse_replacing_inputs
from tfrecords_builder.util.paths import PathArg, PathArgs
from tfrecords_builder.util.shelf import Shelf

_Examples = dict[tuple[bool, bool], Source]  # By whether they have a position, and a file.


def predict(
    model: Classifier | PathArg,
    inputs: PathArgs | Table,
    out: PathArg | None = None,
    *,
    shares: Mapping[str, float] | None = None,
    embeddings: bool = False,
    measure: bool = True,
    overwrite: bool = False,
    **options: Unpack[PredictOptions],
) -> Table:
    """Classify and measure every source of a catalogue. For millions, see `predict_to_file`.

    Args:
        model: A classifier, its file, or the name of a shipped model.
        inputs: Tables, folders or image files, as for `build_records`, or an astropy table.
        out: The table to write, in the format that its suffix names. With it, the same call
            resumes an interrupted run.
        shares: Each class's share of this population, if it differs from the training sample's.
        embeddings: Add a column of vectors, in which like sources lie close together.
        measure: Add the `measured_` columns. Without them the run is quicker.
        overwrite: Replace an earlier result. An input is never replaced.
        **options: Those of `ImageOptions` (such as `mosaic`, `survey`, and `beam` and
            `pixel_scale` in arcseconds), `TableOptions` and `EngineOptions`.

    Returns:
        One row for each input row, in order. It has the input's columns, `id`, `class`, `p_<name>`
        for each class, `flag`, and `flag_<name>` for each flag. For radio images it also has
        `measured_size` (arcseconds), `measured_peak` (Jy/beam), `measured_flux` (Jy) and
        `measured_snr`. A source with no usable image keeps its row, with the reason in `flag`.

    Raises:
        InputError: The model or an input cannot be read, or `out` exists, is an input, or is being
            written by another run.
    """
    parts: list[Table] = []
    request = _Request(model, inputs, shares, embeddings, measure, options)
    _predict(request, Path(out) if out else None, overwrite, parts.append)
    return parts[0] if len(parts) == 1 else one_under_another(parts)


def predict_to_file(
    model: Classifier | PathArg,
    inputs: PathArgs | Table,
    out: PathArg,
    *,
    shares: Mapping[str, float] | None = None,
    embeddings: bool = False,
    measure: bool = True,
    overwrite: bool = False,
    **options: Unpack[PredictOptions],
) -> Tally:
    """Write the table that `predict` gives, in memory that does not grow with the catalogue.

    The arguments and the errors are those of `predict`.

    Returns:
        How many sources have each class, and each flag.
    """
    tally = Tally()
    request = _Request(model, inputs, shares, embeddings, measure, options)
    _predict(request, Path(out), overwrite, tally.add)
    return tally


class _Request(NamedTuple):
    model: Classifier | PathArg
    inputs: PathArgs | Table
    shares: Mapping[str, float] | None
    embeddings: bool
    measure: bool
    options: PredictOptions


def _predict(
    request: _Request, out: Path | None, overwrite: bool, show: Callable[[Table], None]
) -> None:
    """Go through the catalogue, `show` each part of the result, and write them all to any `out`."""
    with ExitStack() as stack:
        if out:
            stack.enter_context(claimed(out))
            stack.enter_context(naming_full_disk(out))
            check_table_path(out, overwrite)
        results, folder = ([out], out.parent) if out else ([], None)
        reader, reading, engine = split_predict_options(request.options)
        classifier = load_classifier(request.model, request.shares)
        refuse_replacing_inputs(results, named_files(request.model, request.inputs))
        parts = stack.enter_context(
            closing(CatalogueParts(request.inputs, reader, folder, **reading))
        )
        columns, examples, total = _look_over(parts)

        journal = stack.enter_context(journal_of(out)) if out else None
        finished: Shelf[Table] = stack.enter_context(closing(Shelf(folder)))
        shared = ChunkClassifier(classifier, request.embeddings, request.measure)
        about = f"{model_name(request.model)} {model_version(classifier)}"
        with running(shared, engine, total, set(), journal) as runner:
            for sources, table in parts:
                # A reader refuses a list with no positions or no files, which a part may well be.
                others = [examples[kind] for kind in examples.keys() - _by_kind(sources).keys()]
                locations = reader.locate(sources + others, classifier.card.framing)[: len(sources)]
                refuse_replacing_inputs(results, reader.input_files(locations))
                answers = answer_columns(classifier.classes, runner.answers(sources, locations))
                result = columns.with_answers(table, [source.id for source in sources], answers)
                result.meta["model"] = about
                show(result)
                if out:
                    finished.append(result)
        if out:
            write_parts(finished, out)


def _look_over(parts: CatalogueParts) -> tuple[InputColumns, _Examples, int]:
    """Read every row before any is classified, so that a bad cell costs no work.

    Returns:
        How to give the columns back, a source of each kind, and the number of rows.
    """
    examples: _Examples = {}
    columns, total = InputColumns(), 0
    for sources, table in parts:
        columns.learn(table, [source.id for source in sources])
        examples |= _by_kind(sources)
        total += len(sources)
    return columns, examples, total


def _by_kind(sources: list[Source]) -> _Examples:
    return {(source.has_position, bool(source.file)): source for source in sources}
