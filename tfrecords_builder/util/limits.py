"""Limits on input, far above real use, so that a damaged or hostile file is refused quickly."""

from tfrecords_builder.util.errors import InputError

FITS_SIDE = 500_000  # Only the cutout is read, so this guards against nonsense headers alone.
DECODED_PIXELS = 64_000_000  # What must be decoded whole: a picture, a gzipped FITS file, a tile.
FIELD_SIDE = 1024
TEXT_TABLE_BYTES = 1_000_000_000
TABLE_BYTES = 8_000_000_000
TABLE_ROWS = 20_000_000
ID_CHARACTERS = 256
CLASSES = 1000
ARCHIVE_BYTES = 1_000_000_000
ARCHIVE_MEMBERS = 10_000
DOWNLOAD_BYTES = 100_000_000


def enforce(amount: int, limit: int, what: str, error: type[InputError] = InputError) -> None:
    """Refuse an `amount` past `limit`. `what` holds `{}` where the amount belongs."""
    if amount > limit:
        before, _, after = what.rpartition("{}")
        raise error(f"{before}{amount:,}{after}; the limit is {limit:,}")
