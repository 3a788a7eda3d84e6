"""Fills the cache with many files, a few at a time."""

import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path

import numpy as np

from tfrecords_builder.cutouts.opening import open_image
from tfrecords_builder.imaging.preprocessing import is_blank
from tfrecords_builder.util import web
from tfrecords_builder.util.atomic import staged
from tfrecords_builder.util.errors import InputError, UnusableImage
from tfrecords_builder.util.progress import progress_bar

PARALLEL_REQUESTS = 4
_FAILURES_TO_GIVE_UP = 8


def save_image(content: bytes, path: Path) -> None:
    """Keep a downloaded image, unless it is an error page, was cut short or is wholly blank."""
    with staged(path) as temporary:
        temporary.write_bytes(content)
        try:
            with open_image(temporary) as image:  # Windows cannot rename it until it is closed.
                pixels = np.atleast_3d(image[:, :])
        except UnusableImage as error:
            raise web.FetchFailed(f"the reply is no image: {error}") from None
        if is_blank(pixels):
            raise web.NotFound("the image is blank")


def download_all(attempts: Mapping[Path, Callable[[], None]], what: str) -> dict[Path, str]:
    """Retry each path's attempt until it succeeds, and give the reason for each that never did."""
    failures: dict[Path, str] = {}
    in_a_row = 0
    stop = threading.Event()
    with (
        ThreadPoolExecutor(PARALLEL_REQUESTS) as pool,
        progress_bar(f"Downloading {what}", len(attempts)) as advance,
    ):
        try:
            running = {pool.submit(web.with_retries, f, stop): path for path, f in attempts.items()}
            for future in as_completed(running):
                advance(1)
                try:
                    future.result()
                    in_a_row = 0
                except web.FetchFailed as error:
                    failures[running[future]] = f"download failed, try again ({error})"
                    in_a_row += 1
                    if in_a_row == _FAILURES_TO_GIVE_UP:
                        raise InputError(
                            f"{in_a_row} downloads of {what} failed in a row ({error}). "
                            "What has arrived is kept; run the same command again later"
                        ) from None
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
    return failures
