"""A trained network with all that it takes to go from survey pixels to a class."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, Self

import keras
import numpy as np
import tensorflow as tf
from keras import ops

from radgalkeras.checks import calibration, source_checks
from radgalkeras.classifier.card import FITTING_SAMPLE, Card
from radgalkeras.classifier.model_file import check_model_path, read_model
from radgalkeras.classifier.provenance import Seen
from radgalkeras.classifier.subjects import Subject, describe_images, mismatches, stack, subjects_of
from radgalkeras.flags import WITHHOLDING, Flag, bits, flag_text
from radgalkeras.networks import with_embedding
from radgalkeras.networks.copying import copy_network
from radgalkeras.views.resampling import centre
from radgalkeras.views.views import Views, orientations, upright_views
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.preprocessing import Array
from tfrecords_builder.records.reader import Records
from tfrecords_builder.util.atomic import staged
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArg

_BATCH, _AVERAGED_BATCH = 128, 32
_CERTAIN = 0.75


class Verdicts(NamedTuple):
    """One row a source. A class is "" where it is withheld, and a flag is "" where all is well."""

    classes: list[str]
    probabilities: np.ndarray
    flags: list[str]
    embeddings: np.ndarray


@keras.saving.register_keras_serializable("radgalkeras")
class Classifier(keras.Model):
    """Pre-processing, a network, calibration and flags in one `.keras` file, with a `card`."""

    def __init__(self, network: keras.Model, card: Card, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.network = network
        self.card = card
        width = self._embedder.output_shape[1][-1]
        self.usual_centre = self.add_weight((width,), "zeros", trainable=False)
        self.usual_whitening = self.add_weight((width, width), "zeros", trainable=False)
        self.built = True

    @cached_property
    def _embedder(self) -> keras.Model:  # Not an attribute, which Keras would save as a layer.
        return with_embedding(self.network)

    @classmethod
    def wrap(
        cls,
        network: keras.Model,
        views: Views,
        train: Records,
        validation: Records | None = None,
        *,
        unlabelled: Records | None = None,
        average_orientations: bool = True,
        parent: Classifier | None = None,
        training: dict[str, Any] | None = None,
    ) -> Self:
        """Make a classifier from a copy of a `network` that was trained on `views`.

        Args:
            train, unlabelled: The sources that it learnt from.
            validation: Labelled sources that it did not learn from, to calibrate on.
            parent: The classifier that it started from, if any.
        """
        manifest, network = train.manifest, copy_network(network, "float32")
        shapes = (*views.shape, manifest.channels), (len(manifest.classes),)
        if (network.input_shape[1:], network.output_shape[1:]) != shapes:
            raise InputError(
                f"for these views and records a network must map {shapes[0]} to {shapes[1]}"
            )
        seen = Seen.of(*(part for part in (train, validation, unlabelled) if part))
        card = Card.of(
            views,
            train,
            average_orientations=average_orientations,
            seen=[*(parent.card.seen if parent else ()), seen],
            training=training or {},
        )
        classifier = cls(network, card)
        classifier._calibrate(train, validation, unlabelled)
        return classifier

    def _calibrate(self, train: Records, validation: Records | None, pool: Records | None) -> None:
        def observe(records: Records) -> tuple[np.ndarray, ...]:
            records = records.sample(FITTING_SAMPLE)
            return records.labels, *self._observe_all(subjects_of(records))

        labels, probabilities, embeddings, codes = observe(train)
        if not (np.allclose(probabilities.sum(1), 1, atol=1e-2) and probabilities.min() >= 0):
            raise InputError("the network must give probabilities; end it with a softmax")
        own, temperature = source_checks.own_flags(self.classes, labels, codes), None
        if validation:
            labels, probabilities, held_out, _ = observe(validation)
            temperature = calibration.fit_temperature(probabilities, labels)
            embeddings = np.concatenate([embeddings, held_out])
        middle, whitening = calibration.fit_usual_range(observe(pool)[2] if pool else embeddings)
        self.usual_centre.assign(middle)
        self.usual_whitening.assign(whitening)
        self.card = dataclasses.replace(self.card, temperature=temperature, own_flags=own)

    @property
    def classes(self) -> list[str]:
        return self.card.classes

    @property
    def digest(self) -> str:
        """The model's version: a hash of its weights and its card."""
        content = [self.get_config()["card"].encode(), *(w.tobytes() for w in self.get_weights())]
        return hashlib.sha256(b"".join(content)).hexdigest()[:12]

    def for_population(self, shares: Mapping[str, float]) -> Self:
        """This classifier for a population with other class shares than its training sample's."""
        population = calibration.population_shares(self.classes, shares)
        other = type(self)(self.network, dataclasses.replace(self.card, population=population))
        other.set_weights(self.get_weights())
        return other

    def call(self, images: Array, noise: Array, beam: Array) -> tuple[Array, Array, Array]:
        """The raw probabilities, embeddings and `Flag` bits of square, centred images.

        `beam` is each one's major and minor FWHM, in its pixels. `decide` finishes the answer.
        """
        card = self.card
        views = self.views_of(self.clip(images, noise))
        codes = bits({Flag.NO_EMISSION: ops.max(views, axis=(1, 2, 3)) <= 0}, ops)
        if card.channels == 1:
            side = source_checks.checked_side(card.field, card.beam_pixels)
            found = source_checks.check_sources(centre(images, side), noise, beam)
            codes = ops.bitwise_or(codes, found)
        return *self.consult(views), codes

    @property
    def _rounds(self) -> bool:
        """Whether the network knows only radio images whose faint parts were lost to 8 bits."""
        return self.card.pixels != "float" and self.card.channels == 1

    def clip(self, images: Array, noise: Array) -> Array:
        clipped = preprocessing.clip(images, noise, ops)
        if self._rounds:
            is_raw = ops.reshape(noise, (-1, 1, 1, 1)) > 0
            clipped = ops.where(is_raw, preprocessing.to_8bit(clipped, ops), clipped)
        return clipped

    def views_of(self, clipped: Array) -> Array:
        return upright_views(clipped, Views(self.card.size, self.card.field, polar=self.card.polar))

    def consult(self, views: Array) -> list[Array]:
        """The network's probabilities and embeddings, averaged over orientations if need be."""
        if not self.card.average_orientations:
            return list(self._embedder(views, training=False))
        outputs = self._embedder(orientations(views, self.card.polar), training=False)
        count = 4 if self.card.polar else 8
        return [ops.mean(ops.reshape(x, (count, -1, x.shape[-1])), axis=0) for x in outputs]

    def decide(self, raw: Array, embeddings: Array, codes: Array, xp: Any) -> tuple[Array, Array]:
        """The calibrated probabilities, and all the `Flag` bits, for NumPy or `keras.ops`."""
        card = self.card
        weights = np.divide(card.population or card.shares, card.shares, dtype=np.float32)
        probabilities = calibration.calibrated(raw, card.temperature or 1.0, weights, xp)
        middle, whitening = xp.array(self.usual_centre), xp.array(self.usual_whitening)
        distance = xp.sum(xp.square(xp.matmul(embeddings - middle, whitening)), axis=1)
        doubts = {Flag.UNUSUAL: distance > 1, Flag.UNCERTAIN: xp.max(probabilities, 1) < _CERTAIN}
        return probabilities, xp.bitwise_and(codes + bits(doubts, xp), ~card.own_flags)

    @property
    def input_side(self) -> int:
        """The side of the square that `call` needs."""
        card = self.card
        checked = source_checks.checked_side(card.field, card.beam_pixels)
        return card.side if self._rounds else max(card.field, checked)

    @cached_property
    def _traced(self) -> Any:
        shapes = (self.input_side, self.input_side, self.card.channels), (), (2,)
        signature = [tf.TensorSpec((None, *shape)) for shape in shapes]
        return tf.function(self.call, input_signature=signature, autograph=False)

    def batches(self, subjects: Iterable[Subject]) -> Iterator[tuple[np.ndarray, ...]]:
        """The arguments of `call`, and the `Flag` bits that come from outside the pixels."""
        size = _AVERAGED_BATCH if self.card.average_orientations else _BATCH
        remaining = iter(subjects)
        while batch := list(islice(remaining, size)):
            yield *stack(batch, self.card, self.input_side), mismatches(batch, self.card)

    def _observe_all(self, subjects: Iterable[Subject]) -> list[np.ndarray]:
        widths = len(self.classes), self.usual_centre.shape[0]
        parts = [[*(np.empty((0, width), np.float32) for width in widths), np.empty(0, int)]]
        for *arguments, outer in self.batches(subjects):
            raw, embeddings, codes = map(np.array, self._traced(*arguments))
            parts.append([raw, embeddings, codes | outer])
        return [np.concatenate(part) for part in zip(*parts, strict=True)]

    def judge(self, subjects: Iterable[Subject] | Records) -> Verdicts:
        """Classify records, or images with all that is known of each."""
        subjects = subjects_of(subjects) if isinstance(subjects, Records) else subjects
        raw, embeddings, codes = self._observe_all(subjects)
        probabilities, codes = self.decide(raw, embeddings, codes, np)
        classes = np.where(codes & WITHHOLDING, "", np.take(self.classes, probabilities.argmax(1)))
        flags = list(map(flag_text, codes.tolist()))
        return Verdicts(classes.tolist(), probabilities, flags, embeddings)

    def classify(
        self,
        images: Iterable[np.ndarray],
        noise: Iterable[float] | None = None,
        pixel_scale: float = math.nan,
        beam: float = math.nan,
    ) -> Verdicts:
        """Classify images of any size, each centred on its source.

        Args:
            images: Each `(height, width)` or `(height, width, channels)`, with NaN where blank.
            noise: Each image's noise, or 0 if it is already clipped. By default it is measured.
            pixel_scale, beam: In arcseconds, if they are not the model's own.
        """
        return self.judge(describe_images(images, noise, pixel_scale, beam))

    def predict(self, x: Iterable[np.ndarray] | Records, *_: Any, **__: Any) -> np.ndarray:
        """The probabilities alone, as Keras gives them. `classify` also says which to doubt."""
        if isinstance(x, tf.data.Dataset):
            raise InputError("a classifier takes images or records; views go to its .network")
        return (self.judge(x) if isinstance(x, Records) else self.classify(x)).probabilities

    def compile(self, *_: Any, **__: Any) -> None:
        raise InputError(
            "a classifier is finished; score it with radgalkeras.evaluate, or fit the copy that "
            "radgalkeras.transfer_network gives"
        )

    def save(self, filepath: PathArg, overwrite: bool = False) -> None:
        """Write the one `.keras` file, whole or not at all."""
        path = check_model_path(filepath, overwrite)
        with staged(path) as temporary:
            keras.saving.save_model(self, temporary)

    def get_config(self) -> dict[str, Any]:
        # As text, so that Keras never takes a user's class name for part of its own config.
        card = json.dumps(dataclasses.asdict(self.card))
        return {"network": keras.saving.serialize_keras_object(self.network), "card": card}

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        card = Card.from_dict(json.loads(config["card"]))
        return cls(keras.saving.deserialize_keras_object(config["network"]), card)


def load_classifier(model: PathArg | Classifier) -> Classifier:
    """Open a file or a shipped model in Keras's safe mode, which runs no code from it."""
    return model if isinstance(model, Classifier) else read_model(model, Classifier.__name__)
