"""A trained network, lined up with the pieces that go from survey pixels to a class."""

import dataclasses
import hashlib
import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, Self

import keras
import numpy as np
import tensorflow as tf

from radgalkeras.checks import source_checks
from radgalkeras.checks.calibration import Calibration, fit_temperature, population_shares
from radgalkeras.checks.class_kinds import needs_structure
from radgalkeras.checks.flagging import Flagging
from radgalkeras.checks.novelty import Novelty
from radgalkeras.classifier.batches import Batch, RawAnswers, Verdicts, in_batches
from radgalkeras.classifier.card import FITTING_SAMPLE, Card
from radgalkeras.classifier.model_file import check_model_path, read_model
from radgalkeras.classifier.orientations import Orientations
from radgalkeras.classifier.preparation import Preparation
from radgalkeras.classifier.priors import class_shares, logit_adjusted
from radgalkeras.classifier.provenance import Seen
from radgalkeras.classifier.source_images import describe_arrays, source_images
from radgalkeras.datasets.batches import copies_per_class
from radgalkeras.datasets.partial_labels import allowed_classes, distinct_classes
from radgalkeras.flags import WITHHOLDING, Flag, flag_names, flag_text, named_flags
from radgalkeras.networks.copying import copy_network
from radgalkeras.views.views import Views
from tfrecords_builder.imaging.framing import FramedImage, SourceImage
from tfrecords_builder.imaging.preprocessing import Array
from tfrecords_builder.records.reader import Records
from tfrecords_builder.util.atomic import staged
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArg

_FEW = 16  # Sources that take less time than tracing the checks would.


