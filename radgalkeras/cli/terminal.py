"""Keeps the terminal to progress, results and plain errors."""

import logging
import os
import sys
from pathlib import Path
from typing import Any

import click

from tfrecords_builder.errors import InputError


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
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(printable(str(error))) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(printable(f"{where}{error.strerror or error}")) from None


def load_tensorflow() -> None:
    """Import TensorFlow without its start-up notes, some of which ignore every log setting."""
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    sys.stderr.flush()
    terminal = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            import tensorflow as tf

            tf.config.list_physical_devices()
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)
    tf.get_logger().setLevel(logging.ERROR)
