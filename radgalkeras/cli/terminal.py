"""Keeps the terminal to progress, results and plain errors."""

import logging
import signal
from typing import Any

import click

from tfrecords_builder.errors import InputError

_STOPPED = (
    "stopped; earlier results are untouched. "
    "The same command resumes train, predict, reproduce and downloads"
)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tfrecords_builder.progress import console  # So that lines appear above a bar.

        is_warning = record.levelno >= logging.WARNING
        console.print(printable(record.getMessage()), style="yellow" if is_warning else None)


_MESSAGES = _Messages()


def printable(text: str) -> str:
    """Text from users' files must not carry escape sequences to the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else "?" for char in text)


class Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        for package in ("radgalkeras", "tfrecords_builder"):
            logger = logging.getLogger(package)
            logger.addHandler(_MESSAGES)
            logger.setLevel(logging.INFO)
            logger.propagate = False
        # A batch system stops a job with SIGTERM, which would skip all cleaning up.
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            raise click.ClickException(_STOPPED) from None
        except InputError as error:
            raise click.ClickException(printable(str(error))) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(printable(f"{where}{error.strerror or error}")) from None
        finally:
            signal.signal(signal.SIGTERM, before)
