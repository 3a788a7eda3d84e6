"""Other class shares replace the ones that the network learnt to expect."""

import numpy as np
import pytest

import radgalkeras as rg
from radgalkeras.classifier.migrations import migrate
from tests import tiny
from tests.helpers import galaxy

ADJUSTED = {"ssl": {}, "recipe": {"logit_adjustment": 0.5}}


@pytest.fixture(scope="module")
def one_to_four(records):
    rows = [np.flatnonzero(records.labels == label)[:n] for label, n in enumerate((4, 16))]
    return records[np.concatenate(rows)]


@pytest.mark.parametrize(
    ("rotation", "options", "learnt"),
    [
        ({}, {}, (1, 4)),
        ({"rotation": "degrees"}, {}, (1, 1)),
        ({}, {"training": ADJUSTED}, (1, 2)),
        ({}, {"prior": [3, 1]}, (3, 1)),
    ],
    ids=["plain", "balanced", "logit-adjusted", "given"],
)
def test_shares_follow_bayes_rule_from_the_learnt_prior(one_to_four, rotation, options, learnt):
    views = rg.Views(4, 40, **rotation)
    classifier = rg.Classifier.wrap(tiny.network(), views, one_to_four, **options)
    ((first, second),) = classifier.predict([galaxy()])
    ((more, less),) = classifier.for_population({"FRI": 9, "FRII": 1}).predict([galaxy()])
    assert more / less == pytest.approx(9 * first / second * learnt[1] / learnt[0], rel=1e-4)


@pytest.mark.parametrize(
    ("training", "prior"),
    [({}, 1 / 5), ({"recipe": {"views": {"rotation": "degrees"}}}, 1 / 2), (ADJUSTED, 1 / 3)],
)
def test_a_model_of_format_1_gets_its_prior(training, prior):
    card = {"format_version": 1, "shares": [0.2, 0.8], "own_flags": 0, "training": training}
    assert migrate(card)["prior"] == pytest.approx([prior, 1 - prior])
