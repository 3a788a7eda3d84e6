"""Finds and measures the galaxy that a cutout is centred on."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tfrecords_builder.finding.field import Beam, Field
from tfrecords_builder.finding.galaxies import Galaxy, find_galaxies
from tfrecords_builder.finding.measuring import measure

_CENTRED_BEAMS, _NEAR_BEAMS = 0.75, 1.5
_AROUND = math.radians(110)  # Even a bent galaxy's arms are this far apart, seen from its host.
# Two lobes flank the centre if it is within this share of their distance from their midpoint.
_FLANKING_SHARE = 0.2
_FLANKING_FLUX_RATIO = 10
_LOBE_BEAMS = 1.5  # A flux over a peak, which is at most 1 for a point.
_MOST_LOBES = 12
_PIXELS_AT_ONCE = 4_500_000

# A cutout's pixels, its noise and its beam, as `central_galaxy` takes them.
Seen = tuple[np.ndarray, float, float | tuple[float, float]]


class CentralGalaxy(NamedTuple):
    """What `central_galaxy` measures.

    Attributes:
        size: The largest extent, in pixels. A point source has the beam's.
        peak: In the pixels' unit, such as Jy/beam.
        flux: In the pixels' unit times beams, such as Jy.
        snr: The peak over the noise, or NaN for a clipped image.
        mask: Which of the cutout's pixels are the galaxy's.
    """

    size: float
    peak: float
    flux: float
    snr: float
    mask: np.ndarray


def central_galaxy(
    pixels: np.ndarray, noise: float, beam: float | tuple[float, float]
) -> CentralGalaxy | None:
    """Find the islands of the galaxy at a cutout's centre, as in a mosaic, and measure them.

    Args:
        pixels: `(height, width)`, with no background, and NaN where blank.
        noise: In the pixels' unit, or 0 if they are already clipped.
        beam: Its FWHM in pixels, or its major and minor ones.

    Returns:
        The galaxy, or None if nothing is detected at the centre or on both sides of it.
    """
    return central_galaxies([(pixels, noise, beam)])[0]


def central_galaxies(cutouts: Sequence[Seen]) -> list[CentralGalaxy | None]:
    """`central_galaxy` of each cutout. Those of one shape and beam are searched many at a time."""
    kinds = defaultdict(list)
    for row, (pixels, noise, beam) in enumerate(cutouts):
        major, minor = beam if isinstance(beam, tuple) else (beam, beam)
        kinds[pixels.shape, Beam(float(major), float(minor)), bool(noise)].append(row)

    found: list[CentralGalaxy | None] = [None] * len(cutouts)
    for (shape, kind, is_noisy), rows in kinds.items():
        for some in itertools.batched(rows, _PIXELS_AT_ONCE // math.prod(shape) or 1, strict=False):
            stack = np.empty((len(some), *shape), np.float32)
            units = [float(cutouts[row][1]) or 1.0 for row in some]
            for row, unit, panel in zip(some, units, stack, strict=True):
                np.divide(cutouts[row][0], unit, out=panel)
            field = Field(stack.reshape(-1, shape[1]), float(is_noisy), kind, shape[0])
            for number, galaxy in _measure_panels(field, units):
                found[some[number]] = galaxy
    return found


def _measure_panels(field: Field, units: list[float]) -> Iterator[tuple[int, CentralGalaxy]]:
    """The number and the central galaxy of each panel that has one. Pixels count in its `unit`."""
    galaxies = find_galaxies(field)
    if not galaxies:
        return
    shape = len(field.pixels) // len(units), field.pixels.shape[1]
    y, x = (np.concatenate(axis) for axis in list(zip(*galaxies, strict=True))[:2])
    is_taken = np.zeros(field.pixels.shape, bool)
    is_taken[y, x] = True

    starts = np.cumsum([0, *(len(galaxy.y) for galaxy in galaxies)])
    panels, rows = field.panel_and_row(y)
    offsets = (x - (shape[1] - 1) / 2 + 1j * (rows - (shape[0] - 1) / 2)) * (1 / field.beam.width)
    distances, panels = np.minimum.reduceat(np.abs(offsets), starts[:-1]), panels[starts[:-1]]
    own = {}
    order = np.lexsort((distances, panels)).tolist()
    for panel, members in itertools.groupby(order, panels.item):
        nearest = list(members)[:_MOST_LOBES]
        if distances[nearest[0]] <= _CENTRED_BEAMS:
            own[panel] = galaxies[nearest[0]]
            continue
        around = [offsets[starts[index] : starts[index + 1]] for index in nearest]
        if galaxy := _around_centre(field, [galaxies[index] for index in nearest], around):
            own[panel] = galaxy

    measures = measure(field, list(own.values()), is_taken, details=False)
    for (panel, galaxy), found in zip(own.items(), measures, strict=True):
        mask, unit = np.zeros(shape, bool), units[panel]
        mask[galaxy.y - panel * shape[0], galaxy.x] = True
        yield (
            panel,
            CentralGalaxy(found.size, found.peak * unit, found.flux * unit, found.snr, mask),
        )


def _around_centre(
    field: Field, galaxies: list[Galaxy], offsets: list[np.ndarray]
) -> Galaxy | None:
    """The galaxy around an empty centre, or else two lobes that flank it, or else a near one.

    Args:
        galaxies: The nearest first.
        offsets: Those of each one's pixels from the centre, as complex numbers of beams.
    """
    for galaxy, places in zip(galaxies, offsets, strict=True):
        turns = places * places[np.abs(places).argmin()].conjugate()
        if (turns.real < math.cos(_AROUND) * np.abs(turns)).any():
            return galaxy

    lobes = []
    for galaxy, places in zip(galaxies, offsets, strict=True):
        light = field.pixels[galaxy.y, galaxy.x]
        if (flux := light.sum()) > _LOBE_BEAMS * field.beam.area * light.max():
            lobes.append((galaxy, (places * light).sum() / flux, flux))
    for (one, place, flux), (other, other_place, other_flux) in itertools.combinations(lobes, 2):
        is_between = abs(place + other_place) / 2 < _FLANKING_SHARE * abs(place - other_place)
        if is_between and max(flux, other_flux) < _FLANKING_FLUX_RATIO * min(flux, other_flux):
            y, x = np.append(one.y, other.y), np.append(one.x, other.x)
            return one._replace(y=y, x=x, bounds=(y.min(), y.max(), x.min(), x.max()))
    return galaxies[0] if np.abs(offsets[0]).min() <= _NEAR_BEAMS else None
