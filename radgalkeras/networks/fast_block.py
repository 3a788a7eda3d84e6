"""`ConvBlock` rearranged for a CPU, where passes over the activations cost as much as arithmetic.

Activations are viewed as pooling windows, `(rows, pool, columns, pool, channels)`. Pooling comes
before normalisation, which then touches far fewer values.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from itertools import product
from typing import Any, NamedTuple

import keras
import numpy as np
import tensorflow as tf

from radgalkeras.networks import lit_tiles
from radgalkeras.networks.wrapping import wrap_around

_VECTOR_LANES = 8
_MOST_LIT = 0.45  # Of the tiles. With more, it is quicker to infer everywhere.
# XLA fuses element-wise work well but convolves slowly, so it gets only the former.
_fused = tf.function(jit_compile=True, autograph=False)

_Trained = tuple[tf.Tensor, tf.Tensor, tf.Tensor]  # The output, and the batch's mean and variance.


class _Weights(NamedTuple):
    kernel: tf.Tensor
    bias: tf.Tensor
    gamma: tf.Tensor
    beta: tf.Tensor


class _Convolution(NamedTuple):
    images: tf.Tensor
    kernel: tf.Tensor
    bias: tf.Tensor
    strides: list[int]
    padding: str
    windows: tuple[int, ...]  # The shape that shows its output as pooling windows.


def suits(block: keras.Layer, images: tf.Tensor) -> bool:
    step = block.conv.strides[0] * block.pool.pool_size[0]
    return (
        block.compute_dtype == "float32"
        and all(side is not None and side % step == 0 for side in images.shape[1:3])
        and not tf.config.get_visible_devices("GPU")
    )


def apply(block: keras.Layer, images: tf.Tensor, training: bool) -> tf.Tensor:
    conv, norm, shape = block.conv, block.norm, block.compute_output_shape(tuple(images.shape))
    bias = conv.bias if conv.use_bias else tf.zeros(conv.filters)
    weights = _Weights(*map(tf.convert_to_tensor, (conv.kernel, bias, norm.gamma, norm.beta)))
    if block.wrap:
        images = wrap_around(images, conv.kernel_size[0] // 2)
    pool = block.pool.pool_size[0]
    is_plain_pooling = pool == 2 and conv.strides[0] == 1 and not block.wrap
    by_tiles = is_plain_pooling and lit_tiles.suits(images, weights.kernel)
    if not training:
        return tf.reshape(_infer(block, images, weights, by_tiles), (-1, *shape[1:]))

    # XLA takes up to a second to compile each block, which only the large pooled ones repay.
    train = _train_tiles if by_tiles else _train_fused if pool in (2, 3) else _train_plainly
    output, *statistics = train(block, images, weights)
    for moving, batch in zip((norm.moving_mean, norm.moving_variance), statistics, strict=True):
        moving.assign(moving * norm.momentum + tf.stop_gradient(batch) * (1 - norm.momentum))
    return tf.reshape(output, (-1, *shape[1:]))


def _plan(
    block: keras.Layer, images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor
) -> _Convolution:
    stride, pool = block.conv.strides[0], block.pool.pool_size[0]
    size, _, depth, filters = kernel.shape
    _, height, width, _ = images.shape
    if block.wrap or not (filters < _VECTOR_LANES and pool == 2 and stride == 1 and size % 2):
        columns = block.conv.compute_output_shape(tuple(images.shape))[2]
        windows, padding = (-1, pool, columns // pool, pool, filters), block.conv.padding.upper()
        return _Convolution(images, kernel, bias, [1, stride, stride, 1], padding, windows)
    # Few filters leave vector lanes idle. Four shifted copies at stride 2 fill them, and put each
    # pooling window in one pixel's channels. Taking pairs of columns as channels keeps oneDNN on
    # its quickest path.
    shifts = product((0, 1), repeat=2)
    copies = [tf.pad(kernel, [(y, 1 - y), (x, 1 - x), (0, 0), (0, 0)]) for y, x in shifts]
    kernel = tf.reshape(tf.concat(copies, -1), (size + 1, -1, 2 * depth, 4 * filters))
    margin = size // 2
    images = tf.pad(images, [(0, 0), (margin, margin), (margin, margin), (0, 0)])
    images = tf.reshape(images, (-1, height + 2 * margin, width // 2 + margin, 2 * depth))
    windows = (-1, 2, 1, 2, filters)
    return _Convolution(images, kernel, tf.tile(bias, [4]), [1, 2, 1, 1], "VALID", windows)


def _infer(block: keras.Layer, images: tf.Tensor, weights: _Weights, by_tiles: bool) -> tf.Tensor:
    """Uses only long-standing ops and no XLA, since this is what gets exported."""
    norm = block.norm
    scale = weights.gamma * tf.math.rsqrt(norm.moving_variance + norm.epsilon)
    shift = weights.beta - norm.moving_mean * scale
    # With the normalisation folded into the convolution, ReLU is a floor or a ceiling at `shift`.
    kernel, bias = weights.kernel * scale, weights.bias * scale + shift
    bounds = tf.where(scale >= 0, shift, -math.inf), tf.where(scale <= 0, shift, math.inf)

    def everywhere(images: tf.Tensor) -> tf.Tensor:
        return _bounded(_pooled(block, _plan(block, images, kernel, bias)), *bounds)

    if not by_tiles:
        return everywhere(images)
    tiles = lit_tiles.LitTiles.of(images, kernel.shape[0])

    def where_lit() -> tf.Tensor:
        corners = tf.split(tiles.convolved(kernel, bias), 4, axis=1)
        return tf.reshape(tiles.spread(_bounded(reduce(tf.maximum, corners), *bounds)), [-1])

    output = tf.cond(
        tiles.lit_share < _MOST_LIT,
        where_lit,
        lambda: tf.reshape(everywhere(tf.stop_gradient(images)), [-1]),
    )
    return _with_gradient_of(everywhere, images, output)


def _pooled(block: keras.Layer, plan: _Convolution) -> tf.Tensor:
    """The pooled convolution, with each row of an image flattened."""
    pool, channels = block.pool.pool_size[0], block.conv.filters
    features = tf.nn.conv2d(plan.images, plan.kernel, plan.strides, plan.padding)
    features = tf.nn.bias_add(features, plan.bias)
    _, height, width, depth = features.shape
    if depth > channels:
        rows = tf.reshape(features, (-1, height, 4 * width, channels))
        features = tf.nn.max_pool2d(rows, (1, 4), (1, 4), "VALID")
    elif pool > 1:
        features = tf.nn.max_pool2d(features, pool, pool, "VALID")
    return tf.reshape(features, (-1, features.shape[2] * channels))


def _bounded(rows: tf.Tensor, floor: tf.Tensor, ceiling: tf.Tensor) -> tf.Tensor:
    # Whole rows vectorise; a few channels do not.
    floor, ceiling = (_along(rows, bound) for bound in (floor, ceiling))
    # On a tie the gradient goes to the first argument, and ReLU's is zero at zero.
    return tf.minimum(ceiling, tf.maximum(floor, rows))


def _along(rows: tf.Tensor, of_channels: tf.Tensor) -> tf.Tensor:
    """A value for each channel, repeated to the length of a row."""
    return tf.tile(of_channels, [rows.shape[1] // of_channels.shape[0]])


def _with_gradient_of(
    function: Callable[[tf.Tensor], tf.Tensor], images: tf.Tensor, output: tf.Tensor
) -> tf.Tensor:
    """`output`, which equals `function(images)`, with that function's gradient for the images.

    Saliency needs it at dark pixels too. A graph that does not ask for it never computes it.
    """

    @tf.custom_gradient
    def joined(images: tf.Tensor, output: tf.Tensor) -> Any:
        def gradient(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            with tf.GradientTape(watch_accessed_variables=False) as tape:
                tape.watch(images)
                again = tf.reshape(function(images), tf.shape(upstream))
            return tape.gradient(again, images, upstream), upstream

        return tf.identity(output), gradient

    return joined(images, output)


def _train_plainly(block: keras.Layer, images: tf.Tensor, weights: _Weights) -> _Trained:
    conv, pool = block.conv, block.pool.pool_size[0]
    convolved = tf.nn.conv2d(images, weights.kernel, conv.strides, conv.padding.upper())
    active = tf.nn.relu(tf.nn.bias_add(convolved, weights.bias))
    output, mean, sample_variance = tf.compat.v1.nn.fused_batch_norm(
        active, weights.gamma, weights.beta, epsilon=block.norm.epsilon
    )
    count = tf.cast(tf.size(active) // conv.filters, tf.float32)
    output = tf.nn.max_pool2d(output, pool, pool, "VALID") if pool > 1 else output
    return output, mean, sample_variance * (1 - 1 / count)


def _train_tiles(block: keras.Layer, images: tf.Tensor, weights: _Weights) -> _Trained:
    channels, tiles = block.conv.filters, lit_tiles.LitTiles.of(images, weights.kernel.shape[0])
    active, counts = tf.nn.relu(tiles.convolved(weights.kernel, weights.bias)), tiles.counts()[None]
    count = tf.reduce_sum(counts) * (active.shape[1] // channels)
    mean, square = (_lane_sums(counts @ x, channels) / count for x in (active, tf.square(active)))
    variance = tf.maximum(square - mean * mean, 0.0)
    scale = weights.gamma * tf.math.rsqrt(variance + block.norm.epsilon)

    corners = tf.split(active, 4, axis=1)
    chosen, _ = _first_best(corners, _along(corners[0], weights.gamma))
    rows = chosen * _along(chosen, scale) + _along(chosen, weights.beta - mean * scale)
    output = tiles.spread(rows)
    plainly = partial(_train_plainly, block, weights=weights)
    return _with_gradient_of(lambda images: plainly(images)[0], images, output), mean, variance


def _train_fused(block: keras.Layer, images: tf.Tensor, weights: _Weights) -> _Trained:
    norm, plan = block.norm, _plan(block, images, weights.kernel, weights.bias)

    @tf.custom_gradient
    def whole_block(images: Any, kernel: Any, bias: Any, gamma: Any, beta: Any) -> Any:
        convolved = tf.nn.conv2d(images, kernel, plan.strides, plan.padding)
        active = tf.nn.relu(tf.nn.bias_add(convolved, bias))
        cells, lanes = tf.reshape(active, plan.windows), active.shape[-1]
        output, mean, variance, *saved = _forward(cells, gamma, beta, lanes, norm.epsilon)

        def gradient(upstream: tf.Tensor, *_: tf.Tensor) -> Any:
            inner, *of_weights = _backward(upstream, cells, gamma, mean, *saved, lanes)
            inner = tf.reshape(inner, tf.shape(active))
            same = {"out_backprop": inner, "strides": plan.strides, "padding": plan.padding}
            return (
                tf.raw_ops.Conv2DBackpropInput(input_sizes=tf.shape(images), filter=kernel, **same),
                tf.raw_ops.Conv2DBackpropFilter(input=images, filter_sizes=kernel.shape, **same),
                *of_weights,
            )

        return (output, mean, variance), gradient

    return whole_block(plan.images, plan.kernel, plan.bias, weights.gamma, weights.beta)


def _first_best(cells: Sequence[tf.Tensor], gamma: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """The value that pooling picks once it is scaled by `gamma`, and its place among `cells`."""
    # A negative scale turns the maximum into a minimum. The first of tied values wins, as in Keras.
    chosen, place = cells[0], tf.zeros_like(cells[0])
    for number, rival in enumerate(cells[1:], 1):
        wins = tf.sign(gamma) * (rival - chosen) > 0
        chosen, place = tf.where(wins, rival, chosen), tf.where(wins, float(number), place)
    return chosen, place


def _lane_sums(values: tf.Tensor, lanes: int) -> tf.Tensor:
    return tf.reduce_sum(tf.reshape(values, (-1, lanes)), 0)


@_fused
def _forward(
    cells: tf.Tensor, gamma: tf.Tensor, beta: tf.Tensor, lanes: int, epsilon: float
) -> tuple[tf.Tensor, ...]:
    _, pool, _, _, channels = cells.shape
    count = tf.cast(tf.size(cells) // channels, tf.float32)
    flat = tf.reshape(cells, (-1, lanes))
    mean, square = (_lane_sums(_lane_sums(x, lanes), channels) / count for x in (flat, flat * flat))
    variance = tf.maximum(square - mean * mean, 0.0)
    inverse_deviation = tf.math.rsqrt(variance + epsilon)

    chosen, place = _first_best([cells[:, y, :, x] for y, x in np.ndindex(pool, pool)], gamma)
    standard = (chosen - mean) * inverse_deviation
    return standard * gamma + beta, mean, variance, inverse_deviation, standard, place


@_fused
def _backward(
    upstream: tf.Tensor,
    cells: tf.Tensor,
    gamma: tf.Tensor,
    mean: tf.Tensor,
    inverse_deviation: tf.Tensor,
    standard: tf.Tensor,
    place: tf.Tensor,
    lanes: int,
) -> tuple[tf.Tensor, ...]:
    """The gradients of the convolution's output, its bias, gamma and beta."""
    _, pool, _, _, channels = cells.shape
    count = tf.cast(tf.size(cells) // channels, tf.float32)
    of_beta, of_gamma = _lane_sums(upstream, channels), _lane_sums(upstream * standard, channels)
    numbers = tf.reshape(tf.range(pool * pool, dtype=tf.float32), (pool, 1, pool, 1))
    routed = tf.where(place[:, None, :, None] == numbers, upstream[:, None, :, None], 0.0)
    through_statistics = (of_beta + (cells - mean) * (inverse_deviation * of_gamma)) * (1 / count)
    inner = tf.where(cells > 0, gamma * inverse_deviation * (routed - through_statistics), 0.0)
    return inner, _lane_sums(inner, lanes), of_gamma, of_beta
