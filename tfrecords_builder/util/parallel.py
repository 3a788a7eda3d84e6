"""Engines, which only place chunks of work: in this process, on its cores, or on a Dask cluster."""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any, NamedTuple, TypedDict

import loky

from tfrecords_builder.util.errors import InputError

CHUNK = 128  # Sources a job.
_WORTH_WORKERS = 2000  # Plain cutouts; with fewer, starting the workers costs more than it saves.
_MOST_WORKERS = 8  # Beyond this the disk sets the pace.
_THREADS = 3
_CONNECT_SECONDS = 30


class EngineOptions(TypedDict, total=False):
    """Where the work is done. By default that is on this machine's cores.

    Attributes:
        workers: Work on a local Dask cluster of this many processes.
        scheduler: Work on the Dask cluster at this address, which must share the file system.
    """

    workers: int | None
    scheduler: str | None


class Engine(NamedTuple):
    """`submit` is an executor's. `width` says how many jobs can run at once, which may change.

    `share` turns a large argument of many jobs into something that is cheap to submit.
    """

    submit: Callable[..., Any]
    width: Callable[[], int]
    share: Callable[[Any], Any] = lambda value: value
    is_remote: bool = False

    def map(
        self, function: Callable[..., Any], jobs: Iterable[Any], *shared: Any
    ) -> Generator[Any]:
        """`function(job, *shared)` for each job, in order, holding only a few results at a time.

        The first jobs start at once, before any result is asked for.
        """
        results = self._results(function, iter(jobs), tuple(map(self.share, shared)))
        next(results)
        return results

    def _results(
        self, function: Callable[..., Any], jobs: Iterator[Any], shared: tuple[Any, ...]
    ) -> Generator[Any]:
        running: deque[Any] = deque()

        def top_up() -> None:
            for job in islice(jobs, max(2 * self.width() + 1 - len(running), 0)):
                running.append(self.submit(function, job, *shared))

        try:
            top_up()
            yield
            while running:
                yield running.popleft().result()
                top_up()
        finally:
            for future in running:
                future.cancel()


@contextmanager
def threads(count: int = _THREADS) -> Iterator[Engine]:
    with ThreadPoolExecutor(count) as pool:
        yield Engine(pool.submit, lambda: count)


@contextmanager
def cores(effort: int, spare: int = 0) -> Iterator[Engine]:
    """Worker processes, if the `effort`, counted in plain cutouts, pays for them.

    They leave `spare` cores to this process.
    """
    count = min(loky.cpu_count() - spare, _MOST_WORKERS)
    if effort < _WORTH_WORKERS or count + spare == 1:
        with threads(1) as engine:
            yield engine
        return
    # Unlike a fork, loky is safe beside TensorFlow; unlike a spawn, it needs no `__main__` guard.
    pool = loky.ProcessPoolExecutor(
        count, initializer=_end_with, initargs=(os.getpid(),), env={"OPENBLAS_NUM_THREADS": "1"}
    )
    try:
        yield Engine(pool.submit, lambda: count)
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
    pool.shutdown()


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers, which would wait for jobs for ever."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def wants_dask(options: EngineOptions) -> bool:
    workers, scheduler = options.get("workers"), options.get("scheduler")
    if workers is not None and scheduler is not None:
        raise InputError("give `workers` or `scheduler`, not both")
    if workers is not None and workers < 1:
        raise InputError(f"`workers` must be at least 1, not {workers}")
    return workers is not None or scheduler is not None


@contextmanager
def dask(options: EngineOptions) -> Iterator[Engine]:
    """The cluster at the address `scheduler`, or one of local `workers`."""
    workers, scheduler = options.get("workers"), options.get("scheduler")
    try:
        import distributed
    except ImportError:
        raise InputError("this needs Dask: pip install 'radgalkeras[dask]'") from None
    with ExitStack() as stack:
        target = scheduler
        if workers:
            each = str(max(loky.cpu_count() // workers, 1))
            cluster = distributed.LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host="127.0.0.1",
                dashboard_address=None,
                scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
                memory_limit=None,  # Dask would count a mosaic's mapped pages.
                silence_logs=logging.ERROR,
                env={"TF_NUM_INTRAOP_THREADS": each},
            )
            target = stack.enter_context(cluster)
        try:
            client = distributed.Client(target, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach the Dask scheduler {scheduler}: {error}") from None
        stack.enter_context(client)
        try:
            yield Engine(
                # Sealed, or Dask would search every source of a job for tasks.
                lambda work, job, *shared: client.submit(_Sealed(work, job), *shared, pure=False),
                lambda: 2 * max(sum(client.nthreads().values()), 1),
                # As a task, unlike scattered data, it is made again if its worker dies.
                lambda value: client.submit(_Sealed(_same, value), pure=False),
                is_remote=True,
            )
        except distributed.KilledWorker as error:
            raise InputError(
                f"several Dask workers died on one job; see their logs ({error})"
            ) from None


class _Sealed:
    def __init__(self, function: Callable[..., Any], first: Any) -> None:
        self._function, self._first = function, first

    def __call__(self, *others: Any) -> Any:
        return self._function(self._first, *others)


def _same(value: Any) -> Any:
    return value
