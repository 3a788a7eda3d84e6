"""Imports TensorFlow for a command: quickly, and with nothing on the terminal."""

import atexit
import gc
import logging
import os
import sys
from pathlib import Path


def load_tensorflow() -> None:
    """Some of its start-up notes ignore every log setting, so the terminal is shut meanwhile."""
    if "tensorflow" in sys.modules:
        return
    # Its objects live as long as the process, so the collector need never visit them.
    gc.disable()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    sys.stderr.flush()
    terminal = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            import keras  # noqa: F401
            import tensorflow as tf

            tf.config.list_physical_devices()
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)
        gc.freeze()
        gc.enable()
    atexit.register(gc.freeze)
    tf.get_logger().setLevel(logging.ERROR)
