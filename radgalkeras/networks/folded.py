"""A network for optical galaxies, on polar views whose opposite sides are folded together.

An ellipse, a bar and a pair of arms all look the same after half a turn, and a neighbour does not.
So folding loses little, and pays for views that are fine enough to show arms.
"""

import keras
import numpy as np
from keras import layers, ops

from radgalkeras.networks.polar import convolve_rings
from radgalkeras.views.polar import ring_radii
from tfrecords_builder.imaging.preprocessing import Array

_ISOPHOTE = 0.25  # The share of the peak at which the major axis is found.
_LOPSIDED = 1.5  # The most by which the mean of two opposite sides may exceed the fainter.
# What brings the usual arms to about 1, in each channel that shows what is not smooth.
_LOPSIDED_GAIN, _CLUMP_GAIN, _TWIST_GAIN = 8.0, 30.0, 25.0


@keras.saving.register_keras_serializable("radgalkeras")
class FoldedLight(layers.Layer):
    """Gives the light that both sides share, and three maps of how far it is from smooth.

    They are the difference between the sides, the clumps, and the twist about the major axis.
    """

    def call(self, views: Array) -> Array:
        near, far = ops.split(views, 2, axis=2)
        one, other = ops.mean(near, axis=-1), ops.mean(far, axis=-1)
        peak = ops.maximum(ops.max(ops.minimum(one, other), axis=(1, 2), keepdims=True), 1e-4)
        one, other = one / peak, other / peak
        shared = ops.minimum(one, other)
        grey = ops.minimum((one + other) / 2, _LOPSIDED * shared + 0.05)
        blurred = _blur(grey)
        smooth = _blur(blurred)

        on_galaxy = ops.clip(4 * smooth, 0.0, 1.0)  # Elsewhere, clumps and twists are only noise.
        maps = [
            ops.softsign(_LOPSIDED_GAIN * ops.abs(one - other)),
            ops.softsign(_CLUMP_GAIN * (grey - smooth)) * on_galaxy,
            ops.softsign(_TWIST_GAIN * twist(blurred, major_axis(shared))) * on_galaxy,
        ]
        ring = np.linspace(0, 1, views.shape[1], dtype=np.float32)[:, None]
        colours = _root(ops.minimum(near, far) / peak[..., None])
        return ops.concatenate([colours, ops.stack([grey, _root(grey) * ring, *maps], -1)], -1)


def _root(light: Array) -> Array:
    return ops.sqrt(ops.relu(light) + 1e-6)  # The offset keeps the gradient finite.


def _blur(planes: Array) -> Array:
    """Smooth `(batch, rings, angles)` over neighbouring cells."""
    around = (ops.roll(planes, 1, 2) + 2 * planes + ops.roll(planes, -1, 2)) / 4
    padded = ops.concatenate([around[:, :1], around, around[:, -1:]], axis=1)
    return (padded[:, :-2] + 2 * around + padded[:, 2:]) / 4


def _doubled_angles(planes: Array) -> np.ndarray:
    """Twice each column's angle, which goes once round the circle across a folded view."""
    count = planes.shape[2]
    return ((np.arange(count) + 0.5) * 2 * np.pi / count).astype(np.float32)


def major_axis(planes: Array) -> Array:
    """Twice the angle along which each folded view's isophote is longest, in radians."""
    radii, angles = ring_radii(planes.shape[1]).astype(np.float32), _doubled_angles(planes)
    inside = ops.clip((planes / _ISOPHOTE - 0.8) / 0.4, 0.0, 1.0)
    moments = ops.sum(inside * (radii**3 * np.gradient(radii))[:, None], axis=1)
    sine, cosine = (ops.sum(moments * wave(angles), axis=1) for wave in (np.sin, np.cos))
    return ops.arctan2(sine, cosine + 1e-12)


def twist(planes: Array, axis: Array) -> Array:
    """The light that changes sign in a mirror along `axis`. Arms have some, an ellipse none."""
    angles = _doubled_angles(planes)
    harmonics = np.arange(1, len(angles) // 2, dtype=np.float32)[:, None]
    waves = ops.sin(harmonics * (angles - axis[:, None, None]))
    return ops.matmul(ops.matmul(planes, ops.swapaxes(waves, 1, 2)), waves) * (2 / len(angles))


def folded_network(classes: int = 5, size: int = 32, channels: int = 3) -> keras.Model:
    """The convolutions of `polar_network`, on folded views with their smooth light taken off.

    Args:
        classes: The number of probabilities that it gives.
        size: The number of rings of its polar views, a multiple of 8.
        channels: 3 for colour pictures, and 1 for grey ones.

    Returns:
        An untrained, uncompiled functional model.
    """
    views = keras.Input((size, 2 * size, channels), name="views")
    light = FoldedLight(name="folded_light")(views)
    return keras.Model(views, convolve_rings(light, classes), name="folded")
