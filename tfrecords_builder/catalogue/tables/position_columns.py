"""Finds the columns of right ascension and declination that belong together."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from tfrecords_builder.catalogue.tables.names import words_of

_AXES = {
    "ra": ("ra", "alphawin", "alpha"),
    "dec": ("decl", "dec", "de", "deltawin", "delta"),
}
_EQUINOX = "[jb]?(?:2000|1950)|icrs|fk[45]"
_NOTATION = "deg(?:rees?)?|hours?|hrs?|hms|dms|str|hh?|dd?"
_TAGS = f"(?:{_EQUINOX}|{_NOTATION}|cont|0)*"
_AXIS_WORD = re.compile(f"({'|'.join(_AXES['ra'] + _AXES['dec'])})({_TAGS})")
_NOT_A_POSITION = frozenset(
    """e d err error errors sig sigma unc rms std pm delta diff off offset cosdec corr min max
    m mm mins minute minutes arcmin am s ss sec secs second seconds arcsec as
    sign sgn f n u l q r""".split()  # noqa: SIM905
)
# The words with which catalogues mark the source's own position, and a counterpart's.
_OWN = frozenset({"centroid", "radio", "source", "src", "coord", "coords", "skycoord"})
_COUNTERPART = frozenset({"host", "opt", "optical", "id", "ir", "wise", "field", "pointing"})


class Axis(NamedTuple):
    """What the name of a column of right ascension or declination says."""

    name: str
    role: str  # "ra" or "dec"
    owner: frozenset[str]  # Its other words, such as "host".
    equinox: str  # "1950", "2000" or ""
    notation: str  # Such as "deg" or "hms", or "".

    @property
    def added_by_vizier(self) -> bool:
        return self.name.startswith(("_RA", "_DE"))


class Pair(NamedTuple):
    """Two columns that give a position."""

    ra: Axis
    dec: Axis

    @property
    def rank(self) -> tuple[int, int]:
        """Lower for a pair that is more likely the source's position."""
        owner, equinox = self.ra.owner, self.ra.equinox
        whose = 0 if not owner else 1 if owner & _OWN else 3 if owner & _COUNTERPART else 2
        if self.ra.added_by_vizier and not equinox:  # _RA is on the catalogue's own equinox.
            return whose, 3
        return whose, ("", "2000", "1950").index(equinox)


def read_axis(name: str) -> Axis | None:
    """The coordinate that a column's name gives, if any."""
    words = words_of(re.sub(r"(?i)right[\s_]?ascension|\br\.\s?a\b", "ra", name))
    words = ["dec" if word == "declination" else word for word in words]
    matches = [found for word in words if (found := _AXIS_WORD.fullmatch(word))]
    if len(matches) != 1 or matches[0][0] == "rad" or name.rstrip().endswith(("-", "+")):
        return None
    stem, tags = matches[0].groups()
    words.remove(matches[0][0])
    tags += "".join(word for word in words if re.fullmatch(_TAGS, word))
    owner = frozenset(word for word in words if not re.fullmatch(_TAGS, word))
    equinox = "2000" if re.search("2000|icrs|fk5", tags) else ""
    equinox = "1950" if re.search("1950|fk4", tags) else equinox
    is_greek = stem.startswith(("alpha", "delta"))  # Without an equinox, a spectral index.
    is_difference = words[:1] == ["d"] and name.lstrip()[0] in "dD" and stem in _AXES["ra"]
    if owner & _NOT_A_POSITION or is_difference or (is_greek and not equinox):
        return None
    notation = re.search(_NOTATION, tags)
    role = "ra" if stem in _AXES["ra"] else "dec"
    return Axis(name, role, owner, equinox, notation[0] if notation else "")


def axes_among(names: Iterable[str]) -> list[Axis]:
    """Those of `names` that give a right ascension or a declination."""
    return [axis for name in names if (axis := read_axis(name))]


def partner_of(axis: Axis, axes: Iterable[Axis]) -> Axis | None:
    """The other coordinate of the same position: of the same owner, and named most alike."""

    def likeness(other: Axis) -> tuple[bool, ...]:
        return (
            other.added_by_vizier == axis.added_by_vizier,
            other.equinox == axis.equinox,
            _style(other) == _style(axis),
            other.name.islower() == axis.name.islower(),
        )

    def can_pair(other: Axis) -> bool:
        if other.role == axis.role or other.owner != axis.owner:
            return False
        if axis.added_by_vizier or other.added_by_vizier:
            return other.equinox == axis.equinox
        return (other.equinox == "1950") == (axis.equinox == "1950")

    return max(filter(can_pair, axes), key=likeness, default=None)


def _style(axis: Axis) -> int:
    """0 for decimal degrees, which are the most precise, 1 for unstated, 2 for the rest."""
    return 0 if axis.notation.startswith("deg") else 2 if axis.notation else 1


def position_pairs(names: Iterable[str]) -> list[Pair]:
    """Every pair of columns that gives a position, the likeliest first."""
    axes = axes_among(names)
    pairs = [Pair(ra, dec) for ra in axes if ra.role == "ra" and (dec := partner_of(ra, axes))]
    return sorted(pairs, key=lambda pair: (pair.rank, _style(pair.ra)))
