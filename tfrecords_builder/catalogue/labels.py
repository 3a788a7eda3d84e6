"""Spellings of classes and splits."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from tfrecords_builder.imaging.source import Source
from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import InputError

_FANAROFF_RILEY = {
    **dict.fromkeys(("fri", "fr1", "i"), "FRI"),
    **dict.fromkeys(("frii", "fr2", "ii"), "FRII"),
}
_NO_LABEL = ("unlabelled", "unlabeled")
SPLIT_SPELLINGS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys(("", *_NO_LABEL), ""),
}
# A label this rare beside the largest class is more likely a slip than a class.
_SLIP_COUNT, _SLIP_RATIO = 2, 5


def label_key(label: str) -> str:
    """What all spellings of one class share.

    >>> {label_key(label) for label in ("FRI", "FR1", "FR I", "fr-i", "I")}
    {'fri'}
    """
    key = re.sub(r"(?<=[^\W_])[\s_-]+(?=[^\W_])", "", label.strip()).casefold()
    return _FANAROFF_RILEY.get(key, key).casefold()


def unify_labels(labels: Iterable[str]) -> dict[str, str]:
    """Map each spelling to its class's name: FRI, FRII, or else the commonest spelling."""
    counts = Counter(labels)
    names = _FANAROFF_RILEY | dict.fromkeys(_NO_LABEL, "")
    commonest_first = sorted(counts, key=lambda label: (-counts[label], label))
    return {label: names.setdefault(label_key(label), label) for label in commonest_first}


def choose_classes(sources: Sequence[Source], wanted: Sequence[str] | None) -> list[str]:
    """The sorted class names: those `wanted`, or all that the sources have."""
    counts = Counter(source.label for source in sources if source.label)
    limits.enforce(len(wanted or counts), limits.CLASSES, "the labels name {} classes")
    listed = ", ".join(f"{name} ({count})" for name, count in counts.most_common(20))
    if wanted:
        by_key = {label_key(name): name for name in counts}
        for name in wanted:
            if label_key(name) not in by_key:
                raise InputError(f"no source is labelled {name!r}; the labels are {listed}")
        return sorted({by_key[label_key(name)] for name in wanted})
    for name, count in counts.items():
        if count <= min(_SLIP_COUNT, max(counts.values()) / _SLIP_RATIO):
            holders = " and ".join(source.id for source in sources if source.label == name)
            raise InputError(
                f"the label {name!r} is given only to {holders}; the labels are {listed}. "
                "Correct it, or list the classes to keep with `classes`"
            )
    return sorted(counts)
