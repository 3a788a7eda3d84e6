"""Figures, each as the bytes of a PNG. None touches pyplot's global state."""

import io
from collections.abc import Mapping, Sequence

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from tfrecords_builder import preprocessing

_MOST_LEGEND_ENTRIES = 12


def to_png(figure: Figure) -> bytes:
    encoded = io.BytesIO()
    figure.savefig(encoded, format="png", dpi=110)
    return encoded.getvalue()


def _label(text: str, length: int = 24) -> str:
    """A user's text, cut to fit, and never read as a formula."""
    text = text if len(text) <= length else text[: length - 3] + "..."
    return text.encode("latin-1", "replace").decode("latin-1").replace("$", r"\$")


def learning_curves(history: Sequence[Mapping[str, float]]) -> bytes:
    figure = Figure((8, 3), layout="constrained")
    for axes, measure in zip(figure.subplots(1, 2), ("loss", "accuracy"), strict=True):
        for key, name in ((measure, "training"), (f"val_{measure}", "validation")):
            if key in history[0]:
                axes.plot(
                    *zip(*((row["step"], row[key]) for row in history), strict=True),
                    ".-",
                    label=name,
                )
        axes.set(xlabel="step", ylabel=measure)
    axes.legend()
    return to_png(figure)


def roc_curves(curves: Mapping[str, tuple[np.ndarray, np.ndarray]]) -> bytes:
    figure = Figure((4.4, 4), layout="constrained")
    axes = figure.subplots()
    lines = [axes.plot(*rates)[0] for rates in curves.values()]
    axes.plot((0, 1), (0, 1), ":", color="grey")
    axes.set(xlabel="false positive rate", ylabel="true positive rate", aspect=1)
    if len(curves) <= _MOST_LEGEND_ENTRIES:
        axes.legend(lines, list(map(_label, curves)), loc="lower right")
    return to_png(figure)


def thumbnail(image: np.ndarray, noise: float, side: int) -> np.ndarray:
    """The clipped central `side` pixels as RGB, north up, with a root stretch unless in colour."""
    view = preprocessing.scale(preprocessing.clip(preprocessing.fit_square(image, side), noise))
    if view.shape[-1] == 1:
        return matplotlib.colormaps["inferno"](np.sqrt(view[::-1, :, 0]), bytes=True)[..., :3]
    return (255 * view[::-1]).astype(np.uint8)


def contact_sheet(rows: Mapping[str, Sequence[tuple[str, np.ndarray]]]) -> bytes:
    """One row of captioned thumbnails for each class."""
    columns = max(map(len, rows.values()))
    figure = Figure((1.5 * columns + 0.4, 1.7 * len(rows)), layout="constrained")
    grid = figure.subplots(len(rows), columns, squeeze=False)
    for line, (name, thumbnails) in zip(grid, rows.items(), strict=True):
        for axes in line:
            axes.set(xticks=[], yticks=[], frame_on=False)
        line[0].set_ylabel(_label(name, 16))
        for axes, (caption, pixels) in zip(line, thumbnails, strict=False):
            axes.imshow(pixels)
            axes.set_title(_label(caption), fontsize=7)
    return to_png(figure)
