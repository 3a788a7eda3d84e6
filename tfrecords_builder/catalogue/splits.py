"""Finds the user's own split in cells, and in the names of folders, files and arrays."""

import re
from collections.abc import Iterable

from tfrecords_builder.catalogue.labels import NO_LABEL
from tfrecords_builder.catalogue.tables.names import words_of

_SPELLINGS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "validate", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_SPLIT_WORD = re.compile(f"({'|'.join(_SPELLINGS)})(?:set|data)?\\d*")
_FILLERS = {"set", "data", "dataset", "split", "sample", "images", "imgs"}


def _split_of_word(word: str) -> str:
    found = _SPLIT_WORD.fullmatch(word)
    return _SPELLINGS[found[1]] if found else ""


def split_named(name: str) -> str | None:
    """The split that a name stands for and no more, "" if it is none, or None if it is unknown.

    >>> split_named("Training set"), split_named("unlabelled"), split_named("test_particle")
    ('train', '', None)
    """
    words = [word for word in words_of(name.casefold()) if word not in _FILLERS]
    if not name or (len(words) == 1 and words[0] in NO_LABEL):
        return ""
    return (_split_of_word(words[0]) or None) if len(words) == 1 else None


def split_mentioned(name: str) -> str:
    """The one split that a name such as x_train or FRDEEPv2_test.csv mentions, or ""."""
    splits = set(map(_split_of_word, words_of(name))) - {""}
    return splits.pop() if len(splits) == 1 else ""


def without_split(name: str) -> str:
    """The other words of such a name, joined by underscores."""
    return "_".join(word for word in words_of(name) if not _split_of_word(word))


def splits_among(names: Iterable[str]) -> dict[str, str]:
    """The split of each name that differs from another only in the split that it mentions.

    >>> splits_among(["seg_train", "seg_test", "test_particles", "deV"])
    {'seg_train': 'train', 'seg_test': 'test'}
    """
    alike: dict[tuple[str, ...], dict[str, str]] = {}
    for name in names:
        if split := split_mentioned(name):
            rest = tuple(word for word in without_split(name).split("_") if word not in _FILLERS)
            alike.setdefault(tuple(filter(None, rest)), {})[name] = split
    groups = (group for group in alike.values() if len(set(group.values())) > 1)
    return {name: split for group in groups for name, split in group.items()}
