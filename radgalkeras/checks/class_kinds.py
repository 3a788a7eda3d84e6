"""What the name of a class says about the sources in it."""

from tfrecords_builder.catalogue.labels import label_key, label_parts

# As `label_key` spells them. FRX is either FR class; WAT and NAT are wide- and narrow-angle tails.
_WITH_JETS_OR_LOBES = {"fri", "frii", "frx", "hybrid", "bent", "wat", "nat", "headtail"}
_COMPACT = {"compact", "point", "pointsource", "unresolved", "fr0"}


def needs_structure(label: str) -> bool:
    """Whether a label can be told only from jets or lobes, as each Fanaroff-Riley class can."""
    return _WITH_JETS_OR_LOBES.issuperset(label_parts(label_key(label)))


def is_compact_class(label: str) -> bool:
    """Whether a label names a class for point sources, or allows one."""
    return not _COMPACT.isdisjoint(label_parts(label_key(label)))
