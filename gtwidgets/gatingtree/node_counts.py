"""Per-sample counts of many nodes, in blocks and without building their Gates."""

from collections.abc import Callable

import numpy as np

from gtwidgets.gatingtree.nodes import Nodes
from gtwidgets.tasks import run_tasks, spans

_BLOCK_COUNTS = 400_000
_WORDS_PER_COUNT = 2  # words of cells that are read in the time that one count is derived from the lattice


def over_counts(
    tree: Nodes, rows: np.ndarray, function: Callable[[np.ndarray], np.ndarray] = np.asarray
) -> np.ndarray:
    """Apply a function to the (nodes, samples) counts of some rows of ``table``, giving a result a row."""
    lattice = tree.counted.lattice
    rows, places = np.unique(np.asarray(rows, dtype=np.int64), return_inverse=True)
    keys, depths, samples = tree.table["key"][rows], tree.table["depth"][rows], lattice.table.shape[1]
    counted, words = lattice.depth, int(lattice.cells.sum()) // 64 + 16 * samples
    block = _BLOCK_COUNTS // samples

    def run(span: tuple[int, int]) -> np.ndarray:
        depth, wanted = int(depths[span[0]]), keys[slice(*span)]
        first, last = int(wanted[0]) >> depth, (int(wanted[-1]) >> depth) + 1
        derived = samples * ((last - first) << depth)
        if 0 < depth <= counted and _WORDS_PER_COUNT * derived < words * depth * len(wanted):
            return function(lattice.gate_counts(depth, first, last)[wanted - (first << depth)])
        return function(lattice.count_gates(tree.paths(rows[slice(*span)])))

    tasks = []
    for depth in np.unique(depths):
        first, last = np.searchsorted(depths, [depth, depth + 1])
        if depth > counted:
            tasks += [(first + start, first + stop) for start, stop in spans(last - first, block >> 4)]
        else:
            cuts = (
                first + np.flatnonzero(np.diff(keys[first:last] // block, prepend=-1, append=-1))
            ).tolist()
            tasks += list(zip(cuts, cuts[1:], strict=False))
    results = run_tasks(run, tasks) or [function(np.empty((0, samples), dtype=np.int32))]
    return np.concatenate(results)[places]
