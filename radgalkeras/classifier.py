"""A trained network with all that it takes to go from survey pixels to a class."""

import dataclasses
import json
import zipfile
from collections.abc import Iterable
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import keras
import numpy as np
import tensorflow as tf
from keras import ops

import radgalkeras.recipes  # noqa: F401 (registers the networks' layers for loading)
from radgalkeras.card import Card
from radgalkeras.provenance import Seen
from radgalkeras.views import Views, centre, orientations, upright_views
from tfrecords_builder import preprocessing
from tfrecords_builder.atomic import refuse_existing, staged
from tfrecords_builder.cutouts.readers import PathArg
from tfrecords_builder.errors import InputError
from tfrecords_builder.preprocessing import Array
from tfrecords_builder.records.reader import Records

NO_EMISSION = "no emission above the noise in the field"
COLOUR = "a colour image, and the model is for grey ones"
_BATCH, _AVERAGED_BATCH = 128, 32


class Verdicts(NamedTuple):
    """`probabilities` is `(sources, classes)`. A flag is "" where the answer can be used."""

    probabilities: np.ndarray
    flags: list[str]

    def flagged(self, reasons: Iterable[str]) -> Self:
        """The same, with any of these reasons in place of a source's own flag."""
        return self._replace(
            flags=[new or old for new, old in zip(reasons, self.flags, strict=True)]
        )


