"""The same jobs as a competent user would write them without radgalkeras."""

import csv
import sys
from pathlib import Path

import numpy as np


def keras_network():
    import keras
    from keras import layers

    def convolution(filters, size, bias):
        conv = layers.Conv2D(filters, size, padding="same", activation="relu", use_bias=bias)
        return [conv, layers.BatchNormalization()]

    def dense():
        return [layers.Dense(256, "relu"), layers.Dropout(0.5)]

    return keras.Sequential(
        [
            keras.Input((150, 150, 1)),
            *[*convolution(6, 11, True), layers.MaxPooling2D(2)],
            *[*convolution(16, 5, True), layers.MaxPooling2D(3)],
            *[*convolution(24, 3, False), *convolution(24, 3, False), *convolution(16, 3, False)],
            *[layers.MaxPooling2D(5), layers.Flatten(), *dense(), *dense(), *dense()],
            layers.Dense(2, "softmax"),
        ]
    )


def compiled(network):
    import keras

    network.compile(
        keras.optimizers.Adagrad(0.01), "categorical_crossentropy", metrics=["accuracy"]
    )
    return network


def torch_network():
    import torch
    from torch import nn

    def convolution(inputs, filters, size, bias):
        conv = nn.Conv2d(inputs, filters, size, padding="same", bias=bias)
        return [conv, nn.ReLU(inplace=True), nn.BatchNorm2d(filters)]

    def dense(inputs):
        return [nn.Linear(inputs, 256), nn.ReLU(), nn.Dropout(0.5)]

    return nn.Sequential(
        *[*convolution(1, 6, 11, True), nn.MaxPool2d(2)],
        *[*convolution(6, 16, 5, True), nn.MaxPool2d(3)],
        *[*convolution(16, 24, 3, False), *convolution(24, 24, 3, False)],
        *[*convolution(24, 16, 3, False), nn.MaxPool2d(5), nn.Flatten()],
        *[*dense(400), *dense(256), *dense(256), nn.Linear(256, 2)],
    ).to(memory_format=torch.channels_last)


def clip_and_scale(image):
    from astropy.stats import sigma_clipped_stats

    image = np.where(image > 3 * sigma_clipped_stats(image, sigma=3)[2], image, 0)
    return (image / image.max()).astype(np.float32)


def read_rows(table):
    with Path(table).open() as file:
        return list(csv.DictReader(file))


def read_image(table, row):
    from astropy.io import fits

    return clip_and_scale(fits.getdata(Path(table).parent / row["file"]))


def build_pngs(table, out, count):
    from PIL import Image

    Path(out).mkdir()
    for number, row in enumerate(read_rows(table)[: int(count)]):
        pixels = (255 * read_image(table, row)).astype(np.uint8)
        Image.fromarray(pixels).save(Path(out, f"{number}.png"))


def repack_pictures(table, out, count):
    """Decode each picture, and keep its pixels without loss, at the quickest setting."""
    from PIL import Image

    Path(out).mkdir()
    for number, row in enumerate(read_rows(table)[: int(count)]):
        with Image.open(Path(table).parent / row["file"]) as picture:
            picture.save(Path(out, f"{number}.png"), compress_level=1)


def cut_mosaic(table, mosaic):
    """Only cuts and measures: it is spared the writing that build-records does."""
    from astropy.coordinates import SkyCoord
    from astropy.io import fits
    from astropy.nddata import Cutout2D
    from astropy.stats import sigma_clipped_stats
    from astropy.wcs import WCS

    positions = np.array([(row["ra"], row["dec"]) for row in read_rows(table)], float)
    with fits.open(mosaic) as hdus:
        pixels = WCS(hdus[0].header).world_to_pixel(SkyCoord(positions, unit="deg"))
        for position in zip(*pixels, strict=True):
            cutout = Cutout2D(hdus[0].data, position, 214, mode="partial").data
            sigma_clipped_stats(cutout, sigma=3)


