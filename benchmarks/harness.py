"""What every benchmark module shares.

A module defines ``measure(scale)`` and yields `Row` values. ``scale`` is 1 for the usual size and 10 for
ten times as many cells. Run one with ``python benchmarks/run.py MODULE``.
"""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil

SHARED = Path(__file__).resolve().parents[2] / "shared"


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float | None = None


@dataclass(frozen=True)
class Row:
    """One of our timings, beside a peer or baseline that did the same job in the same run."""

    task: str
    ours: Timing
    peer_name: str = ""
    peer: Timing | None = None
    note: str = ""


def timed(job: Callable[[], object], repeats: int = 5, warm: bool = True, budget: float = 3.0) -> Timing:
    """The best of up to ``repeats`` runs within ``budget`` seconds, and the most memory that one added."""
    process, done = psutil.Process(), threading.Event()
    before = peak = process.memory_info().rss

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.02):
            peak = max(peak, process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    times: list[float] = []
    try:
        if warm:
            job()
        while len(times) < repeats and sum(times) < budget:
            start = time.perf_counter()
            result = job()
            times.append(time.perf_counter() - start)
            peak = max(peak, process.memory_info().rss)
            del result
    finally:
        done.set()
        watcher.join()
    return Timing(min(times), (peak - before) / 1e6)
