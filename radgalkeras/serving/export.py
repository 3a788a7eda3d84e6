"""Exports a classifier as a SavedModel for TF Serving, with all of its steps inside."""

import errno
import math
from collections.abc import Mapping
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from tensorflow_serving.apis import prediction_log_pb2

from radgalkeras.classifier.classifier import Classifier, load_classifier
from radgalkeras.classifier.subjects import beam_on_model, kind_flags
from radgalkeras.classifier.survey_gap import is_other_beam
from radgalkeras.datasets.image_stream import decode_picture
from radgalkeras.flags import WITHHOLDING, Flag, bits, flag_text
from radgalkeras.serving import graph_images
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.framing import rescale
from tfrecords_builder.util.atomic import staged
from tfrecords_builder.util.paths import PathArg

WARM_UP = Path("assets.extra", "tf_serving_warmup_requests")


def export(
    model: Classifier | PathArg, out: PathArg, *, shares: Mapping[str, float] | None = None
) -> Path:
    """Write the next numbered version under `out`, and give its folder. Earlier ones stay.

    `shares` is as for `predict`.
    """
    classifier = load_classifier(model)
    classifier = classifier.for_population(shares) if shares else classifier
    card = classifier.card

    def planes_of(image: tf.Tensor) -> tf.Tensor:
        images = tf.reshape(image, tf.concat([tf.shape(image)[:3], [card.channels]], 0))
        return tf.ensure_shape(images, (None, None, None, card.channels))

    def serve(image: tf.Tensor) -> dict[str, tf.Tensor]:
        images = graph_images.fit_square(planes_of(image), card.side)
        return _answer(classifier, preprocessing.blank_zero_fill(images, ops))

    def serve_scaled(
        image: tf.Tensor, pixel_scale: tf.Tensor, beam: tf.Tensor
    ) -> dict[str, tf.Tensor]:
        axes = tf.reshape(beam, (tf.shape(pixel_scale)[0], -1))
        axes = tf.stack([axes[:, 0], axes[:, -1]], axis=1)
        step = card.framing.step(pixel_scale, ops)
        images = preprocessing.blank_zero_fill(planes_of(image), ops)
        planes = rescale(
            tf.transpose(images, (0, 3, 1, 2)), step[:, None, None, None], card.side, ops
        )
        return _answer(
            classifier,
            tf.transpose(planes, (0, 2, 3, 1)),
            beam=beam_on_model(card, axes, pixel_scale[:, None], step[:, None], ops),
            other_beam=is_other_beam(card, pixel_scale, axes, ops),
        )

    def serve_encoded(image_bytes: tf.Tensor) -> dict[str, tf.Tensor]:
        images = tf.map_fn(
            lambda file: graph_images.fit_square(decode_picture(file, 3)[None, ::-1], card.side)[0],
            image_bytes,
            fn_output_signature=tf.TensorSpec((card.side, card.side, 3)),
        )
        return _answer(classifier, images)

    def spec(name: str, shape: tuple[None] | None, dtype: tf.DType = tf.float32) -> tf.TensorSpec:
        return tf.TensorSpec(shape, dtype, name)

    # Unlike tf.saved_model.save, this keeps variables where the server's session looks for them.
    archive = keras.export.ExportArchive()
    archive.track(classifier)
    archive.add_endpoint("serving_default", serve, [spec("image", None)])
    archive.add_endpoint("serve_encoded", serve_encoded, [spec("image_bytes", (None,), tf.string)])
    scaled = [spec("image", None), spec("pixel_scale", (None,)), spec("beam", None)]
    archive.add_endpoint("serve_scaled", serve_scaled, scaled)
    versions = [int(path.name) for path in Path(out).glob("*") if path.name.isdecimal()]
    folder = Path(out) / str(max(versions, default=0) + 1)
    with staged(folder) as temporary:  # The server polls for numbered folders.
        try:
            archive.write_out(str(temporary), verbose=False)
            _write_warm_up(temporary / WARM_UP, card.side, card.channels)
        except tf.errors.ResourceExhaustedError, tf.errors.OutOfRangeError:  # ENOSPC, EFBIG.
            raise OSError(errno.ENOSPC, "") from None
    return folder


def _answer(
    classifier: Classifier,
    images: tf.Tensor,
    beam: tf.Tensor | None = None,
    other_beam: tf.Tensor = False,
) -> dict[str, tf.Tensor]:
    """The outputs for `card.side` squares. Those with three channels count as clipped already."""
    card, count = classifier.card, tf.shape(images)[0]
    noise = graph_images.measure_noise(images) if images.shape[-1] == 1 else tf.zeros([count])
    beam = tf.fill((count, 2), card.beam_pixels) if beam is None else beam
    raw, embeddings, codes = classifier.call(images[..., : card.channels], noise, beam)
    known, middle = tf.math.is_finite(images), slice(card.side // 2 - 1, card.side // 2 + 1)
    highest = tf.reduce_max(tf.where(known, images, -math.inf), (1, 2, 3))
    lowest = tf.reduce_min(tf.where(known, images, math.inf), (1, 2, 3))
    is_colour = tf.reduce_any(known & (images != images[..., :1]), (1, 2, 3))
    problems = {
        Flag.BLANK: highest <= lowest,
        Flag.BLANK_CENTRE: ~tf.reduce_any(known[:, middle, middle], (1, 2, 3)),
    }
    codes += bits(problems, ops) + kind_flags(card, is_colour, other_beam, ops)
    probabilities, codes = classifier.decide(raw, embeddings, codes, ops)
    names = tf.gather(card.classes, tf.argmax(probabilities, axis=1))
    # Each withholding flag hides those after it, so its lowest bit alone gives the text.
    withheld = tf.bitwise.bitwise_and(codes, WITHHOLDING)
    first = tf.bitwise.bitwise_and(withheld, -withheld)
    reasons = [flag_text(code) if code.bit_count() == 1 else "" for code in range(WITHHOLDING + 1)]
    doubts = list(map(flag_text, range(0, 2 * max(Flag), WITHHOLDING + 1)))
    flag = tf.where(first > 0, tf.gather(reasons, first), tf.gather(doubts, codes // len(reasons)))
    return {"probabilities": probabilities, "class": tf.where(first > 0, "", names), "flag": flag}


def _write_warm_up(path: Path, side: int, channels: int) -> None:
    """One request for each signature, which the server runs before it takes any other."""
    ramp = np.indices((1, side, side, channels)).sum(axis=0)
    image, picture = ramp.astype(np.float32), tf.io.encode_png(ramp[0].astype(np.uint8)).numpy()
    unknown = np.full(1, np.nan, np.float32)
    requests: dict[str, dict[str, object]] = {
        "serving_default": {"image": image},
        "serve_encoded": {"image_bytes": [picture]},
        "serve_scaled": {"image": image, "pixel_scale": unknown, "beam": unknown},
    }
    path.parent.mkdir()
    with tf.io.TFRecordWriter(str(path)) as file:
        for signature, inputs in requests.items():
            log = prediction_log_pb2.PredictionLog()
            log.predict_log.request.model_spec.signature_name = signature
            for name, value in inputs.items():
                log.predict_log.request.inputs[name].CopyFrom(tf.make_tensor_proto(value))
            file.write(log.SerializeToString())
