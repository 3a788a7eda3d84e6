"""Lists and opens the arrays in a .npy, .npz or HDF5 file. Nothing is ever unpickled."""

import hashlib
import math
import shutil
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, Any, Literal, NamedTuple

import numpy as np

from tfrecords_builder.cutouts.formats.raw_array import RawArray
from tfrecords_builder.util import limits
from tfrecords_builder.util.atomic import staged
from tfrecords_builder.util.cache import cache_folder
from tfrecords_builder.util.errors import UnusableImage

ARRAY_SUFFIXES = (".npy", ".npz", ".h5", ".hdf5", ".hdf")
UNPACKED_BYTES = 200_000_000_000
_HELD_BYTES = 256_000_000  # The most of an array that is in memory at once.
_READ_IN_PLACE_BYTES = 4_000_000  # Compressed data that is quick enough to decode for each image.
_ZIP_ENTRY = struct.Struct("<26xHH")  # A member's header ends in the lengths of two fields.


class ArrayInfo(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


def is_array_file(path: Path) -> bool:
    return path.suffix.lower() in ARRAY_SUFFIXES


def list_arrays(path: Path) -> dict[str, ArrayInfo]:
    """The shape and type of each array in a file, by name. The one in a .npy file is named "".

    Raises:
        UnusableImage: The file is damaged, or is not what its suffix says.
    """
    with reading_arrays():
        if path.suffix.lower() == ".npy":
            with path.open("rb") as file:
                return {"": _read_npy_header(file)[0]}
        if path.suffix.lower() == ".npz":
            with zipfile.ZipFile(path) as archive:
                names = [name for name in archive.namelist() if name.endswith(".npy")]
                limits.enforce(len(names), limits.ARCHIVE_MEMBERS, "{} arrays", UnusableImage)
                return {name[:-4]: _member_info(archive, name) for name in names}
        with _hdf5(path) as file:
            return {name: ArrayInfo(each.shape, each.dtype) for name, each in _datasets(file)}


def read_array(path: Path, name: str) -> np.ndarray:
    """The whole of a small array, such as the labels. Text in an HDF5 file comes as `str`.

    Raises:
        UnusableImage: The array is too large, holds Python objects, or is damaged.
    """
    with reading_arrays(), ExitStack() as opened:
        array = open_array(path, name, opened)
        size = ArrayInfo(array.shape, array.dtype).nbytes
        limits.enforce(size, _HELD_BYTES, "an array of {} bytes", UnusableImage)
        if not isinstance(array, RawArray | np.ndarray) and array.dtype.kind in "OS":
            return np.array(array.asstr()[()], str)
        return np.asarray(array[(slice(None),) * len(array.shape)])


def open_array(path: Path, name: str, opened: ExitStack) -> Any:
    """An array that is read only where it is indexed, for as long as `opened` is open.

    One that is compressed as a whole, or across its images, is first unpacked into the cache.
    Otherwise each image would cost the decoding of many.
    """
    if path.suffix.lower() == ".npy":
        return _open_npy(path, 0, opened)
    if path.suffix.lower() == ".npz":
        return _open_member(path, f"{name}.npy", opened)
    dataset = opened.enter_context(_hdf5(path))[name]
    if dataset.chunks is None or dataset.dtype.kind not in "biuf":
        return dataset
    chunk = ArrayInfo(dataset.chunks, dataset.dtype)
    limits.enforce(chunk.nbytes, _HELD_BYTES, "compressed in chunks of {} bytes", UnusableImage)
    if dataset.ndim < 3 or dataset.chunks[0] == 1 or dataset.nbytes <= _READ_IN_PLACE_BYTES:
        return dataset
    copy = _unpacked(path, name, dataset.nbytes, lambda file: _copy_dataset(dataset, file))
    return _open_npy(copy, 0, opened)


@contextmanager
def reading_arrays() -> Iterator[None]:
    """Report a damaged file as an `UnusableImage`."""
    try:
        yield
    except UnusableImage:
        raise
    except (ValueError, LookupError, EOFError, OSError, zipfile.BadZipFile, zlib.error) as error:
        if getattr(error, "errno", None):  # The system's own error, such as a full disk.
            raise
        raise UnusableImage(f"damaged file of arrays ({error})") from None


def _read_npy_header(file: IO[bytes]) -> tuple[ArrayInfo, Literal["C", "F"]]:
    if np.lib.format.read_magic(file) == (1, 0):
        shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(file)
    else:
        shape, is_fortran, dtype = np.lib.format.read_array_header_2_0(file)
    return ArrayInfo(shape, dtype), "F" if is_fortran else "C"


def _open_npy(path: Path, offset: int, opened: ExitStack) -> RawArray:
    with path.open("rb") as file:
        file.seek(offset)
        info, order = _read_npy_header(file)
        start = file.tell()
    _refuse_objects(info)
    return opened.enter_context(closing(RawArray(path, start, *info, order)))


def _refuse_objects(info: ArrayInfo) -> None:
    if info.dtype.hasobject:
        raise UnusableImage("it holds pickled Python objects; save plain numbers or text instead")


def _member_info(archive: zipfile.ZipFile, name: str) -> ArrayInfo:
    with archive.open(name) as member:
        return _read_npy_header(member)[0]


def _open_member(path: Path, name: str, opened: ExitStack) -> RawArray | np.ndarray:
    with path.open("rb") as file, zipfile.ZipFile(file) as archive:
        entry = archive.getinfo(name)
        if entry.compress_type == zipfile.ZIP_STORED:
            file.seek(entry.header_offset)
            fields = sum(_ZIP_ENTRY.unpack(file.read(_ZIP_ENTRY.size)))
            return _open_npy(path, file.tell() + fields, opened)
        info = _member_info(archive, name)
        _refuse_objects(info)
        with archive.open(name) as member:
            if info.nbytes <= _READ_IN_PLACE_BYTES and len(info.shape) < 3:
                return np.lib.format.read_array(member, allow_pickle=False)
            copy = _unpacked(path, name, entry.file_size, lambda to: shutil.copyfileobj(member, to))
    return _open_npy(copy, 0, opened)


def _hdf5(path: Path) -> Any:
    import h5py  # Slow to import.

    return h5py.File(path, "r")


def _datasets(file: Any) -> list[tuple[str, Any]]:
    """The arrays that the file itself holds, leaving out any that point to other files."""
    import h5py

    found: list[tuple[str, Any]] = []
    file.visititems(lambda name, item: found.append((name, item)))
    return [
        (name, item)
        for name, item in found
        if isinstance(item, h5py.Dataset) and item.shape is not None
        if not (item.external or item.is_virtual)
    ]


def _copy_dataset(dataset: Any, file: IO[bytes]) -> None:
    header = {"descr": dataset.dtype.str, "fortran_order": False, "shape": dataset.shape}
    np.lib.format.write_array_header_1_0(file, header)
    image_bytes = dataset.nbytes // len(dataset)
    limits.enforce(image_bytes, _HELD_BYTES, "each image has {} bytes", UnusableImage)
    step = min(dataset.chunks[0], _HELD_BYTES // image_bytes)
    for start in range(0, len(dataset), step):
        file.write(dataset[start : start + step])


def _unpacked(path: Path, name: str, size: int, write: Callable[[IO[bytes]], None]) -> Path:
    """The cache's .npy copy of an array, which `write` makes if this file has none yet."""
    limits.enforce(size, UNPACKED_BYTES, "it unpacks to {} bytes", UnusableImage)
    state = path.stat()
    array_key = hashlib.sha256(repr((path.resolve(), name)).encode()).hexdigest()[:32]
    folder = cache_folder("arrays", array_key)
    copy = folder / f"{state.st_size}-{state.st_mtime_ns}.npy"
    if not copy.exists():
        from filelock import FileLock  # Slow to import.

        with FileLock(folder / "lock"):
            if not copy.exists():  # Another worker may have made it meanwhile.
                for outdated in folder.glob("*.npy"):
                    outdated.unlink()
                with staged(copy) as temporary, temporary.open("wb") as file:
                    write(file)
    return copy
