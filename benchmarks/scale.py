"""A study on disk: 100 FCS files of 40 markers, 1.6 GB at the usual size and 16 GB at ten times that.

And a wide one, of 128 markers.
"""

import json
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from statistics import median_low
from unittest.mock import patch

from harness import Row, Timing, timed

import gtwidgets as gt
from gtwidgets.reading.fcs.source import FcsSource

SLOW_DISK = 500e6  # bytes a second, as from a SATA drive or a fast network
ROUNDS = 5  # a shared disk's speed varies severalfold, so the middle one of these is given

# A process of its own, so that the peak is everything that a user's Python holds.
SEARCH = """
import json, resource, sys, time
import gtwidgets as gt
gt.grow_tree(gt.simulate(cells=5000, markers=30, samples_per_group=2), "case", "control", depth=4)
start = time.perf_counter()
study = gt.read_study(sys.argv[1])
tree = gt.grow_tree(study, "case", "control", depth=int(sys.argv[2]))
seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
print(json.dumps([seconds, peak, repr(gt.predict_cost(study, "case", "control", depth=int(sys.argv[2])))]))
"""


def write_cohort(folder, cells):
    rows = ["file,group"]
    for pair in range(50):
        part = folder / f"part{pair}"
        study = gt.simulate(seed=pair, samples_per_group=1, cells=cells, markers=40)
        gt.write_study(study, part)
        for name, group in study.samples.group.items():
            (part / f"{name}.fcs").rename(folder / f"{group}{pair}.fcs")
            rows.append(f"{group}{pair}.fcs,{group}")
        (part / "thresholds.csv").replace(folder / "thresholds.csv")
    (folder / "samples.csv").write_text("\n".join(rows))


def read_bytes(folder):
    buffer = bytearray(1 << 20)
    for path in folder.glob("*.fcs"):
        with path.open("rb", buffering=0) as file:
            while file.readinto(buffer):
                pass


def forget(folder):
    """Have the system drop the files from memory, so that the next read comes from the disk (Linux)."""
    os.sync()
    for path in folder.glob("*.fcs"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def from_a_slow_disk(folder):
    """Each read of cached files also waits its turn on a simulated disk."""
    fill, lock, free_at = FcsSource._fill, threading.Lock(), 0.0

    def slowly(source, values, columns, origin, start, stop):
        nonlocal free_at
        with lock:
            seconds = (stop - start) * source._format.n_bytes / SLOW_DISK
            due = free_at = max(free_at, time.perf_counter()) + seconds
        fill(source, values, columns, origin, start, stop)
        time.sleep(max(0, due - time.perf_counter()))

    with patch.object(FcsSource, "_fill", slowly):
        ours = timed(lambda: gt.grow_tree(gt.read_study(folder), "case", "control", depth=4), repeats=1)
    reading = Timing(sum(path.stat().st_size for path in folder.glob("*.fcs")) / SLOW_DISK)
    task = f"The same to depth 4, from a simulated disk of {SLOW_DISK / 1e6:.0f} MB/s"
    return Row(task, Timing(ours.seconds), "the bytes at that rate", reading)


def one_round(folder, prepare, depth):
    """The seconds that reading the bytes takes, and what `SEARCH` prints."""
    prepare(folder)
    reading = timed(lambda: read_bytes(folder), repeats=1, warm=False)
    prepare(folder)
    return reading.seconds, json.loads(
        subprocess.check_output([sys.executable, "-c", SEARCH, folder, str(depth)])
    )


def wide_study(folder, cells):
    study, size = gt.simulate(cells=cells, markers=128), f"128 markers, 20 samples of {cells:,} cells"
    yield Row(f"`findings()`: {size}", timed(lambda: gt.grow_tree(study, "case", "control").findings()))
    gt.write_study(study, folder / "wide")
    command = [
        sys.executable,
        "-m",
        "gtwidgets",
        "run",
        folder / "wide",
        "--case",
        "case",
        "--control",
        "control",
    ]
    command += ["--out", folder / "results", "--overwrite"]
    ours = timed(lambda: subprocess.run(command, check=True, capture_output=True), repeats=1)
    megabytes = (folder / "results/nodes.csv").stat().st_size / 1e6
    yield Row(f"gtwidgets run: {size}", Timing(ours.seconds), note=f"nodes.csv has {megabytes:.2g} MB")


def measure(scale):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_cohort(folder, 100_000 * scale)
        for state, prepare, depths in [("from disk", forget, [4]), ("cached", read_bytes, [1, 3, 4])]:
            for depth in depths:
                readings, searches = zip(
                    *(one_round(folder, prepare, depth) for _ in range(ROUNDS)), strict=True
                )
                reading, (seconds, peak, cost) = Timing(median_low(readings)), median_low(searches)
                task = f"Read and grow {10 * scale} million cells × 40 markers to depth {depth}, {state}"
                note = f"Predicted: {cost}" if state == "cached" else ""
                yield Row(task, Timing(seconds, peak), "reading the bytes", reading, note)
        if scale == 1:
            yield from_a_slow_disk(folder)
        yield from wide_study(folder, 1000 * scale)
