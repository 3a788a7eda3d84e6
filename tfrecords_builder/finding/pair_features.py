"""Describes two groups of islands, and their surroundings, in numbers that the joining rule reads.

Places are complex numbers of beams. No number changes if the sky is turned or mirrored.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from tfrecords_builder.finding.field import PANEL_DISTANCE, Field, apart_by_panel
from tfrecords_builder.finding.islands import Islands
from tfrecords_builder.finding.links import Links
from tfrecords_builder.imaging.preprocessing import CLIP_SIGMAS

_NEIGHBOURS = 24
_HIGHEST_SIGMAS = 3000  # The rule has met nothing brighter.
_LEAST_SPREAD = 0.02  # In square beams. It keeps a lone pixel's logarithms finite.
_LEAST_WIDTH = 0.3  # In square beams. No place is told better.
_POINT_TOLERANCE = 0.03  # The share by which a bright point's flux may differ from its peak.


class _Moments(NamedTuple):
    """Those of each group's pixels, with some weights."""

    total: np.ndarray
    centre: np.ndarray
    variance: np.ndarray = np.zeros(1)  # That along the long axis, plus that across it.
    stretch: np.ndarray = np.zeros(1)  # Their difference, at twice the long axis's angle.
    tail: np.ndarray = np.zeros(1)  # The third moment, which points to the longer tail.

    @property
    def spread(self) -> np.ndarray:
        return self.variance + _LEAST_SPREAD

    def pooled(self, owners: np.ndarray, starts: np.ndarray) -> _Moments:
        """Those of runs of these parts. `owners` numbers each part's run, and never falls."""
        total = np.add.reduceat(self.total, starts)

        def mean(values: np.ndarray) -> np.ndarray:
            return np.add.reduceat(self.total * values, starts) / total

        centre = mean(self.centre)
        offsets = self.centre - centre[owners]
        squares = offsets.real**2 + offsets.imag**2
        tails = (squares + 2 * self.variance) * offsets
        if self.variance.any():  # Pixels have no shape of their own.
            tails += self.tail + self.stretch * offsets.conj()
        shapes = squares + self.variance, offsets * offsets + self.stretch, tails
        return _Moments(total, centre, *map(mean, shapes))


class Groups(NamedTuple):
    """What is known of each island, or of each group of them. Places are within a panel."""

    light: _Moments
    area: _Moments
    crests: _Moments  # They spread if the group already has two lobes.
    peak: np.ndarray
    peak_place: np.ndarray
    panel: np.ndarray
    members: np.ndarray
    # What ranks them. Brightness may have been scaled away in a clipped picture, but area has not.
    strength: np.ndarray


def describe_islands(field: Field, islands: Islands) -> Groups:
    """Each island as a group of its own. Larger groups are described from these alone."""
    (panels, rows), starts = field.panel_and_row(islands.y), islands.starts
    along_x, along_y = field.beam.to_widths() @ (1, 1j)
    places, heights = islands.x * along_x + rows * along_y, islands.heights
    squares = (heights / heights[starts][islands.numbers]) ** 2
    light, area, crests = (
        _Moments(weights / field.beam.area, places).pooled(islands.numbers, starts)
        for weights in (heights, np.ones(len(places)), squares * squares * squares)
    )
    strength = area.total if field.is_clipped else light.total
    peaks = heights[starts], places[starts], panels[starts]
    return Groups(light, area, crests, *peaks, np.ones(len(starts)), strength)


