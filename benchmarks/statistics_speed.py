"""Findings, the permutation test, overlap and prediction. FlowSOM is found as in `power.py`."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from diffcyt import Diffcyt
from harness import SHARED, Row, Timing, timed
from scipy.stats import mannwhitneyu

import gtwidgets as gt
from gtwidgets.evidence.effects import Effects

PERMUTATIONS = 9999
BLOCK = 1024
SAMPLED_NODES = 20


def afresh(tree: gt.GatingTree, job):
    """A tree remembers its wider search and its permutations, which a timing must not."""
    return lambda: (tree.counted.memo.clear(), job())


def real_cells(cells: int, samples: int = 50, markers: int = 33) -> pd.DataFrame:
    """Cells of melanoma_pd1 at random, with further markers from other cells and a gain for each sample."""
    real, rng = gt.read_study(SHARED / "data" / "melanoma_pd1"), np.random.default_rng(0)
    pool = real.to_frame(real.markers)[real.markers].to_numpy(np.float32)
    values = np.hstack([pool[rng.integers(len(pool), size=cells)] for _ in range(2)])[:, :markers]
    sample = np.arange(cells) * samples // cells
    values = values * rng.lognormal(0, 0.15, (samples, markers)).astype(np.float32)[sample]
    names = pd.Categorical.from_codes(sample, [f"s{number}" for number in range(samples)])
    return pd.DataFrame(values, columns=[f"CD{number}" for number in range(markers)]).assign(sample=names)


def findings_row(scale: int) -> Row:
    cells = real_cells(250_000 * scale)
    sheet = pd.DataFrame({"sample": cells["sample"].unique(), "group": ["case", "control"] * 25})
    ours = timed(lambda: gt.grow_tree(gt.Study.from_frame(cells, sheet), "case", "control").findings())
    peer, scaled = Diffcyt(), np.arcsinh(cells.drop(columns="sample").to_numpy() / 5)
    peer.cluster(scaled[::50])  # it compiles on first use
    return Row(
        f"From cells to `findings()`: {len(cells):,} real cells × 33 markers × 50 samples",
        ours,
        "FlowSOM's clustering alone",
        Timing(peer.cluster(scaled)[1]) if scale == 1 else None,
    )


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
    yield findings_row(scale)
    study = gt.simulate(samples_per_group=25, cells=5000 * scale, markers=33)
    tree = gt.grow_tree(study, "case", "control")
    yield Row(
        f"`test()`: 9,999 permutations, 33 markers, depth 3, 50 samples, {len(tree):,} nodes",
        timed(afresh(tree, tree.test)),
        "the bare float32 matrix product",
        timed(bare_product(2 * tree.result()._test.null.tested, 50), 1, False),
    )
    percent, effects = tree.percentages().to_numpy().T, Effects(np.arange(50) < 25, np.zeros(50, int))
    yield Row(
        "Mann-Whitney p, effect and interval of those nodes",
        timed(lambda: effects(percent)),
        "SciPy, p alone",
        timed(lambda: mannwhitneyu(percent[:, :25], percent[:, 25:], axis=1)),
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
    yield Row(f"`findings()` at depth 4, {size}", timed(afresh(deep, deep.findings), warm=False))
