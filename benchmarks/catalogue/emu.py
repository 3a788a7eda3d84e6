"""Scores a catalogue of EMU's pictures against the galaxies that its authors marked."""

from pathlib import Path

import numpy as np

from benchmarks.catalogue import real_galaxies as real
from benchmarks.catalogue.scores import BOX, average_precision, columns, overlaps, share


def marked_boxes(galaxies):
    """They are given by their edges, which lie half a pixel outside the first and last pixels."""
    x, y = galaxies.box_x + 0.5, galaxies.box_y + 0.5
    return np.column_stack([x, x + galaxies.box_width - 1, y, y + galaxies.box_height - 1])


def class_scores(rows):
    """EMU has no bent class, and calls a galaxy FRX if it may be either FR class."""
    one, two, bent, resolved = columns(rows, ["p_FRI", "p_FRII", "p_bent", "p_resolved"]).T
    scores = {"FRI": one + bent, "FRII": two, "FRX": np.minimum(one + bent, two), "R": resolved}
    return {name: np.nan_to_num(values) for name, values in scores.items()}


def emu_scores(table, fields):
    is_boxed, is_in_several, detections, totals = [], [], {}, {}
    files = np.asarray(table["file"])
    for file, galaxies in fields:
        rows = table[files == str(Path(file).absolute())]
        iou = overlaps(marked_boxes(galaxies), columns(rows, BOX))
        central = next(galaxies[galaxies.central].itertuples())
        is_boxed.append(iou[galaxies.central.to_numpy()].max(initial=0) >= 0.5)
        is_in_several.append(len(real.own_islands(real.read_pixels(file), central)[1]) > 1)
        for label, scores in class_scores(rows).items():
            is_right = np.zeros(len(rows), bool)
            for is_match in iou[(galaxies.label == label).to_numpy()] >= 0.5:
                totals[label] = totals.get(label, 0) + 1
                if is_match.any():
                    is_right[np.where(is_match, scores, -1).argmax()] = True
            detections.setdefault(label, []).append((scores, is_right))

    precisions = {
        label: average_precision(*map(np.concatenate, zip(*parts, strict=True)), totals[label])
        for label, parts in detections.items()
    }
    return {
        "central galaxies boxed": share(is_boxed),
        "those in several islands": share(np.compress(is_in_several, is_boxed)),
        "AP50": f"{np.mean(list(precisions.values())):.1%}",
        "AP50 by class": {label: f"{value:.1%}" for label, value in precisions.items()},
    }
