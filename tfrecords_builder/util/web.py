"""HTTP with time-outs, size limits and retries."""

import random
import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import requests

from tfrecords_builder.util import limits
from tfrecords_builder.util.errors import InputError

TIMEOUT_SECONDS = 60.0  # Of silence; a whole reply may take ten times as long.
ATTEMPTS = 10
FIRST_PAUSE_SECONDS = 0.25
_LONGEST_PAUSE_SECONDS = 8.0

_local = threading.local()


class FetchFailed(InputError):
    """A request failed in a way that may pass."""


class NotFound(FetchFailed):
    """The service says that it has no such thing."""


class Reply(NamedTuple):
    """A reply's body, and the address that it came from after any redirects."""

    content: bytes
    url: str


def request(method: str, url: str, limit: int = 0, **options: Any) -> Reply:
    """Make one attempt at a request.

    Args:
        method: "GET" or "POST".
        url: The address.
        limit: The most bytes that the reply may have. The default is the limit for one image.
        **options: Keywords for `requests`, such as `params` and `data`.

    Returns:
        The whole of a successful reply.

    Raises:
        FetchFailed: The service failed, was too slow, or could not be reached.
        InputError: The reply is longer than `limit`.
    """
    if not hasattr(_local, "session"):
        _local.session = requests.Session()
    deadline = time.monotonic() + 10 * TIMEOUT_SECONDS
    body = bytearray()
    try:
        with _local.session.request(
            method, url, timeout=TIMEOUT_SECONDS, stream=True, **options
        ) as response:
            if not response.ok:
                failure = NotFound if response.status_code == 404 else FetchFailed
                raise failure(f"HTTP {response.status_code} {response.reason}")
            for piece in response.iter_content(65536):
                body += piece
                limits.enforce(len(body), limit or limits.DOWNLOAD_BYTES, "a reply has {} bytes")
                if time.monotonic() > deadline:
                    raise requests.Timeout
    except requests.Timeout:
        raise FetchFailed("the service did not answer in time") from None
    except requests.RequestException:
        raise FetchFailed(f"no connection to {url.partition('?')[0]}, or it was cut") from None
    return Reply(bytes(body), response.url)


def with_retries[Result](
    attempt: Callable[[], Result], stop: threading.Event | None = None
) -> Result:
    """Repeat `attempt` while it raises `FetchFailed`, with growing pauses, until `stop`."""
    stop = stop or threading.Event()
    for number in range(ATTEMPTS - 1):
        try:
            return attempt()
        except FetchFailed:
            pause = min(FIRST_PAUSE_SECONDS * 2**number, _LONGEST_PAUSE_SECONDS)
            if stop.wait(pause * random.uniform(0.5, 1)):
                raise
    return attempt()
