"""The permutation test, overlap, findings and the forest."""

import warnings
from collections.abc import Iterator

import numpy as np
from harness import Row, timed
from scipy.stats import mannwhitneyu

import gtwidgets as gt
from gtwidgets.counting.subsets import gate_total
from gtwidgets.gatingtree import significance
from gtwidgets.gatingtree.findings import findings

PERMUTATIONS = 9999
BLOCK = 1024
SAMPLED_NODES = 20


def afresh(job):
    """A tree remembers its permutations, which a timing must not."""
    return lambda: (significance._nulls.clear(), job())


def bare_product(gates: int, samples: int):
    rng = np.random.default_rng(0)
    values, labels = rng.random((gates, samples), np.float32), rng.random((samples, PERMUTATIONS), np.float32)
    out = np.empty((BLOCK, PERMUTATIONS), np.float32)

    def multiply():
        for first in range(0, gates, BLOCK):
            np.matmul(values[first : first + BLOCK], labels, out=out[: gates - first])

    return multiply


def numpy_overlap(tree: gt.GatingTree, rows: np.ndarray):
    """AND and popcount of packed words. It is timed on a few nodes against all, and scaled up."""
    words = np.array([tree.counted.lattice.bits.gate(path) for path in tree.paths(rows)])
    timing = timed(
        lambda: [np.bitwise_count(words & row).sum(axis=1) for row in words[:SAMPLED_NODES]], 1, False
    )
    return type(timing)(timing.seconds * len(rows) / 2 / SAMPLED_NODES)


def measure(scale: int) -> Iterator[Row]:
    warnings.simplefilter("ignore", gt.GatingWarning)
    study = gt.simulate(samples_per_group=25, cells=5000 * scale, markers=33)
    tree, gates = gt.grow_tree(study, "case", "control"), sum(gate_total(33, k) for k in (1, 2, 3))
    yield Row(
        f"tree.test(): 9,999 permutations, 33 markers, depth 3, 50 samples, {len(tree):,} nodes",
        timed(afresh(tree.test)),
        "the bare float32 matrix product",
        timed(bare_product(gates, 50)),
    )
    percent, test = tree.percentages().to_numpy(), significance.Significance(tree)
    yield Row(
        "Mann-Whitney p, effect and interval of those nodes",
        timed(lambda: test.alone(tree.rows)),
        "SciPy, p alone",
        timed(lambda: mannwhitneyu(percent[:25], percent[25:])),
    )
    yield Row("cross_validate(): the same study", timed(lambda: gt.cross_validate(study, "case", "control")))
    small = gt.simulate(cells=10_000 * scale)
    yield Row(
        "cross_validate(permutations=99): the paper's simulation",
        timed(lambda: gt.cross_validate(small, "case", "control", permutations=99), warm=False),
    )

    study = gt.simulate(samples_per_group=25, cells=20_000 * scale, markers=33)
    deep = gt.grow_tree(study, "case", "control", depth=4)
    size = f"{scale} million cells"
    yield Row(
        f"top_nodes(): overlap and clusters of 2,000 nodes, {size}",
        timed(deep.top_nodes),
        "NumPy on packed words",
        numpy_overlap(deep, deep.best_rows(2000)) if scale == 1 else None,
        "NumPy's time is scaled up from 20 nodes",
    )
    yield Row(
        f"Findings among {len(deep):,} nodes, {size}", timed(lambda: findings([deep], permutations=None))
    )
    yield Row(
        "The same with 9,999 permutations at depth 4", timed(afresh(lambda: findings([deep])), warm=False)
    )
