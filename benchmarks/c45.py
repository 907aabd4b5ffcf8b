"""C4.5 and its search beside Weka's J48, in CPU seconds so that the number of cores does not count."""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from harness import SHARED, Row, Timing, timed

import gtwidgets as gt
from gtwidgets.decision.learner import balanced

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from decision.j48 import INSTALLED, Job, run_j48

MARKERS = ["IFNg", "TNFa", "IL2", "GM-CSF", "MIP1B", "CD154"]


def measure(scale: int) -> Iterator[Row]:
    gt.C45Classifier().fit([[0], [1]], [0, 1])
    if SHARED.is_dir() and scale == 1:
        study = gt.read_study(SHARED / "data/ics_cytof", thresholds=dict.fromkeys(MARKERS, 20))
        yield from _beside_j48("ics_cytof", study, sampled=60)
    study = gt.simulate_cytokines(cells=100_000 * scale // 6)
    yield from _beside_j48("simulated", study, sampled=8 if scale == 1 else 2)


def _beside_j48(name: str, study: gt.Study, sampled: int) -> Iterator[Row]:
    searches = []
    ours, seconds = _cpu(lambda: searches.append(gt.search_decision_trees(study, "IFNg")))
    table, cells = searches[0].table, study.to_frame(study.markers).drop(columns="sample")
    positive = cells > study.thresholds.iloc[0]
    jobs = [_job(cells, positive, row) for row in table.sample(sampled, random_state=0).itertuples()]
    peer = _j48(jobs, folds=5, warm_up=sampled // 8)
    yield Row(
        f"Search, {name}, {len(cells):,} cells, {len(table):,} settings (CPU time)",
        ours,
        "J48",
        peer and Timing(peer.seconds * len(table)),
        f"{seconds:.1f} s on the clock; J48 from {sampled} settings drawn at random",
    )
    X, y = cells.drop(columns="IFNg").to_numpy(), positive["IFNg"].to_numpy(int)
    fits = [_cpu(lambda: gt.C45Classifier(class_weight="balanced").fit(X, y))[0] for _ in range(3)]
    ours = Timing(min(fit.seconds for fit in fits), fits[0].peak_mb)
    yield Row(f"One tree, {name} (CPU time)", ours, "J48", _j48([Job(X, y, balanced(y)[y])], 0, warm_up=1))


def _cpu(job: Callable[[], object]) -> tuple[Timing, float]:
    start = time.process_time()
    clock = timed(job, repeats=1, warm=False)
    return Timing(time.process_time() - start, clock.peak_mb), clock.seconds


def _j48(jobs: list[Job], folds: int, warm_up: int) -> Timing | None:
    """The mean of the jobs, in a JVM that has run some of them before."""
    if not INSTALLED:
        return None
    return Timing(np.mean([seconds for _, seconds in run_j48(jobs[:warm_up] + jobs, folds)[warm_up:]]))


def _job(cells: pd.DataFrame, positive: pd.DataFrame, row: tuple) -> Job:
    kept = positive.any(axis=1) | (row.population == "all")
    y = positive.loc[kept, "IFNg"].to_numpy(int)
    confidence, folds = (None if pd.isna(value) else value for value in (row.confidence, row.pruning_folds))
    X = cells.loc[kept, row.predictors.split(", ")].to_numpy()
    return Job(X, y, balanced(y)[y], row.min_leaf, confidence, folds)
