import keras
import numpy as np
import pytest
import tensorflow as tf

import radgalkeras as rg
from radgalkeras.networks import fast_block
from radgalkeras.networks.conv_block import ConvBlock
from radgalkeras.networks.losses import is_allowed, label_loss
from radgalkeras.networks.optimizers import FusedAdamW

# Input side and channels, then filters, kernel, strides, pool, bias and wrapping.
BLOCKS = [
    (30, 1, (6, 11, 1, 2, True)),
    (60, 1, (6, 11, 1, 2, True)),
    (32, 1, (6, 11, 1, 2, True)),
    (12, 3, (6, 5, 1, 2, True)),
    (15, 6, (16, 5, 1, 3, True)),
    (10, 16, (24, 3, 1, 1, False)),
    (10, 24, (16, 3, 1, 5, False)),
    (12, 3, (16, 3, 2, 1, False)),
    (12, 3, (6, 3, 2, 1, False, True)),
]


def test_the_papers_table_2():
    network = rg.paper_network()
    shapes = [layer.output.shape[1:] for layer in network.layers if layer.weights]
    assert shapes == [
        *[(75, 75, 6), (25, 25, 16), (25, 25, 24), (25, 25, 24), (5, 5, 16)],
        *[(256,), (256,), (256,), (2,)],
    ]
    counts = [
        getattr(layer, "conv", layer).count_params() for layer in network.layers if layer.weights
    ]
    assert counts == [732, 2416, 3456, 5184, 3456, 102_656, 65_792, 65_792, 514]
    assert sum(counts) == 249_998


def outputs_and_gradients(block, function, images, training):
    images = tf.constant(images)
    before = block.get_weights()
    with tf.GradientTape() as tape:
        tape.watch(images)
        output = function(images, training=training)
        loss = tf.reduce_sum(output * np.random.default_rng(1).normal(size=output.shape))
    results = [
        output,
        *tape.gradient(loss, [images, *block.trainable_weights]),
        *block.get_weights(),
    ]
    block.set_weights(before)
    return results


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize(("side", "channels", "settings"), BLOCKS)
def test_the_fast_block_is_the_plain_keras_layers(side, channels, settings, training):
    rng = np.random.default_rng(0)
    images = rng.normal(size=(4, side, side, channels)).astype(np.float32)
    images[:2, side // 3 :] = 0  # Clipped sky, where every maximum is tied.
    if side == 60:  # So few tiles are lit that inference skips the rest too.
        images *= rng.random(images.shape) < 0.001
    block = ConvBlock(*settings[:5], momentum=0.5, wrap=len(settings) > 5)
    block.build(images.shape)
    block.set_weights([0.3 * rng.normal(size=weight.shape) for weight in block.weights])
    block.norm.moving_variance.assign(rng.uniform(0.5, 2, settings[0]))
    block.norm.gamma.assign(rng.uniform(0.5, 2, settings[0]) * np.resize([1, -1], settings[0]))
    if training:
        block.norm.gamma.assign(block.norm.gamma * (np.arange(settings[0]) != 2))
    assert fast_block.suits(block, tf.constant(images)) or tf.config.get_visible_devices("GPU")
    # In single precision, the plain layers' long sums over dark sky lose three digits.
    exact = ConvBlock.from_config(block.get_config() | {"dtype": "float64"})
    exact.build(images.shape)
    exact.set_weights(block.get_weights())
    fast = outputs_and_gradients(block, block, images, training)
    plain = outputs_and_gradients(exact, exact.plain, images.astype(float), training)
    for found, expected in zip(fast, plain, strict=True):
        np.testing.assert_allclose(found, expected, atol=2e-4 * max(1, np.abs(expected).max()))


def test_fused_adamw_takes_the_steps_of_keras_own():
    rate = keras.optimizers.schedules.CosineDecay(0.1, 5)
    gradients = np.random.default_rng(0).normal(size=(5, 3, 4)).astype(np.float32)
    fused = FusedAdamW.from_config(FusedAdamW(0.5, learning_rate=rate).get_config())
    results = []
    for optimizer in fused, keras.optimizers.AdamW(rate, weight_decay=0.5):
        results.append(weights := keras.Variable(np.ones((3, 4), np.float32)))
        for gradient in gradients:
            optimizer.apply([tf.constant(gradient)], [weights])
    np.testing.assert_allclose(*results, rtol=1e-5)


def test_a_zero_scale_gives_the_shift():
    block = ConvBlock(6, 3, pool_size=2)
    block.build((None, 4, 4, 1))
    block.norm.gamma.assign(np.zeros(6))
    block.norm.beta.assign(np.arange(6) - 3.0)
    assert np.array(block(np.ones((1, 4, 4, 1), "f")))[0, 1, 1].tolist() == [-3, -2, -1, 0, 1, 2]


def test_a_frozen_block_keeps_its_statistics():
    block = ConvBlock(8, 3)
    block.build((None, 4, 4, 1))
    block.trainable = False
    images = np.random.default_rng(0).random((2, 4, 4, 1), "f")
    np.testing.assert_array_equal(block(images, training=True), block(images))
    assert not np.any(block.norm.moving_mean)


@pytest.mark.parametrize(("build", "channels"), [(rg.paper_network, 1), (rg.strided_network, 3)])
def test_a_network_trains_under_xla_saves_and_exports_without_it(build, channels, tmp_path):
    network = build(3, 30, channels)
    images = np.random.default_rng(0).random((6, 30, 30, channels), "f")
    network.compile("sgd", "sparse_categorical_crossentropy", jit_compile=True)
    assert np.isfinite(network.train_on_batch(images, np.arange(6) % 3))
    network.save(tmp_path / "network.keras")
    loaded = keras.saving.load_model(tmp_path / "network.keras")
    np.testing.assert_array_equal(loaded(images), network(images))
    network.export(tmp_path / "exported", verbose=False)
    assert b"XlaMustCompile" not in (tmp_path / "exported" / "saved_model.pb").read_bytes()


def test_wrapping_a_kernel_of_one_keeps_the_shape():
    assert ConvBlock(4, 1, wrap=True)(np.ones((3, 6, 8, 2), "f")).shape == (3, 6, 8, 4)


def test_a_partial_label_is_met_by_any_of_its_classes():
    labels, answers = np.float32([[1, 0, 1], [1, 0, 0]]), np.float32([[0.1, 0.2, 0.7]] * 2)
    np.testing.assert_allclose(label_loss(labels, answers), -np.log([0.8, 0.1]), rtol=1e-5)
    assert is_allowed(labels, answers).numpy().tolist() == [1, 0]
