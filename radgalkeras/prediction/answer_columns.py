"""The columns that hold a classifier's answers."""

import numpy as np
from astropy.table import MaskedColumn

from radgalkeras.flags import TEXTS, flag_names, told_flags
from radgalkeras.prediction.answers import Answers
from radgalkeras.prediction.measurements import UNITS


def answer_columns(classes: list[str], answers: Answers) -> dict[str, np.ndarray]:
    """Lay answers out as the columns of a table.

    Args:
        classes: The model's classes.
        answers: As `answer_framed` gives them.

    Returns:
        `class`, `p_<name>` for each class, `flag`, and `flag_<name>` for each flag. Then
        `measured_<quantity>` and `embedding`, if the answers hold them. What is unknown is masked.
    """
    columns = {"class": answers["classes"].astype(str)}
    for name, values in zip(classes, answers["probabilities"].T, strict=True):
        columns[f"p_{name}"] = MaskedColumn(values, mask=np.isnan(values))
    columns["flag"] = answers["flags"].astype(str)
    texts, places = np.unique(columns["flag"], return_inverse=True)
    codes = np.array(list(map(told_flags, texts.tolist())), int)[places]
    for flag in TEXTS:
        (name,) = flag_names(flag)
        columns[f"flag_{name}"] = (codes & flag) > 0
    if "measurements" in answers:
        for (name, unit), values in zip(UNITS.items(), answers["measurements"].T, strict=True):
            columns[f"measured_{name}"] = MaskedColumn(values, mask=np.isnan(values), unit=unit)
    if "embeddings" in answers:
        columns["embedding"] = answers["embeddings"]
    return columns
