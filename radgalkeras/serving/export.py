"""Exports a classifier as a SavedModel for TF Serving, with all of its steps inside."""

import errno
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import ops
from tensorflow_serving.apis import prediction_log_pb2

from radgalkeras.classifier.card import Card
from radgalkeras.classifier.classifier import Classifier, load_classifier
from radgalkeras.classifier.size_framing import SizeFraming
from radgalkeras.classifier.survey_gap import sampling_flags
from radgalkeras.flags import DOUBTS, REASONS, WITHHOLDING, flag_text
from radgalkeras.serving import graph_images
from tfrecords_builder.imaging.preprocessing import WIDEST_PICTURE
from tfrecords_builder.util.atomic import claimed, staged
from tfrecords_builder.util.paths import PathArg

WARM_UP = Path("assets.extra", "tf_serving_warmup_requests")


def export(
    model: Classifier | PathArg, out: PathArg, *, shares: Mapping[str, float] | None = None
) -> Path:
    """Write a classifier as a SavedModel, which gives the answers of `predict`.

    Args:
        model: A classifier, its file, or the name of a shipped model.
        out: The folder of the numbered versions. Earlier ones stay.
        shares: Each class's share of the population, as for `predict`.

    Returns:
        The new version's folder.

    Raises:
        InputError: The model cannot be opened, or `shares` does not fit its classes.
    """
    classifier = load_classifier(model, shares)
    card, framing = classifier.card, classifier.card.framing

    def with_channels(image: tf.Tensor) -> tf.Tensor:
        images = tf.reshape(image, tf.concat([tf.shape(image)[:3], [card.channels]], 0))
        return graph_images.centred(tf.ensure_shape(images, (None, None, None, card.channels)))

    def answer_unscaled(images: tf.Tensor, codes: tf.Tensor = 0) -> dict[str, tf.Tensor]:
        if isinstance(framing, SizeFraming):
            images, of_framing = graph_images.frame_by_size(images, framing)
            codes |= of_framing
        squares, noise = graph_images.level(graph_images.fit_square(images, framing.side))
        beam = tf.fill((tf.shape(images)[0], 2), card.beam_pixels)
        return _answer(classifier, squares, noise, beam, codes)

    def serve(image: tf.Tensor) -> dict[str, tf.Tensor]:
        return answer_unscaled(with_channels(image))

    def serve_scaled(
        image: tf.Tensor, pixel_scale: tf.Tensor, beam: tf.Tensor
    ) -> dict[str, tf.Tensor]:
        if card.by_size:
            return serve(image)
        axes = tf.reshape(beam, (tf.shape(pixel_scale)[0], -1))
        axes = tf.stack([axes[:, 0], axes[:, -1]], axis=1)
        own_beam = framing.beam_in_image(pixel_scale[:, None], axes, ops)
        step = framing.step(pixel_scale, tf.sqrt(tf.reduce_prod(own_beam, 1)), ops)
        squares, noise = graph_images.frame(with_channels(image), step, framing)
        beam = framing.resampled_beam(own_beam, step[:, None], xp=ops)
        codes = sampling_flags(card, pixel_scale, own_beam, ops)
        return _answer(classifier, squares, noise, beam, codes)

    def serve_encoded(image_bytes: tf.Tensor) -> dict[str, tf.Tensor]:
        side = WIDEST_PICTURE if card.by_size else framing.side

        def decode(file: tf.Tensor) -> tf.Tensor:
            upright = graph_images.centred(graph_images.decode(file)[None, ::-1])
            return graph_images.fit_square(upright, side)[0]

        square = tf.TensorSpec((side, side, 3))
        images = tf.map_fn(decode, image_bytes, fn_output_signature=square)
        # A picture states no beam or pixel scale, so it is flagged as `predict` would flag it.
        assumed = int(sampling_flags(card, np.float64(np.nan), np.full(2, np.nan)))
        return answer_unscaled(images, assumed)

    def spec(name: str, shape: tuple[None] | None, dtype: tf.DType = tf.float32) -> tf.TensorSpec:
        return tf.TensorSpec(shape, dtype, name)

    # Unlike tf.saved_model.save, this keeps variables where the server's session looks for them.
    archive = keras.export.ExportArchive()
    archive.track(classifier)
    archive.add_endpoint("serving_default", serve, [spec("image", None)])
    archive.add_endpoint("serve_encoded", serve_encoded, [spec("image_bytes", (None,), tf.string)])
    scaled = [spec("image", None), spec("pixel_scale", (None,)), spec("beam", None)]
    archive.add_endpoint("serve_scaled", serve_scaled, scaled)
    return _write_version(archive, Path(out), card)


def _write_version(archive: keras.export.ExportArchive, base: Path, card: Card) -> Path:
    """Write the next numbered folder, which a polling server sees whole or not at all."""
    with claimed(base / "version", wait=True):
        versions = [int(path.name) for path in base.glob("*") if path.name.isdecimal()]
        folder = base / str(max(versions, default=0) + 1)
        with staged(folder) as temporary:
            try:
                archive.write_out(str(temporary), verbose=False)
                _write_warm_up(temporary / WARM_UP, card.side, card.channels)
            except tf.errors.ResourceExhaustedError, tf.errors.OutOfRangeError:  # ENOSPC, EFBIG.
                raise OSError(errno.ENOSPC, "") from None
    return folder


def _answer(
    classifier: Classifier, images: tf.Tensor, noise: tf.Tensor, beam: tf.Tensor, codes: tf.Tensor
) -> dict[str, tf.Tensor]:
    """The outputs for images on the model's pixels. `codes` are the flags of their sampling."""
    raw = classifier.call(images[..., : classifier.card.channels], noise, beam)
    codes = raw.codes | classifier.flagging.of_images(images, ops) | codes
    probabilities, codes = classifier.decide(raw._replace(codes=codes), ops)
    likeliest = tf.gather(classifier.classes, tf.argmax(probabilities, axis=1))
    return {
        "probabilities": probabilities,
        "class": tf.where((codes & WITHHOLDING) > 0, "", likeliest),
        "flag": _flag_texts(codes),
    }


def _flag_texts(codes: tf.Tensor) -> tf.Tensor:
    """`flag_text` of each code, in the graph."""
    doubts = [sum(some) for n in range(len(DOUBTS) + 1) for some in combinations(DOUBTS, n)]
    texts = tf.gather(
        list(map(flag_text, doubts)),
        tf.argmax(tf.cast(tf.equal(codes[:, None], doubts), tf.int32), axis=1),
    )
    for flag, reason in reversed(REASONS.items()):  # The first has the last word.
        texts = tf.where((codes & int(flag)) > 0, reason, texts)
    return texts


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
