"""The first pass of writing records: every source is read and encoded, in parallel.

The records wait in spool files, because the split depends on what the images turn out to hold.
"""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from tfrecords_builder.cutouts.cutting import Location, read_cutouts
from tfrecords_builder.imaging import preprocessing
from tfrecords_builder.imaging.cutout import Cutout
from tfrecords_builder.imaging.framing import Framing
from tfrecords_builder.imaging.matching import Target, match
from tfrecords_builder.imaging.source import Source
from tfrecords_builder.records.example import PixelFormat, encode_example
from tfrecords_builder.records.identity import fingerprint
from tfrecords_builder.util.parallel import CHUNK, Engine
from tfrecords_builder.util.progress import progress_bar

STRAY_COLOUR = "it is in colour, and most of the images are grey"
_BY_BEAM_SHARE = 128 / 150  # The usual field of such a model, over that of records.
_INDEXED: list[Any] = [
    ("position", "f8", 2),
    ("noise", "f4"),
    ("background", "f4"),
    ("noiseless", "?"),
    ("pixel_scale", "f4"),
    ("beam", "f4", 2),
    ("digest", "u8"),
    ("fingerprint", fingerprint.FINGERPRINT),
]
_SPOOLED = np.dtype(
    [
        *_INDEXED,
        ("length", "i8"),  # Of the record, or 0 if the source has none.
        ("side", "i4"),
        ("channels", "i4"),
        ("survey", "O"),
        ("reason", "O"),
    ]
)


class Encoding(NamedTuple):
    """How cutouts are stored: their size in pixels, their format, and the beam to match.

    `own_files` are the formats in which a colour picture's file may be stored as it is.
    With `keeps_whole`, all of a picture that a model may frame by size is kept, whatever `side`.
    """

    side: int
    field: int
    pixels: PixelFormat
    target: Target | None
    own_files: tuple[str, ...] = ()
    keeps_whole: bool = False


class _Chunk(NamedTuple):
    spool: Path
    located: Sequence[tuple[Source, Location]]
    labels: list[int]
    encoding: Encoding


class _KeptSquare(Framing):
    """Also holds the field of a model that is framed by beam, where a beam spans many pixels."""

    def reading_side(self, pixel_scale: float, size: float, beam: float = math.nan) -> int:
        side = super().reading_side(pixel_scale, size)
        step = _BY_BEAM_SHARE * beam / pixel_scale / self.beam_pixels if pixel_scale > 0 else 1.0
        return max(side, int(self.side_for_step(step))) if step > 1 else side


def reach(side: int, field: int, target: Target | None) -> int | Framing:
    """What to read of each image. A source that is larger than the field keeps a wider square."""
    return side if target else _KeptSquare(side, field)


def spool_file(folder: Path, row: int) -> Path:
    """The file that holds the record of this source."""
    return folder / f"{row // CHUNK}.spool"


def index_columns(spooled: np.ndarray) -> dict[str, np.ndarray]:
    """What the index keeps of the rows that `spool` gives."""
    return {name: spooled[name] for name, *_ in _INDEXED}


def spool(
    folder: Path,
    located: Sequence[tuple[Source, Location]],
    labels: np.ndarray,
    encoding: Encoding,
    engine: Engine,
) -> np.ndarray:
    """Encode the sources into `folder`, and give a row of measurements for each."""

    def chunks() -> Iterator[_Chunk]:
        for start in range(0, len(located), CHUNK):
            rows = slice(start, start + CHUNK)
            file = spool_file(folder.absolute(), start)
            yield _Chunk(file, located[rows], labels[rows].tolist(), encoding)

    done = []
    with progress_bar("Reading images", len(located)) as advance:
        for rows in engine.map(_spool_chunk, chunks()):
            done.append(rows)
            advance(len(rows))
    return np.concatenate(done)


def _spool_chunk(chunk: _Chunk) -> np.ndarray:
    encoding = chunk.encoding
    rows = np.zeros(len(chunk.located), _SPOOLED)
    side = preprocessing.WIDEST_PICTURE if encoding.keeps_whole else encoding.side
    cutouts = read_cutouts(chunk.located, reach(side, encoding.field, encoding.target))
    sources = [source for source, _ in chunk.located]
    centres, is_float = {}, encoding.pixels == "float"
    with chunk.spool.open("wb") as file:
        for number, cutout in enumerate(cutouts):
            row, source, label = rows[number], sources[number], chunk.labels[number]
            if not isinstance(cutout, str) and cutout.pixels.shape[-1] > 1 and is_float:
                cutout = STRAY_COLOUR
            if not isinstance(cutout, str):
                # Before matching, which leaves it the same galaxy.
                centres[number] = preprocessing.fit_square(cutout.pixels, fingerprint.SIDE)
                row["digest"] = cutout.digest
                if encoding.target:
                    cutout = match(cutout, encoding.target, encoding.side)
            if isinstance(cutout, str):
                row["position"], row["reason"] = (source.ra, source.dec), cutout
            else:
                _store(file, row, source, label, cutout, encoding)
    rows["fingerprint"][list(centres)] = fingerprint.take_fingerprints(centres.values())
    return rows


def _store(
    file: BinaryIO, row: np.void, source: Source, label: int, cutout: Cutout, encoding: Encoding
) -> None:
    """Write one record, and fill in its `row`."""
    side, _, channels = cutout.pixels.shape
    background = 0.0
    if channels == 1 and not cutout.is_noiseless:
        usual_square = preprocessing.fit_square(cutout.pixels, min(side, encoding.side))
        background, noise = preprocessing.measure_sky(usual_square)
        cutout = cutout._replace(noise=noise)
    if cutout.packed and cutout.packed.format not in encoding.own_files:
        cutout = cutout._replace(packed=None)
    row["length"] = file.write(encode_example(source, cutout, label, encoding.pixels, background))
    row["side"], row["channels"], row["survey"] = side, channels, cutout.survey
    row["position"] = cutout.ra, cutout.dec
    row["noise"], row["noiseless"] = cutout.noise, cutout.is_noiseless
    row["background"] = background if encoding.pixels == "float" else 0
    row["pixel_scale"], row["beam"] = cutout.pixel_scale, cutout.beam
