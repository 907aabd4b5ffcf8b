"""A study on disk: 100 FCS files of 40 markers, 1.6 GB at the usual size and 16 GB at ten times that."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import Row, Timing, timed

import gtwidgets as gt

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


def measure(scale):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_cohort(folder, 100_000 * scale)
        for state, prepare, depths in [("from disk", forget, [4]), ("cached", read_bytes, [1, 3, 4])]:
            prepare(folder)
            reading = timed(lambda: read_bytes(folder), repeats=1, warm=False)
            for depth in depths:
                prepare(folder)
                output = subprocess.check_output([sys.executable, "-c", SEARCH, scratch, str(depth)])
                seconds, peak, cost = json.loads(output)
                task = f"Read and grow {10 * scale} million cells × 40 markers to depth {depth}, {state}"
                note = f"Predicted: {cost}" if state == "cached" else ""
                yield Row(task, Timing(seconds, peak), "reading the bytes", reading, note)
