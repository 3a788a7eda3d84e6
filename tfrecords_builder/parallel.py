"""Spreads chunks of work over the processor's cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from typing import TypeVar

import loky

Job = TypeVar("Job")
Result = TypeVar("Result")

CHUNK = 128  # Sources a job.
_WORTH_WORKERS = 2000  # Sources; with fewer, starting the workers costs more than it saves.
_MOST_WORKERS = 8  # Beyond this the disk sets the pace.


def map_in_order(
    function: Callable[[Job], Result], jobs: Iterable[Job], sources: int
) -> Iterator[Result]:
    """Like `map`, holding only a few results at a time, in worker processes for many `sources`."""
    workers = min(loky.cpu_count(), _MOST_WORKERS)
    if sources < _WORTH_WORKERS or workers == 1:
        yield from map(function, jobs)
        return
    # Unlike a fork, loky is safe beside TensorFlow; unlike a spawn, it needs no `__main__` guard.
    pool = loky.ProcessPoolExecutor(workers, env={"OPENBLAS_NUM_THREADS": "1"})
    running: deque[Future[Result]] = deque()
    try:
        for job in jobs:
            running.append(pool.submit(function, job))
            if len(running) > 2 * workers:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    finally:
        pool.shutdown(kill_workers=bool(running))
