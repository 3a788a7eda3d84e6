"""Reads the pickled batches in which FR-DEEP and MiraBest are published, running no code."""

import hashlib
import io
import pickle
import re
import tarfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
from astropy.table import Table
from PIL import Image

from tfrecords_builder.catalogue.catalogue import Catalogue, from_table
from tfrecords_builder.util import limits
from tfrecords_builder.util.atomic import staged
from tfrecords_builder.util.cache import cache_folder
from tfrecords_builder.util.errors import InputError

ARCHIVE_SUFFIXES = (".tar.gz", ".tgz", ".tar")

_META = "batches.meta"
_BATCH = re.compile(r"(data|train|test)_batch(_\d+)?")
_MIRABEST_NAME = re.compile(r"([123])\d\d_(\d+\.\d+)([-+]\d+\.\d+)_[\d.]+_(\d+\.\d+)")
_MIRABEST_CLASSES = {"1": "FRI", "2": "FRII", "3": "hybrid"}


class _Dtype:
    """Stands in for `numpy.dtype`, whose pickled state can make an array hold raw pointers."""

    def __init__(self, code: str, *_: object) -> None:
        if not re.fullmatch(r"[uifUS]\d{1,4}", code):
            raise InputError(f"it holds an array of {code!r}; only numbers and text are allowed")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = self.dtype.newbyteorder(state[1])


class _Array:
    """Stands in for `numpy.ndarray`, and can be no larger than the bytes that the pickle holds."""

    def __init__(self, *_: object) -> None:
        self.values = np.empty(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, kind, fortran, data = state
        self.values = np.frombuffer(data, kind.dtype).reshape(shape, order="F" if fortran else "C")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return self.values

    def __iter__(self) -> Any:
        return iter(self.values)


def _scalar(kind: _Dtype, data: bytes) -> Any:
    return np.frombuffer(data, kind.dtype)[0].item()


class _PlainUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        stand_ins = {"dtype": _Dtype, "ndarray": _Array, "_reconstruct": _Array, "scalar": _scalar}
        if module.partition(".")[0] != "numpy" or name not in stand_ins:
            raise InputError(f"it asks to run {module}.{name}; only arrays and plain values may")
        return stand_ins[name]


def from_batches(path: Path) -> Catalogue:
    """Unpack an archive's images into the cache, and list them with their labels and split."""
    with path.open("rb") as file:
        folder = cache_folder("batches", hashlib.file_digest(file, "sha256").hexdigest()[:32])
    try:
        batches = _unpickle_members(path)
        if _META not in batches or len(batches) < 2:
            raise InputError(f"it has no {_META} beside batches; unpack other archives first")
        classes = list(batches.pop(_META)["label_names"])
        rows = []
        for batch, content in sorted(batches.items()):
            split = "test" if batch.startswith("test") else "train"
            entries = zip(content["filenames"], content["labels"], content["data"], strict=True)
            for number, (name, label, pixels) in enumerate(entries):
                file_name = f"{batch}-{number}.png"
                _save_image(np.asarray(pixels), folder / file_name)
                rows.append(_describe(name, classes[label]) | {"split": split, "file": file_name})
    except InputError:
        raise
    except (tarfile.TarError, pickle.PickleError, zlib.error, EOFError) as error:
        raise InputError(f"it is damaged ({error})") from None
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"its batches are not FR-DEEP's or MiraBest's kind ({error!r})") from None
    return from_table(Table(rows), folder, {}, "deg")


def _unpickle_members(path: Path) -> dict[str, Any]:
    found, total = {}, 0
    with tarfile.open(path) as archive:
        for count, member in enumerate(archive, 1):
            total += member.size
            limits.enforce(count, limits.ARCHIVE_MEMBERS, "it has {} or more files")
            limits.enforce(total, limits.ARCHIVE_BYTES, "it unpacks to {} bytes or more")
            name = PurePosixPath(member.name).name
            wanted = member.isfile() and (name == _META or _BATCH.fullmatch(name))
            if wanted and (content := archive.extractfile(member)):
                found[name] = _PlainUnpickler(io.BytesIO(content.read())).load()
    return found


def _save_image(pixels: np.ndarray, path: Path) -> None:
    if not path.exists():
        side = round(pixels.size**0.5)
        with staged(path) as temporary:
            # The batches are in FITS row order, and a PNG starts at the top.
            Image.fromarray(pixels.reshape(side, side)[::-1]).save(temporary)


def _describe(file_name: str, label: str) -> dict[str, Any]:
    name = PurePosixPath(file_name).stem
    if found := _MIRABEST_NAME.fullmatch(name):
        ra, dec, size = map(float, found.groups()[1:])
        label = _MIRABEST_CLASSES[found[1]]
        return {"id": name, "label": label, "ra": ra, "dec": dec, "size [arcsec]": size}
    return {"id": re.sub(r"_II?$", "", name), "label": label}
