"""Classifies the sources of a catalogue, and gives one table."""

from collections.abc import Mapping
from pathlib import Path
from typing import Unpack

from astropy.table import Table

from radgalkeras.classifier.classifier import Classifier
from radgalkeras.prediction.job import Job, PredictOptions
from radgalkeras.prediction.journal import journal_of
from radgalkeras.reports.table_file import check_table_path, write_table
from tfrecords_builder.util.atomic import claimed
from tfrecords_builder.util.paths import PathArg, PathArgs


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
    """Classify and measure every source of a catalogue.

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
    if not out:
        return Job.open(model, inputs, shares, **options).result(embeddings, measure=measure)
    with claimed(path := Path(out)):
        check_table_path(path, overwrite)
        job = Job.open(model, inputs, shares, **options)
        job.refuse_replacing(path)
        with journal_of(path) as journal:
            result = job.result(embeddings, journal, measure=measure)
            write_table(result, path)
    return result
