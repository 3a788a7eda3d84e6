"""The `radgalkeras` command. Nothing heavy is imported until a command runs."""

from radgalkeras.cli.commands import main

__all__ = ["main"]
