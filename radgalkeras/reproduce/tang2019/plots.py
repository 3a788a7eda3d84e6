"""The paper's figures, from our runs."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from astropy.constants import c as speed_of_light
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from radgalkeras.classifier.classifier import Classifier
from radgalkeras.reports.plots import to_png
from radgalkeras.reproduce.tang2019.published import BASELINES, METHODS, SURVEYS
from radgalkeras.reproduce.tang2019.tables import PAIRS, Run, select
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.records.reader import Records

_SHOWN_FILTERS = 10


def learning_curves(runs: Sequence[Run]) -> bytes:
    figure = Figure((8, 5.5), layout="constrained")
    panels = product(SURVEYS, ("loss", "accuracy"))
    for axes, (survey, measure) in zip(figure.subplots(2, 2).flat, panels, strict=True):
        for method in METHODS:
            histories = [run.history for run in select(runs, "png", method, survey)]
            values = np.array([[row[f"val_{measure}"] for row in each] for each in histories])
            steps = [row["step"] for row in histories[0]]
            axes.errorbar(steps, values.mean(axis=0), values.std(axis=0), label=method, capsize=2)
        axes.set(title=f"Trained on {survey}", xlabel="step", ylabel=f"validation {measure}")
    axes.legend()
    return to_png(figure)


def roc_curves(runs: Sequence[Run]) -> bytes:
    figure = Figure((8, 4), layout="constrained")
    for axes, trained in zip(figure.subplots(1, 2), SURVEYS, strict=True):
        for tested, colour in zip(SURVEYS, ("C0", "C3"), strict=True):
            for run in select(runs, "png", "Xavier", trained):
                rates = roc_curve(run.tests[tested]["labels"], run.tests[tested]["p_FRII"])[:2]
                axes.plot(*rates, colour, label=None if run.seed else f"tested on {tested}")
        axes.plot((0, 1), (0, 1), ":", color="grey")
        axes.set(title=f"Trained on {trained}", aspect=1)
        axes.set(xlabel="FR I called FR II", ylabel="FR II called FR II")
        axes.legend(loc="lower right")
    return to_png(figure)


def confusion_matrices(runs: Sequence[Run]) -> bytes:
    figure = Figure((8, 2.5), layout="constrained")
    for axes, (trained, tested) in zip(figure.subplots(1, 4), PAIRS, strict=True):
        chosen = select(runs, "png", "Xavier", trained)
        counts = np.sum([run.tests[tested]["copies"]["confusion"] for run in chosen], axis=0)
        shares = counts / counts.sum(axis=1, keepdims=True)
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1.6)
        for (row, column), share in np.ndenumerate(shares):
            axes.text(column, row, f"{share:.0%}", ha="center", va="center")
        axes.set_xticks((0, 1), ("called I", "called II"))
        axes.set_yticks((0, 1), ("FR I", "FR II"))
        axes.set_title(f"{trained} model,\n{tested} images", fontsize=10)
    return to_png(figure)


def precision_against_recall(runs: Sequence[Run], pixels: str) -> bytes:
    figure = Figure((8, 4.4), layout="constrained")
    kinds = list(product(SURVEYS, METHODS))
    for axes, tested in zip(figure.subplots(1, 2), SURVEYS, strict=True):
        for (trained, method), (name, marker) in product(kinds, (("FRI", "o"), ("FRII", "s"))):
            chosen = select(runs, pixels, method, trained)
            scores = [run.tests[tested]["copies"]["per_class"][name] for run in chosen]
            points = np.array([(each["recall"], each["precision"] or 0) for each in scores])
            (x, y), (wide, tall) = points.mean(axis=0), points.std(axis=0)
            label = f"{trained}, {method}" if (name, tested) == ("FRI", SURVEYS[0]) else None
            colour, fill = f"C{METHODS.index(method)}", "full" if trained == "FIRST" else "none"
            axes.errorbar(x, y, tall, wide, fmt=marker, color=colour, fillstyle=fill, label=label)
        axes.set(title=f"Tested on {tested}", xlabel="recall", ylabel="precision")
    figure.legend(loc="outside lower center", ncols=4)
    return to_png(figure)


def feature_maps(classifier: Classifier, test: Records) -> bytes:
    """The second and fifth convolutions' output for the first test source of each class."""
    figure = Figure((9, 3.8), layout="constrained")
    grid = figure.subplots(4, 1 + _SHOWN_FILTERS, subplot_kw={"xticks": [], "yticks": []})
    rows = iter(grid)
    for label, name in enumerate(test.classes):
        image = test[test.labels == label][:1].arrays()[0].astype(np.float32)
        features = image = preprocessing.scale(preprocessing.fit_square(image[0], 150, 0))[None]
        for number in range(1, 6):
            block = classifier.network.get_layer(f"conv{number}")
            if number in (2, 5):
                row, maps = next(rows), np.moveaxis(block.conv(features)[0], -1, 0)
                row[0].set_ylabel(f"{name}\nconv {number}", fontsize=8)
                for axes, picture in zip(row, (image[0], *maps), strict=False):
                    axes.imshow(picture, cmap="gray", origin="lower")
            features = block(features)
    return to_png(figure)


def spatial_scales() -> bytes:
    figure = Figure((7, 2.4), layout="constrained")
    axes = figure.subplots()
    for name, (*baselines, gigahertz) in BASELINES.items():
        kilo_wavelengths = np.array(baselines) * gigahertz * 1e6 / speed_of_light.value
        axes.plot(kilo_wavelengths, (name, name), linewidth=6)
    axes.set(xscale="log", xlabel="baseline (kilo-wavelengths)")
    return to_png(figure)
