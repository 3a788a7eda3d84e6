"""Measures galaxies: positions, fluxes, sizes and angles, with errors for correlated noise."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tfrecords_builder.finding.field import Beam, Field
from tfrecords_builder.finding.galaxies import Galaxy
from tfrecords_builder.finding.islands import outermost
from tfrecords_builder.finding.patches import Patches, dot, highest_around, patches_by_size
from tfrecords_builder.imaging.surveys import FWHM_PER_SIGMA

_LOST_PER_RIM = 0.4  # What may lie further out still, as a share of the rim's flux.
_OUTLINE_SHARE = 0.01  # What specks and blends add to a resolved source, or take from it.
_BLENDED_SHARE = 1.0  # Of the neighbours' flux in the rim, what may have crossed either way.
_RESOLVED_SIGMAS, _MISFIT_SIGMAS = 2.5, 2.0
_RESOLVED_SHARE = 0.02  # No beam is known better than this.
_POINT_BEAMS = 2.5  # Anything longer is resolved, whatever its flux.
# Weights this many times narrower in variance than the beam suit noise that is as smooth as it.
_SHARPENING = 3
_BENDING_BEAMS = 3.0
_CLIPPED_POINT_PEAKS = 1.05  # A point's flux is its peak, less what was clipped away.


class Measures(NamedTuple):
    """Lengths and positions are pixels, from 0. What a clipped image cannot tell is NaN.

    Attributes:
        x, y: The fitted position of a point source, or else the flux-weighted centre.
        size: The largest extent of the emission, less the beam's wings. A point has the beam's.
        peak, noise: In the pixels' unit, such as Jy/beam.
        flux, flux_error: In the pixels' unit times beams, such as Jy.
        angle: That of the long axis, in radians from +x towards +y, if it is resolved.
        bend: How far its two arms are from a straight line, in radians, if it has a middle.
        is_point: Whether the beam alone fits it, within the noise.
    """

    x: float
    y: float
    x_error: float
    y_error: float
    size: float
    peak: float
    noise: float
    flux: float
    flux_error: float
    angle: float
    bend: float
    is_point: bool = False

    @property
    def snr(self) -> float:
        return self.peak / self.noise


# Some fields of `Measures`, with an entry for each patch. Places count from the patch's corner.
_Columns = dict[str, np.ndarray]


def measure(
    field: Field, galaxies: Sequence[Galaxy], is_taken: np.ndarray, details: bool = True
) -> list[Measures]:
    """Measure some of a field's galaxies.

    Args:
        is_taken: Marks the pixels of all galaxies.
        details: Without them, which is quicker, a resolved galaxy's errors and angles are NaN.
    """
    table = {name: np.full(len(galaxies), np.nan) for name in Measures._fields}
    stakes = np.array([galaxy.stake for galaxy in galaxies])
    for rows, patches in patches_by_size(field, galaxies, is_taken):
        for name, values in _measure_patches(field, patches, stakes[rows], details).items():
            table[name][rows] = values
    table["is_point"] = table["is_point"] > 0
    return list(map(Measures, *(values.tolist() for values in table.values()), strict=True))


def _measure_patches(field: Field, patches: Patches, stakes: np.ndarray, details: bool) -> _Columns:
    beam = field.beam
    light = np.maximum(patches.pixels, np.finfo(np.float32).tiny) * patches.is_own
    centres, own_flux = patches.centroids(light), light.sum(axis=(1, 2)) / beam.area
    # Without this a bright point would be three beams wide, and a faint one less than one.
    is_body = light > 0.5 * highest_around(light, math.ceil(beam.width / 2))
    ends = _ends(is_body)
    size = np.maximum(np.abs(ends[:, 1] - ends[:, 0]) + 1, beam.width)
    is_short = size < _POINT_BEAMS * beam.major

    found = {name: np.full(len(size), np.nan) for name in Measures._fields}
    found |= {"x": centres[:, 0], "y": centres[:, 1], "size": size, "peak": patches.peak}
    if details:
        found["angle"] = _long_axes(patches, light, centres, beam)
        for row in np.flatnonzero(size >= _BENDING_BEAMS * beam.width):
            found["bend"][row] = _bend(light[row] * is_body[row], *ends[row])
    if field.is_clipped:
        is_point = is_short & (own_flux < _CLIPPED_POINT_PEAKS * patches.peak)
        found |= {"flux": own_flux, "is_point": is_point}
    else:
        is_near = patches.within_rim()
        summing = (patches.is_usable & is_near) / beam.area
        blended = _BLENDED_SHARE * dot(patches.neighbours, is_near) / beam.area
        confusion = np.hypot(stakes * patches.noise, blended)
        found |= {"flux": dot(summing, patches.pixels), "noise": patches.noise}
        if details:
            error = _noise_of_sums(field, patches)
            # Pixels cross the islands' edge with the noise, so the errors are the aperture's.
            dx, dy = patches.offsets(centres)
            found["x_error"], found["y_error"] = (error(summing * d) / own_flux for d in (dx, dy))
            lost = _LOST_PER_RIM * np.maximum(found["flux"] - own_flux, 0)
            parts = error(summing), lost, _OUTLINE_SHARE * found["flux"], confusion
            found["flux_error"] = np.linalg.norm(parts, axis=0)
        if (rows := np.flatnonzero(is_short)).size:
            around = patches.take(rows), centres[rows], summing[rows], confusion[rows]
            points = _as_points(field, *around)
            for name, values in points.items():
                found[name][rows[points["is_point"]]] = values[points["is_point"]]
    return found | {"x": found["x"] + patches.corner[:, 0], "y": found["y"] + patches.corner[:, 1]}


def _as_points(
    field: Field, patches: Patches, centres: np.ndarray, summing: np.ndarray, confusion: np.ndarray
) -> _Columns:
    """What the beam that fits best says, and whether it accounts for the flux in the aperture."""
    error = _noise_of_sums(field, patches)
    places, shape = _fit_points(patches, centres, field.beam)
    fitting = shape**_SHARPENING * patches.is_usable
    fitting /= dot(fitting, shape)[:, None, None]
    height = dot(fitting, patches.pixels)
    share = dot(summing, shape)  # Of a point's flux, in the aperture.
    excess = dot(summing, patches.pixels) - share * height
    by_chance = error(summing - share[:, None, None] * fitting)

    # How a point's pixels change as it moves in x, and in y.
    dx, dy = patches.offsets(places)
    slopes = (shape * (of_x * dx + of_y * dy) for of_x, of_y in _inverse_covariance(field.beam))
    x_error, y_error = (
        error(slope) / dot(slope, slope) / np.maximum(height, patches.noise) for slope in slopes
    )
    # If the sum and the fit differ by more than noise can explain, either may be right.
    misfit = np.sqrt(np.maximum(excess**2 - (_MISFIT_SIGMAS * by_chance) ** 2, 0))
    unknown = np.full(len(height), np.nan)
    return {
        "x": places[:, 0],
        "y": places[:, 1],
        "x_error": x_error,
        "y_error": y_error,
        "size": np.full(len(height), field.beam.major),
        "peak": height,
        "flux": height,
        "flux_error": np.linalg.norm([error(fitting), misfit, confusion], axis=0),
        "angle": unknown,
        "bend": unknown,
        "is_point": excess < _RESOLVED_SIGMAS * by_chance + _RESOLVED_SHARE * height,
    }


def _noise_of_sums(field: Field, patches: Patches) -> Callable[[np.ndarray], np.ndarray]:
    """The function that gives the error of the sum of each patch's pixels, with some weights."""
    axis, lengths = np.arange(patches.pixels.shape[1]), field.noise_lengths(patches.noise_row)
    by_gap = np.exp(-0.5 * np.minimum((axis / lengths[:, None]) ** 2, 100))
    correlations = by_gap.take(np.abs(axis[:, None] - axis), axis=1)

    def error(weights: np.ndarray) -> np.ndarray:
        variances = dot(weights, correlations @ weights @ correlations)
        return patches.noise * np.sqrt(np.maximum(variances, 0))

    return error


