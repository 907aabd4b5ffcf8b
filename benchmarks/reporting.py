"""Histograms under a gate, figures, the sort sheet and the command line."""

import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import SHARED, Row, timed

import gtwidgets as gt
from gtwidgets.views.bins import BINS, Bins

LIBRARIES = "pandas, numba, scipy.special, jinja2, lxml.etree, typer, tqdm"  # those that `run` loads


def measure(scale):
    study = gt.simulate_cohort(events=15_000 * scale).within("Viability-")
    yield from histograms(study)
    with tempfile.TemporaryDirectory() as scratch:
        yield from figures(study, Path(scratch))
        yield from command_line(study, Path(scratch))


def histograms(study):
    bins, cells = Bins(study), study.to_frame(study.markers)
    places = np.array([bins.axes[name].position(cells[name]) for name in study.markers])
    cuts = itertools.count(1000)  # a new gate each time, as in a drag

    def with_numpy():
        inside = cells["CD4"].to_numpy() > next(cuts)
        groups = (cells["sample"].cat.codes < len(study.names) // 2).to_numpy()
        return [np.histogram(row, BINS, (0, 1)) for g in (groups, ~groups) for row in places[:, inside & g]]

    ours = timed(lambda: bins.histograms(study.gate(f"CD4>{next(cuts)}"), ["case", "control"]), repeats=20)
    note = f"{len(study.markers)} markers; ours draws on a subsample"
    yield Row("Histograms by group under a new gate", ours, "numpy.histogram", timed(with_numpy), note)
    rare = timed(lambda: bins.histograms(study.gate(f"CD3- CD25+ CD56>{next(cuts)}")), repeats=20)
    yield Row("Histograms under a rare gate, from all cells", rare)
    yield Row("Sampling and binning", timed(lambda: Bins(study)))


def figures(study, scratch):
    tree = gt.grow_tree(study, "case", "control").prune()
    gates = tree.findings()["gate"]
    for name, draw in {
        "tree": lambda: gt.plot.tree(tree),
        "findings": lambda: gt.plot.findings(tree),
        "ΔE boxplot": lambda: gt.plot.delta_enrichment(tree),
        "histograms": lambda: gt.plot.histograms(tree),
        "histograms, restyled": lambda: gt.plot.histograms(tree).properties(width=1200),
        "violins": lambda: gt.plot.violins(tree, gates),
        "overlap heatmap": lambda: gt.plot.overlap(tree),
        "gating strategy": lambda: gt.plot.gating_strategy(tree, gates[0]),
        "sensitivity": lambda: gt.plot.sensitivity(tree, gates[0]),
    }.items():
        yield Row(f"Figure in a notebook: {name}", timed(lambda d=draw: d()._repr_mimebundle_(), budget=1))
    sheet = timed(lambda: gt.export(gates, study, scratch / "sort.html"), budget=1)
    yield Row(f"Sort sheet of {len(gates)} gates", sheet)


def command_line(study, scratch):
    # An installed package has its bytecode, which a development environment may be told not to write.
    environment = {
        "PYTHONPYCACHEPREFIX": str(scratch / "bytecode"),
        **os.environ,
        "PYTHONDONTWRITEBYTECODE": "",
    }

    def python(*arguments):
        command = [sys.executable, *map(str, arguments)]
        return timed(
            lambda: subprocess.run(command, check=True, capture_output=True, env=environment), 3, budget=6
        )

    def run(folder, case, control):
        groups = ["--case", case, "--control", control]
        return python("-m", "gtwidgets", "run", folder, *groups, "--out", scratch / case, "--overwrite")

    yield Row("gtwidgets --help", python("-m", "gtwidgets", "--help"))
    yield Row(
        "gtwidgets run, simulated cohort", run(gt.write_study(study, scratch / "study"), "case", "control")
    )
    if (brain := SHARED / "data" / "wnv_brain").is_dir():
        task, ours = "gtwidgets run, wnv_brain", run(brain, "WNV", "Mock")
        yield Row(task, ours, "importing its libraries", python("-c", f"import {LIBRARIES}"))
        analysis = timed(lambda: gt.grow_tree(gt.read_study(brain), "WNV", "Mock").prune().findings())
        yield Row(task, ours, "reading and `findings()` in a notebook", analysis)
