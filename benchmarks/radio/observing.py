"""Shows a galaxy as another survey, or another maker of pictures, would.

Images are `(side, side)`, at three pixels a beam and in units of their noise.
"""

import numpy as np
from scipy import ndimage

from tfrecords_builder.imaging import matching, plain_sources
from tfrecords_builder.imaging.cutout import Cutout
from tfrecords_builder.imaging.preprocessing import CLIP_SIGMAS, fit_square
from tfrecords_builder.imaging.surveys import FWHM_PER_SIGMA, USUAL_BEAM_PIXELS

BEAM = USUAL_BEAM_PIXELS
_FEWEST_BEAMS, _MOST_SMOOTHING = 4.5, 2.5  # A shape that is smoothed further loses its class.
_FAINTEST_PEAK = 12.0
_SHALLOWEST, _DEEPEST = 0.5, 6.0  # The logarithm of an island's peak over its edge.
_POINTS, _PAIRS, _SIDELOBES = 0.25, 0.37, 0.47  # Where each kind ends. The rest are smooth blobs.
_BLOB_BEAMS, _SURELY_RESOLVED, _LUMPY_BEAMS = (0.5, 15), 1.2, 3.0


def fresh_noise(rng, side):
    kernel = matching.noise_kernel(side, BEAM)
    return matching.correlate(rng.standard_normal(kernel.shape[1:] * 2), kernel)[..., 0]


def smoothed(rng, image, factor):
    """The image in a beam `factor` times as wide, with new noise."""
    sharp = Cutout(image[..., None], 1.0, False, 0.0, 0.0, 1.0, (BEAM, BEAM), "", "Jy/beam")
    matched = matching.match(sharp, matching.Target("", BEAM * factor, factor, 1.0), len(image))
    if isinstance(matched, str):
        return image
    emission = fit_square(matched.pixels, len(image), 0)[..., 0]
    noise = min(factor * rng.uniform(0.6, 1.5), emission.max() / _FAINTEST_PEAK)
    return emission / noise + fresh_noise(rng, len(image))


def logarithmic_picture(image):
    """Clipped, with each island on a logarithmic scale of its own, as EMU's pictures are."""
    depths = np.log(np.maximum(image / CLIP_SIGMAS, 1))
    islands, count = ndimage.label(depths > 0)
    peaks = ndimage.maximum(depths, islands, np.arange(count + 1))
    return depths / np.maximum(peaks, 1e-6)[islands]


def linear_again(picture, beam):
    """Undo `logarithmic_picture`, for a picture in 0-1 whose beam is `beam` pixels wide.

    Each island's range is lost, but its sharpest ridge cannot be narrower than the beam.
    """
    islands, count = ndimage.label(picture > 0)
    yy, xx, xy = (ndimage.gaussian_filter(picture, 1, order) for order in ((2, 0), (0, 2), (1, 1)))
    sharpest = np.hypot((yy - xx) / 2, xy) - (yy + xx) / 2
    is_inside = ndimage.binary_erosion(picture > 0, iterations=2) & (picture > 0.6)
    curvatures = ndimage.maximum(sharpest * is_inside, islands, np.arange(count + 1))
    depths = (FWHM_PER_SIGMA / beam) ** 2 / np.where(curvatures > 0, curvatures, np.inf)
    depths = np.clip(depths, _SHALLOWEST, _DEEPEST)
    return np.where(picture > 0, CLIP_SIGMAS * np.exp(depths[islands] * picture), 0.0)


def seen_otherwise(rng, image, size, middle):
    """A random copy, and its noise, which is 0 for a picture.

    The galaxy is `size` pixels long, and the middle of its box is at `middle` (y, x) from the
    centre. Source finders give that place, whereas most labelled sets give the host's.
    """
    if rng.random() < 0.5:
        image = ndimage.shift(image, np.round(rng.normal(-middle, 0.03 * size)), order=0)
    most = np.clip(size / BEAM / _FEWEST_BEAMS, 1, _MOST_SMOOTHING)
    image = smoothed(rng, image, rng.uniform(1, most) if rng.random() < 0.7 else 1.0)
    return _maybe_a_picture(rng, image, 0.3)


def as_neighbour(rng, image, size, clear):
    """The emission of a galaxy `size` pixels long, moved beyond `clear` pixels from the centre."""
    place = (clear + size / 2 + rng.uniform(2, 12) * BEAM) * np.exp(2j * np.pi * rng.random())
    emission = np.where(image > CLIP_SIGMAS, image, 0)
    return ndimage.shift(emission, np.round([place.imag, place.real]), order=0)


def plain_source(rng, galaxy, size, kind):
    """A source with no jets, and its noise. `kind`, in 0-1, says which.

    It lies on the sky of a real `galaxy`, whose own light is in the corners and may be beside it.
    """
    side, peak = len(galaxy), 5 * 200 ** rng.random() ** 1.3
    sky = np.roll(galaxy, side // 2, (0, 1))
    if rng.random() < 0.35:
        sky += as_neighbour(rng, galaxy, size, _blob_beams(kind) * BEAM)
    if rng.random() < 0.25:
        sky += sum(_stray_point(rng, side) for _ in range(rng.integers(2, 12)))
    if kind < _POINTS:
        shape = plain_sources.point(rng, side, BEAM)
    elif kind < _PAIRS:
        shape = plain_sources.chance_pair(rng, side, BEAM)
    elif kind < _SIDELOBES:
        shape, peak = plain_sources.sidelobes(rng, side, BEAM), 100 * 30 ** rng.random()
        shape += rng.uniform(0, 0.04) * _halo(rng, side)
    else:
        profile = rng.choice(plain_sources.PROFILES)
        shape = plain_sources.smooth_blob(rng, side, BEAM, _blob_beams(kind) * BEAM, profile)
        if _blob_beams(kind) > _LUMPY_BEAMS and rng.random() < 0.5:
            shape *= _lumps(rng, side)
    return _maybe_a_picture(rng, sky + peak * shape, 0.2)


def _stray_point(rng, side):
    place = rng.uniform(3 * BEAM, side / 2) * np.exp(2j * np.pi * rng.random())
    point = plain_sources.point(rng, side, BEAM) * 5 / rng.uniform(0.01, 1)
    return np.roll(point, (round(place.imag), round(place.real)), (0, 1))


def _halo(rng, side):
    """The light that the ionosphere scatters about a bright point, a little to one side."""
    halo = plain_sources.smooth_blob(rng, side, BEAM, rng.uniform(1.5, 3.5) * BEAM)
    return ndimage.shift(halo, rng.normal(0, BEAM / 3, 2), order=1)


def _lumps(rng, side):
    """Factors about 1, since the disc of a star-forming galaxy is not smooth."""
    field = ndimage.gaussian_filter(rng.normal(size=(side, side)), rng.uniform(0.5, 1.2) * BEAM)
    return np.exp(rng.uniform(0.05, 0.25) * field / field.std())


def plain_label(kind):
    if kind < _SIDELOBES:
        return "compact"
    return "resolved" if _blob_beams(kind) > _SURELY_RESOLVED else "compact|resolved"


def _blob_beams(kind):
    return np.exp(np.interp(kind, (_SIDELOBES, 1), np.log(_BLOB_BEAMS)))


def _maybe_a_picture(rng, image, share):
    return (logarithmic_picture(image), 0.0) if rng.random() < share else (image, 1.0)
