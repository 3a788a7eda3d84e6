"""Imports TensorFlow for a command: quickly, and with nothing on the terminal."""

import atexit
import gc
import logging
import os
import sys
from pathlib import Path
from typing import Any

# Neither Keras nor TensorFlow requires these, but they import them for plots, audio and wrappers.
_EXTRAS = ("IPython", "jax", "matplotlib", "pandas", "scipy.signal", "sklearn")


def load_tensorflow(lean: bool = False) -> None:
    """Some of its start-up notes ignore every log setting, so the terminal is shut meanwhile.

    Args:
        lean: Hide the optional packages from it, which saves a quarter of the time. Keras then
            does without them for good, so this is only for a process that runs nothing else.
    """
    if "tensorflow" in sys.modules:
        return
    # Its objects live as long as the process, so the collector need never visit them.
    gc.disable()
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ["KERAS_BACKEND"] = "tensorflow"
    hidden: dict[str, Any] = {name: None for name in _EXTRAS if lean and name not in sys.modules}
    sys.modules.update(hidden)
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
        for name in hidden:
            del sys.modules[name]
        gc.freeze()
        gc.enable()
    atexit.register(gc.freeze)
    tf.get_logger().setLevel(logging.ERROR)
