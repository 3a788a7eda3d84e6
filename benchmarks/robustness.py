"""How often an answer changes when it should not, and what gets no class."""

import numpy as np
from scipy import ndimage

from tfrecords_builder.imaging import matching
from tfrecords_builder.imaging.preprocessing import fit_square
from tfrecords_builder.imaging.surveys import FWHM_PER_SIGMA

SIDE, BEAM = 150, 3.0
AXIS = np.arange(SIDE) - (SIDE - 1) / 2
RADIUS = np.hypot(AXIS[:, None], AXIS)


def images_of(records):
    """The central pixels, in units of each image's noise."""
    images = np.stack([fit_square(image, SIDE)[..., 0] for image in records.iter_images()])
    return np.nan_to_num(images) / records.index["noise"][:, None, None]


def noise(rng):
    kernel = matching.noise_kernel(SIDE, BEAM)
    return matching.correlate(rng.standard_normal(kernel.shape[1:] * 2), kernel)[..., 0]


def point(y, x):
    return np.exp(
        -((AXIS[:, None] - y) ** 2 + (AXIS - x) ** 2) / (2 * (BEAM / FWHM_PER_SIGMA) ** 2)
    )


def with_neighbours(images, rng):
    """Each with a point source, or another galaxy's middle, 1 to 10 times as bright, beyond it.

    A source's extent is that of its pixels above both a tenth of the peak and six times the noise.
    """
    crowded = []
    for image, other in zip(images, rng.permutation(images), strict=True):
        extent = RADIUS[image > max(image.max() / 10, 6)].max(initial=0)
        other = other * (other > 3) * (RADIUS < 12)
        is_point = rng.random() < 0.5 or not other.any()
        nearest = extent + (2 * BEAM if is_point else 12 + BEAM)
        place = rng.uniform(nearest, max(nearest, 70)) * np.exp(2j * np.pi * rng.random())
        at = place.imag, place.real
        shape = point(*at) if is_point else ndimage.shift(other / other.max(), at, order=1)
        crowded.append(image + shape * image.max() * 10 ** rng.random())
    return np.array(crowded)


def changes(classifier, images, changed):
    """The share of sources whose most probable class changes."""
    first, second = (classifier.classify(x).probabilities.argmax(1) for x in (images, changed))
    return np.mean(first != second)


def report(classifier, test):
    rng, images = np.random.default_rng(0), images_of(test)
    quarter = [np.rot90(image[:: rng.choice([-1, 1])], rng.integers(4)) for image in images]
    turned = [ndimage.rotate(i, rng.uniform(0, 360), reshape=False, mode="mirror") for i in images]
    corners = [image[:50, :50] for image in images]
    corners = [corner for corner in corners if corner.max() < 5 and corner.std() > 0]
    points = [
        noise(rng) + point(*rng.uniform(-1, 1, 2)) * 10 ** rng.uniform(np.log10(5), 3)
        for _ in range(500)
    ]
    lobes = [
        np.roll(image, SIDE // 2 - np.array(np.unravel_index(image.argmax(), image.shape)), (0, 1))
        for image in images[test.labels == test.classes.index("FRII")]
        if 3 * BEAM < RADIUS.flat[image.argmax()] < SIDE / 4
    ]
    real = classifier.judge(test)
    shares = {
        "changed by flips and quarter turns": changes(classifier, images, quarter),
        "changed by any angle": changes(classifier, images, turned),
        "changed by a neighbour": changes(classifier, images, with_neighbours(images, rng)),
        f"of {len(test)} real sources keep a class": np.mean(np.array(real.classes) != ""),
        "of them have no flag": np.mean(np.array(real.flags) == ""),
        "of them are flagged as a lobe": np.mean(["lobe" in flag for flag in real.flags]),
        f"of {len(lobes)} FR II centred on a lobe are": np.mean(
            ["lobe" in flag for flag in classifier.classify(lobes).flags]
        ),
    }
    empty = {"noise fields": [noise(rng) for _ in range(500)], "corners": corners, "points": points}
    for name, group in empty.items():
        classes = classifier.classify(group).classes
        shares[f"of {len(group)} {name} get no class"] = classes.count("") / len(group)
    return "\n".join(f"  {share:.1%} {name}" for name, share in shares.items())
