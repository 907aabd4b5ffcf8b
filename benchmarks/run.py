"""Time every feature beside its peer, and print the results as Markdown tables.

python benchmarks/run.py [MODULE ...] [--scale 1 10]
"""

import argparse
import importlib
import subprocess
import sys
from pathlib import Path

from harness import Row


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:,.{2 if seconds < 100 else 0}f} s"


def line(row: Row) -> str:
    memory = "" if row.ours.peak_mb is None else f"{row.ours.peak_mb:,.0f}"
    peer = f"{row.peer_name}: {duration(row.peer.seconds)}" if row.peer else ""
    ratio = f"{row.peer.seconds / row.ours.seconds:,.2f}" if row.peer else ""
    return f"| {' | '.join([row.task, duration(row.ours.seconds), memory, peer, ratio, row.note])} |"


def main() -> None:
    known = [path.stem for path in sorted(Path(__file__).parent.glob("*.py"))]
    known = [name for name in known if "\ndef measure(" in Path(__file__).with_stem(name).read_text("utf-8")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", default=known, help=", ".join(known))
    parser.add_argument("--scale", type=int, nargs="+", default=[1])
    arguments = parser.parse_args()
    jobs = [(name, scale) for name in arguments.modules for scale in arguments.scale]
    if len(jobs) > 1:  # a process each, so that none inherits another's memory
        runs = [subprocess.run([sys.executable, __file__, n, "--scale", str(s)]) for n, s in jobs]
        sys.exit(any(run.returncode for run in runs))
    name, scale = jobs[0]
    print(f"\n### {name}" + (f", {scale} times the size" if scale > 1 else ""))
    print("\n| Task | gtwidgets | Peak MB | Beside | Its time / ours | Note |\n|---|---|---|---|---|---|")
    for row in importlib.import_module(name).measure(scale):
        print(line(row), flush=True)


if __name__ == "__main__":
    main()
