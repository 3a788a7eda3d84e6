"""`ConvBlock` rearranged for a CPU, where passes over the activations cost as much as arithmetic.

Activations are viewed as pooling windows, `(rows, pool, columns, pool, channels)`. Pooling comes
before normalisation, which then touches far fewer values.
"""

import math
from itertools import product
from typing import Any, NamedTuple

import keras
import tensorflow as tf

from radgalkeras.networks.wrapping import wrap_around

_VECTOR_LANES = 8
# XLA fuses element-wise work well but convolves slowly, so it gets only the former.
_fused = tf.function(jit_compile=True, autograph=False)
_wrap_around = _fused(wrap_around)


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
    conv, shape = block.conv, block.compute_output_shape(tuple(images.shape))
    kernel = tf.convert_to_tensor(conv.kernel)
    bias = tf.convert_to_tensor(conv.bias) if conv.use_bias else tf.zeros(conv.filters)
    if block.wrap:
        images = (_wrap_around if training else wrap_around)(images, conv.kernel_size[0] // 2)
    pooled = (_train if training else _infer)(block, images, kernel, bias)
    return tf.reshape(pooled, (-1, *shape[1:]))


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


def _infer(block: keras.Layer, images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """Uses only long-standing ops and no XLA, since this is what gets exported."""
    norm, pool, channels = block.norm, block.pool.pool_size[0], block.conv.filters
    scale = norm.gamma * tf.math.rsqrt(norm.moving_variance + norm.epsilon)
    shift = norm.beta - norm.moving_mean * scale
    # With the normalisation folded into the convolution, ReLU is a floor or a ceiling at `shift`.
    plan = _plan(block, images, kernel * scale, bias * scale + shift)
    features = tf.nn.conv2d(plan.images, plan.kernel, plan.strides, plan.padding)
    features = tf.nn.bias_add(features, plan.bias)
    _, height, width, depth = features.shape
    if depth > channels:
        rows = tf.reshape(features, (-1, height, 4 * width, channels))
        features = tf.nn.max_pool2d(rows, (1, 4), (1, 4), "VALID")
    elif pool > 1:
        features = tf.nn.max_pool2d(features, pool, pool, "VALID")
    # Whole rows vectorise; a few channels do not.
    width = features.shape[2]
    floor = tf.tile(tf.where(scale >= 0, shift, -math.inf), [width])
    ceiling = tf.tile(tf.where(scale <= 0, shift, math.inf), [width])
    # On a tie the gradient goes to the first argument, and ReLU's is zero at zero.
    return tf.minimum(ceiling, tf.maximum(floor, tf.reshape(features, (-1, width * channels))))


def _train(block: keras.Layer, images: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    norm, plan = block.norm, _plan(block, images, kernel, bias)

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

    weights = map(tf.convert_to_tensor, (norm.gamma, norm.beta))
    output, *statistics = whole_block(plan.images, plan.kernel, plan.bias, *weights)
    for moving, batch in zip((norm.moving_mean, norm.moving_variance), statistics, strict=True):
        moving.assign(moving * norm.momentum + tf.stop_gradient(batch) * (1 - norm.momentum))
    return output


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

    # A negative scale turns the maximum into a minimum. The first of tied values wins, as in Keras.
    chosen = cells[:, 0, :, 0]
    place = tf.zeros_like(chosen)
    for number in range(1, pool * pool):
        rival = cells[:, number // pool, :, number % pool]
        wins = tf.sign(gamma) * (rival - chosen) > 0
        chosen, place = tf.where(wins, rival, chosen), tf.where(wins, float(number), place)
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
