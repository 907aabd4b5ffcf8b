"""Growth beside the NumPy baseline, and counting beside the machine's limit."""

import itertools
import math

import numba
import numpy as np
from harness import Row, Timing, timed

import gtwidgets as gt
from gtwidgets.compiled import in_whole_lines, popcount
from gtwidgets.counting.lattice import Lattice
from gtwidgets.tasks import CORES, run_tasks


@numba.njit(nogil=True)
def _and_popcount(rows, rounds):
    total = 0
    for turn in range(rounds):
        other = 1 + turn % 2
        for word in range(rows.shape[1]):
            total += popcount(rows[0, word] & rows[other, word])
    return total


def words_per_second():
    """AND and popcount on all cores, over words that stay in the first-level cache."""
    rows = in_whole_lines(np.random.default_rng(0).integers(0, 2**63, (3, 1024), dtype=np.uint64))
    rounds = 1_000_000
    seconds = timed(lambda: run_tasks(lambda _: _and_popcount(rows, rounds), range(CORES))).seconds
    return CORES * rounds * rows.shape[1] / seconds


def numpy_baseline(bits, depth):
    """Count every gate, one at a time, on words that are already packed. It scores nothing."""
    states = [(row, bits.valid & ~row) for row in bits.words]
    starts = bits.starts[:-1]

    def descend(parent, first, left):
        for marker in range(first, len(states)):
            for state in states[marker]:
                child = parent & state
                np.add.reduceat(np.bitwise_count(child), starts)
                if left > 1:
                    descend(child, marker + 1, left - 1)

    descend(bits.valid, 0, depth)


def grow(study, depth):
    return gt.grow_tree(study, "case", "control", depth=depth)


def measure(scale):
    study = gt.simulate(samples_per_group=25, cells=5_000 * scale, markers=33)
    size = f"{250_000 * scale:,} cells × 33 markers × 50 samples"
    tree = grow(study, 3)
    bits = tree.counted.lattice.bits
    for depth in (2, 3, 4):
        ours = timed(lambda depth=depth: grow(study, depth), repeats=15)
        baseline = timed(lambda depth=depth: numpy_baseline(bits, depth), warm=False)
        yield Row(f"`grow_tree`, depth {depth}, {size}", ours, "NumPy, counting only", baseline)
    rate = words_per_second()
    for depth in (3, 4, 5):
        words = math.ceil(250_000 * scale / 64) * sum(math.comb(33, k) for k in range(1, depth + 1))
        ours = timed(lambda depth=depth: Lattice.of(bits).deepen(depth), repeats=15)
        yield Row(f"Counting, depth {depth}", ours, "popcount limit", Timing(words / rate))
    for name, deep, depth in [
        ("33", study, 5),
        ("33", study, 6),
        ("9", gt.simulate(cells=10_000 * scale), 9),
    ]:
        cost, grown = gt.predict_cost(deep, "case", "control", depth=depth), []
        ours = timed(lambda d=deep, k=depth, out=grown: out.append(len(grow(d, k))), repeats=1, warm=False)
        note = f"{grown[0]:,} nodes. Predicted: {cost}"
        yield Row(f"`grow_tree`, depth {depth}, {name} markers", ours, note=note)
    cuts = itertools.count(1200)
    moved = timed(lambda: tree.regrow(study.with_thresholds({"m5": next(cuts)})), repeats=15)
    yield Row(
        "`regrow` after one threshold moved, depth 3", moved, "`grow_tree`", timed(lambda: grow(study, 3))
    )
    deep = grow(study, 4)
    yield Row("`nodes`, depth 4", timed(lambda: deep.keeping(deep.rows).nodes), note=f"{len(deep):,} nodes")
    yield Row("`edges`, depth 4", timed(lambda: deep.keeping(deep.rows).edges))
    yield Row("`prune`, depth 4", timed(deep.prune))