@keras.saving.register_keras_serializable("radgalkeras")
class Classifier(keras.Model):
    """Pre-processing, a network and orientation averaging in one `.keras` file, with a `card`."""

    def __init__(self, network: keras.Model, card: Card, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.network = network
        self.card = card
        self.built = True

    @classmethod
    def wrap(
        cls,
        network: keras.Model,
        views: Views,
        *seen: Records,
        average_orientations: bool = True,
        parent: "Classifier | None" = None,
        training: dict[str, Any] | None = None,
    ) -> Self:
        """Make a classifier from a copy of a `network` that was trained on `views`.

        `seen` are the selections of one set of records that it was trained and validated on.
        `parent` is the classifier that it started from, if any.
        """
        if not seen:
            raise InputError("give the records that the network has seen, such as records['train']")
        manifest = seen[0].manifest
        shapes = (views.size, views.size, manifest.channels), (len(manifest.classes),)
        if (network.input_shape[1:], network.output_shape[1:]) != shapes:
            raise InputError(
                f"for these views and records a network must map {shapes[0]} to {shapes[1]}"
            )
        copy = keras.models.clone_model(network)  # Without the optimiser's state.
        copy.set_weights(network.get_weights())
        card = Card(
            classes=manifest.classes,
            size=views.size,
            field=views.fixed_field,
            side=max(preprocessing.rotation_side(manifest.field), views.fixed_field),
            channels=manifest.channels,
            pixels=manifest.pixels,
            average_orientations=average_orientations,
            survey=manifest.survey,
            pixel_scale=manifest.pixel_scale,
            beam=manifest.beam,
            seen=[*(parent.card.seen if parent else ()), Seen.of(*seen)],
            training=training or {},
        )
        classifier = cls(copy, card)
        ramp = np.indices((card.field, card.field, 1)).sum(axis=0)
        probabilities = classifier.classify([ramp], [0.0]).probabilities
        if not (np.isclose(probabilities.sum(), 1, atol=1e-2) and probabilities.min() >= 0):
            raise InputError("the network must give probabilities; end it with a softmax")
        return classifier

    @property
    def classes(self) -> list[str]:
        return self.card.classes

    def call(self, images: Array, noise: Array) -> tuple[Array, Array]:
        """The probabilities of square, centred images, and which of them show nothing."""
        card = self.card
        clipped = preprocessing.clip(images, noise, ops)
        peak = ops.max(centre(clipped, card.field), axis=(1, 2, 3))
        if card.pixels != "float":  # The network knows only images whose faint parts were lost so.
            is_raw = ops.reshape(noise, (-1, 1, 1, 1)) > 0
            clipped = ops.where(is_raw, preprocessing.to_8bit(clipped, ops), clipped)
        views = upright_views(clipped, Views(card.size, card.field))
        empty = (ops.max(views, axis=(1, 2, 3)) <= 0) | (peak < preprocessing.SURE_SIGMAS * noise)
        if not card.average_orientations:
            return self.network(views, training=False), empty
        each = self.network(orientations(views), training=False)
        return ops.mean(ops.reshape(each, (8, -1, len(card.classes))), axis=0), empty

    @cached_property
    def _traced(self) -> Any:
        side = self.card.field if self.card.pixels == "float" else self.card.side
        signature = tf.TensorSpec((None, side, side, self.card.channels)), tf.TensorSpec((None,))
        return tf.function(self.call, input_signature=signature, autograph=False)

    def classify(
        self, images: Iterable[np.ndarray], noise: Iterable[float] | None = None
    ) -> Verdicts:
        """Classify images of the model's survey, of any size, each centred on its source.

        Args:
            images: Each `(height, width)` or `(height, width, channels)`, with NaN where blank.
            noise: Each image's noise, or 0 if it is already clipped. By default it is measured.
        """
        card = self.card
        shape = self._traced.input_signature[0].shape[1:]
        images = (np.atleast_3d(image) for image in images)
        measured = map(self._measure, images) if noise is None else zip(images, noise, strict=True)
        probabilities, flags = [np.empty((0, len(card.classes)), np.float32)], []
        while pairs := list(
            islice(measured, _AVERAGED_BATCH if card.average_orientations else _BATCH)
        ):
            batch, levels = zip(*pairs, strict=True)
            pixels = np.empty((len(batch), *shape), np.float32)
            for row, image in enumerate(batch):
                pixels[row] = preprocessing.fit_square(image[..., : card.channels], shape[0])
            answers, empty = map(np.array, self._traced(pixels, np.array(levels, np.float32)))
            colour = np.array([image.shape[-1] > card.channels for image in batch])
            probabilities.append(answers)
            flags += np.select([colour, empty], [COLOUR, NO_EMISSION], "").tolist()
        return Verdicts(np.concatenate(probabilities), flags)

    def _measure(self, image: np.ndarray) -> tuple[np.ndarray, float]:
        is_picture = image.dtype == np.uint8 or image.shape[-1] > 1
        image = preprocessing.blank_zero_fill(preprocessing.fit_square(image, self.card.side))
        return image, 0.0 if is_picture else preprocessing.measure_noise(image)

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


def check_model_path(path: PathArg, overwrite: bool) -> Path:
    if Path(path).suffix != ".keras":
        raise InputError(f"a model's file name must end in .keras, and {path} does not")
    refuse_existing(Path(path), overwrite)
    return Path(path)


def load_classifier(model: PathArg | Classifier) -> Classifier:
    """Open a classifier in Keras's safe mode, which runs no code from the file."""
    if isinstance(model, Classifier):
        return model
    path = Path(model)
    if not path.is_file():
        raise InputError(f"there is no model file {path}; make one with train")
    try:
        with zipfile.ZipFile(path) as archive:
            if json.loads(archive.read("config.json"))["class_name"] != Classifier.__name__:
                raise InputError("it is a plain Keras model; wrap it with Classifier.wrap first")
            if archive.testzip():
                raise zipfile.BadZipFile
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except (zipfile.BadZipFile, KeyError, json.JSONDecodeError):
        raise InputError(f"{path} is damaged, or is not a .keras model") from None
    except (ValueError, TypeError) as error:
        cause: BaseException = error
        while cause.__context__:  # Keras wraps the cause in a dump of the whole config.
            cause = cause.__context__
        raise InputError(f"cannot load {path}: {str(cause)[:400]}") from None
