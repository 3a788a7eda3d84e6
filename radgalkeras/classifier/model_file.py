"""Finds, checks and opens the files of classifiers."""

import json
import zipfile
from os import PathLike
from pathlib import Path
from typing import Any

from tfrecords_builder.util.atomic import refuse_existing
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArg

SHIPPED = Path(__file__).parents[1] / "saved_models"


def shipped_names() -> list[str]:
    return sorted(path.stem for path in SHIPPED.glob("*.keras"))


def find_model(model: PathArg) -> Path:
    """The file of this name if there is one, or else the shipped model."""
    if Path(model).is_file():
        return Path(model)
    if (name := str(model).casefold()) in shipped_names():
        return SHIPPED / f"{name}.keras"
    raise InputError(
        f"there is no model file {model}; make one with `train`, or name a shipped model: "
        + ", ".join(shipped_names())
    )


def model_name(model: object) -> str:
    """What a table calls a model that was given as a file, as a name, or as a classifier."""
    return Path(model).stem if isinstance(model, str | PathLike) else "in memory"


def check_model_path(path: PathArg, overwrite: bool) -> Path:
    if Path(path).suffix != ".keras":
        raise InputError(f"a model's file name must end in .keras, and {path} does not")
    refuse_existing(Path(path), overwrite)
    return Path(path)


def read_model(model: PathArg, class_name: str) -> Any:
    import keras  # Finding a model needs no TensorFlow.

    path = find_model(model)
    try:
        with zipfile.ZipFile(path) as archive:
            if json.loads(archive.read("config.json"))["class_name"] != class_name:
                raise InputError("it is a plain Keras model; wrap it with Classifier.wrap first")
            if archive.testzip():
                raise zipfile.BadZipFile
        return keras.saving.load_model(path, compile=False, safe_mode=True)
    except zipfile.BadZipFile, KeyError, json.JSONDecodeError:
        raise InputError(f"{path} is damaged, or is not a .keras model") from None
    except (ValueError, TypeError) as error:
        cause: BaseException = error
        while cause.__context__:  # Keras wraps the cause in a dump of the whole config.
            cause = cause.__context__
        raise InputError(f"cannot load {path}: {str(cause)[:400]}") from None
