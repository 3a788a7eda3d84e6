"""Puts the library's messages in the command line's words.

The library names a function or an argument in backticks, as Python spells it. Anything else in
backticks, which may be a user's own text, is left as it is.
"""

import re
from collections.abc import Iterator

import click

_MENTION = re.compile(r"`(\w+)(?:=([^`]+))?`")
_ONE_ENTRY = re.compile(r"\{'(\w+)': (.+)\}")


def in_command_words(message: str, commands: click.Group) -> str:
    """For example, `ra_unit='deg'` becomes --ra-unit deg, and `overwrite=True` --overwrite."""
    spellings = dict(_spellings(commands))

    def translate(mention: re.Match[str]) -> str:
        name, value = mention.groups()
        if name not in spellings:
            return mention[0]
        if value in (None, "True"):
            return spellings[name]
        value = _ONE_ENTRY.sub(r"\1=\2", value).replace("'", "")
        return f"{spellings[name]} {value}"

    return _MENTION.sub(translate, message)


def _spellings(group: click.Group) -> Iterator[tuple[str | None, str]]:
    """The Python name of each command and option, and what the command line calls it."""
    for name, command in group.commands.items():
        yield name.replace("-", "_"), name
        for parameter in command.params:
            if isinstance(parameter, click.Option):
                yield parameter.name, parameter.opts[0]
        if isinstance(command, click.Group):
            yield from _spellings(command)
