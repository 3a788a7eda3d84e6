import subprocess
import sys
import threading

from tfrecords_builder.util import parallel

KILLED = """
import os, signal
from tfrecords_builder.util import parallel
with parallel.cores(10**6) as engine:
    print(*engine.map(abs, [-1, -2]), flush=True)
    os.kill(os.getpid(), signal.SIGKILL)
"""


def test_jobs_start_before_a_result_is_asked_for():
    started = threading.Event()
    with parallel.threads(1) as engine:
        results = engine.map(lambda job: started.set() or -job, range(10))
        assert started.wait(10)
        assert list(results) == [-job for job in range(10)]


def test_workers_end_with_a_parent_that_is_killed():
    # The pipe stays open for as long as any worker lives.
    done = subprocess.run([sys.executable, "-c", KILLED], capture_output=True, timeout=60)
    assert done.stdout.split() == [b"1", b"2"]
