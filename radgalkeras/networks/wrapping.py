"""Padding for polar views, whose last column lies next to the first."""

from keras import ops

from tfrecords_builder.imaging.preprocessing import Array


def wrap_around(images: Array, margin: int) -> Array:
    """Pad the columns with those of the other edge, and the rows with zeros."""
    if not margin:
        return images
    images = ops.concatenate([images[:, :, -margin:], images, images[:, :, :margin]], axis=2)
    return ops.pad(images, ((0, 0), (margin, margin), (0, 0), (0, 0)))
