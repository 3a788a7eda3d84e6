"""Checks and times the networks and views on Keras's JAX back end, with no TensorFlow.

    KERAS_BACKEND=jax python -m benchmarks.jax_backend

Each is run on JAX's first device, and compared with the same code on its CPU.
"""

import statistics
import time

import jax
import keras
import numpy as np

from radgalkeras.networks import NETWORKS
from radgalkeras.networks.losses import label_loss
from radgalkeras.views.light import Light
from radgalkeras.views.views import Views, random_views

_BATCH, _SIDE, _ROUNDS, _CALLS = 256, 152, 5, 20
_LIGHT = Light(dim=0.5, neighbours=0.3, crowd=0.3, logarithmic=0.15, gamma=0.2)
_VIEWS = {
    "polar": Views(24, 128, polar=True, light=_LIGHT),
    "strided": Views(64, 100, light=_LIGHT),
    "paper": Views(150, 100, light=_LIGHT),
}


def rate(call):
    """The median number of images a second, after a call that compiles."""
    call()
    seconds = []
    for _ in range(_ROUNDS):
        start = time.perf_counter()
        jax.block_until_ready([call() for _ in range(_CALLS)])
        seconds.append(time.perf_counter() - start)
    return _BATCH * _CALLS / statistics.median(seconds)


def gap_from_cpu(function, *arguments):
    on_cpu = jax.device_put(arguments, jax.devices("cpu")[0])
    return np.abs(np.asarray(function(*arguments)) - np.asarray(function(*on_cpu)))


def points_and_doubles():
    rng, labels = np.random.default_rng(0), np.arange(_BATCH) % 2
    y, x = np.mgrid[:_SIDE, :_SIDE] - (_SIDE - 1) / 2
    apart = np.abs(x) - 12 * labels[:, None, None]
    images = 50 * np.exp(-(y**2 + apart**2) / 18) + rng.normal(size=apart.shape)
    return images[..., None].astype(np.float32), np.eye(2, dtype=np.float32)[labels]


def check(name, views, images, labels):
    draw = jax.jit(lambda pixels: random_views(pixels, views, 0, 0.0, 1.0))
    shown = draw(images)
    gap = gap_from_cpu(draw, images).mean()
    print(f"{name} views: {rate(lambda: draw(images)):,.0f} a second; mean gap {gap:.1e}")

    network = NETWORKS[name](2, views.size, 1)
    network.compile("adam", label_loss)
    training = rate(lambda: network.train_on_batch(shown, labels))
    weights = [
        [w.value for w in part]
        for part in (network.trainable_variables, network.non_trainable_variables)
    ]
    answer = jax.jit(lambda weights, batch: network.stateless_call(*weights, batch)[0])
    right = np.mean(answer(weights, shown).argmax(1) == labels.argmax(1))
    print(
        f"{name} network: trains {training:,.0f} and predicts "
        f"{rate(lambda: answer(weights, shown)):,.0f} a second; {right:.0%} learnt; "
        f"largest gap {gap_from_cpu(answer, weights, shown).max():.1e}"
    )


def main():
    keras.utils.set_random_seed(0)
    print(f"Keras {keras.__version__}, JAX {jax.__version__}, {jax.devices()[0].device_kind}")
    images, labels = points_and_doubles()
    for name, views in _VIEWS.items():
        check(name, views, jax.device_put(images), labels)


if __name__ == "__main__":
    main()
