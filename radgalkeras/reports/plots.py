"""Figures, and their bytes as PNG or PDF. None touches pyplot's global state."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tfrecords_builder.imaging import preprocessing

_MOST_LEGEND_ENTRIES = 12
BESIDE: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}  # Off the lines.


def to_png(figure: Figure) -> bytes:
    """Marked as ours, so that it is never read as a source, nor a user's file taken for it."""
    encoded = io.BytesIO()
    figure.savefig(encoded, format="png", dpi=110, metadata={"Software": "radgalkeras"})
    return encoded.getvalue()


def to_pdf(figure: Figure) -> bytes:
    """Without a date, so that one figure always gives the same file."""
    encoded = io.BytesIO()
    with matplotlib.rc_context({"pdf.fonttype": 42}):  # Journals refuse the default, Type 3.
        figure.savefig(encoded, format="pdf", metadata={"CreationDate": None})
    return encoded.getvalue()


def label(text: str, length: int = 24) -> str:
    """A user's text, cut to fit, and never read as a formula."""
    text = text if len(text) <= length else text[: length - 3] + "..."
    return text.encode("latin-1", "replace").decode("latin-1").replace("$", r"\$")


def learning_curves(history: Sequence[Mapping[str, float]], classes: Sequence[str]) -> bytes:
    """`learning_figure` as a PNG."""
    return to_png(learning_figure(history, classes))


def learning_figure(history: Sequence[Mapping[str, float]], classes: Sequence[str]) -> Figure:
    """Loss and accuracy and, where there were pseudo-labels, each class's threshold and count."""
    rows = 2 if "threshold_0" in history[0] else 1
    figure = Figure((8, 3 * rows), layout="constrained")
    grid = figure.subplots(rows, 2, squeeze=False)
    if rows == 2:
        draw_pseudo_labels(grid[1, 0], grid[1, 1], history, classes)
    steps = [row["step"] for row in history]
    for axes, measure in zip(grid[0], ("loss", "accuracy"), strict=True):
        for key, name in ((measure, "training"), (f"val_{measure}", "validation")):
            if key in history[0]:
                axes.plot(steps, [row[key] for row in history], ".-", label=name)
        axes.set(xlabel="step", ylabel=measure)
    axes.legend()
    return figure


def draw_pseudo_labels(
    thresholds: Axes, counts: Axes, history: Sequence[Mapping[str, float]], classes: Sequence[str]
) -> None:
    steps = [row["step"] for row in history]
    for number in range(len(classes)):
        thresholds.plot(steps, [row[f"threshold_{number}"] for row in history], ".-")
        so_far = [row[f"accepted_{number}"] for row in history]
        counts.plot(steps, np.diff(so_far, prepend=0) / np.diff(steps, prepend=0), ".-")
    thresholds.set(xlabel="step", ylabel="threshold")
    counts.set(xlabel="step", ylabel="pseudo-labels a step")
    if len(classes) <= _MOST_LEGEND_ENTRIES:
        counts.legend(counts.lines, list(map(label, classes)), fontsize=8, **BESIDE)


def confusion_figure(counts: np.ndarray, classes: Sequence[str]) -> Figure:
    """Labels down and answers across, shaded by the share of each label's sources."""
    figure = Figure((4.4, 4), layout="constrained")
    axes = figure.subplots()
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    axes.set(xlabel="most probable class", ylabel="label")
    if len(classes) <= _MOST_LEGEND_ENTRIES:
        names = [label(name, 16) for name in classes]
        axes.set_xticks(range(len(names)), names, rotation=45, ha="right")
        axes.set_yticks(range(len(names)), names)
        for (row, column), count in np.ndenumerate(counts):
            colour = "white" if shares[row, column] > 0.6 else "black"
            axes.text(column, row, str(count), ha="center", va="center", color=colour)
    return figure


def reliability_figure(bins: Sequence[Mapping[str, Any]]) -> Figure:
    figure = Figure((4.4, 4), layout="constrained")
    axes = figure.subplots()
    said, right = (np.array([each[key] for each in bins]) for key in ("probability", "accuracy"))
    errors = np.abs(np.array([each["interval"] for each in bins]).T - right)
    axes.errorbar(said, right, errors, fmt="o")
    axes.plot((0, 1), (0, 1), ":", color="grey")
    axes.set(xlabel="probability of the chosen class", ylabel="share that was right", aspect=1)
    return figure


def roc_figure(curves: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> Figure:
    figure = Figure((4.4, 4), layout="constrained")
    axes = figure.subplots()
    lines = [axes.plot(*rates)[0] for rates in curves.values()]
    axes.plot((0, 1), (0, 1), ":", color="grey")
    axes.set(xlabel="false positive rate", ylabel="true positive rate", aspect=1)
    if len(curves) <= _MOST_LEGEND_ENTRIES:
        axes.legend(lines, list(map(label, curves)), loc="lower right")
    return figure


def thumbnail(image: np.ndarray, noise: float, side: int) -> np.ndarray:
    """The clipped central `side` pixels as RGB, north up, with a root stretch unless in colour."""
    view = preprocessing.scale(preprocessing.clip(preprocessing.fit_square(image, side), noise))
    if view.shape[-1] == 1:
        return matplotlib.colormaps["inferno"](np.sqrt(view[::-1, :, 0]), bytes=True)[..., :3]
    return (255 * view[::-1]).astype(np.uint8)


def overlay(picture: np.ndarray, saliency: np.ndarray) -> np.ndarray:
    """A `thumbnail` in grey, with its saliency map over it in cyan."""
    weight = saliency[::-1, :, None]
    grey = 0.6 * picture.mean(axis=-1, keepdims=True)
    return ((1 - weight) * grey + weight * (0, 255, 255)).astype(np.uint8)


def contact_sheet(rows: Mapping[str, Sequence[tuple[str, np.ndarray]]]) -> bytes:
    """One row of captioned thumbnails for each class."""
    columns = max(map(len, rows.values()))
    figure = Figure((1.5 * columns + 0.4, 1.7 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), columns, squeeze=False)
    for line, (name, thumbnails) in zip(grid, rows.items(), strict=True):
        for axes in line:
            axes.set(xticks=[], yticks=[], frame_on=False)
        line[0].set_ylabel(label(name, 16))
        for axes, (caption, pixels) in zip(line, thumbnails, strict=False):
            axes.imshow(pixels)
            axes.set_title(label(caption), fontsize=7)
    return to_png(figure)
