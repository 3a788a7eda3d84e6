"""All that `radio` learns from: the labelled sets, copies of them, and simulated sources."""

from dataclasses import replace

import numpy as np

import radgalkeras as rg
from benchmarks.radio import observing, sets
from radgalkeras.classifier.source_images import source_images
from radgalkeras.training.surveys import BY_BEAM, STORED_SIDE, by_beam_records, resample_by_beam
from tfrecords_builder.finding.central import central_galaxy
from tfrecords_builder.imaging.preprocessing import CLIP_SIGMAS, fit_square
from tfrecords_builder.records.manifest import MANIFEST
from tfrecords_builder.records.reader import load_records

# The copies vary the sources already, and their repeats balance the classes survey by survey.
_DEFAULT = rg.RECIPES["default"]
_LIGHT = replace(_DEFAULT.views.light, dim=0.4, neighbours=0.2)
_VIEWS = replace(_DEFAULT.views, field=BY_BEAM.field, zoom=0.15, light=_LIGHT)
RECIPE = replace(_DEFAULT, views=_VIEWS, logit_adjustment=0.0)

# EMU's small galaxies lose their class to any more blur or noise, so they get fewer copies.
_COPIES = {"FR-DEEP": 2, "MiraBest": 2, "first_four": 2, "EMU": 1}
_BESIDE_ANOTHER = 0.15
_SIMULATED_ON_EACH = 3
_REPEATS_OF_ORIGINALS = 2
# Of the labels that are rare in their own survey.
_WEIGHTS = {
    ("MiraBest", "bent"): 2,
    ("first_four", "bent"): 2,
    ("EMU", sets.FRI_OR_BENT): 2,
    ("EMU", sets.NO_JETS): 2,
}


def linear_images(name, records):
    """Each source at three pixels a beam, on a linear scale, in units of its noise."""
    for image in source_images(records):
        if name == "EMU":
            beam = image.beam[0] / image.pixel_scale
            linear = observing.linear_again(np.nan_to_num(image.pixels[..., 0]) / 255, beam)
            image, noise = image._replace(pixels=linear[..., None], noise=0.0), 1.0
        framed = BY_BEAM.frame(image)
        pixels = np.nan_to_num(fit_square(framed.pixels, STORED_SIDE)[..., 0])
        if name != "EMU":
            # In a picture the faintest level is the clipping level, or else one step of 8 bits.
            noise = framed.noise or max(pixels[pixels > 0].min(), 1) / CLIP_SIGMAS
        yield pixels / noise


def size_and_middle(image):
    """The central galaxy's length, and the y and x of its box's middle from the centre."""
    galaxy = central_galaxy(image, 1.0 if image.min() < 0 else 0.0, observing.BEAM)
    if galaxy is None:
        return 0.0, np.zeros(2)
    places = np.argwhere(galaxy.mask) - (len(image) - 1) / 2
    return galaxy.size, (places.min(axis=0) + places.max(axis=0)) / 2


def copies_of(name, records, out):
    """`seen_otherwise` copies of each training source."""
    training, rng = records["train"], np.random.default_rng(list(name.encode()))

    def images():
        previous = None
        for image in linear_images(name, training):
            size, middle = (0.0, np.zeros(2)) if name == "EMU" else size_and_middle(image)
            reach = size / 2 + np.hypot(*middle)
            for _ in range(_COPIES[name]):
                shown = image
                if size and previous and rng.random() < _BESIDE_ANOTHER:
                    shown = image + observing.as_neighbour(rng, *previous, reach + size / 4)
                yield observing.seen_otherwise(rng, shown, size, middle)
            previous = image, size

    return by_beam_records(_repeated(training, _COPIES[name]), images(), out)


def simulated(mirabest, out):
    """Plain sources on the real sky of MiraBest's training cutouts."""
    training = mirabest["train"]
    kinds = np.random.default_rng(0).random((len(training), _SIMULATED_ON_EACH))

    def images():
        rng = np.random.default_rng(1)
        for image, own_kinds in zip(linear_images("MiraBest", training), kinds, strict=True):
            size, _ = size_and_middle(image)
            for kind in own_kinds:
                yield observing.plain_source(rng, image, size, kind)

    stored = _kept(out, by_beam_records, _repeated(training, _SIMULATED_ON_EACH), images())
    return stored.with_labels(list(map(observing.plain_label, kinds.ravel())))


def training_sample(data, work):
    """The parts to train on, by name. They are kept in `work`, and serve every seed."""
    learnable = sets.learnable_sets(data, work)
    parts = {"simulated": simulated(learnable["MiraBest"], work / "simulated")}
    for name, records in learnable.items():
        originals = _kept(work / f"{name} by beam", resample_by_beam, records)
        copies = _kept(work / f"{name} copies", copies_of, name, records)
        parts[f"{name} validation"] = originals["validation"]
        parts[name] = _weighted(name, originals["train"], _REPEATS_OF_ORIGINALS)
        parts[f"{name} copies"] = _weighted(name, copies, 1)
    return parts


def _weighted(name, records, repeats):
    weights = [_WEIGHTS.get((name, label), 1) for label in records.label_names]
    return _repeated(records, repeats * np.array(weights))


def _repeated(records, counts):
    return records[np.repeat(np.arange(len(records)), counts)]


def _kept(folder, write, *arguments):
    return load_records(folder) if (folder / MANIFEST).exists() else write(*arguments, folder)
