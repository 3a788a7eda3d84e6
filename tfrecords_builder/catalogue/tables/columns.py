"""Decides which of a catalogue's columns plays which role."""

from collections.abc import Iterable, Mapping

from astropy.table import Table

from tfrecords_builder.catalogue.tables import cells
from tfrecords_builder.catalogue.tables.names import column_key, words_of
from tfrecords_builder.catalogue.tables.position_columns import (
    Pair,
    axes_among,
    partner_of,
    position_pairs,
    read_axis,
)
from tfrecords_builder.util.errors import InputError

ROLES = ("id", "ra", "dec", "glon", "glat", "size", "label", "split", "file", "x", "y")
# The names for a role in order of preference, as `column_key` writes them.
# Equatorial positions and sizes have modules of their own.
_USUAL_NAMES = {
    "id": """id objectid sourcename name objectname componentname componentid sourceid objid rgzid
        galaxyid iauname designation uuid object simbadname sdss islandname islandid source""",
    "glon": "glon gallon galacticlongitude lii l",
    "glat": "glat gallat galacticlatitude bii b",
    "label": "label frlabel frclass frtype class morphology morph classification fr type",
    "split": "split subset partition",
    "file": "file filename filepath path image imagefile imagepath fitsfile fits",
}
_COMPONENT_SHAPES = {"POINT", "GAUSSIAN", "SHAPELET", ""}


def recognise(names: Iterable[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Map roles to those of `names` that play them: the `chosen` name, or else a usual one."""
    names = list(names)
    by_key = {column_key(name): name for name in reversed(names)}
    roles = {}
    for role in ROLES:
        usual = _USUAL_NAMES.get(role, "").split()
        wanted = [column_key(chosen[role])] if role in chosen else usual
        if chosen.get(role) and chosen[role] in names:
            roles[role] = chosen[role]
        elif found := [by_key[key] for key in wanted if key and key in by_key]:
            roles[role] = found[0]
    usual_position = _usual_position(names, roles.get("ra", roles.get("dec")))
    return roles | {role: name for role, name in usual_position.items() if role not in chosen}


def _usual_position(names: list[str], chosen_name: str | None) -> dict[str, str]:
    """The likeliest `ra` and `dec`, or the partner of the chosen one, or one that lacks its own."""
    axes = axes_among(names)
    chosen_axis = read_axis(chosen_name or "")
    if chosen_axis and (partner := partner_of(chosen_axis, axes)):
        return {partner.role: partner.name}
    if pairs := position_pairs(names):
        return {axis.role: axis.name for axis in pairs[0]}
    lone = [axis for axis in axes if not axis.owner]
    return {axis.role: axis.name for axis in (lone if chosen_name else lone[:1])}


def has_position(roles: Mapping[str, str]) -> bool:
    """Whether these roles give a place on the sky."""
    return {"ra", "dec"} <= roles.keys() or {"glon", "glat"} <= roles.keys()


def find_roles(table: Table, chosen: Mapping[str, str]) -> dict[str, str]:
    """Like `recognise`, with the cells to settle what the names leave open.

    Raises:
        InputError: A chosen role or column does not exist, or two columns could play one role.
    """
    names = table.colnames
    roles = recognise(names, chosen)
    for role, name in chosen.items():
        if role not in ROLES:
            raise InputError(
                f"`columns={{{role!r}: {name!r}}}`: the role must be one of {', '.join(ROLES)}"
            )
        if name and role not in roles:
            raise InputError(f"no column {name!r}; its columns are {', '.join(names)}")
    for role in roles.keys() - chosen.keys() - {"ra", "dec"}:
        alike = [name for name in names if name.casefold() == roles[role].casefold()]
        if len(alike) > 1:
            raise _ambiguous(role, alike)
    if not chosen.keys() & {"ra", "dec"} and (pairs := position_pairs(names)):
        roles |= {axis.role: axis.name for axis in _own_position(table, pairs)}
    if "id" not in roles | dict(chosen) and (naming := _naming_column(table, roles)):
        roles["id"] = naming
    if "label" in roles.keys() - chosen.keys() and _is_sky_model(table, roles["label"]):
        del roles["label"]
    return roles


def _own_position(table: Table, pairs: list[Pair]) -> Pair:
    """Of positions that are named equally well, the source's own is the one without gaps."""
    best = pairs[0]
    rivals = [best] + [pair for pair in pairs[1:] if _are_rivals(pair, best)]
    if len(rivals) == 1:
        return best
    gaps = [cells.present(table[pair.ra.name]).count("") for pair in rivals]
    fullest = [pair for pair, count in zip(rivals, gaps, strict=True) if count == min(gaps)]
    if {"Source_Name", "Total_flux", "RA"} <= set(table.colnames):  # LoTSS: `ra` is the host's.
        fullest = [pair for pair in rivals if pair.ra.name == "RA"] or fullest
    if len(fullest) > 1:
        raise _ambiguous("ra", [pair.ra.name for pair in fullest])
    return fullest[0]


def _are_rivals(one: Pair, other: Pair) -> bool:
    """Whether these are two positions, rather than one position in two notations."""
    differ_in_case = one.ra.name.casefold() == other.ra.name.casefold()
    return one.rank == other.rank and (differ_in_case or one.ra.owner != other.ra.owner)


def _ambiguous(role: str, names: list[str]) -> InputError:
    return InputError(
        f"{' and '.join(map(repr, names))} could each be the {role}; "
        f"remove one, or pass `columns={{{role!r}: NAME}}`"
    )


def _naming_column(table: Table, roles: Mapping[str, str]) -> str | None:
    """A column such as G4Jy_name, if it names each row differently and no file names the rows."""
    for name in table.colnames:
        if words_of(name)[-1:] == ["name"] and table[name].ndim == 1 and "file" not in roles:
            values = cells.present(table[name])
            if all(values) and len(set(values)) == len(values):
                return name
    return None


def _is_sky_model(table: Table, label: str) -> bool:
    """A sky model's Type is the shape that was fitted, which is no class of galaxy."""
    return column_key(label) == "type" and set(cells.texts(table[label])) <= _COMPONENT_SHAPES


def is_aegean(names: Iterable[str]) -> bool:
    """Whether these are the columns of the source finder Aegean."""
    return {"island", "source", "a", "b", "pa"} <= set(map(column_key, names))


def is_pybdsf(names: Iterable[str]) -> bool:
    """Whether these are the columns of the source finder PyBDSF."""
    return {"islid", "maj", "min"} <= set(map(column_key, names))


def holds_predictions(names: list[str], roles: Mapping[str, str]) -> bool:
    """Whether the labels are a model's: a `class` beside its probabilities, as we write it."""
    has_probabilities = any(name.startswith("p_") for name in names)
    return has_probabilities and roles.get("label") == "class"
