"""Checks, describes and draws what is stored."""

from pathlib import Path

import numpy as np

from radgalkeras.classifier.model_file import SHIPPED, find_model, shipped_names
from radgalkeras.inspection.summaries import describe_classifier, describe_records
from tfrecords_builder.records.manifest import SHEET
from tfrecords_builder.records.reader import Records, load_records
from tfrecords_builder.util.atomic import refuse_existing, staged
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArg

_SHEET_COLUMNS, _SHEET_ROWS = 8, 12


def inspect(path: PathArg, sheet: PathArg | None = None, *, overwrite: bool = False) -> str:
    """Describe a model or records. Records are also checked for damage, and drawn.

    Args:
        path: A folder of records, a model file, or the name of a shipped model.
        sheet: The PNG file for the records' contact sheet. By default it goes into their own
            folder, if that has none yet.
        overwrite: Replace `sheet` if it exists.

    Returns:
        The description, as lines of text.

    Raises:
        InputError: The model or the records are missing or damaged, or `sheet` exists.
    """
    path = Path(path)
    if not path.is_dir() and (path.suffix == ".keras" or str(path).casefold() in shipped_names()):
        from radgalkeras.classifier.classifier import load_classifier  # Records need no TensorFlow.

        summary = describe_classifier(load_classifier(path))
        card = find_model(path).with_suffix(".md")
        return f"{summary}\n\n{card.read_text('utf-8')}" if card.parent == SHIPPED else summary
    records = load_records(path)
    records.verify()
    picture = Path(sheet) if sheet else path / SHEET
    if picture.suffix.lower() != ".png":
        raise InputError(f"the contact sheet is a PNG, so {picture} must end in .png")
    if sheet or not picture.exists():
        with staged(picture) as temporary:
            refuse_existing(picture, overwrite or not sheet)
            temporary.write_bytes(_contact_sheet(records))
    return f"{describe_records(records)}\nContact sheet: {picture}"


def _contact_sheet(records: Records) -> bytes:
    from radgalkeras.reports import plots  # Slow to import.

    rows = {}
    for label in np.unique(records.labels)[:_SHEET_ROWS]:
        # The shards list the test part first, and it is better left unseen.
        shown = records[records.labels == label][::-1][:_SHEET_COLUMNS]
        sources = zip(shown.index["id"], shown.iter_levelled(), shown.clip_noise, strict=True)
        rows[records.classes[label] if label >= 0 else "unlabelled"] = [
            (str(name), plots.thumbnail(image, noise, records.manifest.field))
            for name, image, noise in sources
        ]
    return plots.contact_sheet(rows)
