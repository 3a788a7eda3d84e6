"""Runs contenders in turn, each in a fresh process, and reports medians and spreads."""

import os
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import psutil


class Contender(NamedTuple):
    """Arguments for Python, in which `{out}` stands for a fresh path.

    With `prints_time` its last line is its time. Otherwise the whole process is timed, and the
    time is divided by `items`.
    """

    name: str
    arguments: Sequence[object]
    environment: dict[str, str] | None = None
    prints_time: bool = False
    items: int = 1


def private_memory(process):
    """Bytes that are not the page cache's, in a process and its workers together."""
    total = 0
    with suppress(psutil.Error):
        for each in (process, *process.children(recursive=True)):
            memory = each.memory_info()
            total += memory.rss - getattr(memory, "shared", 0)
    return total


def run_once(contender, work):
    environment = {name: value for name, value in os.environ.items() if "ONEDNN" not in name}
    environment |= contender.environment or {}
    os.sync()  # So that no run pays for an earlier one's writes.
    with tempfile.TemporaryDirectory(dir=work) as folder:
        arguments = [str(word).replace("{out}", f"{folder}/out") for word in contender.arguments]
        start = time.perf_counter()
        process = psutil.Popen(
            [sys.executable, *arguments],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        peaks, ended = [0], threading.Event()

        def watch():
            while not ended.wait(0.25):
                peaks.append(private_memory(process))

        threading.Thread(target=watch, daemon=True).start()
        printed, errors = process.communicate()
        seconds = time.perf_counter() - start
        ended.set()
    if process.returncode:
        raise RuntimeError(f"{contender.name} failed:\n{errors}")
    return float(printed.split()[-1]) if contender.prints_time else seconds / contender.items, max(
        peaks
    )


def spread(values):
    return f"{statistics.median(values):.4g} ({min(values):.4g} to {max(values):.4g})"


def compare(title, contenders, repeats, work):
    """Print each contender's time, and its ratio to the first one's in the same round."""
    rounds = [[run_once(contender, work) for contender in contenders] for _ in range(repeats)]
    print(f"\n{title}: median (range) of {repeats}")
    for column, contender in enumerate(contenders):
        times, peaks = zip(*(row[column] for row in rounds), strict=True)
        is_rate = contender.prints_time or contender.items > 1
        figure = f"{spread([1 / t for t in times])} a second" if is_rate else f"{spread(times)} s"
        ratios = [row[column][0] / row[0][0] for row in rounds]
        ratio = f"; {spread(ratios)} x the time" if column else ""
        print(f"  {contender.name}: {figure}{ratio}; peak {max(peaks) / 1e9:.2f} GB", flush=True)
