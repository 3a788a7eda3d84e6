"""Fits the two joining rules on training parts: `python -m benchmarks.catalogue.fit_joining DATA`.

The rule for clipped images learns from EMU's outlined fields, and from clipped copies of simulated
mosaics. The rule for noisy images learns from those mosaics, in which FIRST, EMU and simulated
galaxies lie among points, discs and sidelobes. Each is fitted first on the pairs that the right
joins lead through, and then again with those that its own joins lead through.
"""

import json
import warnings
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from scipy import ndimage
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from benchmarks.catalogue import real_galaxies as real
from tfrecords_builder import finding
from tfrecords_builder.finding.artefacts import lies_among_troughs
from tfrecords_builder.finding.field import Beam, Field
from tfrecords_builder.finding.islands import Islands, find_islands
from tfrecords_builder.finding.joining import RULES_FILE, Rule, join_linked
from tfrecords_builder.finding.links import Links, link_islands
from tfrecords_builder.imaging import plain_sources
from tfrecords_builder.imaging.simulated_mosaic import SimulatedMosaic, simulated_galaxy

NOBODY, UNKNOWN = -1, -2
MOSAICS = {"noisy": 300, "clipped": 25}
THRESHOLDS = {"noisy": 0.45, "clipped": 0.4}
PENALTIES = {"noisy": 0.3, "clipped": 1.0}  # On the weights. EMU has fewer pairs to learn from.
EPOCHS = 45
EMU_BEAM_PIXELS = real.EMU_BEAM / real.EMU_PIXEL
MOSAIC_BEAMS, GALAXIES_A_MOSAIC = 400, 49


class Scene(NamedTuple):
    """A field's islands, with the galaxy that each truly belongs to, or `NOBODY` or `UNKNOWN`."""

    field: Field
    islands: Islands
    links: Links
    truth: np.ndarray
    weight: float = 1.0


def scene_of(field, truth_of, weight=1.0):
    islands = find_islands(field)
    links = link_islands(field, islands, ~lies_among_troughs(field, islands))
    x, y = islands.peaks.T
    # The features need no pixels, and thousands of fields would fill the memory.
    bare = Field(np.empty((0, 0)), float(not field.is_clipped), field.beam)
    return Scene(bare, islands, links, truth_of[y, x], weight)


def emu_scene(file, galaxies):
    """Only the central galaxy teaches, since another may be the central one of a test field."""
    pixels = real.read_pixels(file)
    truth = np.full(pixels.shape, NOBODY)
    for galaxy in galaxies.sort_values("central").itertuples():
        labels, own = real.own_islands(pixels, galaxy)
        truth[np.isin(labels, own)] = 0 if galaxy.central else UNKNOWN
    scene = scene_of(Field(pixels, 0.0, Beam(EMU_BEAM_PIXELS, EMU_BEAM_PIXELS)), truth)
    # Further out, many real galaxies are not marked.
    is_near = (np.abs(scene.islands.peaks - len(pixels) / 2).max(axis=1) < 110) | (scene.truth == 0)
    is_kept = is_near[scene.links.ends].all(axis=1)
    return scene._replace(links=Links(*(values[is_kept] for values in scene.links)))


def shallower_emu_scenes(file, galaxies, rng):
    """The central galaxy cut at higher levels, where it falls apart, among other neighbours."""
    pixels = real.read_pixels(file)
    is_marked = np.zeros(pixels.shape, bool)
    for galaxy in galaxies.sort_values("central").itertuples():
        is_own = np.isin(*real.own_islands(pixels, galaxy))
        is_marked |= is_own
    middle = np.s_[125:325, 125:325]
    beam = Beam(EMU_BEAM_PIXELS, EMU_BEAM_PIXELS)
    for level in rng.uniform(0, 50) + np.array([0, 65, 130]):
        galaxy = ((pixels * is_own)[middle] - level).clip(0)
        parts, count = ndimage.label(galaxy, real.CONNECTED)
        if (np.bincount(parts.ravel())[1:] > beam.area / 2).sum() < 2:
            continue
        peaks = np.ones(count + 1)
        np.maximum.at(peaks, parts, galaxy)
        others = np.roll(pixels * ~is_marked, rng.integers(len(pixels), size=2), (0, 1))[middle]
        neighbours, _ = ndimage.label(others, real.CONNECTED)
        others[np.isin(neighbours, neighbours[ndimage.maximum_filter(galaxy > 0, 3)])] = 0
        field = Field(255 * galaxy / peaks[parts] + others, 0.0, beam)
        yield scene_of(field, np.where(galaxy > 0, 0, NOBODY), weight=0.25)


