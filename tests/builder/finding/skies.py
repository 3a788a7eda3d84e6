"""Small skies with known answers. The noise is 1, and positions are `(x, y)` pixels."""

import numpy as np
from scipy import ndimage

BEAM = 3.0
SIGMA = BEAM / 2.3548


def noise(side, seed=0, smoothing=SIGMA):
    white = np.random.default_rng(seed).normal(size=(side, side))
    smooth = ndimage.gaussian_filter(white, smoothing, mode="wrap")
    return (smooth / smooth.std()).astype(np.float32)


def blob(side, x, y, peak, length=BEAM, width=BEAM, angle=0.0):
    """A Gaussian with these FWHM. Its flux is `peak * length * width / BEAM**2`."""
    offsets = (np.arange(side) - x + 1j * (np.arange(side)[:, None] - y)) * np.exp(-1j * angle)
    squares = (offsets.real / length) ** 2 + (offsets.imag / width) ** 2
    return (peak * 0.5 ** (4 * squares)).astype(np.float32)


def double(side, x, y, reach=15, peak=40):
    """Two lobes along x, each with a hot spot `reach` from the centre. Its flux is `8 * peak`."""
    image = np.zeros((side, side), np.float32)
    for sign in (-1, 1):
        image += blob(side, x + sign * reach, y, peak)
        image += blob(side, x + sign * (reach - 4), y, peak / 2, 3 * BEAM, 2 * BEAM)
    return image
