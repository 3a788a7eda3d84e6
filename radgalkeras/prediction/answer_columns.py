"""The columns that hold a classifier's answers."""

import numpy as np
from astropy.table import MaskedColumn


def answer_columns(classes: list[str], answers: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    columns = {"class": answers["classes"].astype(str)}
    for name, column in zip(classes, answers["probabilities"].T, strict=True):
        columns[f"p_{name}"] = MaskedColumn(column, mask=np.isnan(column))
    columns["flag"] = answers["flags"].astype(str)
    if "embeddings" in answers:
        columns["embedding"] = answers["embeddings"]
    return columns
