"""Keeps the terminal to progress, results and plain errors."""

import logging
import signal
from typing import Any

import click

from radgalkeras.cli.wording import in_command_words
from tfrecords_builder.util.errors import InputError

_STOPPED = (
    "stopped; earlier results are untouched. "
    "The same command resumes train, predict, catalogue, reproduce and downloads"
)


class _Messages(logging.Handler):
    def __init__(self, commands: Commands) -> None:
        super().__init__()
        self._commands = commands

    def emit(self, record: logging.LogRecord) -> None:
        from tfrecords_builder.util.progress import console  # So that lines appear above a bar.

        is_warning = record.levelno >= logging.WARNING
        console.print(
            self._commands.worded(record.getMessage()), style="yellow" if is_warning else None
        )


def printable(text: str) -> str:
    """Text from users' files must not carry escape sequences to the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else "?" for char in text)


class Commands(click.Group):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._messages = _Messages(self)

    def worded(self, message: str) -> str:
        return printable(in_command_words(message, self))

    def invoke(self, ctx: click.Context) -> Any:
        for package in ("radgalkeras", "tfrecords_builder"):
            logger = logging.getLogger(package)
            logger.addHandler(self._messages)
            logger.setLevel(logging.INFO)
            logger.propagate = False
        # A batch system stops a job with SIGTERM, which would skip all cleaning up.
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            raise click.ClickException(_STOPPED) from None
        except InputError as error:
            raise click.ClickException(self.worded(str(error))) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(printable(f"{where}{error.strerror or error}")) from None
        finally:
            signal.signal(signal.SIGTERM, before)
