"""Which nodes hold the same cells."""

from typing import Generic

import numpy as np
import pandas as pd

from gtwidgets.compiled import aligned, kernel, popcount
from gtwidgets.counting.bits import Bits
from gtwidgets.counting.crossing import fill_gate
from gtwidgets.errors import check_whole
from gtwidgets.gatingtree.nodes import Nodes, Tree
from gtwidgets.lazy import lazy
from gtwidgets.tasks import CORES, spans, stream_tasks

MAX_OVERLAP_NODES = 10_000
_BLOCK_WORDS = 64
_WORTH_SORTING = 200  # fewer gates are counted pair by pair sooner than the cells are sorted
_TASK_WORDS = 1_500_000_000


class Overlap(Generic[Tree]):
    """The cells that a tree's best nodes share, and the nodes' clusters. See `GatingTree.overlap`.

    ``rows`` are the nodes, best score first. Every array here is in their order.
    """

    def __init__(self, tree: Tree, most: int = 2000) -> None:
        self.tree, self.rows = tree, tree.best_rows(check_whole("most", most, 1, MAX_OVERLAP_NODES))
        shared = shared_cells(tree.counted.lattice.bits, tree.paths(self.rows))
        either = np.add.outer(np.diag(shared), np.diag(shared)) - shared
        self.percent = 100 * (shared / np.maximum(either, 1))
        np.fill_diagonal(self.percent, 100)

    @property
    def matrix(self) -> pd.DataFrame:
        """For each two nodes, the cells in both as a percentage of the cells in either (Jaccard)."""
        names = [str(gate) for gate in self.tree.gates(self.rows)]
        return pd.DataFrame(self.percent, index=names, columns=names, copy=True)

    @lazy
    def linkage(self) -> np.ndarray:
        """SciPy's linkage matrix, by average linkage on 100 less the overlap. Empty below two nodes."""
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import squareform

        if len(self.rows) < 2:
            return np.empty((0, 4))
        return np.asarray(linkage(100 - squareform(self.percent, checks=False), "average"))

    @property
    def order(self) -> np.ndarray:
        """The nodes' positions as the dendrogram's leaves list them."""
        from scipy.cluster.hierarchy import leaves_list

        return np.asarray(leaves_list(self.linkage)) if len(self.linkage) else np.arange(len(self.rows))

    def clusters(self, clusters: int = 8) -> np.ndarray:
        """Each node's cluster. They are numbered from 1, in the order of their best scores."""
        nodes = len(self.rows)
        merges = self.linkage[: max(0, nodes - check_whole("clusters", clusters, 1)), :2].astype(np.int64)
        top = np.arange(nodes + len(merges))
        for merge in reversed(range(len(merges))):
            top[merges[merge]] = top[nodes + merge]
        return pd.factorize(top[:nodes])[0] + 1

    def top_rows(self, clusters: int = 8) -> np.ndarray:
        """The row with the best score in each cluster."""
        return self.rows[np.unique(self.clusters(clusters), return_index=True)[1]]

    def top_nodes(self, clusters: int = 8) -> pd.DataFrame:
        """The best node of each cluster, with the number of nodes that it stands for."""
        numbers, sizes = np.unique(self.clusters(clusters), return_counts=True)
        return self.tree.describe(self.top_rows(clusters)).assign(cluster=numbers, cluster_size=sizes)

    def top_tree(self, clusters: int = 8) -> Tree:
        """The small tree of `top_nodes`."""
        return self.tree.keeping(self.top_rows(clusters))

    def __repr__(self) -> str:
        return f"Overlap of the best {len(self.rows):,} of {len(self.tree):,} nodes"


def cell_scores(tree: Nodes) -> pd.DataFrame:
    """See `GatingTree.cell_scores`."""
    bits, enrichment = tree.counted.lattice.bits, tree.records["enrichment"]
    order, scores = np.argsort(-enrichment), np.zeros(64 * len(bits.valid))
    unscored = bits.valid.copy()
    for path, score in zip(tree.paths(tree.rows[order]), enrichment[order], strict=True):
        new = bits.gate(path) & unscored
        if len(words := np.flatnonzero(new)):
            word, bit = np.nonzero(np.unpackbits(new[words, None].view(np.uint8), axis=1, bitorder="little"))
            scores[64 * words[word] + bit] = score
            unscored ^= new
    sizes = [tube.n_cells for tube in tree.counted.tubes]
    parts = [scores[64 * start :][:size] for start, size in zip(bits.starts, sizes, strict=False)]
    sample = pd.Categorical.from_codes(np.repeat(np.arange(len(sizes)), sizes), tree.counted.names)
    return pd.DataFrame({"sample": sample, "score": np.concatenate(parts)})


def shared_cells(bits: Bits, states: np.ndarray) -> np.ndarray:
    """(gates, gates) cells in both, for gates given as (gates, depth) states padded with -1."""
    words, states = _sorted_cells(bits, states)
    blocks = words.shape[1] // _BLOCK_WORDS

    def count(span: tuple[int, int]) -> np.ndarray:
        shared = np.zeros((len(states), len(states)), dtype=np.int32)
        inside, present = aligned((len(states), _BLOCK_WORDS), np.uint64), np.empty(len(states), np.int64)
        _count_pairs(words, states, *span, inside, present, shared)
        return shared

    most = min(-(-blocks // CORES), 4 * _TASK_WORDS // (_BLOCK_WORDS * len(states) ** 2 + 1))
    lower = np.zeros((len(states), len(states)), dtype=np.int64)
    for part in stream_tasks(count, spans(blocks, most), "Overlapping"):
        lower += part
    return lower + np.tril(lower, -1).T


def _sorted_cells(bits: Bits, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The markers in use and a last row of valid cells, with the states renumbered to match.

    Cells are sorted by the markers that the gates use most, so that most gates are empty in any one block.
    """
    uses = np.bincount(states[states >= 0] >> 1, minlength=len(bits.words))
    ranked = np.argsort(-uses, kind="stable")
    rows = [*(bits.words[marker] for marker in ranked[: np.count_nonzero(uses)]), bits.valid]
    if len(states) > _WORTH_SORTING:
        key = np.zeros(64 * len(bits.valid), dtype=np.uint16)
        for row in rows[:-1][:12]:
            key <<= 1
            key |= np.unpackbits(row.view(np.uint8))
        order = np.argsort(key, kind="stable")
        rows = [np.packbits(np.unpackbits(row.view(np.uint8)).take(order)).view(np.uint64) for row in rows]
    words = np.zeros((len(rows), -(-len(bits.valid) // _BLOCK_WORDS) * _BLOCK_WORDS), dtype=np.uint64)
    for row, out in zip(rows, words, strict=True):
        out[: len(row)] = row
    return words, np.where(states < 0, -1, 2 * np.argsort(ranked)[states >> 1] + (states & 1))


@kernel
def _count_pairs(
    words: np.ndarray,
    states: np.ndarray,
    first: int,
    last: int,
    inside: np.ndarray,
    present: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add some blocks' shared cells to the lower triangle of ``out``."""
    size = np.uint64(_BLOCK_WORDS)
    for block in range(first, last):
        found = 0
        for gate in range(len(states)):
            fill_gate(words, words[-1], states[gate], block * _BLOCK_WORDS, _BLOCK_WORDS, inside[found])
            anything = np.uint64(0)
            for word in range(size):
                anything |= inside[found, word]
            present[found] = gate
            found += anything != 0
        for one in range(found):
            for other in range(one + 1):
                total = 0
                for word in range(size):
                    total += popcount(inside[one, word] & inside[other, word])
                out[present[one], present[other]] += total
