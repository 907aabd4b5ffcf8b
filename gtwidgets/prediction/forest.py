"""Predict a sample's group from its percentages in a GatingTree's best nodes."""

import warnings
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, fields
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from gtwidgets.counting.bits import pack
from gtwidgets.counting.counts import Counts
from gtwidgets.counting.lattice import Lattice
from gtwidgets.errors import GatingError, GatingWarning, check_whole, listing
from gtwidgets.gatingtree.preparation import count_search
from gtwidgets.gatingtree.scoring import Settings
from gtwidgets.gatingtree.search import Search
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.outcomes.design import design_of
from gtwidgets.outcomes.groups import CASE, CONTROL, LEFT_OUT
from gtwidgets.prediction.cohort import carried_state, like_training, trained_on
from gtwidgets.prediction.features import Model, capped, capped_lattice, cell_cap
from gtwidgets.prediction.performance import Performance
from gtwidgets.study.study import Study, check_study

MAX_TREES = 100_000
_SHIFT_POINTS = 25  # a marker's median percentage this far outside the training samples' range is suspect


@dataclass(eq=False)
class GatingForest:
    """A random forest on the samples' percentages in the best nodes of a pruned GatingTree.

    Parameters
    ----------
    case, control, markers, depth, min_cells, min_delta, min_events, rule
        As in `grow_tree`.
    max_entropy, min_enrichment, min_percent
        As in `GatingTree.prune`.
    quantile
        Nodes with a composite score from this quantile up are the features.
    both_directions
        Whether gates that are higher in the controls are features too. The paper uses only the case's.
    trees, seed
        The size of the forest, and the seed of its draws.

    Attributes
    ----------
    cell_cap_
        Where the training groups' cell counts differ, every sample is thinned at random to this many cells,
        in fitting and in predicting. Otherwise None.

    Examples
    --------
    >>> import gtwidgets as gt
    >>> forest = gt.GatingForest(case="case", control="control").fit(gt.simulate(seed=0))
    >>> forest.evaluate(gt.simulate(seed=1)).auc
    1.0
    """

    case: str
    control: str
    markers: Iterable[str] | None = None
    depth: int = 3
    _: KW_ONLY
    min_cells: int = 25
    min_delta: float = 0.0
    min_events: int = 100
    rule: str = "paper"
    max_entropy: float | None = None
    min_enrichment: float = 0.1
    min_percent: float = 0.1
    quantile: float = 0.75
    both_directions: bool = True
    trees: int = 500
    seed: int = 0

    def fit(self, study: Study, executor: Any = None) -> Self:
        """Grow and prune the tree, and fit the forest to its best nodes."""
        search, counted = self.compare(study, executor)
        labels = search.outcome.labels(study, counted.names)
        cap = cell_cap(counted.lattice.cells, labels)
        tree = GatingTree.grow(search, capped(counted, cap, self.seed))
        sides = [self._pruned(side) for side in ([tree, tree.swapped()] if self.both_directions else [tree])]
        self.cell_cap_ = cap
        self._fitted = sides, Model(sides, self.quantile, self.trees, self.seed)
        caveats = list(design_of(study, counted.names, labels == CASE, None).confounders)
        if not any(sides):
            caveats.append("No node is left after pruning, so every sample is given the probability 0.5.")
        for caveat in caveats:
            warnings.warn(caveat, GatingWarning, stacklevel=2)
        return self

    @property
    def importances(self) -> pd.DataFrame:
        """The features, by falling Gini importance: ``higher_in``, ``importance`` and a node's columns."""
        sides, model = self._parts
        parts = [side.describe(rows) for side, rows in zip(sides, model.rows, strict=True)]
        table = pd.concat([part for part in parts if len(part)] or parts[:1])
        table.insert(1, "higher_in", np.repeat([side.case for side in sides], list(map(len, parts))))
        table.insert(2, "importance", model.forest.importances)
        return table.sort_values("importance", ascending=False, kind="stable", ignore_index=True)

    def top_tree(self, nodes: int = 10, higher_in: str | None = None) -> GatingTree:
        """The small tree of the most important nodes that are higher in a group, by default the case."""
        sides, model = self._parts
        group = sides[0].study.level("group", self.case if higher_in is None else higher_in)
        if group not in (groups := [side.case for side in sides]):
            raise GatingError(
                f"The forest has no gates that are higher in {group!r}, only in {listing(groups)}."
            )
        at = groups.index(group)
        importances = np.split(model.forest.importances, [len(model.rows[0])])[at]
        best = np.argsort(-importances, kind="stable")[: check_whole("nodes", nodes, 1)]
        return sides[at].keeping(model.rows[at][best])

    def predict_proba(self, study: Study) -> pd.Series:
        """Each sample's probability of the case group, were both equally common. It needs no groups.

        The training study's pre-gates are applied, unless the study has them already. Thresholds that the
        study was given are used, and otherwise the training study's: none is estimated anew. Samples with
        fewer than ``min_events`` cells are left out, with a warning.
        """
        sides, model = self._parts
        check_study(study)
        training, counted = sides[0].study, sides[0].counted
        study = like_training(study, training)
        paths = [side.paths(rows) for side, rows in zip(sides, model.rows, strict=True)]
        used = np.unique(np.concatenate([path[path >= 0] >> 1 for path in paths]))
        used = used if len(used) else np.array([0])
        cuts = [carried_state(counted.states[2 * row + 1], study, training) for row in used]
        lattice = Lattice.of(pack(study.tubes, cuts))
        large = _large_enough(lattice, study.names, counted.least_cells)
        lattice = capped_lattice(lattice.select(large), self.cell_cap_, self.seed)
        _check_shift(lattice, counted, used)
        states = [np.where(path < 0, -1, 2 * np.searchsorted(used, path >> 1) + (path & 1)) for path in paths]
        fractions = np.concatenate(list(map(lattice.count_gates, states))) / lattice.cells
        return pd.Series(model.predict(fractions), pd.Index(study.names)[large], name="probability")

    def predict(self, study: Study) -> pd.Series:
        """Each sample's likelier group. An even vote goes to the control group."""
        tree = self._parts[0][0]
        return (self.predict_proba(study) > 0.5).map({True: tree.case, False: tree.control}).rename("group")

    def evaluate(self, study: Study) -> Performance:
        """Judge the forest on the case and control samples of another cohort."""
        tree = self._parts[0][0]
        check_study(study)
        study = study.select(group=[tree.case, tree.control])
        if seen := trained_on(study, tree.study.select(sample=tree.counted.names)):
            raise GatingError(
                f"The forest was fitted to {listing(seen)}, so it would score well on them regardless. "
                "Judge it on other samples, or with gt.cross_validate."
            )
        probability = self.predict_proba(study)
        groups = study.column("group")[probability.index]
        is_case = groups == study.level("group", tree.case)
        if is_case.nunique() < 2:
            raise GatingError(f"Only {groups.iloc[0]} has samples with enough cells. Lower min_events.")
        small = [name for name in study.names if name not in probability.index]
        notes = [f"Left out, with too few cells: {listing(small)}."] if small else []
        return Performance(
            pd.DataFrame({"group": groups, "is_case": is_case, "probability": probability}), notes
        )

    def compare(self, study: Study, executor: Any = None) -> tuple[Search, Counts]:
        """Check the settings and count the study, which needs no labels."""
        check_quantile(self.quantile)
        check_whole("trees", self.trees, 1, MAX_TREES)
        check_whole("seed", self.seed, 0)
        settings = Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})
        search = Search.of(study, self.case, self.control, self.markers, settings)
        return search, count_search(search, executor)

    def grow(self, search: Search, counted: Counts, labels: np.ndarray) -> list[GatingTree]:
        """The pruned trees of a training fold, toward the case group and then toward the control."""
        swapped = np.select([labels == CASE, labels == CONTROL], [CONTROL, CASE], LEFT_OUT)
        directions = (labels, swapped)[: 1 + self.both_directions]
        return [self._pruned(GatingTree.grow(search, counted, direction)) for direction in directions]

    def _pruned(self, tree: GatingTree) -> GatingTree:
        return tree.prune(self.max_entropy, self.min_enrichment, self.min_percent)

    @property
    def _parts(self) -> tuple[list[GatingTree], Model]:
        if "_fitted" not in vars(self):
            raise GatingError("This forest is not fitted yet. Call forest.fit(study) first.")
        return self._fitted


