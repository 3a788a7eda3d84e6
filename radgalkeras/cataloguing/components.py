"""Another source finder's list, which takes the place of our own finding."""

from collections.abc import Mapping, Sequence

import numpy as np
from astropy.table import Table

from radgalkeras.cataloguing.mosaic import Mosaic
from radgalkeras.cataloguing.tiles import WIDEST_MARGIN, Tile, tiles_of
from radgalkeras.prediction.result_table import result_table
from tfrecords_builder.catalogue.catalogue import Catalogue
from tfrecords_builder.catalogue.inputs import TableOptions, read_catalogue
from tfrecords_builder.cutouts.cutting import is_inside
from tfrecords_builder.cutouts.readers import choose_reader
from tfrecords_builder.util.errors import InputError
from tfrecords_builder.util.paths import PathArg

_WIDEST_BEAMS = 10  # The furthest that a component is moved to reach emission.


def read_components(
    components: PathArg | Table, mosaics: Sequence[Mosaic], options: TableOptions
) -> Catalogue:
    """The list, read as any table is.

    Raises:
        InputError: It cannot be read, or none of its components can be placed on the mosaics.
    """
    for mosaic in mosaics:
        if not mosaic.is_placed:
            raise InputError(f"`components` needs mosaics with a WCS, and {mosaic.file} has none")
    reader = choose_reader({"mosaic": [mosaic.file for mosaic in mosaics]})
    listed = read_catalogue(components, reader, **options)
    if not any(source.has_position for source in listed.sources):
        raise InputError("`components` needs a table with positions, such as ra and dec columns")
    if not reader.covers_any(listed.sources):
        raise InputError("none of the `components` lies on the mosaics; check their positions")
    return listed


def marked_tiles(mosaic: Mosaic, listed: Catalogue) -> list[Tile]:
    """The tiles of one mosaic, each with the components that its widest margin could hold."""
    ra, dec, sizes = np.array([(each.ra, each.dec, each.size) for each in listed.sources]).T
    rows = np.flatnonzero(np.isfinite(ra) & np.isfinite(dec))
    with mosaic.open() as image:
        assert image.grid
        x, y = image.grid.pixel_at(ra[rows], dec[rows])
    beam = mosaic.beam.width
    radii = np.fmax(sizes[rows] / mosaic.pixel_scale, beam).clip(max=2 * _WIDEST_BEAMS * beam) / 2
    marks = np.column_stack([x, y, radii, rows])[is_inside(x, y, mosaic.shape)]
    marks = np.floor(marks + 0.5).astype(int)

    def near(tile: Tile) -> np.ndarray:
        is_past_start = marks[:, :2] + WIDEST_MARGIN >= (tile.left, tile.bottom)
        is_before_end = marks[:, :2] - WIDEST_MARGIN < (tile.right, tile.top)
        return marks[(is_past_start & is_before_end).all(axis=1)]

    return [tile._replace(marks=near(tile)) for tile in tiles_of(mosaic)]


def match_components(listed: Catalogue, owners: Mapping[int, int], galaxies: Table) -> Table:
    """Give `galaxies` the ids of their `components`, and make a table of the converse.

    Args:
        listed: The components.
        owners: The row in `galaxies` of each row in `listed` that has one.
        galaxies: The catalogue, which is changed.

    Returns:
        The list, with each `galaxy` and `galaxy_class`. They are empty where no pixel is known.
    """
    ids = [source.id for source in listed.sources]
    members: list[list[str]] = [[] for _ in range(len(galaxies))]
    for row, galaxy in sorted(owners.items()):
        members[galaxy].append(ids[row])
    galaxies["n_components"][:] = list(map(len, members))
    galaxies["components"] = np.array(list(map(", ".join, members)), str)

    rows = [owners.get(row, -1) for row in range(len(ids))]
    columns = {
        "galaxy": np.append(galaxies["id"], "")[rows],
        "galaxy_class": np.append(galaxies["class"], "")[rows],
    }
    table = result_table(listed.table, ids, columns)
    table.meta = dict(galaxies.meta)
    return table
