"""Maps the background and the noise, which vary across a mosaic and near bright sources."""

import math

import numpy as np
from astropy.stats import SigmaClip
from photutils.background import Background2D, MedianBackground
from scipy import ndimage
from scipy.special import ndtri

from tfrecords_builder.finding.field import Beam, Field
from tfrecords_builder.imaging.preprocessing import CLIP_SIGMAS, measure_sky

_BOX_BEAMS = 20
_CELLS_A_BOX = 8
_CLIPPED_DEVIATION = 0.985  # What clipping again and again at 3 sigma leaves of a normal one.
_ROUGH = 1.6  # In a patch of seven beams, even noise seldom seems this much higher than it is.
_FILL_PIXELS = 5
_SPECKLED_SHARE, _FEWEST_BLOCKS = 0.05, 9  # No survey is this full of sources.
_LINEAR_SHARE = 0.6  # Of the height that normal noise reaches, what linear levels must show.
_SPECKLE_BEAMS = 4
_SAMPLE_PIXELS = 40_000
_LEAST_BEAMS = 10  # In less sky than this, a source cannot be told from the noise.


def box_side(beam: Beam) -> int:
    """The side in pixels of the boxes. Fields that start at a multiple of it share their maps."""
    return _cell_side(beam) * _CELLS_A_BOX * _step(beam)


def _step(beam: Beam) -> int:
    """Pixels that are closer than this tell nothing new about the noise."""
    return max(1, int(beam.width / 1.45))


def _cell_side(beam: Beam) -> int:
    # Rounded, or a header's last digit would decide for a beam of just four pixels.
    return math.ceil(_BOX_BEAMS * round(beam.width, 3) / _step(beam) / _CELLS_A_BOX)


def level_field(pixels: np.ndarray, beam: Beam) -> Field:
    """The field of raw `(height, width)` pixels, with its background taken away.

    NaN, infinities and areas that are filled with zeros are blank. An image that is already
    clipped only loses its floor.
    """
    pixels = _with_blanks(pixels)
    step = _step(beam)
    sample = pixels[::step, ::step]
    known = sample[np.isfinite(sample)]
    if known.size * step**2 < _LEAST_BEAMS * beam.area:
        return Field(np.full_like(pixels, np.nan), 0.0, beam)
    background, noise = measure_sky(known[:: known.size // _SAMPLE_PIXELS | 1])
    if not noise:
        return _floored_field(pixels - np.float32(background), beam)

    cell = _cell_side(beam)
    box = cell * _CELLS_A_BOX
    backgrounds, noises = _box_levels((sample - background) / noise, box)
    pixels = pixels - _spread(background + noise * backgrounds, box * step, pixels.shape)
    cells = tuple(math.ceil(length / cell) for length in sample.shape)
    smooth = _spread(noise * noises, _CELLS_A_BOX, cells)
    rough = _trough_noise(pixels[::step, ::step] / noise, cell) * noise
    noises = np.where(rough > _ROUGH * smooth, rough, smooth)
    return Field(pixels, _spread(noises, cell * step, pixels.shape), beam)


def _floored_field(pixels: np.ndarray, beam: Beam) -> Field:
    """That of an image whose floor is 0. If the floor cuts through the noise, the noise is told.

    A picture that is black from the sky's own level down is speckled all over. The share that is
    lit gives the floor in sigmas, and the speckles' median gives a sigma.
    """
    side = math.ceil(_BOX_BEAMS * beam.width / 2)
    rows, columns = (length // side for length in pixels.shape)
    blocks = pixels[: rows * side, : columns * side].reshape(rows, side, columns, side)
    shares = (blocks > 0).mean(axis=(1, 3))[np.isfinite(blocks).all(axis=(1, 3))]
    if len(shares) < _FEWEST_BLOCKS or np.quantile(shares, 0.25) < _SPECKLED_SHARE:
        return Field(pixels, 0.0, beam)
    floor, middle, top = -ndtri(np.median(shares).clip(max=0.99) / np.array([1, 2, 100]))
    middle_level, top_level = np.quantile(pixels[pixels > 0], [0.5, 0.99])
    noise = float(middle_level / (middle - floor))
    if top_level < _LINEAR_SHARE * noise * (top - floor):
        return Field(_without_speckles(pixels, beam), 0.0, beam)
    return Field(np.where(pixels > 0, pixels + np.float32(floor * noise), 0 * pixels), noise, beam)


def _without_speckles(pixels: np.ndarray, beam: Beam) -> np.ndarray:
    """If levels are stretched, or scaled island by island, only size tells a source from noise."""
    labels, _ = ndimage.label(pixels > 0)
    return pixels * (np.bincount(labels.ravel()) > _SPECKLE_BEAMS * beam.area)[labels]


def _with_blanks(pixels: np.ndarray) -> np.ndarray:
    pixels = np.where(np.isfinite(pixels), pixels, np.nan).astype(np.float32, copy=False)
    is_zero = pixels == 0
    if is_zero.sum() >= _FILL_PIXELS**2 and (pixels < 0).any():
        is_filled = ndimage.minimum_filter(is_zero, _FILL_PIXELS)
        pixels[ndimage.maximum_filter(is_filled, _FILL_PIXELS)] = np.nan
    return pixels


def _box_levels(sample: np.ndarray, box: int) -> tuple[np.ndarray, np.ndarray]:
    """The background and the noise in each box of a sample for which they are about 0 and 1."""
    try:
        boxes = Background2D(
            sample,
            box,
            mask=np.isnan(sample),
            exclude_percentile=75,
            sigma_clip=SigmaClip(CLIP_SIGMAS, maxiters=5),
            bkg_estimator=MedianBackground(),
        )
    except ValueError:  # No box holds enough pixels.
        return np.zeros((1, 1)), np.ones((1, 1))
    noises = boxes.background_rms_mesh / _CLIPPED_DEVIATION
    return boxes.background_mesh, np.where(noises > 0, noises, 1.0)


def _trough_noise(sample: np.ndarray, cell: int) -> np.ndarray:
    """The noise around each cell, from the negative pixels alone, so that no galaxy adds to it."""
    troughs = np.fmin(sample, 0).astype(float)
    rows, columns = (np.arange(0, length, cell) for length in sample.shape)

    def around_cells(values: np.ndarray) -> np.ndarray:
        sums = np.add.reduceat(np.add.reduceat(values, rows, axis=0), columns, axis=1)
        return ndimage.convolve(sums, np.ones((3, 3)), mode="constant")

    counts = around_cells(np.isfinite(sample).astype(float))
    # Half of the pixels of noise are negative. At an edge a few pixels must not decide.
    return np.sqrt(2 * around_cells(troughs**2) / np.maximum(counts, 4 * cell**2))


def _spread(mesh: np.ndarray, side: int, shape: tuple[int, ...]) -> np.ndarray:
    """Interpolate values at the centres of squares of this `side` onto every pixel."""

    def weights(length: int, count: int) -> np.ndarray:
        places = ((np.arange(length) + 0.5) / side - 0.5).clip(0, count - 1)
        return (1 - np.abs(places[:, None] - np.arange(count))).clip(0).astype(np.float32)

    down, across = map(weights, shape, mesh.shape, strict=True)
    return down @ mesh.astype(np.float32) @ across.T
