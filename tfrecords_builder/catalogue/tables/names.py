"""Reads the words and the unit in a column's name."""

import re

from astropy.table import Column

# Each unit that a position or a size may have, and the spellings that catalogues give it.
_UNIT_SPELLINGS = {
    "deg": "dd deg degs degree degrees \N{DEGREE SIGN} dms ddmmss",
    "hourangle": "h hh hr hrs hour hours hourangle hms hhmmss",
    "rad": "rad radian radians",
    "arcmin": "arcmin arcmins arcminute arcminutes amin ' \N{PRIME} \u2019",
    "arcsec": "arcsec arcsecs arcsecond arcseconds asec \" '' \N{DOUBLE PRIME} \u201d",
    "mas": "mas",
    "kpc": "kpc",
    "Mpc": "mpc",
    "pc": "pc",
    "pix": "pix px pixel pixels",
    "byte": "byte bytes kb mb",
}
_UNITS = {text: unit for unit, texts in _UNIT_SPELLINGS.items() for text in texts.split()}
_BRACKETED = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_WORD_BOUNDARY = re.compile(r"[\W_]+|(?<=[a-z])(?=[A-Z])")


def unit_named(text: str) -> str:
    """Astropy's name for the unit that `text` spells, or "" if it is none of those above.

    >>> unit_named("[Degrees]"), unit_named('"h:m:s"'), unit_named("'")
    ('deg', 'hourangle', 'arcmin')
    """
    text = re.sub(r"[\s:.()\[\]]", "", text).casefold()
    return _UNITS.get(text) or _UNITS.get(text.strip("\"'"), "")


def words_of(name: str) -> list[str]:
    """A name's words in lower case, without its bracketed unit.

    >>> words_of("hostRA (J2000) [deg]")
    ['host', 'ra', 'j2000']
    """
    bare = _BRACKETED.sub(lambda found: " " if unit_named(found[1]) else found[0], name)
    return [word.casefold() for word in _WORD_BOUNDARY.split(bare) if word]


def column_key(name: str) -> str:
    """A name without its letter case, punctuation and bracketed unit."""
    return "".join(words_of(name))


def name_without_unit(name: str) -> str:
    """Like `column_key`, and also without a unit that is the name's last word."""
    words = words_of(name)
    return "".join(words[:-1] if words[1:] and unit_named(words[-1]) else words)


def unit_in_name(name: str) -> str:
    """The unit that a name gives in brackets or as its last word, or ""."""
    for text in [*_BRACKETED.findall(name), *words_of(name)[1:][-1:]]:
        if unit := unit_named(text):
            return unit
    return ""


def stated_unit(column: Column) -> str:
    """The column's unit, or else the one in its name, or ""."""
    text = str(column.unit or "").strip("- ")
    return unit_named(text) or text or unit_in_name(column.name)
