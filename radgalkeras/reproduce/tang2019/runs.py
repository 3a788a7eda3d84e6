"""One model of the experiment: trained by the paper's recipe, and tested on both surveys."""

import dataclasses
import functools
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from radgalkeras.classifier.classifier import Classifier, load_classifier
from radgalkeras.datasets.batches import make_dataset
from radgalkeras.evaluation.metrics import score
from radgalkeras.reproduce.tang2019.published import SURVEYS
from radgalkeras.reproduce.tang2019.tables import Run
from radgalkeras.training.frozen_features import FEATURE_BATCH, features_of
from radgalkeras.training.recipes import RECIPES
from radgalkeras.training.train import train
from radgalkeras.training.transfer import body_and_head
from tfrecords_builder.records.reader import Records
from tfrecords_builder.util.errors import InputError

_QUICK_STEPS, _QUICK_TEST_BATCHES = 10, 3


class Setting(NamedTuple):
    pixels: str
    seed: int
    method: str
    survey: str

    @property
    def parent(self) -> Setting:
        (other,) = set(SURVEYS) - {self.survey}
        return self._replace(method="Xavier", survey=other)


def upright_answers(classifier: Classifier, test: Records) -> np.ndarray:
    """Pixel for pixel, as in the paper. `predict` would resample another survey's images."""
    batches = make_dataset(test, RECIPES["paper"].views.upright())
    return np.concatenate([classifier.network(views) for views, _ in batches])


class Experiment:
    """`records` are keyed by pixel format and survey."""

    def __init__(
        self, folder: Path, records: Mapping[tuple[Any, str], Records], quick: bool
    ) -> None:
        self._folder, self._records, self._quick = folder, records, quick
        # Methods A and B keep their parent's convolutions, and so its features of the test copies.
        self._features = functools.lru_cache(8)(self._features_of_copies)

    def model_path(self, setting: Setting) -> Path:
        pixels, seed, method, survey = setting
        return self._folder / f"{pixels}-{survey}-{method}-seed{seed}.keras"

    def run(self, setting: Setting) -> Run:
        classifier, seconds = self._train(setting)
        tests = {survey: self._test(classifier, setting, survey) for survey in SURVEYS}
        return Run(*setting, seconds, classifier.card.training["history"], tests)

    def _train(self, setting: Setting) -> tuple[Classifier, float | None]:
        """The classifier, and the seconds that it took unless its run was interrupted."""
        model, is_new = self.model_path(setting), setting.method == "Xavier"
        if model.exists():
            return load_classifier(model), None
        is_resumed = any(self._folder.glob(f"{model.stem}.*.checkpoint"))
        start = time.perf_counter()
        classifier = train(
            self._records[setting.pixels, setting.survey],
            model,
            recipe="paper",
            parent=None if is_new else self._parent(setting),
            transfer=None if is_new else setting.method,
            steps=_QUICK_STEPS if self._quick else None,
            seed=setting.seed,
        )
        return classifier, None if is_resumed else time.perf_counter() - start

    def _parent(self, setting: Setting) -> Classifier:
        """It has the same split, so its child validates on the same galaxies, as in the paper."""
        parent = load_classifier(self.model_path(setting.parent))
        parent.card = dataclasses.replace(parent.card, seen=[])
        return parent

    def _test(self, classifier: Classifier, setting: Setting, survey: str) -> dict[str, Any]:
        """Scores on the rotated copies, as in the paper, and each source's own upright answer."""
        test = self._records[setting.pixels, survey]["test"]
        if classifier.card.has_seen(test).any():
            raise InputError("the two tables must have the same split, as those of FR-DEEP v2 do")
        owner = setting.parent if setting.method in ("A", "B") else setting
        features, labels = self._features(owner, survey)
        probabilities = np.array(body_and_head(classifier.network)[1](features))
        return {
            "copies": score(labels.argmax(axis=1), probabilities, classifier.classes),
            "labels": test.labels.tolist(),
            "p_FRII": upright_answers(classifier, test)[:, 1].tolist(),
        }

    def _features_of_copies(self, setting: Setting, survey: str) -> tuple[np.ndarray, np.ndarray]:
        body, _ = body_and_head(load_classifier(self.model_path(setting)).network)
        copies = make_dataset(
            self._records[setting.pixels, survey]["test"], RECIPES["paper"].views, FEATURE_BATCH
        )
        return features_of(body, copies.take(_QUICK_TEST_BATCHES if self._quick else -1))