def describe_pairs(
    field: Field, islands: Groups, links: Links, groups: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The linked pairs of groups, `(pairs, 2)` with the stronger first, and their features.

    `groups` gives the number of each island's group, from 0 with none missing.
    """
    ends = np.sort(groups[links.ends], axis=1)
    apart = np.flatnonzero(ends[:, 0] != ends[:, 1])
    _, first = np.unique(ends[apart] @ (len(groups), 1), return_index=True)
    closest = apart[first]  # Links come nearest first.
    pairs = ends[closest]
    if not len(pairs):
        return pairs, {}
    described = _describe_groups(islands, groups)
    is_reversed = described.strength[pairs[:, 0]] < described.strength[pairs[:, 1]]
    pairs[is_reversed] = pairs[is_reversed, ::-1]

    strong, weak = pairs.T
    light = described.light
    step = light.centre[weak] - light.centre[strong] + 1e-6
    towards = step / np.abs(step)
    features = {
        "distance": np.log(np.abs(step) + 0.5),
        "gap": np.log(links.gaps[closest] + 0.3),
        "pass": links.passes[closest],
        "touch": links.passes[closest] > 0,
        "flux_ratio": np.log(light.total[weak] / light.total[strong]),
        "peak_ratio": np.log(described.peak[weak] / described.peak[strong]),
    }
    # Both ends at once, since on a cutout's few pairs each call costs more than its work.
    own = _own_features(described, pairs.T, np.array([towards, -towards]))
    own["reach"] = _reach(described.area, pairs.T, step)
    if not field.is_clipped:
        own |= _beside_a_point(described, pairs.T)
    for end, name in enumerate(("strong", "weak")):
        features |= {f"{name}_{key}": values[end] for key, values in own.items()}
    if not field.is_clipped:
        features["mean_bridge"], features["least_bridge"] = np.arcsinh(links.bridges[closest].T)
    features |= _together("light", light, strong, weak)
    features |= _together("area", described.area, strong, weak)
    return pairs, features | _surroundings(described, strong, weak)


def _describe_groups(islands: Groups, groups: np.ndarray) -> Groups:
    order = np.lexsort((islands.peak, groups))
    owners, members = groups[order], np.bincount(groups)
    ends = np.cumsum(members)
    light, area, crests = (
        _Moments(*(values[order] for values in moments)).pooled(owners, ends - members)
        for moments in (islands.light, islands.area, islands.crests)
    )
    highest = order[ends - 1]
    peaks = islands.peak[highest], islands.peak_place[highest], islands.panel[highest]
    return Groups(light, area, crests, *peaks, members, np.bincount(groups, islands.strength))


def _own_features(groups: Groups, group: np.ndarray, towards: np.ndarray) -> dict[str, np.ndarray]:
    """A group's shape, as seen along the direction `towards` the other one."""
    light, area = groups.light, groups.area
    radius = np.sqrt(area.spread[group])
    peak_offset = (groups.peak_place - area.centre)[group] / towards / radius
    light_offset = (light.centre - area.centre)[group] / towards / radius
    features = {
        "area": np.log(area.total[group]),
        "flux_over_peak": np.log(light.total / groups.peak)[group],
        "members": np.log(groups.members[group]),
        "peak_along": peak_offset.real,
        "peak_across": np.abs(peak_offset.imag),
        "light_along": light_offset.real,
    }
    for name, moments in (("light", light), ("area", area), ("crests", groups.crests)):
        spread, stretch = moments.spread[group], moments.stretch[group]
        features[f"{name}_length"] = np.log(spread + np.abs(stretch))
        features[f"{name}_width"] = np.log(spread - np.abs(stretch))
        features[f"{name}_alignment"] = (stretch / towards**2).real / spread
    skew = (light.tail / light.spread**1.5)[group]
    features["skew_along"] = np.arcsinh((skew / towards).real)
    features["skew"] = np.arcsinh(np.abs(skew))
    return features


def _reach(area: _Moments, group: np.ndarray, step: np.ndarray) -> np.ndarray:
    """How long a `step` is, in units of a group's own ellipse. A core lies within its lobes'."""
    spread, stretch = area.spread[group] + _LEAST_WIDTH, area.stretch[group]
    squares = spread * np.abs(step) ** 2 - (stretch.conj() * step**2).real
    return np.log1p(squares / (spread**2 - np.abs(stretch) ** 2))


def _beside_a_point(groups: Groups, group: np.ndarray) -> dict[str, np.ndarray]:
    """A group's peak, and how much more area and flux it has than a point with that peak."""
    peak = groups.peak[group]
    point_area, point_flux = np.log(peak / CLIP_SIGMAS), peak - CLIP_SIGMAS
    extra_flux = (groups.light.total[group] - point_flux) / (1 + _POINT_TOLERANCE * peak)
    return {
        "peak": np.log(peak.clip(max=_HIGHEST_SIGMAS)),
        "extra_area": np.arcsinh(2 * (groups.area.total[group] - point_area)),
        "extra_flux": np.arcsinh(extra_flux),
    }


def _together(
    name: str, moments: _Moments, strong: np.ndarray, weak: np.ndarray
) -> dict[str, np.ndarray]:
    """The shape that two groups would have as one galaxy."""
    share = moments.total[weak] / (moments.total[strong] + moments.total[weak])
    step = moments.centre[weak] - moments.centre[strong]

    def pooled(own: np.ndarray, between: np.ndarray) -> np.ndarray:
        return (1 - share) * own[strong] + share * own[weak] + share * (1 - share) * between

    spread = pooled(moments.spread, np.abs(step) ** 2)
    stretch = np.abs(pooled(moments.stretch, step**2))
    return {
        f"joint_{name}_length": np.log(spread + stretch),
        f"joint_{name}_width": np.log(spread - stretch),
        f"weak_{name}_share": share,
    }


def _surroundings(groups: Groups, strong: np.ndarray, weak: np.ndarray) -> dict[str, np.ndarray]:
    """How crowded the sky is, and whether a third group makes a straight triple with the two."""
    centres, strength = groups.light.centre, groups.strength
    middle, step = (centres[strong] + centres[weak]) / 2, centres[weak] - centres[strong] + 1e-6
    tree = KDTree(apart_by_panel(centres, groups.panel))
    middles = apart_by_panel(middle, groups.panel[strong])
    distances, near = tree.query(middles, _NEIGHBOURS, distance_upper_bound=PANEL_DISTANCE / 2)
    is_third = np.isfinite(distances) & (near != strong[:, None]) & (near != weak[:, None])
    near = np.where(is_third, near, strong[:, None])
    is_rival = is_third & (strength[near] > strength[weak, None] / 2)
    # In units of the pair's distance, with the stronger at -1/2 and the weaker at 1/2.
    places = np.where(is_third, (centres[near] - middle[:, None]) / step[:, None], 1e3)

    features = {
        "crowd": np.log1p((is_third & (distances < 20)).sum(axis=1)),
        "rivals": np.log1p((is_rival & (distances < 20)).sum(axis=1)),
        "wide_crowd": np.log1p((is_third & (distances < 45)).sum(axis=1)),
        "wide_rivals": np.log1p((is_rival & (distances < 45)).sum(axis=1)),
        "rivals_of_strong": np.log1p((is_rival & (np.abs(places + 0.5) < 1)).sum(axis=1)),
        "rivals_of_weak": np.log1p((is_rival & (np.abs(places - 0.5) < 1)).sum(axis=1)),
    }
    # Where a third would lie as a core or as an outer lobe, and which of the two it would be like.
    wanted, like = np.array([0, -1.5, 1.5])[:, None, None], np.array([weak, weak, strong])
    misses = np.sqrt((places.real - wanted) ** 2 + (2 * places.imag) ** 2)
    magnitudes = np.log(strength)
    contrasts = magnitudes[near] - magnitudes[like, None]
    rows, best = np.arange(len(strong)), (misses + 0.15 * np.abs(contrasts)).argmin(axis=2)
    chosen, third = (np.arange(3)[:, None], rows, best), near[rows, best]
    match = np.exp(-((misses[chosen] / 0.7) ** 2))
    alignment = (groups.area.stretch[third] * (np.abs(step) / step) ** 2).real
    thirds = {
        "": match,
        "_contrast": match * contrasts[chosen],
        "_extent": match * np.log(groups.area.total[third]),
        "_alignment": match * alignment / groups.area.spread[third],
    }
    for row, name in enumerate(("core", "past_strong", "past_weak")):
        features |= {name + key: values[row] for key, values in thirds.items()}
    return features
