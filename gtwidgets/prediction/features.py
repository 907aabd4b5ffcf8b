"""From a training fold's labels to a fitted model."""

from dataclasses import replace

import numpy as np

from gtwidgets.counting.counts import Counts
from gtwidgets.counting.lattice import Lattice
from gtwidgets.counting.thinning import thin
from gtwidgets.gatingtree.node_counts import over_counts
from gtwidgets.gatingtree.scoring import TOLERANCE
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.outcomes.groups import CASE, CONTROL, LEFT_OUT
from gtwidgets.prediction.model import RandomForest

_UNEVEN = 1.25  # groups whose median cell counts differ by more than this factor are capped
_CAPS_PER_DOUBLING = 2  # few enough that folds share their counts


class Model:
    """A forest on the best nodes of some pruned trees. It sees only the samples that the trees saw."""

    def __init__(self, sides: list[GatingTree], quantile: float, trees: int, seed: int) -> None:
        labels, cells = sides[0].labels, sides[0].counted.lattice.cells
        self.rows = [_best_rows(side, quantile) for side in sides]
        self.fractions = np.concatenate(list(map(over_counts, sides, self.rows))) / cells
        seen, self._odds = labels != LEFT_OUT, (labels == CASE).sum() / (labels == CONTROL).sum()
        self.forest = RandomForest(self.fractions.compress(seen, axis=1), labels[seen] == CASE, trees, seed)

    def predict(self, fractions: np.ndarray) -> np.ndarray:
        """Each sample's probability of the case group, from (features, samples) fractions.

        The groups count as equally common. Otherwise a fold that held out more cases would lean to control.
        """
        if not len(fractions):
            return np.full(fractions.shape[1], 0.5)
        votes = self.forest.predict(fractions)
        return votes / (votes + (1 - votes) * self._odds)


def cell_cap(cells: np.ndarray, labels: np.ndarray) -> int | None:
    """The most cells to use of any sample, so that a forest cannot learn the groups from counting noise."""
    fewer, more = sorted(float(np.median(cells[labels == group])) for group in (CASE, CONTROL))
    steps = np.floor(_CAPS_PER_DOUBLING * np.log2(fewer))
    return round(2 ** (steps / _CAPS_PER_DOUBLING)) if more > _UNEVEN * fewer else None


def capped_lattice(lattice: Lattice, cap: int | None, seed: int) -> Lattice:
    """A sample keeps the same cells whichever others are beside it."""
    if cap is None:
        return lattice
    seeds = np.random.SeedSequence(seed).generate_state(1, np.uint64).repeat(len(lattice.cells))
    return thin(lattice, np.minimum(lattice.cells, cap), seeds)


def capped(counted: Counts, cap: int | None, seed: int) -> Counts:
    """The counts of at most ``cap`` cells of each sample."""
    return replace(counted, lattice=capped_lattice(counted.lattice, cap, seed))


def _best_rows(tree: GatingTree, quantile: float) -> np.ndarray:
    return tree.rows[tree.scores >= np.quantile(tree.scores, quantile) - TOLERANCE] if tree else tree.rows
