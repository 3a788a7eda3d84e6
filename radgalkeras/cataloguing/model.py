"""The model of a run. It loads on first use, so that the finding need not wait for TensorFlow."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING

from radgalkeras.cataloguing.mosaic import Mosaic
from radgalkeras.classifier.model_file import find_model, model_name
from radgalkeras.quiet_import import load_tensorflow
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArg

if TYPE_CHECKING:
    from radgalkeras.classifier.classifier import Classifier

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Model:
    """A classifier, file or name as it was `given`, for these `mosaics` and class `shares`."""

    given: Classifier | PathArg
    shares: Mapping[str, float] | None
    mosaics: Sequence[Mosaic]

    @property
    def name(self) -> str:
        return model_name(self.given)

    @cached_property
    def version(self) -> str:
        """Changes whenever the model does.

        Raises:
            InputError: There is no such model.
        """
        if not isinstance(self.given, str | PathLike):
            return self.given.digest
        with find_model(self.given).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @cached_property
    def classifier(self) -> Classifier:
        """Warns if the mosaics are unlike those that the model knows.

        Raises:
            InputError: It cannot be loaded, is not for radio images, or has other classes than
                the shares.
        """
        load_tensorflow()
        from radgalkeras.classifier.classifier import load_classifier
        from radgalkeras.classifier.survey_gap import gap_note

        classifier = load_classifier(self.given, self.shares)
        card, facts = classifier.card, (mosaic.facts for mosaic in self.mosaics)
        if card.channels != 1:
            raise InputError("this `model` is for colour pictures; choose one for radio images")
        notes = (gap_note(card, each.survey, each.pixel_scale, each.beam) for each in facts)
        if note := next(filter(None, notes), ""):
            logger.warning("%s", note)
        return classifier