def emu_stamp(file, galaxies, rng):
    """The central galaxy in sigmas, with a 3-pixel beam. Each island's lost peak is guessed."""
    pixels = real.read_pixels(file)
    labels, own = real.own_islands(pixels, next(galaxies[galaxies.central].itertuples()))
    beams = np.bincount(labels.ravel()) / Beam(EMU_BEAM_PIXELS, EMU_BEAM_PIXELS).area
    log_peaks = np.minimum(beams, rng.uniform(0.7, 1.6) * np.log1p(2 * beams))
    sigmas = 3 * np.exp(log_peaks[labels] * pixels / 255) * np.isin(labels, own)
    sigmas = np.maximum(sigmas, ndimage.gaussian_filter(sigmas.clip(max=5), 2))
    return ndimage.zoom(sigmas[75:375, 75:375], real.FIRST_BEAM_PIXELS / EMU_BEAM_PIXELS, order=1)


def varied(stamp, rng):
    """Another galaxy like this one: stretched, and with each island brighter or fainter."""
    labels, count = ndimage.label(stamp > 0, real.CONNECTED)
    stamp = stamp * rng.lognormal(0, 0.35, count + 1)[labels]
    if rng.random() < 0.6:
        matrix = np.eye(2) * rng.uniform(0.8, 1.15) + rng.normal(0, 0.08, (2, 2))
        centre = np.subtract(stamp.shape, 1) / 2
        stamp = ndimage.affine_transform(stamp, matrix, centre - matrix @ centre, order=1)
    return stamp / (stamp.max() or 1)


def plain_double(rng):
    """Two like lobes with a peak of 1: round, or long with hot spots. Some have a core."""
    beam, side = real.FIRST_BEAM_PIXELS, 120
    axis = np.arange(side) - (side - 1) / 2
    places = (axis + 1j * axis[:, None]) * np.exp(2j * np.pi * rng.random()) / beam
    reach = 0.8 * 16 ** rng.random()
    width = reach * rng.uniform(0.1, 0.6) * (reach > 2 or rng.random() < 0.6)
    length = min(width * rng.choice([1, rng.uniform(1, 3)]), reach)
    hot_spot = rng.choice([0, 10 ** rng.uniform(-0.5, 0.6)])

    def gaussian(offsets, length=0.0, width=0.0):
        squares = offsets.real**2 / (1 + length**2) + offsets.imag**2 / (1 + width**2)
        return 0.5 ** np.minimum(4 * squares, 100)

    stamp = gaussian(places) * rng.choice([0, 10 ** rng.uniform(-1, 0.7)])
    for sign in (1, -1):
        offsets = sign * places * np.exp(1j * rng.normal(0, 0.1)) - reach * rng.uniform(0.8, 1.2)
        lobe = gaussian(offsets, *rng.lognormal(0, 0.12, 2) * (length, width))
        stamp += rng.lognormal(0, 0.4) * (lobe + hot_spot * gaussian(offsets - 0.45 * length))
    return stamp / stamp.max()


def training_mosaic(first, emu, rng):
    """From as sparse as FIRST to as crowded as EMU, which has mostly slightly resolved sources."""
    zoom = rng.choice([1, 1, 1, 1.4])
    beam = zoom * real.FIRST_BEAM_PIXELS
    mosaic = SimulatedMosaic(round(MOSAIC_BEAMS * beam), rng, beam)
    crowding = 10 ** rng.uniform(-0.5, 0.9)
    stamps = []
    for draw in rng.random(GALAXIES_A_MOSAIC):
        if draw < (0.35 if crowding > 2.5 else 0.08):
            stamp = emu_stamp(*emu[rng.integers(len(emu))], rng)
        elif draw < 0.75:
            stamp = varied(first[rng.integers(len(first))][1], rng) * 12 * 250 ** rng.random()
        elif draw < 0.92:
            stamp = plain_double(rng) * 10 * 300 ** rng.random()
        else:
            stamp = simulated_galaxy(rng)[1] * 8 * 60 ** rng.random()
        stamps.append(("galaxy", ndimage.zoom(stamp, zoom, order=1) if zoom > 1 else stamp))
    mosaic.add_apart(stamps)
    points = round(380 * crowding)
    imperfect = round(points * rng.choice([0, 0.1, 0.4]))
    mosaic.add_points(points - imperfect, rng.uniform(0.5 if crowding < 1.5 else 0.8, 1.2))
    for _ in range(imperfect):
        stamp = plain_sources.smooth_blob(rng, round(6 * beam), beam, beam * rng.uniform(0.3, 1.2))
        mosaic.add_anywhere("point", stamp * min(4 / (1 - rng.random()), 3000))
    mosaic.add_discs(round(20 * np.sqrt(crowding)))
    for _ in range(2):
        stamp = plain_sources.sidelobes(rng, round(40 * beam), beam) * 10 ** rng.uniform(2, 3.5)
        mosaic.add_anywhere("point", stamp)
        _, x, y, *_ = mosaic.sources[-1]
        rows, columns = np.nonzero(mosaic.owners == len(mosaic.sources) - 1)
        is_sidelobe = np.hypot(columns - x, rows - y) > beam
        mosaic.owners[rows[is_sidelobe], columns[is_sidelobe]] = NOBODY
    return mosaic