def check_quantile(quantile: object) -> None:
    if not (isinstance(quantile, Real) and 0 <= float(quantile) <= 1):
        raise GatingError(f"quantile must be a number from 0 to 1, not {quantile!r}.")


def _large_enough(lattice: Lattice, names: list[str], least: int) -> np.ndarray:
    large = lattice.cells >= least
    small = listing(
        (f"{name} ({n:,})" for name, n in zip(names, lattice.cells, strict=True) if n < least), 60
    )
    if not large.any():
        raise GatingError(
            f"No sample has {least:,} cells inside the pre-gates: {small}. Check the pre-gates."
        )
    if small:
        warnings.warn(f"Left out, with fewer than {least:,} cells: {small}.", GatingWarning, stacklevel=3)
    return large


def _check_shift(lattice: Lattice, training: Counts, used: np.ndarray) -> None:
    """Warn where a threshold evidently does not suit the new cohort."""
    now = np.median(100 * (lattice.deepen(1).table[1:] / lattice.cells), axis=1)
    before = 100 * (training.lattice.deepen(1).table[1 + used] / training.lattice.cells)
    low, high = before.min(axis=1), before.max(axis=1)
    if len(shifted := np.flatnonzero(np.maximum(low - now, now - high) > _SHIFT_POINTS)):
        which = listing(
            f"{training.states[2 * used[i]].marker}+ ({now[i]:.0f} %, against {low[i]:.0f} to {high[i]:.0f})"
            for i in shifted
        )
        warnings.warn(
            f"These are far from anything in training: {which}. If the staining or the instrument differs, "
            "give this study its own thresholds, with study.with_thresholds.",
            GatingWarning,
            stacklevel=3,
        )
