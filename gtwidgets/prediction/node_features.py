"""The paper's features: the samples' percentages in the best nodes of a pruned GatingTree."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.counting.counts import Counts
from gtwidgets.errors import GatingError, check_whole
from gtwidgets.gates import Box
from gtwidgets.gatingtree.limits import Limits
from gtwidgets.gatingtree.node_counts import over_counts
from gtwidgets.gatingtree.preparation import count_search, notes_on
from gtwidgets.gatingtree.scoring import TOLERANCE, Settings
from gtwidgets.gatingtree.search import Search
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.outcomes.outcome import CASE, CONTROL, LEFT_OUT
from gtwidgets.prediction.choice import Choice, FeatureCounts, capped, cell_cap
from gtwidgets.prediction.transformer import GateTransformer
from gtwidgets.study.study import Study

QUANTILE = 0.75
_CAPS_KEPT = 6


class NodeFeatures(GateTransformer):
    """The paper's features, as a scikit-learn transformer for two groups. The settings are `GatingForest`'s.

    The case group is the later of the two in sorted order, as in scikit-learn.
    """

    def __init__(
        self,
        markers: Iterable[str] | None = None,
        depth: int = Settings.depth,
        *,
        min_cells: int = Settings.min_cells,
        min_delta: float = Settings.min_delta,
        min_events: int = Settings.min_events,
        rule: str = Settings.rule,
        max_entropy: float | None = Limits.max_entropy,
        min_enrichment: float = Limits.min_enrichment,
        min_percent: float = Limits.min_percent,
        quantile: float = QUANTILE,
        both_directions: bool = True,
        seed: int = 0,
    ) -> None:
        self.markers, self.depth, self.rule, self.seed = markers, depth, rule, seed
        self.min_cells, self.min_delta, self.min_events = min_cells, min_delta, min_events
        self.max_entropy, self.min_enrichment, self.min_percent = max_entropy, min_enrichment, min_percent
        self.quantile, self.both_directions = quantile, both_directions

    def pool(self, study: Study, case: str, control: str, executor: Any = None) -> "NodePool":
        """Check the settings and count the study."""
        check_quantile(self.quantile)
        check_whole("seed", self.seed, 0)
        settings = Settings(self.depth, self.min_cells, self.min_delta, self.min_events, self.rule)
        search = Search.of(study, case, control, self.markers, settings)
        return self.pool_of(search, count_search(search, executor))

    def pool_of(self, search: Search, counted: Counts) -> "NodePool":
        limits = Limits(self.max_entropy, self.min_enrichment, self.min_percent)
        return NodePool(search, counted, limits, self.quantile, self.both_directions, self.seed)

    def _counted(self, study: Study, outcome: np.ndarray) -> tuple["NodePool", np.ndarray]:
        groups, codes = np.unique(outcome, return_inverse=True)
        if len(groups) != 2:
            raise GatingError(
                f"A tree compares two groups, not {len(groups)}. For others use gt.GateFeatures."
            )
        study = study.with_columns(group=np.where(codes, "case", "control"))
        pool = self.pool(study, "case", "control")
        return pool, (study.column("group")[pool.cells.index] == "case").to_numpy()


@dataclass(frozen=True, eq=False)
class NodeChoice(Choice):
    sides: list[GatingTree]  # pruned, toward the case group and perhaps toward the control
    rows: list[np.ndarray]  # the features among each side's rows


@dataclass(frozen=True, eq=False)
class NodePool:
    search: Search
    counted: Counts
    limits: Limits
    quantile: float
    both_directions: bool
    seed: int
    _by_cap: dict[int | None, Counts] = field(default_factory=dict)

    @property
    def study(self) -> Study:
        return self.search.study

    @property
    def markers(self) -> list[str]:
        return self.search.markers

    @property
    def cells(self) -> pd.Series:
        return pd.Series(self.counted.lattice.cells, self.counted.names)

    @property
    def least_cells(self) -> int:
        return self.counted.least_cells

    @property
    def notes(self) -> list[str]:
        return notes_on(self.search, self.counted)

    def choose(self, outcome: np.ndarray, training: np.ndarray) -> NodeChoice:
        cap = cell_cap(self.counted.lattice.cells[training], outcome[training])
        counted, groups = self._capped(cap), self.search.outcome
        directions = [(self.search, outcome)]
        if self.both_directions:
            directions.append((self.search.changed(case=groups.control, control=groups.case), ~outcome))
        sides = []
        for search, higher in directions:
            labels = np.where(training, np.where(higher, CASE, CONTROL), LEFT_OUT)
            sides.append(GatingTree.grow(search, counted, labels).limited(self.limits))
        rows = [_best_rows(side, self.quantile) for side in sides]
        gates = [gate for side, own in zip(sides, rows, strict=True) for gate in side.gates(own)]
        percent = 100 * np.concatenate(list(map(over_counts, sides, rows))) / counted.lattice.cells
        return NodeChoice(gates, [Box()] * len(gates), _percentages, percent.T, cap, sides, rows)

    def _capped(self, cap: int | None) -> Counts:
        counted = self._by_cap.get(cap)
        if counted is None:
            if len(self._by_cap) >= _CAPS_KEPT:
                self._by_cap.clear()
            counted = replace(self.counted, lattice=capped(self.counted.lattice, cap, self.seed))
            self._by_cap[cap] = counted
        return counted


def _percentages(counts: FeatureCounts) -> np.ndarray:
    return np.asarray(100 * counts.gates / np.maximum(counts.parents, 1))


def check_quantile(quantile: object) -> None:
    if not (isinstance(quantile, Real) and 0 <= float(quantile) <= 1):
        raise GatingError(f"quantile must be a number from 0 to 1, not {quantile!r}.")


def _best_rows(tree: GatingTree, quantile: float) -> np.ndarray:
    return tree.rows[tree.scores >= np.quantile(tree.scores, quantile) - TOLERANCE] if tree else tree.rows
