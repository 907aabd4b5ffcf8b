"""p-values that allow for the whole search."""

from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from gtwidgets.counting.lattice import Lattice
from gtwidgets.errors import check_whole, listing, remedy
from gtwidgets.evidence.effects import Effects, mann_whitney
from gtwidgets.evidence.finding import ALPHA
from gtwidgets.evidence.null import ONE, Null, permute
from gtwidgets.gatingtree.node_counts import over_counts
from gtwidgets.gatingtree.nodes import Nodes
from gtwidgets.gatingtree.scoring import TOLERANCE
from gtwidgets.lazy import lazy

MAX_PERMUTATIONS = 1_000_000
_BORDERLINE = (0.01, 0.1)
_NEARLY_ALL = 0.9  # if thinning keeps this share of the cells, its draw matters little
_NULLS_KEPT = 3
_nulls: WeakKeyDictionary[Lattice, dict[object, Null]] = WeakKeyDictionary()


class Significance:
    """The test of a tree's search, as `GatingTree.test` describes it. ``rows`` are rows of the tree's table.

    Making one checks the arguments and reads the design. The permutations run when a p-value is first asked
    for, and are then shared with the tree's prunings and its swap.
    """

    def __init__(self, tree: Nodes, permutations: int, seed: int) -> None:
        self.tree = tree
        self.permutations = check_whole("permutations", permutations, 1, MAX_PERMUTATIONS)
        self.seed = check_whole("seed", seed, 0)
        self.design = tree.search.outcome.design(tree.search.study, tree.counted.names)
        self.design.strata.check_single()

    @property
    def smallest_p(self) -> float:
        """The best adjusted p that this design and this many permutations can give."""
        return self.design.smallest_p(self.permutations)

    @property
    def caveats(self) -> list[str]:
        """What may change the conclusion: confounded columns, and a design that is too small."""
        caveats, ways = list(self.design.confounders), self.design.relabellings
        if self.smallest_p < ALPHA:
            return caveats
        if ways == 1:
            cause: str = "no label can move. " + remedy(
                "To test the groups as they stand, use {}", within=None
            )
        elif self.design.smallest_p(MAX_PERMUTATIONS) < ALPHA:
            cause = f"there are only {self.permutations} permutations. Ask for more"
        else:
            cause = f"the samples can be relabelled in only {ways} ways. It takes more samples"
        return [
            *caveats,
            f"No gate can reach p < {ALPHA} (at best {self.smallest_p:.2g}), because " + cause + ".",
        ]

    @property
    def notes(self) -> list[str]:
        """The design that was taken, what was done, and the `final_caveats`."""
        null, cells = self._null, self.tree.counted.lattice.cells
        exact = len(null.maxima) == self.design.relabellings
        ways = f"all {len(null.maxima):,}" if exact else f"{self.permutations:,} random"
        notes = [
            f"Adjusted p allows for all {null.family:,} gates searched, by {ways} relabellings.",
            *self.design.notes,
        ]
        if (null.kept < cells).any():
            notes.append(
                "For the adjusted p alone, samples are thinned at random so that the groups' cell counts "
                f"match, which keeps {null.kept.sum():,} of {cells.sum():,} cells."
            )
        rows = self.tree.rows
        against = rows[self._against(rows)]
        if len(against := against[null.p_values(self._correlations(against)) < ALPHA]):
            notes.append(
                f"The design reverses the enrichment of {len(against):,} gates, so their adjusted p is "
                f"1. Among them: {listing(self.tree.gates(against[:3]))}."
            )
        return notes + self.final_caveats

    @property
    def final_caveats(self) -> list[str]:
        """The `caveats`, and one that only the permutations can show."""
        null, cells = self._null, self.tree.counted.lattice.cells.sum()
        best = null.p_values(np.array(null.strongest))
        if null.kept.sum() > _NEARLY_ALL * cells or not _BORDERLINE[0] < best < _BORDERLINE[1]:
            return self.caveats
        return [
            *self.caveats,
            f"The search's best adjusted p, {best:.2g}, is borderline, and depends on which cells were drawn "
            "to match the groups' cell counts. Trust it only if other seeds agree.",
        ]

    def correlation(self, rows: np.ndarray) -> np.ndarray:
        """The test's statistic, from -1 to 1, positive toward the case group."""
        return self._correlations(rows) / ONE

    def p_adjusted(self, rows: np.ndarray) -> np.ndarray:
        """The chance that some gate of the search would be this strong if the groups did not differ."""
        return np.where(self._against(rows), 1.0, self._null.p_values(self._correlations(rows)))

    def alone(self, rows: np.ndarray) -> pd.DataFrame:
        """The Mann-Whitney p_value, and the effect in percentage points with its 95 % interval."""
        design, effects = self.design, Effects(self.design)
        cells = design.pooled(self.tree.counted.lattice.cells)

        def measure(counts: np.ndarray) -> np.ndarray:
            percentages = np.ascontiguousarray(100 * (design.pooled(counts) / cells))
            return np.column_stack([mann_whitney(percentages, design.in_case), effects(percentages)])

        names = ["p_value", "effect", "effect_low", "effect_high"]
        return pd.DataFrame(over_counts(self.tree, rows, measure), columns=names)

    @lazy
    def _null(self) -> Null:
        design, lattice = self.design, self.tree.counted.lattice
        arrays = (design.unit_of, design.level_of, design.in_case == design.in_case[0])
        settings = (self.tree.search.depth, self.tree.search.settings.min_cells, self.permutations, self.seed)
        key, known = (*(array.tobytes() for array in arrays), settings), _nulls.get(lattice, {})
        if key not in known:
            known = dict(list(known.items())[1 - _NULLS_KEPT :]) | {key: permute(lattice, design, *settings)}
            _nulls[lattice] = known
        return known[key]

    def _correlations(self, rows: np.ndarray) -> np.ndarray:
        keys, depths = self.tree.table["key"][rows], self.tree.table["depth"][rows]
        found = np.zeros(len(keys), dtype=np.int32)
        for depth, level in enumerate(self._null.correlations, 1):
            found[depths == depth] = level[keys[depths == depth]]
        return found if self.design.in_case[0] else -found

    def _against(self, rows: np.ndarray) -> np.ndarray:
        """Where an uneven batch makes a gate look enriched, though inside each batch it is the opposite."""
        return self.correlation(rows) * self.tree.table["enrichment"][rows] < -TOLERANCE
