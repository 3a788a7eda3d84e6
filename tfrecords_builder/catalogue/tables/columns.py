"""The usual names of a catalogue's columns."""

import re
from collections.abc import Iterable, Mapping

from tfrecords_builder.util.errors import InputError

# For each role, the names in order of preference, as `column_key` writes them.
_USUAL_NAMES = {
    "id": """id objectid sourcename name objectname componentname componentid sourceid objid
        galaxyid iauname designation uuid object simbadname sdss islandname islandid source""",
    "ra": """ra raj2000 radeg radegrees radegj2000 raj2000deg radegcont raicrs ra2000 rahours rahr
        rah rahms rahmscont rightascension alphaj2000""",
    "dec": """dec decj2000 dej2000 decdeg decdegrees dedeg decdegj2000 decj2000deg dej2000deg
        decdegcont deicrs decicrs dec2000 de2000 ded de decdms decdmscont declination decl
        deltaj2000""",
    "glon": "glon gallon galacticlongitude lii l",
    "glat": "glat gallat galacticlatitude bii b",
    "size": """size sizearcsec las angularsize lgzsize compositesize lmdecsize majaxis majoraxis
        maj major""",
    "label": "label frlabel frclass frtype class morphology morph classification fr type",
    "split": "split subset partition",
    "file": "file filename filepath path image imagefile imagepath fitsfile fits",
}
ROLES = tuple(_USUAL_NAMES)
_BRACKETED_UNIT = re.compile(
    r"\s*[(\[]\s*(deg\w*|h|hr|hours?|h:?m:?s|d:?m:?s|arc\w+)\s*[)\]]", re.I
)


def column_key(name: str) -> str:
    """A name without its letter case, punctuation and bracketed unit.

    >>> column_key("RA (J2000) [deg]")
    'raj2000'
    """
    return re.sub(r"[\W_]", "", _BRACKETED_UNIT.sub("", name)).casefold()


def bracketed_unit(name: str) -> str:
    found = _BRACKETED_UNIT.search(name)
    return found[1] if found else ""


def recognise(names: Iterable[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Map roles to those of `names` that play them: the `chosen` name, or else a usual one."""
    names = list(names)
    by_key = {column_key(name): name for name in reversed(names)}
    roles = {}
    for role, usual in _USUAL_NAMES.items():
        wanted = [column_key(chosen[role])] if role in chosen else usual.split()
        if chosen.get(role) in names:
            roles[role] = chosen[role]
        elif found := [by_key[key] for key in wanted if key and key in by_key]:
            roles[role] = found[0]
    if "size" not in roles and "size" not in chosen and is_aegean(by_key):
        roles["size"] = by_key["a"]
    return roles


def find_roles(names: list[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """Like `recognise`, but a chosen column must exist, unless its name is empty."""
    roles = recognise(names, chosen)
    for role, name in chosen.items():
        if role not in ROLES:
            raise InputError(
                f"`columns={{{role!r}: {name!r}}}`: the role must be one of {', '.join(ROLES)}"
            )
        if name and role not in roles:
            raise InputError(f"no column {name!r}; its columns are {', '.join(names)}")
    for role in roles.keys() - chosen.keys():
        alike = [name for name in names if name.casefold() == roles[role].casefold()]
        if len(alike) > 1:
            raise InputError(
                f"{' and '.join(map(repr, alike))} could each be the {role}; "
                f"remove one, or pass `columns={{{role!r}: NAME}}`"
            )
    return roles


def is_aegean(keys: Iterable[str]) -> bool:
    return {"island", "source", "a", "b", "pa"} <= set(keys)


def is_pybdsf(keys: Iterable[str]) -> bool:
    return {"islid", "maj", "min"} <= set(keys)
