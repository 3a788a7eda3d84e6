"""Decides which islands make one galaxy. `benchmarks.catalogue.fit_joining` learns the rule."""

import functools
import hashlib
import json
from collections.abc import Callable, Mapping
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from tfrecords_builder.finding.field import Field
from tfrecords_builder.finding.islands import Islands, merged
from tfrecords_builder.finding.links import Links, link_islands
from tfrecords_builder.finding.pair_features import describe_islands, describe_pairs

RULES_FILE = "joining_rules.json"
_HOPELESS, _CERTAIN = 0.004, 0.95
_MOST_ROUNDS = 12
# Touching groups are one if both are this large, and the pass is this share of the lower peak.
_RIDGE_BEAMS, _RIDGE_PASS = 4.0, 0.3
_DOUBT = 0.2  # A decision is doubtful if its chance lies this close to the rule's threshold.

Features = Mapping[str, np.ndarray]


class Rule(NamedTuple):
    """A small network, whose `layers` are weights and biases, and the chance that it must give."""

    features: list[str]
    layers: list[tuple[np.ndarray, np.ndarray]]
    threshold: float

    def chances(self, features: Features) -> np.ndarray:
        """The chance that each pair is one galaxy."""
        values = np.array([features[name] for name in self.features]).T
        for weights, biases in self.layers[:-1]:
            values = np.maximum(values @ weights + biases, 0)
        weights, biases = self.layers[-1]
        return expit(values @ weights + biases)[:, 0]


class Joined(NamedTuple):
    """One entry for each island.

    Attributes:
        galaxies: Its galaxy's number, from 0.
        is_doubtful: Whether that galaxy was a near thing.
        stakes: The flux that wrong decisions are likely to have given that galaxy or denied it,
            in heights times beams.
    """

    galaxies: np.ndarray
    is_doubtful: np.ndarray
    stakes: np.ndarray


def rules_digest() -> str:
    """The version of the stored rules."""
    return hashlib.sha256(files(__package__).joinpath(RULES_FILE).read_bytes()).hexdigest()[:12]


@functools.cache
def stored_rule(is_clipped: bool) -> Rule:
    """The rule for clipped images, or the one for images that show their noise."""
    rules = json.loads(files(__package__).joinpath(RULES_FILE).read_text())
    rule = rules["clipped" if is_clipped else "noisy"]
    layers = [(np.array(weights), np.array(biases)) for weights, biases in rule["layers"]]
    return Rule(rule["features"], layers, rule["threshold"])


def join_islands(field: Field, islands: Islands, is_artefact: np.ndarray) -> Joined:
    """Join lobes, cores and tails. Islands that `is_artefact` marks stay alone."""
    if (count := len(islands.starts)) < 2:
        return Joined(np.arange(count), np.zeros(count, bool), np.zeros(count))
    rule = stored_rule(field.is_clipped)
    links = link_islands(field, islands, ~is_artefact)

    def judge(_: np.ndarray, __: np.ndarray, features: Features) -> np.ndarray:
        # The rule has seen no giant, whose ridge noise alone cuts into many long pieces.
        extent = np.minimum(features["strong_flux_over_peak"], features["weak_flux_over_peak"])
        is_ridge = (features["pass"] > _RIDGE_PASS) & (extent > np.log(_RIDGE_BEAMS))
        return np.maximum(rule.chances(features), is_ridge)

    return join_linked(field, islands, links, judge, rule.threshold)


def join_linked(
    field: Field,
    islands: Islands,
    links: Links,
    judge: Callable[[np.ndarray, np.ndarray, Features], np.ndarray],
    threshold: float,
) -> Joined:
    """Join the likeliest pairs, and look again, since a core with one lobe points to the other.

    `judge` is given each island's group, the pairs of groups and their features, and gives the
    pairs' chances.
    """
    groups = np.arange(len(islands.starts))
    is_doubtful, variances = np.zeros(len(groups), bool), np.zeros(len(groups))
    fluxes = np.bincount(islands.numbers, islands.heights) / field.beam.area
    described = describe_islands(field, islands)
    for _ in range(_MOST_ROUNDS):
        pairs, features = describe_pairs(field, described, links, groups)
        if not len(pairs):
            break
        chances = judge(groups, pairs, features)
        best = np.zeros(groups.max() + 1)
        np.maximum.at(best, pairs, chances[:, None])
        is_mutual = (best[pairs] == chances[:, None]).all(axis=1)
        is_joined = (chances > _CERTAIN) | (is_mutual & (chances > threshold))

        panels = np.zeros(len(best), int)
        panels[groups] = described.panel
        is_last = ~np.isin(panels[pairs[:, 0]], panels[pairs[is_joined, 0]])  # For its panel.
        is_sure = np.bincount(groups, islands.is_sure) > 0
        is_close = (np.abs(chances - threshold) < _DOUBT) & is_sure[pairs].all(axis=1)
        is_doubtful |= _is_among(groups, pairs[is_close & (is_joined | is_last)])
        stakes = np.minimum(chances, 1 - chances) * np.bincount(groups, fluxes)[pairs[:, 1]]
        np.add.at(variances, pairs[is_joined, 0], stakes[is_joined] ** 2)
        np.add.at(variances, pairs[is_last], stakes[is_last, None] ** 2)
        if is_last.all():
            break
        hopeful = np.sort(pairs[(chances > _HOPELESS) & ~is_last]) @ (len(best), 1)
        is_kept = np.isin(np.sort(groups[links.ends]) @ (len(best), 1), hopeful)
        links = Links(*(values[is_kept] for values in links))
        numbers = merged(len(best), pairs[is_joined])
        groups, variances = numbers[groups], np.bincount(numbers, variances)
    return Joined(groups, _is_among(groups, groups[is_doubtful]), np.sqrt(variances)[groups])


def _is_among(groups: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return np.bincount(chosen.ravel(), minlength=len(groups))[groups] > 0