@functools.lru_cache(64)
def _inverse_covariance(beam: Beam) -> np.ndarray:
    to_sigmas = beam.to_widths() * FWHM_PER_SIGMA
    return to_sigmas @ to_sigmas.T


def _fit_points(patches: Patches, starts: np.ndarray, beam: Beam) -> tuple[np.ndarray, np.ndarray]:
    """The places of the beams that fit best, within half a beam of `starts`, and those beams."""
    (xx, xy), (_, yy) = _inverse_covariance(beam)
    reach = beam.width / 2

    def shapes_at(places: np.ndarray) -> np.ndarray:
        dx, dy = patches.offsets(places)
        return np.exp(-0.5 * (xx * dx**2 + yy * dy**2) - xy * dx * dy)

    places = starts.copy()
    for _ in range(2):
        seen = shapes_at(places) * patches.pixels
        is_lit = seen.sum(axis=(1, 2)) > 0
        # Seen through its own shape, a beam's centroid lies halfway to its true place.
        places[is_lit] = 2 * patches.centroids(seen[is_lit]) - places[is_lit]
        places = places.clip(starts - reach, starts + reach)
    return places, shapes_at(places)


def _long_axes(patches: Patches, light: np.ndarray, centres: np.ndarray, beam: Beam) -> np.ndarray:
    (dx, dy), total = patches.offsets(centres), light.sum(axis=(1, 2))
    xx, xy, yy = ((light * term).sum(axis=(1, 2)) / total for term in (dx * dx, dx * dy, dy * dy))
    (beam_xx, beam_xy), (_, beam_yy) = np.linalg.inv(_inverse_covariance(beam))
    return 0.5 * np.arctan2(2 * (xy - beam_xy), (xx - beam_xx) - (yy - beam_yy))


def _ends(is_body: np.ndarray) -> np.ndarray:
    """The two pixels of each patch's body that lie furthest apart, as complex places."""
    numbers, y, x = np.unravel_index(np.flatnonzero(is_body)[::-1], is_body.shape)
    starts = np.flatnonzero(np.diff(numbers, prepend=-1))
    rims = outermost(x, y, starts)[::-1] @ (1, 1j)
    furthest = np.abs(rims[:, :, None] - rims[:, None]).reshape(len(rims), -1).argmax(axis=1)
    return np.take_along_axis(rims, np.transpose(np.divmod(furthest, rims.shape[1])), axis=1)


def _bend(body: np.ndarray, one: complex, other: complex) -> float:
    """The angle between the two arms of the light that reaches from `one` to the `other`."""
    y, x = np.nonzero(body)
    points, weights = x + 1j * y, body[y, x]
    along = ((points - one) / (other - one)).real

    def centre_between(low: float, high: float) -> complex:
        part = weights * ((along >= low) & (along <= high))
        return part @ points / part.sum() if part.any() else complex(math.nan)

    middle = centre_between(0.35, 0.65)
    arriving, leaving = middle - centre_between(-1, 0.15), centre_between(0.85, 2) - middle
    return abs(float(np.angle(leaving * arriving.conjugate())))
