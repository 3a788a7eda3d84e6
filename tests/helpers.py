import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from astropy.io import fits

from tfrecords_builder.catalogue.inputs import read_catalogue
from tfrecords_builder.cutouts.cutting import Place, read_cutouts
from tfrecords_builder.cutouts.files import FileReader
from tfrecords_builder.imaging.simulate import NOISE, simulate_galaxy, sky_header
from tfrecords_builder.imaging.source import Source

COMMAND = [sys.executable, "-m", "radgalkeras"]


def galaxy(label="FRII", seed=0, **options):
    return simulate_galaxy(label, np.random.default_rng(seed), **options)


def point_source(peak, seed=0, at=(0.4, -0.3), noise=1):
    """An image like `galaxy`'s, with a signal-to-noise of `peak`."""
    y, x = np.mgrid[:150, :150] - 74.5
    shape = 0.5 ** (((y - at[0]) ** 2 + (x - at[1]) ** 2) / 1.5**2)
    return np.float32(NOISE * peak * shape + noise * galaxy(seed=seed, signal_to_noise=0))


def write_fits(path, image=None, ra=150.0, dec=20.0, **cards):
    image = galaxy() if image is None else image
    header = sky_header(ra, dec, image.shape[-1])
    header.update(cards)
    path.parent.mkdir(parents=True, exist_ok=True)
    fits.writeto(path, image, header)
    return path


def cutout_of(path, side=214, **source):
    return next(read_cutouts([(Source("x", **source), [Place(path)])], side))


def sources_of(inputs, **options):
    return read_catalogue(inputs, FileReader(), **options).sources


def content(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@contextmanager
def interrupted_training(rounds):
    """Expect the block to be stopped just before it saves this many rounds."""
    from radgalkeras.training import fitting

    save = fitting.save_checkpoint

    def interrupt(path, model, history):
        if len(history) == rounds:
            raise KeyboardInterrupt
        save(path, model, history)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fitting, "save_checkpoint", interrupt)
        yield


def python(code, *arguments):
    """What `code` prints in a new process."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def optical_galaxy(side=200, sigma=20.0, flattening=1.0, shift=(0, 0), sky=4.0, seed=0):
    """A colour picture of a Gaussian galaxy, whose major axis lies along the rows."""
    y, x = np.indices((side, side)) - (side - 1) / 2 - np.reshape(shift, (2, 1, 1))
    light = np.exp(-0.5 * ((y / flattening) ** 2 + x**2) / sigma**2)
    noise = np.random.default_rng(seed).normal(sky, 1, (side, side, 3))
    return (light[..., None] * [220, 190, 150] + noise).clip(0, 255).round().astype(np.uint8)
