"""Finds the files that hold one piece of sky in several bands, by their names."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from tfrecords_builder.cutouts.formats.band_names import BAND_WORD, BANDS, COLOUR_BANDS, are_optical

_FITS_NAME = re.compile(r"\.(fits?|fts|fz)\b", re.I)
_LETTERING = "af"  # Beside these, g and i are the seventh and the ninth of a series.


class Siblings(NamedTuple):
    """One image's file for each band, and where it would lie without a band in its path."""

    files: dict[str, Path]
    plain_path: Path

    @property
    def chief(self) -> Path:
        """The file that stands for them all."""
        return self.files.get("r") or next(iter(self.files.values()))


def siblings_of(path: Path) -> Siblings | None:
    """The other bands beside a FITS file, such as `a_g.fits` or `g/a.fits`, if there are any."""
    for spelt, plain_path in _readings(path):
        if not (spelt["g"].is_file() or spelt["z"].is_file()):  # This settles most names.
            continue
        files = {letter: file for letter, file in spelt.items() if file.is_file()}
        in_folders = spelt["g"].parent != spelt["r"].parent  # Two such may name classes.
        is_enough = files.keys() >= set(COLOUR_BANDS) if in_folders else are_optical(files)
        if is_enough and files.keys().isdisjoint(_LETTERING):
            return Siblings(files, plain_path)
    return None


def _readings(path: Path) -> Iterator[tuple[dict[str, Path], Path]]:
    """For each word that may be a band, the path with each letter in its place, and with none."""
    name, folder = path.name, path.parent
    if not _FITS_NAME.search(name):
        return
    letters, words = BANDS + _LETTERING, list(BAND_WORD.finditer(name))
    for word in reversed(words):
        yield {each: folder / _respelt(word, each) for each in letters}, folder / _without(word)
    if len(above := list(BAND_WORD.finditer(folder.name))) == 1:
        same = next((word for word in words if word[1].lower() == above[0][1].lower()), None)
        spelt = {
            each: folder.with_name(_respelt(above[0], each))
            / (_respelt(same, each) if same else name)
            for each in letters
        }
        yield spelt, folder.parent / (_without(same) if same else name)


def _respelt(word: re.Match[str], letter: str) -> str:
    start, end = word.span(1)
    return (
        word.string[:start] + (letter.upper() if word[1].isupper() else letter) + word.string[end:]
    )


def _without(word: re.Match[str]) -> str:
    """The name less this word and one separator. If the word is all of its stem, it stays."""
    before, after = word.string[: word.start()], word.string[word.end() :]
    if before:
        return before[:-1] + after
    return word.string if _FITS_NAME.match(after) else after[1:]


def one_for_each_image(files: Iterable[Path]) -> list[Path]:
    """The files in their order, with one in place of all the bands of an image."""
    kept: list[Path] = []
    seen: set[Path] = set()
    for file in files:
        if file in seen:
            continue
        siblings = siblings_of(file)
        seen.update(siblings.files.values() if siblings else ())
        kept.append(siblings.chief if siblings else file)
    return kept


def plain_path(file: Path) -> Path:
    """The path by which to name an image: if it is one of several bands, without the band."""
    siblings = siblings_of(file)
    return siblings.plain_path if siblings else file


def with_siblings(files: Iterable[Path]) -> set[Path]:
    """The files, and the other bands that would be read with them."""
    named = set(files)
    return named.union(*(each.files.values() for each in map(siblings_of, named) if each))