def mosaic_scene(mosaic, rng, is_clipped):
    pixels = mosaic.sky + mosaic.noise(rng.uniform(0.7, 1))
    truth = np.where(mosaic.sky > 1, mosaic.owners, NOBODY)
    beam = Beam(mosaic.beam, mosaic.beam)
    if is_clipped:
        return scene_of(Field(pixels * (pixels > 3), 0.0, beam), truth, weight=0.25)
    return scene_of(Field(pixels, 1.0, beam), truth)


def examples(scene, rule, rng):
    """For each round of joining, the features, answers and weights of the new pairs in it.

    With no rule, the right joins are made. Most pairs are plainly unrelated. Only a sample of
    those is kept, with a weight to match.
    """
    rising = np.argsort(np.bincount(scene.islands.numbers, scene.islands.heights))
    rounds, seen = [], set()

    def judge(groups, pairs, features):
        main = np.zeros(groups.max() + 1, int)
        main[groups[rising]] = rising
        one, other = scene.truth[main[pairs]].T
        answers = (one == other) & (one >= 0)
        chances = rule.chances(features) if rule else answers * rng.uniform(0.5, 1, len(one))
        keys = list(map(tuple, np.hstack([main[pairs], np.bincount(groups)[pairs]]).tolist()))
        is_new = np.array([key not in seen for key in keys])
        seen.update(keys)
        shares = np.where(answers, 1, np.clip(20 * chances, 0.025, 1) if rule else 0.1)
        kept = is_new & (one != UNKNOWN) & (other != UNKNOWN) & (rng.random(len(one)) < shares)
        weights = scene.weight * np.exp(features["weak_area"]).clip(0.2, 2.5)  # Specks matter less.
        weights[(one == NOBODY) & (other == NOBODY)] *= 0.3  # They may be a galaxy, unmarked.
        kept_features = {name: values[kept] for name, values in features.items()}
        rounds.append((kept_features, answers[kept], (weights / shares)[kept]))
        return chances

    join_linked(scene.field, scene.islands, scene.links, judge, 0.35)
    return rounds


def all_examples(scenes, rule, rng):
    """The names of the features, and the features, answers and weights of all scenes' pairs."""
    rounds = [each for scene in scenes for each in examples(scene, rule, rng)]
    features, answers, weights = zip(*rounds, strict=True)
    values = np.concatenate([np.column_stack(list(each.values())) for each in features])
    weights = np.concatenate(weights)
    return list(features[0]), np.float32(values), np.concatenate(answers), weights / weights.mean()


def fit_rule(names, values, answers, weights, kind, epochs):
    mean, deviation = values.mean(axis=0), values.std(axis=0) + 1e-6
    scaled = (values - mean) / deviation
    network = MLPClassifier(
        (128, 64), alpha=PENALTIES[kind], batch_size=1024, random_state=0, warm_start=True
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for rate in (4e-3, 1.2e-3, 2.5e-4):
            network.set_params(learning_rate_init=rate, max_iter=epochs // 3)
            network.fit(scaled, answers, sample_weight=np.float32(weights))
    layers = list(zip(network.coefs_, network.intercepts_, strict=True))
    first_weights = layers[0][0] / deviation[:, None]
    layers[0] = first_weights, layers[0][1] - mean @ first_weights
    return Rule(names, layers, THRESHOLDS[kind])


def learn(scenes, kind, rng):
    rule = fit_rule(*all_examples(scenes[::5], None, rng), kind, epochs=18)
    return fit_rule(*all_examples(scenes, rule, rng), kind, epochs=EPOCHS)


def training_scenes(data, part, kind, rng):
    first = [each for each in real.first_stamps(data, part) if each[0] != "compact"]
    emu = real.emu_fields(data, part)
    mosaics = (training_mosaic(first, emu, rng) for _ in range(MOSAICS[kind]))
    scenes = [mosaic_scene(mosaic, rng, kind == "clipped") for mosaic in mosaics]
    if kind == "clipped":
        for file, galaxies in emu:
            scenes.append(emu_scene(file, galaxies))
            if galaxies[galaxies.central].label.item() != "R":
                scenes += shallower_emu_scenes(file, galaxies, rng)
    return scenes


def store(kind, rule):
    file = Path(finding.__file__).with_name(RULES_FILE)
    layers = [[part.astype(float).round(4).tolist() for part in layer] for layer in rule.layers]
    rules = json.loads(file.read_text()) | {kind: rule._asdict() | {"layers": layers}}
    file.write_text(json.dumps(rules, separators=(",", ":")) + "\n")


@click.command(help=__doc__)
@click.argument("data", type=Path)
@click.argument("kinds", nargs=-1, type=click.Choice(list(MOSAICS)))
@click.option(
    "--part",
    type=click.Choice(["train", "fit"]),
    default="train",
    help="`fit` leaves out the validation galaxies, so that settings can be chosen on them.",
)
def main(data, kinds, part):
    for kind in kinds or MOSAICS:
        rng = np.random.default_rng(0)
        store(kind, learn(training_scenes(data, part, kind, rng), kind, rng))


if __name__ == "__main__":
    main()