def predict_mosaic(table, mosaic, out):
    """The polar network in plain Keras layers, on its four orientations, with no flags."""
    import keras
    from astropy.coordinates import SkyCoord
    from astropy.io import fits
    from astropy.nddata import Cutout2D
    from astropy.table import Table
    from astropy.wcs import WCS
    from keras import layers, ops
    from scipy.ndimage import map_coordinates

    x = views = keras.Input((24, 48, 1))
    x = ops.concatenate([x, ops.sqrt(x), ops.sqrt(x) * np.linspace(0, 1, 24)[:, None, None]], -1)
    for filters, stride in ((24, 2), (32, 1), (48, 2), (64, 1), (96, 2), (96, 1)):
        x = layers.ZeroPadding2D((1, 0))(ops.concatenate([x[:, :, -1:], x, x[:, :, :1]], 2))
        x = layers.Conv2D(filters, 3, stride, activation="relu", use_bias=False)(x)
        x = layers.BatchNormalization()(x)
    network = keras.Model(views, layers.Dense(2, "softmax")(layers.GlobalAveragePooling2D()(x)))
    radii = 75 * np.expm1(2.2 * (np.arange(48) + 0.5) / 48) / np.expm1(2.2)
    grid = radii[:, None] * np.exp(1j * np.pi * (np.arange(96) + 0.5) / 48) + 106.5 * (1 + 1j)

    rows, found = Table.read(table), []
    with fits.open(mosaic) as hdus:
        pixels = WCS(hdus[0].header).world_to_pixel(SkyCoord(rows["ra"], rows["dec"], unit="deg"))
        for position in zip(*pixels, strict=True):
            cutout = clip_and_scale(Cutout2D(hdus[0].data, position, 214, mode="partial").data)
            fine = map_coordinates(cutout, (grid.imag, grid.real), order=1)
            found.append(fine.reshape(24, 2, 48, 2, 1).mean((1, 3)))
    found = np.stack(found)
    turned = [np.roll(found[:, :, ::way], turn, 2) for way in (1, -1) for turn in (0, 12)]
    rows["p"] = np.mean([network.predict(x, batch_size=128, verbose=0)[:, 0] for x in turned], 0)
    rows.write(out, format="csv")


def predict_files(table, out):
    network, rows = keras_network(), read_rows(table)
    images = np.stack([read_image(table, row) for row in rows])[..., None]
    np.savetxt(out, network.predict(images, batch_size=100, verbose=0))


def paper_sample(table):
    """As many images as we train on, their labels, and the row and angle of each rotated copy."""
    rows = [row for row in read_rows(table) if row["split"] == "train"]
    rows = [row for number, row in enumerate(rows) if number % 5]
    labels = np.array([row["label"] == "FRII" for row in rows], int)
    counts = np.bincount(labels)
    copies = np.ceil(50 * counts.max() / counts).astype(int)
    pairs = [(row, 1 + turn) for row, label in enumerate(labels) for turn in range(copies[label])]
    return np.stack([read_image(table, row) for row in rows]), labels, np.array(pairs)


def keras_batches(table):
    import keras
    import tensorflow as tf

    images, labels, pairs = map(tf.constant, paper_sample(table))

    def rotate(batch):
        angle = tf.cast(batch[:, 1], tf.float32) * (np.pi / 180)
        cos, sin, zero = tf.cos(angle), tf.sin(angle), tf.zeros_like(angle)
        x, y = 74.5 * (1 - cos + sin), 74.5 * (1 - cos - sin)
        transform = tf.stack([cos, -sin, x, sin, cos, y, zero, zero], 1)
        chosen = tf.gather(images, batch[:, 0])[..., None]
        turned = keras.ops.image.affine_transform(chosen, transform)
        return turned, tf.one_hot(tf.gather(labels, batch[:, 0]), 2)

    batches = tf.data.Dataset.from_tensor_slices(pairs).shuffle(len(pairs)).batch(100)
    return batches.map(rotate).prefetch(2)


def torch_batches(table):
    import torch
    from torch.nn.functional import affine_grid, grid_sample

    images, labels, pairs = map(torch.from_numpy, paper_sample(table))
    for batch in pairs[torch.randperm(len(pairs))].split(100):
        angle, chosen = torch.deg2rad(batch[:, 1].float()), images[batch[:, 0], None]
        cos, sin, zero = angle.cos(), angle.sin(), torch.zeros_like(angle)
        transform = torch.stack([cos, -sin, zero, sin, cos, zero], 1).view(-1, 2, 3)
        grid = affine_grid(transform, chosen.shape, align_corners=False)
        turned = grid_sample(chosen, grid, align_corners=False)
        yield turned.to(memory_format=torch.channels_last), labels[batch[:, 0]]


def paper_recipe(table):
    compiled(keras_network()).fit(keras_batches(table), epochs=10, verbose=0)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
