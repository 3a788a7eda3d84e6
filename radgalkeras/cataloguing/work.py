"""Gets each tile's rows: from the journal of a stopped run, from this machine, or from Dask."""

import functools
import hashlib
import threading
from collections.abc import Callable, Generator, Sequence
from contextlib import closing

from radgalkeras.cataloguing.classifying import classified
from radgalkeras.cataloguing.model import Model
from radgalkeras.cataloguing.tile_rows import Scene, TileRows, measure_tile
from radgalkeras.cataloguing.tiles import Tile
from radgalkeras.prediction.chunks import ChunkClassifier
from radgalkeras.prediction.journal import Journal
from tfrecords_builder.cutouts.open_mosaics import OpenMosaics
from tfrecords_builder.util import parallel
from tfrecords_builder.util.parallel import EngineOptions
from tfrecords_builder.util.progress import progress_bar

_PIXELS_A_CUTOUT = 2000  # Searching these takes as long as reading one plain cutout.
# Finding holds the interpreter and changes its warning filters, as loading a model does, so the
# threads of one process take turns at them.
_TURN = threading.Lock()


def work_tiles(
    tiles: Sequence[Tile],
    model: Model,
    options: EngineOptions,
    journal: Journal | None,
    settings: str,
) -> list[TileRows]:
    """Each tile's rows. Those in the `journal` serve if the model and `settings` are the same."""
    keys = [_key(tile, repr((model.version, settings))) for tile in tiles]
    done = {key: rows for key in keys if journal and (rows := journal.get(key))}
    left = {key: tile for key, tile in zip(keys, tiles, strict=True) if key not in done}
    work = _on_dask if parallel.wants_dask(options) else _on_this_machine
    with (
        progress_bar("Cataloguing tiles", len(tiles), len(done)) as advance,
        closing(work(list(left.values()), model, options)) as results,
    ):
        for key, rows in zip(left, results, strict=True):
            if journal:
                journal.add(key, rows)
            done[key] = rows
            advance(1)
    return [done[key] for key in keys]


def _key(tile: Tile, settings: str) -> bytes:
    """A hash of all that a tile's rows depend on."""
    text = repr((settings, tile._replace(marks=None))).encode(errors="replace")
    return hashlib.sha256(text + (b"" if tile.marks is None else tile.marks.tobytes())).digest()


def _on_this_machine(tiles: list[Tile], model: Model, _: EngineOptions) -> Generator[TileRows]:
    """Other processes find and measure, while this one loads the model and then classifies."""
    pixels = sum((tile.right - tile.left) * (tile.top - tile.bottom) for tile in tiles)
    with (
        closing(_MosaicsOfEachProcess()) as mosaics,
        parallel.cores(pixels // _PIXELS_A_CUTOUT, spare=1) as engine,
        closing(engine.map(_measure_in_turn, tiles, mosaics)) as measured,
    ):
        with _TURN:
            classifier = model.classifier
        for tile, (rows, scene) in zip(tiles, measured, strict=True):
            yield rows | classified(classifier, tile.mosaic, scene)


def _measure_in_turn(tile: Tile, mosaics: OpenMosaics) -> tuple[TileRows, Scene]:
    with _TURN:
        return measure_tile(tile, mosaics)


class _MosaicsOfEachProcess(OpenMosaics):
    """A worker keeps its own between jobs, or it would unpack a compressed image for each tile."""

    def __reduce__(self) -> tuple[Callable[[], OpenMosaics], tuple[()]]:
        return _mosaics_of_worker, ()


@functools.cache
def _mosaics_of_worker() -> OpenMosaics:
    return OpenMosaics()


def _on_dask(tiles: list[Tile], model: Model, options: EngineOptions) -> Generator[TileRows]:
    shared = ChunkClassifier(model.classifier, embeddings=False, measure=False).packed()
    with parallel.dask(options) as engine:
        yield from engine.map(_whole_tile, tiles, shared)


def _whole_tile(tile: Tile, shared: ChunkClassifier) -> TileRows:
    with _TURN:
        shared.unpack()
        rows, scene = measure_tile(tile, shared.mosaics)
    return rows | classified(shared.classifier, tile.mosaic, scene)
