"""The order statistics from which DTA and Adsh set their thresholds."""

from keras import ops

from tfrecords_builder.imaging.preprocessing import Array


def ranked_confidences(guesses: Array) -> tuple[Array, Array]:
    """For each class, the confidences of the images guessed as it, highest first, and their count.

    Each row is padded with zeros. A guess of all zeros, for an image not yet seen, is left out.
    """
    chosen = ops.one_hot(ops.argmax(guesses, axis=-1), guesses.shape[-1])
    confidences = ops.transpose(guesses * chosen)
    return ops.flip(ops.sort(confidences), -1), ops.sum(ops.cast(confidences > 0, "float32"), -1)


def sure_share(ranked: Array, sizes: Array, largest: int, threshold: float) -> Array:
    """The share of the largest class's images whose confidence reaches `threshold`."""
    sure = ops.sum(ops.cast(ranked[largest] >= threshold, "float32"))
    return sure / ops.maximum(sizes[largest], 1.0)


def at_ranks(ranked: Array, ranks: Array) -> Array:
    places = ops.cast(ops.maximum(ranks, 0), "int32")[:, None]
    return ops.take_along_axis(ranked, places, axis=1)[:, 0]
