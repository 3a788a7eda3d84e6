"""The pixels around many galaxies at once, since one has too few to pay for NumPy's calls."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from tfrecords_builder.finding.field import Field
from tfrecords_builder.finding.galaxies import Galaxy

# Flux is summed this far beyond the islands: in beams, or as a share of their radius if more.
_RIM_BEAMS, _RIM_SHARE = 0.7, 0.4
_LEAST_SIDE, _GROWTH = 12, 1.35  # The sides to which patches are padded.


class Patches(NamedTuple):
    """A square around each galaxy, `(galaxies, side, side)`. Places count from its `corner`.

    Attributes:
        pixels: With 0 where they are blank, another galaxy's, or only padding.
        neighbours: The other galaxies' pixels alone.
        corner: The `(x, y)` in the field of each one's first pixel.
        rim: How far beyond its own pixels each galaxy's flux is summed.
        noise, noise_row: The noise at each galaxy's peak, and the field's row there.
    """

    pixels: np.ndarray
    neighbours: np.ndarray
    is_own: np.ndarray
    is_usable: np.ndarray
    corner: np.ndarray
    rim: np.ndarray
    peak: np.ndarray
    noise: np.ndarray
    noise_row: np.ndarray

    def take(self, rows: np.ndarray) -> Self:
        return type(self)(*(values[rows] for values in self))

    def offsets(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's x and y from one `(x, y)` place in each patch, to broadcast."""
        axis = np.arange(self.pixels.shape[1])
        x, y = places.T[..., None, None]
        return axis - x, axis[:, None] - y

    def centroids(self, light: np.ndarray) -> np.ndarray:
        """The `(x, y)` centre of some light in each patch."""
        axis = np.arange(light.shape[1])
        profiles = np.stack([np.einsum("nyx->nx", light), np.einsum("nyx->ny", light)], axis=1)
        return (profiles * axis).sum(axis=2) / profiles.sum(axis=2)

    def within_rim(self) -> np.ndarray:
        """Which pixels are no further than `rim` from their galaxy's own."""
        reach = math.floor(self.rim.max())
        far = np.array((reach + 1) ** 2, np.min_scalar_type(2 * (reach + 1) ** 2))
        squares = ~self.is_own * far  # Of the distance, which is found one axis at a time.
        for _ in "yx":
            before = squares.copy()
            for shift in range(1, reach + 1):
                moved = before + shift**2
                np.minimum(squares[:, shift:], moved[:, :-shift], out=squares[:, shift:])
                np.minimum(squares[:, :-shift], moved[:, shift:], out=squares[:, :-shift])
            squares = squares.swapaxes(1, 2).copy()
        return squares <= (self.rim**2).astype(squares.dtype)[:, None, None]


def dot(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each patch, the sum of the products of two arrays."""
    return np.einsum("nyx,nyx->n", one, other)


def highest_around(values: np.ndarray, reach: int) -> np.ndarray:
    """The maximum within `reach` rows and columns of each pixel. SciPy's filter is far slower."""
    highest = values.astype(np.float32)
    for _ in "yx":
        for _ in range(reach):
            np.maximum(highest[:, 1:], highest[:, :-1], out=highest[:, 1:])
            np.maximum(highest[:, :-1], highest[:, 1:], out=highest[:, :-1])
        highest = highest.swapaxes(1, 2).copy()
    return highest


def patches_by_size(
    field: Field, galaxies: Sequence[Galaxy], is_taken: np.ndarray
) -> Iterator[tuple[list[int], Patches]]:
    """Some places in `galaxies`, and their patches. `is_taken` marks all galaxies' pixels.

    A patch's side depends on its own galaxy alone, and so does all that is measured in it.
    """
    by_side = defaultdict(list)
    for row, galaxy in enumerate(galaxies):
        rim = max(_RIM_BEAMS * field.beam.width, _RIM_SHARE * math.sqrt(len(galaxy.y) / math.pi))
        box = field.box(*galaxy.bounds, math.ceil(rim))
        longest = max(part.stop - part.start for part in box)
        steps = max(math.ceil(math.log(longest / _LEAST_SIDE, _GROWTH)), 0)
        by_side[math.ceil(_LEAST_SIDE * _GROWTH**steps)].append((row, galaxy, box, rim))
    for side, members in by_side.items():
        rows, chosen, boxes, rims = zip(*members, strict=True)
        yield list(rows), _cut(field, chosen, boxes, np.array(rims), is_taken, side)


def _cut(
    field: Field,
    galaxies: Sequence[Galaxy],
    boxes: Sequence[tuple[slice, slice]],
    rims: np.ndarray,
    is_taken: np.ndarray,
    side: int,
) -> Patches:
    pixels = np.full((len(boxes), side, side), np.nan, np.result_type(field.pixels, np.float32))
    y, x = np.empty((2, len(boxes)), int)  # Of the peaks.
    is_own, is_others = np.zeros((2, *pixels.shape), bool)
    for number, (galaxy, (rows, columns)) in enumerate(zip(galaxies, boxes, strict=True)):
        filled = np.s_[number, : rows.stop - rows.start, : columns.stop - columns.start]
        pixels[filled], is_others[filled] = field.pixels[rows, columns], is_taken[rows, columns]
        is_own[number, galaxy.y - rows.start, galaxy.x - columns.start] = True
        brightest = field.pixels[galaxy.y, galaxy.x].argmax()
        y[number], x[number] = galaxy.y[brightest], galaxy.x[brightest]
    is_others &= ~is_own
    is_usable = np.isfinite(pixels) & ~is_others
    corner = np.array([(columns.start, rows.start) for rows, columns in boxes])
    return Patches(
        pixels=np.where(is_usable, pixels, 0).astype(float),
        neighbours=np.where(is_others, pixels, 0),
        is_own=is_own,
        is_usable=is_usable,
        corner=corner,
        rim=rims,
        peak=field.pixels[y, x].astype(float),
        noise=np.broadcast_to(field.noise, field.pixels.shape)[y, x].astype(float),
        noise_row=y,
    )
