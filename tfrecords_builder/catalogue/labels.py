"""Spellings of classes. A partial label, such as `FRI|bent`, means "one of these"."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import InputError

EITHER = "|"
NO_LABEL = ("unlabelled", "unlabeled")

_FANAROFF_RILEY = {"fri": "FRI", "fr1": "FRI", "frii": "FRII", "fr2": "FRII"}
_BARE_NUMERALS = {"i": "FRI", "ii": "FRII"}
_HIGHER_NUMERALS = {"iii", "iv", "v"}
_NUMERAL = re.compile(r"\d+|[ivx]+")
_BETWEEN_WORDS = re.compile(r"(?<=[^\W_])[\s_-]+(?=[^\W_])")
# In a Hubble type the capitals tell the bar: SBc is a barred Sc, and Sbc lies between Sb and Sc.
_HUBBLE_BAR = re.compile(r"(?<![A-Za-z])S(AB|A|B)(?=[a-dm]{0,2}(?![A-Za-z]))")
_NEEDLESS_ENDING = re.compile(r"(?<=\w)\.$|(?<=^\d)\.0$")  # "FRI." is FRI, and 1.0 is 1.
_PLACE_IN_SERIES = re.compile(r"(\d+|[\s_-]\w)$")
# A label this rare beside a class, and spelt this much like it, is taken for a typing slip.
_SLIP_COUNT, _SLIP_RATIO, _SLIP_LIKENESS = 2, 5, 0.8


class JoinedClasses(NamedTuple):
    """Several lists of classes as one.

    Attributes:
        classes: The joined names, sorted.
        numbers: For each list, the place of each of its classes in `classes`.
    """

    classes: list[str]
    numbers: list[list[int]]


def label_parts(label: str) -> list[str]:
    """The classes that a label allows: one, or several for a partial label, or none if empty.

    >>> label_parts("bent | FR1")
    ['bent', 'FR1']
    """
    return [part.strip() for part in label.split(EITHER) if part.strip()]


def label_key(label: str) -> str:
    """What all spellings of one label share. Compare keys, and show names.

    >>> {label_key(label) for label in ("FRI", "FR1", "FR I", "fr-i", "I")}
    {'fri'}
    >>> label_key("bent | FR1") == label_key("FRI|Bent")
    True
    """
    known = _FANAROFF_RILEY | _BARE_NUMERALS
    keys = map(_spelling_key, label_parts(label))
    return EITHER.join(sorted({known.get(key, key).casefold() for key in keys}))


def _spelling_key(name: str) -> str:
    """One class's name without its letter case, and without the marks between its words."""
    name = unicodedata.normalize("NFKC", name)  # Typeset tables have II as one character.
    name = _NEEDLESS_ENDING.sub("", name)
    words = _BETWEEN_WORDS.split(_HUBBLE_BAR.sub(r"S(\1)", name).casefold())
    key = words[0]
    for before, word in pairwise(words):
        is_range = _NUMERAL.fullmatch(before) and _NUMERAL.fullmatch(word)  # I-II is not III.
        key += f"-{word}" if is_range else word
    return key


def unify_labels(labels: Iterable[str]) -> dict[str, str]:
    """Map each spelling to its label's name: FRI, FRII, or else the commonest spelling."""
    counts = Counter(labels)
    return _names(sorted(counts, key=lambda label: (-counts[label], label)))


def join_classes(lists: Sequence[Sequence[str]]) -> JoinedClasses:
    """Put several lists of class names, such as those of two sets of records, onto one list.

    Args:
        lists: The class names, which may be partial labels. The earliest spelling is kept.

    Returns:
        The joined list, and where each list's classes are in it.

    >>> join_classes([["FRI", "bent"], ["Bent", "bent | fr1", "compact"]])
    JoinedClasses(classes=['FRI', 'FRI|bent', 'bent', 'compact'], numbers=[[0, 2], [2, 1, 3]])
    """
    names = _names([name for each in lists for name in each])
    classes = sorted(set(names.values()))
    numbers = [[classes.index(names[name]) for name in each] for each in lists]
    return JoinedClasses(classes, numbers)


def _names(labels: Sequence[str]) -> dict[str, str]:
    """The name for each label. Of the spellings of one class, the earliest is kept."""
    keys = {part: _spelling_key(part) for label in labels for part in label_parts(label)}
    by_key = _FANAROFF_RILEY | dict.fromkeys(NO_LABEL, "")
    if _numerals_are_fanaroff_riley(set(keys.values()) - by_key.keys()):
        by_key |= _BARE_NUMERALS
    for part, key in keys.items():
        by_key.setdefault(key, part)

    def name(label: str) -> str:
        parts = {by_key[keys[part]] for part in label_parts(label)}
        return EITHER.join(sorted(parts - {""}))

    return {label: name(label) for label in labels}


def _numerals_are_fanaroff_riley(keys: set[str]) -> bool:
    """I and II are not FR classes in a series that goes on, nor is the I of E, S and I."""
    return not keys & _HIGHER_NUMERALS and ("ii" in keys or keys == {"i"})


def choose_classes(sources: Sequence[Source], wanted: Sequence[str] | None) -> list[str]:
    """The sorted class names: all that the sources have, or those `wanted`.

    A partial label is kept if it is wanted, or if each of its parts is.

    Raises:
        InputError: No source has a wanted label, or a rare label looks like a typing slip.
    """
    counts = Counter(source.label for source in sources if source.label)
    limits.enforce(len(wanted or counts), limits.CLASSES, "the labels name {} classes")
    listed = ", ".join(f"{name} ({count})" for name, count in counts.most_common(20))
    if wanted:
        keys = set(map(label_key, wanted))
        present = set(map(label_key, counts))
        for name in wanted:
            if label_key(name) not in present:
                raise InputError(f"no source is labelled {name!r}; the labels are {listed}")
        return sorted(name for name in counts if _is_among(label_key(name), keys))
    for name, count in counts.items():
        if count <= _SLIP_COUNT and (meant := _probably_meant(name, counts)):
            holders = " and ".join(source.id for source in sources if source.label == name)
            raise InputError(
                f"the label {name!r} is given only to {holders}, and looks like a slip for "
                f"{meant!r}; the labels are {listed}. "
                "Correct it, or list the classes to keep with `classes`"
            )
    return sorted(counts)


def _is_among(key: str, wanted: set[str]) -> bool:
    return key in wanted or wanted.issuperset(label_parts(key))


def _probably_meant(name: str, counts: Mapping[str, int]) -> str | None:
    """The much larger class whose name is about one keystroke from this one, if there is one."""
    key = label_key(name)
    is_short_code = len(name) < 4 or _HUBBLE_BAR.search(name)
    if is_short_code or EITHER in name or key in _FANAROFF_RILEY or _NUMERAL.fullmatch(key):
        return None
    series = _PLACE_IN_SERIES.sub("", name)
    candidates = {
        label_key(other): other
        for other, count in counts.items()
        if count >= _SLIP_RATIO * counts[name]
        and abs(len(label_key(other)) - len(key)) <= 1
        and _PLACE_IN_SERIES.sub("", other) != series
    }
    alike = difflib.get_close_matches(key, candidates, 1, _SLIP_LIKENESS)
    return candidates[alike[0]] if alike else None
