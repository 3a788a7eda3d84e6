"""New records of the same sources, with other pixels."""

import dataclasses
from collections.abc import Iterable
from itertools import batched
from pathlib import Path

import numpy as np

from tfrecords_builder.imaging.cutout import Cutout
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.records.example import encode_example
from tfrecords_builder.records.folder import records_folder
from tfrecords_builder.records.manifest import FORMAT_VERSION
from tfrecords_builder.records.reader import Records, load_records
from tfrecords_builder.records.split import count_sources
from tfrecords_builder.records.spool import spool_file
from tfrecords_builder.records.writer import write_shards
from tfrecords_builder.util.parallel import CHUNK
from tfrecords_builder.util.paths import PathArg


def derive_records(
    records: Records,
    images: Iterable[tuple[np.ndarray, float] | None],
    out: PathArg,
    *,
    side: int,
    pixel_scale: float,
    beam: float,
    field: int | None = None,
) -> Records:
    """Write float records that keep each source's id, label, split, position and identity.

    Args:
        records: The sources.
        images: For each source in turn, its new `(side, side, 1)` pixels, with the sky at zero,
            and the noise to clip them at (0 if they are clipped). None leaves the source out.
        out: A folder that holds no records yet.
        side: The side of the new images, in pixels.
        pixel_scale: The side of a new pixel, in arcseconds.
        beam: The new images' FWHM, in arcseconds.
        field: The side of the largest view, in pixels. The default is `side`.

    Returns:
        The new records. They are grouped by split, and within one they keep their order.
    """
    old, count = records.index, len(records)
    lengths, noises = np.zeros(count, np.int64), np.zeros(count, np.float32)
    with records_folder(Path(out)).staged(overwrite=False) as folder:
        for chunk in batched(zip(range(count), images, strict=True), CHUNK, strict=False):
            with spool_file(folder, chunk[0][0]).open("wb") as file:
                for row, image in chunk:
                    if image is None:
                        continue
                    pixels, noises[row] = image
                    ra, dec = old["position"][row]
                    source = Source(str(old["id"][row]), size=old["size"][row])
                    about = noises[row], False, ra, dec, pixel_scale, (beam, beam), ""
                    cutout = Cutout(np.atleast_3d(pixels), *about)
                    label = int(records.labels[row])
                    lengths[row] = file.write(encode_example(source, cutout, label, "float"))

        index = old | {
            "split": np.where(lengths > 0, old["split"], ""),
            "noise": noises,
            "background": np.zeros(count, np.float32),
            "noiseless": np.zeros(count, bool),
            "pixel_scale": np.full(count, pixel_scale, np.float32),
            "beam": np.full((count, 2), beam, np.float32),
            "fingerprint": records.identities.fingerprints,
        }
        dataclasses.replace(
            records.manifest,
            pixels="float",
            field=field or side,
            side=side,
            channels=1,
            pixel_scale=pixel_scale,
            beam=[beam, beam],
            counts=count_sources(index["split"], records.labels, records.classes),
            shards=write_shards(folder, lengths, index),
            format_version=FORMAT_VERSION,
        ).write(folder)
    return load_records(out)