@keras.saving.register_keras_serializable("radgalkeras")
class Classifier(keras.Model):
    """A network with its pre-processing, calibration and flags, in one `.keras` file.

    An image passes through the card's `framing`, then `preparation`, `orientations` and
    `calibration`, while `flagging` and `novelty` say what to doubt. Get a classifier from
    `train`, `load_classifier` or `Classifier.wrap`.

    Attributes:
        network: The plain Keras model, which takes views.
        card: The settings of those pieces, and what the network was trained on.
    """

    def __init__(self, network: keras.Model, card: Card, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})
        self.network = network
        self.card = card
        width = self.orientations.embedding_width
        self.usual_centre = self.add_weight((width,), "zeros", trainable=False)
        self.usual_whitening = self.add_weight((width, width), "zeros", trainable=False)
        self.built, self._has_run = True, False

    @property
    def classes(self) -> list[str]:
        """The names of the classes, in the order of the probabilities."""
        return self.card.classes

    @property
    def digest(self) -> str:
        """The model's version: a hash of its weights and its card."""
        content = [self.get_config()["card"].encode(), *(w.tobytes() for w in self.get_weights())]
        return hashlib.sha256(b"".join(content)).hexdigest()[:12]

    @property
    def preparation(self) -> Preparation:
        """The piece that clips images, and makes views of them."""
        card = self.card
        rounds = card.pixels != "float" and card.channels == 1
        return Preparation(Views(card.size, card.field, polar=card.polar), rounds)

    @cached_property  # Not an attribute, which Keras would search for layers to save.
    def orientations(self) -> Orientations:
        """The piece that runs the network on flips and turns."""
        return Orientations(self.network, self.card.polar, self.card.average_orientations)

    @property
    def calibration(self) -> Calibration:
        """The piece that corrects the network's probabilities."""
        return Calibration(self.card.temperature, self.card.prior, self.card.population)

    @property
    def flagging(self) -> Flagging:
        """The piece that raises flags."""
        card = self.card
        side = source_checks.checked_side(card.field, card.beam_pixels)
        never_raised = named_flags(card.own_flags)
        if not all(map(needs_structure, card.classes)):  # It may have a class for smooth sources.
            never_raised |= int(Flag.SMOOTH)
        return Flagging(card.channels == 1, side, never_raised)

    @property
    def novelty(self) -> Novelty:
        """The piece that tells a source unlike the training data."""
        return Novelty(self.usual_centre, self.usual_whitening)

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
        by_beam: bool = False,
        prior: Sequence[float] | None = None,
        parent: Classifier | None = None,
        training: dict[str, Any] | None = None,
    ) -> Self:
        """Make a classifier from a copy of a trained network.

        Args:
            network: Maps views to probabilities. With partial labels, such as `FRI|bent`, its
                classes are their distinct parts, sorted.
            views: Those that it was trained on.
            train: The labelled sources that it learnt from.
            validation: Labelled sources that it did not learn from, to calibrate on.
            unlabelled: Any other sources that it learnt from.
            average_orientations: Whether an answer is the mean over flips and quarter turns.
            by_beam: Resample each image so that its beam spans 3 pixels, whatever its pixel
                scale. The records must be at that sampling already.
            prior: The class shares that the network learnt to expect, if class weights or
                sampling made them other than those of these views of `train`.
            parent: The classifier that it started from, if any.
            training: Notes on the run, for the card.

        Returns:
            The calibrated classifier.

        Raises:
            InputError: The network or the prior does not fit these views and records.
        """
        network, classes = copy_network(network, "float32"), distinct_classes(train.classes)
        shapes = (*views.shape, train.manifest.channels), (len(classes),)
        if (network.input_shape[1:], network.output_shape[1:]) != shapes:
            raise InputError(
                f"for these views and records a network must map {shapes[0]} to {shapes[1]}"
            )
        if prior is None:
            shown = class_shares(train, copies_per_class(train, views))
            prior = logit_adjusted(shown, training or {})
        elif len(prior) != len(classes):
            raise InputError(f"`prior` needs one share for each of {', '.join(classes)}")
        seen = Seen.of(*(part for part in (train, validation, unlabelled) if part))
        card = Card.of(
            views,
            train,
            by_beam,
            average_orientations=average_orientations,
            prior=population_shares(classes, dict(zip(classes, prior, strict=True))),
            seen=[*(parent.card.seen if parent else ()), seen],
            training=training or {},
        )
        classifier = cls(network, card)
        classifier._fit_pieces(train, validation, unlabelled)
        return classifier

    def _fit_pieces(self, train: Records, validation: Records | None, pool: Records | None) -> None:
        """Find the model's own flags, its temperature, and its usual range of embeddings."""
        train = train.sample(FITTING_SAMPLE)
        learnt = self._run_own_records(train)
        sums = learnt.probabilities.sum(axis=1)
        if not (np.allclose(sums, 1, atol=1e-2) and learnt.probabilities.min() >= 0):
            raise InputError("the network must give probabilities; end it with a softmax")
        own_flags = flag_names(source_checks.own_flags(train.classes, train.labels, learnt.codes))

        temperature, embeddings = None, learnt.embeddings
        if validation:
            validation = validation.sample(FITTING_SAMPLE)
            held_out = self._run_own_records(validation)
            allowed = allowed_classes(validation.classes, self.classes)[validation.labels]
            temperature = fit_temperature(held_out.probabilities, allowed)
            embeddings = np.concatenate([embeddings, held_out.embeddings])
        if pool:
            embeddings = self._run_own_records(pool.sample(FITTING_SAMPLE)).embeddings

        usual = Novelty.fit(embeddings)
        self.usual_centre.assign(usual.centre)
        self.usual_whitening.assign(usual.whitening)
        self.card = dataclasses.replace(self.card, temperature=temperature, own_flags=own_flags)

    def _run_own_records(self, records: Records) -> RawAnswers:
        images = source_images(records)
        if self.card.by_beam:  # They are at the model's sampling, whatever their index says.
            beam = (self.card.beam_pixels,) * 2
            images = (SourceImage(each.pixels, each.noise, 1.0, beam) for each in images)
        return self._run(map(self.card.framing.frame, images))

    def for_population(self, shares: Mapping[str, float]) -> Self:
        """Make a copy whose probabilities hold for a population with other class shares.

        Args:
            shares: Each class's share, or count, in that population.

        Returns:
            The copy. This classifier is unchanged.

        Raises:
            InputError: A class has no share, or one that is not above 0.
        """
        population = population_shares(self.classes, shares)
        other = type(self)(self.network, dataclasses.replace(self.card, population=population))
        other.set_weights(self.get_weights())
        return other

    def classify(
        self,
        images: Iterable[np.ndarray],
        noise: Iterable[float] | None = None,
        pixel_scale: float = math.nan,
        beam: float = math.nan,
    ) -> Verdicts:
        """Classify arrays of any size, each centred on its source.

        Args:
            images: Each `(height, width)` or `(height, width, 1 or 3)`, with NaN where blank. Grey
                ones may have any units and background, and may be clipped already.
            noise: Each image's noise, or 0 to take it as clipped. By default it is measured.
            pixel_scale: The side of a pixel, in arcseconds.
            beam: The beam's FWHM, in arcseconds. By default it is measured from the noise. A beam
                or pixel scale that stays unknown is taken to be the model's, and flagged.

        Returns:
            The `classes`, `probabilities`, `flags` and `embeddings`, with a row for each image.

        Raises:
            InputError: An array has not the shape of an image.
        """
        return self.judge(describe_arrays(images, noise, pixel_scale, beam))

    def judge(self, images: Records | Iterable[SourceImage]) -> Verdicts:
        """Classify stored sources.

        Args:
            images: Records, or images with what is known of each.

        Returns:
            The same as `classify`.
        """
        images = source_images(images) if isinstance(images, Records) else images
        return self.judge_framed(map(self.card.framing.frame, images))

    def judge_framed(self, images: Iterable[FramedImage]) -> Verdicts:
        """`judge`, for images that the card's `framing` has brought onto the model's pixels."""
        raw = self._run(images)
        probabilities, codes = self.decide(raw, np)
        likeliest = np.take(self.classes, probabilities.argmax(axis=1))
        classes = np.where(codes & WITHHOLDING, "", likeliest)
        flags = list(map(flag_text, codes.tolist()))
        return Verdicts(classes.tolist(), probabilities, flags, raw.embeddings)

    def predict(self, x: Iterable[np.ndarray] | Records, *_: Any, **__: Any) -> np.ndarray:
        """Give the probabilities alone, as Keras does. `classify` also says which to doubt.

        Args:
            x: Images, as for `classify`, or records.

        Returns:
            `(sources, classes)`.

        Raises:
            InputError: `x` is a `tf.data` dataset, whose views are for the `network`.
        """
        if isinstance(x, tf.data.Dataset):
            raise InputError("a classifier takes images or records; views go to its .network")
        return (self.judge(x) if isinstance(x, Records) else self.classify(x)).probabilities

    def call(self, images: Array, noise: Array, beam: Array) -> RawAnswers:
        """Run the graph on a `Batch`'s first three fields. `decide` finishes the answer."""
        return self._call_with(self.run_network, images, noise, beam)

    def _call_with(
        self, network: Callable[[Array], list[Array]], images: Array, noise: Array, beam: Array
    ) -> RawAnswers:
        views = self.preparation.view(self.preparation.clip(images, noise))
        probabilities, embeddings = network(views)
        codes = self.flagging.of_sources(images, noise, beam, views)
        return RawAnswers(probabilities, embeddings, codes)

    def run_network(self, views: Array) -> list[Array]:
        """The network's probabilities and embeddings, averaged over orientations if need be."""
        return self.orientations.run(views)

    def decide(self, raw: RawAnswers, xp: Any) -> tuple[Array, Array]:
        """The calibrated probabilities, and all the `Flag` bits, for NumPy or `keras.ops`."""
        probabilities = self.calibration.apply(raw.probabilities, xp)
        is_unusual = self.novelty.is_unusual(raw.embeddings, xp)
        return probabilities, self.flagging.finish(raw.codes, probabilities, is_unusual, xp)

    @property
    def input_side(self) -> int:
        """The side of the square that `call` needs."""
        if self.preparation.rounds:  # The 8 bits span the peak of the whole stored square.
            return self.card.side
        return max(self.card.field, self.flagging.side)

    def batches(self, images: Iterable[FramedImage]) -> Iterator[Batch]:
        """The images in batches that are small enough for the network."""
        return in_batches(images, self.card, self.flagging, self.input_side)

    @cached_property
    def _traced(self) -> Any:
        shapes = (self.input_side, self.input_side, self.card.channels), (), (2,)
        signature = [tf.TensorSpec((None, *shape)) for shape in shapes]
        return tf.function(self.call, input_signature=signature, autograph=False)

    def _run_batch(self, batch: Batch) -> RawAnswers:
        """A first glance at a few sources traces only the network, whose last digits need it."""
        tensors = map(tf.constant, (batch.pixels, batch.noise, batch.beam))
        is_glance, self._has_run = not self._has_run and len(batch.pixels) <= _FEW, True
        if is_glance:
            return self._call_with(tf.function(self.run_network, autograph=False), *tensors)
        return self._traced(*tensors)

    def _run(self, images: Iterable[FramedImage]) -> RawAnswers:
        probabilities = [np.empty((0, len(self.classes)), np.float32)]
        embeddings = [np.empty((0, self.usual_centre.shape[0]), np.float32)]
        codes = [np.empty(0, int)]
        for batch in self.batches(images):
            raw = self._run_batch(batch)
            probabilities.append(raw.probabilities.numpy())
            embeddings.append(raw.embeddings.numpy())
            codes.append(raw.codes.numpy() | batch.codes)
        return RawAnswers(*map(np.concatenate, (probabilities, embeddings, codes)))

    def compile(self, *_: Any, **__: Any) -> None:
        """Refuse, since only the network inside can be trained."""
        raise InputError(
            "a classifier is finished; score it with radgalkeras.evaluate, or fit the copy that "
            "radgalkeras.transfer_network gives"
        )

    def save(self, filepath: PathArg, overwrite: bool = False) -> None:
        """Write the one `.keras` file, whole or not at all.

        Raises:
            InputError: The name does not end in `.keras`, or exists and `overwrite` is False.
        """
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


def load_classifier(
    model: PathArg | Classifier, shares: Mapping[str, float] | None = None
) -> Classifier:
    """Open a model in Keras's safe mode, which runs no code from the file.

    Args:
        model: A `.keras` file, the name of a shipped model, or a classifier that is already open.
        shares: Each class's share of a population, as for `Classifier.for_population`.

    Returns:
        The classifier. One in an earlier format is migrated as it is read.

    Raises:
        InputError: There is no such model, or its file is damaged or from a later release, or the
            `shares` do not fit its classes.
    """
    opened = model if isinstance(model, Classifier) else read_model(model, Classifier.__name__)
    return opened.for_population(shares) if shares else opened
