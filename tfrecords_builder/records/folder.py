"""Which files in a folder belong to its records, and which are the user's own."""

import zipfile
from pathlib import Path

import numpy as np
from PIL import Image

from tfrecords_builder.records.manifest import ARRAYS, INDEX, MANIFEST, SHEET, Manifest
from tfrecords_builder.records.split import SPLITS
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.result_folder import ResultFolder


def records_folder(path: Path, with_arrays: bool = False) -> ResultFolder:
    """The folder that new records are to be written into."""
    names = (MANIFEST, INDEX, ARRAYS) if with_arrays else (MANIFEST, INDEX)
    return ResultFolder(path, names, _list_files)


def _list_files(folder: Path) -> list[str]:
    try:
        manifest = Manifest.read(folder)
    except InputError:
        return []
    names = [MANIFEST, INDEX, *manifest.shards]
    if _holds_arrays_of(manifest, folder / ARRAYS):
        names.append(ARRAYS)
    if _is_sheet_of(manifest, folder / SHEET):
        names.append(SHEET)
    return names


def _holds_arrays_of(manifest: Manifest, path: Path) -> bool:
    try:
        with path.open("rb") as file:
            arrays = np.lib.npyio.NpzFile(file)
            if set(arrays) != {f"{axis}_{split}" for axis in "xy" for split in SPLITS}:
                return False
            counts = {split: arrays[f"y_{split}"].sum(axis=0).tolist() for split in SPLITS}
    except OSError, ValueError, zipfile.BadZipFile:
        return False
    return all(counts[split] == list(manifest.counts[split].values()) for split in SPLITS)


def _is_sheet_of(manifest: Manifest, path: Path) -> bool:
    try:
        with Image.open(path) as picture:
            software = picture.info.get("Software", "")
    except OSError:
        return False
    # The sheets of format 1 had no mark of our own.
    return software == "radgalkeras" or (manifest.format_version == 1 and "Matplotlib" in software)
