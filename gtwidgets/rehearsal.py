"""Analyse tiny studies, only so that their kernels are compiled and cached. See `gtwidgets.first_use`."""

import os
import sys
import threading
import time
from contextlib import suppress

import numpy as np
import psutil

from gtwidgets import first_use
from gtwidgets.tasks import CORES

_FEW_CORES = 2  # these are often the two threads of one
_BUSY_PERCENT = 50


def rehearse(user: psutil.Process) -> None:
    """The user's own process may be compiling a tree by now, so what it will need after that goes first."""
    _findings()
    _decision_tree()
    while CORES <= _FEW_CORES and user.cpu_percent(interval=0.2) > _BUSY_PERCENT:
        pass  # the rest can wait until it slows nobody
    _reading()
    _gating_tree()
    first_use.mark("rehearsed")


def _findings() -> None:
    from gtwidgets.counting.bits import PADDING_WORDS, Bits
    from gtwidgets.counting.crossing import cells_in, count_crossed
    from gtwidgets.counting.lattice import Lattice
    from gtwidgets.evidence.effects import Effects
    from gtwidgets.evidence.sums import Sums

    words, in_case = np.ones((1, PADDING_WORDS), dtype=np.uint64), np.arange(4) > 1
    count_crossed(cells_in(words, words[0], np.ones((1, 1))), words)
    Sums(in_case[None], bound=4)(np.ones((4, 1)))
    Lattice.of(Bits(words, words[0], np.array([0, PADDING_WORDS]), np.zeros(1))).count_gates(np.ones((1, 1)))
    Effects(in_case, np.zeros(4, dtype=np.int64))(np.arange(4.0)[None])


def _decision_tree() -> None:
    from gtwidgets.decision.learner import Examples, fit_trees

    labels = np.arange(8) // 4
    examples = Examples.of(np.arange(16.0).reshape(2, 8), labels, n_classes=2)
    list(fit_trees(examples, np.ones(8), np.ones((1, 2)), [2], [0.25], pruning_folds=None, seed=0))


def _reading() -> None:
    from gtwidgets.reading.fcs.transpose import transpose_words

    words = np.zeros((1, 1), dtype=np.uint32)
    transpose_words(words, np.zeros(1, dtype=np.uint64), False, words.copy(), 0)


def _gating_tree() -> None:
    import gtwidgets as gt

    def grown(study: gt.Study, depth: int) -> gt.GatingTree:
        x, y = study.markers[:2]
        everything = gt.polygon(study, x, y, [(-1e4, -1e4), (1e6, -1e4), (-1e4, 1e6)])
        return gt.grow_tree(study.within(everything), "case", "control", depth=depth)

    compensated = gt.simulate_cohort(events=2000)  # in float64
    tree = grown(compensated, depth=3)
    grown(gt.simulate(cells=5000, markers=28, samples_per_group=2), depth=4)  # float32, and squeezed
    tree.findings()
    gt.explore(tree)
    tree.top_nodes()
    gt.find_gate(compensated, "CD56+", exclude="CD56", max_markers=2)


def _end_with(user: psutil.Process) -> None:
    """A process that is killed cannot end this one itself."""
    with suppress(psutil.Error):
        while user.is_running() and user.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    first_use.drop_claim()
    os._exit(0)


if __name__ == "__main__":
    try:
        user = psutil.Process(int(sys.argv[1]))
        threading.Thread(target=_end_with, args=(user,), daemon=True).start()
        rehearse(user)
    except psutil.NoSuchProcess:
        first_use.drop_claim()
