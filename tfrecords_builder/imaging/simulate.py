"""Simulated FR I and FR II radio galaxies, for tests and the demo."""

from pathlib import Path

import numpy as np
from astropy.io import fits
from astropy.table import Table
from scipy.ndimage import gaussian_filter

from tfrecords_builder.imaging.surveys import FWHM_PER_SIGMA
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArg
from tfrecords_builder.util.result_folder import ResultFolder

CLASSES = ("FRI", "FRII")
TABLE = "simulated.csv"
# Those of FIRST: arcseconds, and Jy/beam.
PIXEL_SCALE, BEAM, NOISE = 1.8, 5.4, 1.5e-4

_JET_KNOTS = 16


def simulate_galaxy(
    label: str,
    rng: np.random.Generator,
    *,
    side: int = 150,
    size: float = 80.0,
    signal_to_noise: float = 100.0,
    beam: float = BEAM,
) -> np.ndarray:
    """One image in Jy/beam of a galaxy `size` arcseconds long, with beam-correlated noise.

    An FR I fades from its core along two bent, widening jets. An FR II is brightest at the hot
    spots that end its lobes. `signal_to_noise` is the peak over the noise.
    """
    if label not in CLASSES:
        raise InputError(f"cannot simulate {label!r}; choose {' or '.join(CLASSES)}")
    blobs = _fr1_blobs(rng) if label == "FRI" else _fr2_blobs(rng)
    place, width, flux = map(np.array, zip(*blobs, strict=True))
    radius = size / _pixel_scale(beam) / 2
    place = place * radius * np.exp(2j * np.pi * rng.random())
    sigma = BEAM / PIXEL_SCALE / FWHM_PER_SIGMA
    variance = (width * radius) ** 2 + sigma**2  # Convolving Gaussians adds their variances.
    axis = np.arange(side)[:, None] - (side - 1) / 2
    rows, columns = (
        np.exp(-((axis - at) ** 2) / (2 * variance)) for at in (place.imag, place.real)
    )
    image = (rows * flux / variance) @ columns.T
    noise = gaussian_filter(rng.normal(size=(side, side)), sigma, mode="wrap")
    return (NOISE * (signal_to_noise * image / image.max() + noise / noise.std())).astype(
        np.float32
    )


def _pixel_scale(beam: float) -> float:
    return PIXEL_SCALE * (beam / BEAM)


# A blob is a Gaussian's place (as a complex number) and width, in source radii, and its flux.
_Blob = tuple[complex, float, float]


def _fr1_blobs(rng: np.random.Generator) -> list[_Blob]:
    blobs: list[_Blob] = [(0, 0, rng.uniform(0.2, 1.5))]
    bend, opening, fading = rng.normal(0, 0.4), rng.uniform(0.08, 0.2), rng.uniform(0.5, 2.5)
    for direction in (1, -1):
        length, strength = rng.uniform(0.7, 1), rng.uniform(0.4, 1)
        for along in np.linspace(0.05, 1, _JET_KNOTS):
            place = direction * length * along * np.exp(1j * direction * bend * along)
            flux = strength * np.exp(-fading * along) * rng.lognormal(0, 0.25)
            blobs.append((place, opening * along, flux))
    return blobs


def _fr2_blobs(rng: np.random.Generator) -> list[_Blob]:
    blobs: list[_Blob] = [(0, 0, rng.uniform(0, 0.4))]
    for direction in (1, -1):
        tip = direction * rng.uniform(0.7, 1) * np.exp(1j * rng.normal(0, 0.1))
        strength, width = rng.uniform(0.4, 1), rng.uniform(0.08, 0.18)
        blobs.append((tip, 0.02, strength * rng.uniform(0.5, 2)))
        for along in np.linspace(0.3, 0.9, _JET_KNOTS // 2):
            place = tip * (along + 1j * rng.normal(0, 0.04))
            blobs.append((place, width, strength * along**2 * rng.lognormal(0, 0.25)))
    return blobs


def sky_header(ra: float, dec: float, side: int, beam: float = BEAM) -> fits.Header:
    """The header of a simulated image centred on a position."""
    cards: dict[str, str | float] = {"BUNIT": "JY/BEAM", "SURVEY": "simulated", "RADESYS": "ICRS"}
    cards |= {"BMAJ": beam / 3600, "BMIN": beam / 3600, "BPA": 0.0}
    for axis, kind, value, sign in ((1, "RA---TAN", ra, -1), (2, "DEC--TAN", dec, 1)):
        cards |= {f"CTYPE{axis}": kind, f"CRVAL{axis}": value, f"CRPIX{axis}": (side + 1) / 2}
        cards[f"CDELT{axis}"] = sign * _pixel_scale(beam) / 3600
    return fits.Header(cards)


def simulate_survey(
    out: PathArg,
    count: int = 300,
    *,
    side: int = 150,
    beam: float = BEAM,
    seed: int = 0,
    overwrite: bool = False,
) -> Path:
    """Write `count` FITS cutouts and their table into `out`, and give the table's path.

    Both classes share one range of sizes and brightnesses, so only shape tells them apart. The
    `beam`, in arcseconds, spans three pixels. One seed gives the same galaxies in any beam.
    """
    if count < 1 or not beam > 0:
        raise InputError("the count and the beam must be above zero")
    rng = np.random.default_rng(seed)
    rows = []
    with ResultFolder(Path(out), [TABLE], _list_simulated).staged(overwrite) as folder:
        for number in range(count):
            name, label = f"SIM{number:06}", CLASSES[number % 2]
            ra, dec = round(rng.uniform(110, 260), 6), round(rng.uniform(-5, 60), 6)
            size = round(side * PIXEL_SCALE * rng.uniform(0.12, 0.5), 1)
            brightness = 10 ** rng.uniform(1.2, 3)
            image = simulate_galaxy(
                label, rng, side=side, size=size, signal_to_noise=brightness, beam=beam
            )
            fits.writeto(folder / f"{name}.fits", image, sky_header(ra, dec, side, beam))
            rows.append((name, ra, dec, size, label, f"{name}.fits"))
        Table(rows=rows, names=("id", "ra", "dec", "size", "label", "file")).write(folder / TABLE)
    return Path(out) / TABLE


def _list_simulated(folder: Path) -> list[str]:
    """The table and the images of an earlier simulation, if that is what the table lists."""
    if not (folder / TABLE).is_file():
        return []
    rows = (folder / TABLE).read_text("utf-8", "replace").splitlines()[1:]
    images = [f"SIM{number:06}.fits" for number in range(len(rows))]
    is_simulated = all(image in row for image, row in zip(images, rows, strict=True))
    return [TABLE, *images] if rows and is_simulated else []
