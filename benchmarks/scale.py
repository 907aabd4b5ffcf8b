"""A study on disk: 100 FCS files of 40 markers, 1.6 GB at the usual size and 16 GB at ten times that."""

import json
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


def measure(scale):
    with tempfile.TemporaryDirectory() as scratch:
        write_cohort(Path(scratch), 100_000 * scale)
        reading = timed(lambda: read_bytes(Path(scratch)), repeats=2)
        for depth in (1, 3, 4):
            seconds, peak, cost = json.loads(
                subprocess.check_output([sys.executable, "-c", SEARCH, scratch, str(depth)])
            )
            task = f"`read_study` and `grow_tree`, depth {depth}, {10 * scale} million cells × 40 markers"
            yield Row(task, Timing(seconds, peak), "reading the bytes, cached", reading, f"Predicted: {cost}")
