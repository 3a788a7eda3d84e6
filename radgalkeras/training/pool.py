"""Which sources keep their labels, and which make the unlabelled pool."""

import dataclasses
import logging
from itertools import islice

import numpy as np
import tensorflow as tf

from radgalkeras.checks import source_checks
from radgalkeras.flags import Flag
from radgalkeras.views.views import Views
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.surveys import beam_in_pixels
from tfrecords_builder.records.reader import Records, join_records
from tfrecords_builder.records.split import UNLABELLED, shuffle_keys
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.progress import tracked

logger = logging.getLogger(__name__)

_BATCH = 64
_SAMPLE = 1000


def share_out(total: int, counts: np.ndarray) -> np.ndarray:
    """`total` in the proportions of `counts`, by largest remainder, and at least 1 for each.

    >>> share_out(100, np.array([7592, 7262, 521, 3513, 7025])).tolist()
    [29, 28, 2, 14, 27]
    """
    exact = total * counts / counts.sum()
    shares = np.maximum(exact.astype(int), 1)
    while shares.sum() < total:
        shares[(exact - shares).argmax()] += 1
    while shares.sum() > total:
        shares[shares.argmax()] -= 1
    return shares


def draw_labels(records: Records, count: int, seed: int = 0) -> Records:
    """The same records, with `count` training labels and no validation part. The rest are hidden.

    For one seed, a larger count keeps the labels of a smaller one.

    Args:
        records: Labelled records, with all of their parts.
        count: How many labels to keep. The classes keep their shares, and each gets at least one.
        seed: Fixes the draw.

    Returns:
        Records whose other training and validation sources are in the part "unlabelled".

    Raises:
        InputError: `count` is below the number of classes, or above the number of labels.
    """
    eligible = np.isin(records.index["split"], ("train", "validation"))
    classes = len(records.classes)
    if not classes <= count <= eligible.sum():
        raise InputError(
            f"`labels` must be from {classes}, one for each class, to {eligible.sum()}, "
            "the number of training and validation sources"
        )
    keys, kept = shuffle_keys(records.index["digest"].tolist(), seed), np.zeros(len(records), bool)
    counts = np.bincount(records.labels[eligible], minlength=classes)
    for label, share in enumerate(share_out(count, counts)):
        rows = np.flatnonzero(eligible & (records.labels == label))
        kept[rows[np.argsort(keys[rows])[:share]]] = True
    splits = np.select([kept, eligible], ["train", UNLABELLED], records.index["split"])
    changes = {"split": splits, "label": np.where(eligible & ~kept, -1, records.labels)}
    return dataclasses.replace(records, index=records.index | changes)


def gather_pool(
    records: Records, training: Records, validation: Records, others: Records | None, views: Views
) -> Records:
    """The training images and the unlabelled ones, less what is held out or belongs to no class."""
    is_training = np.isin(records.index["digest"], training.index["digest"])
    pool = records[is_training | (records.index["split"] == UNLABELLED)].unlabelled()
    held_out = [records["test"], validation]
    if others is not None:
        pool = join_records([pool, others[others.index["split"] != "test"].unlabelled()])
        held_out.append(others["test"])
    twins = np.any([pool.twins_of(part) for part in held_out], axis=0)
    if twins.any():
        logger.warning("Left out %d unlabelled sources whose galaxy is held out.", twins.sum())
    pool = pool[~twins]
    if pool.manifest.channels == 1:
        pool = _extended(pool, training.sample(_SAMPLE), views)
    if np.isin(pool.index["digest"], training.index["digest"]).all():
        raise InputError("there is no usable unlabelled source; give `unlabelled`, or `labels`")
    return pool


def _extended(pool: Records, training: Records, views: Views) -> Records:
    beam = beam_in_pixels(pool.manifest.beam, pool.manifest.pixel_scale)
    side = source_checks.checked_side(views.fixed_field, beam)
    signature = [tf.TensorSpec((None, *shape)) for shape in ((side, side, 1), (), (2,))]
    check = tf.function(source_checks.check_sources, input_signature=signature, autograph=False)

    def codes(records: Records) -> np.ndarray:
        images = tracked(records.iter_levelled(), "Checking", len(records))
        beams = records.index["beam"] / records.index["pixel_scale"][:, None]
        beams, found = np.nan_to_num(beams, nan=beam).astype(np.float32), [np.empty(0, int)]
        for start in range(0, len(records), _BATCH):
            pixels = [preprocessing.fit_square(image, side) for image in islice(images, _BATCH)]
            rows = slice(start, start + _BATCH)
            found.append(check(np.array(pixels, np.float32), records.clip_noise[rows], beams[rows]))
        return np.concatenate(found)

    own = source_checks.own_flags(training.classes, training.labels, codes(training))
    classless = (codes(pool) & int(Flag.NO_EMISSION | Flag.UNRESOLVED) & ~own) > 0
    if classless.any():
        logger.info("Left %d empty or unresolved sources out of the pool.", classless.sum())
    return pool[~classless]
