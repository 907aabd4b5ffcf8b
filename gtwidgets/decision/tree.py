"""One decision tree of a search, annotated as in the paper, with its nodes as gates."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from gtwidgets.decision.grid import class_weights, scores, tally
from gtwidgets.decision.learner import Trees, fit_trees
from gtwidgets.decision.pool import PRODUCERS, Pool, percent
from gtwidgets.gates import Box, Condition, Gate, Named, Or
from gtwidgets.lazy import lazy
from gtwidgets.study.study import Study
from gtwidgets.tasks import run_tasks

GOOD_AUC = 0.8
_NEAR_ALL, _NEAR_RARER = 0.02, 0.1  # a split is near its threshold with this share of the cells between them
_OF_SPLITS = ["marker", "split", "threshold", "relation", "left", "right"]
_OF_LEAVES = [
    "tp",
    "fp",
    "tn",
    "fn",
    "threshold_gate",
    "percent_of_threshold_gate",
    "percent_of_double_positives",
]


@dataclass(frozen=True, slots=True)
class Setting:
    """How a tree is fitted. The last three are as in `C45Classifier`."""

    predictors: tuple[str, ...]
    min_leaf: float
    confidence: float | None
    pruning_folds: int | None

    def __str__(self) -> str:
        pruning = f"pruned at confidence {self.confidence:g}" if self.confidence else "unpruned"
        if self.pruning_folds:
            pruning = f"reduced-error pruning with {self.pruning_folds} folds"
        return f"from {', '.join(self.predictors)}; least leaf weight {self.min_leaf:g}; {pruning}"


@dataclass(frozen=True, eq=False, repr=False)
class DecisionTree:
    """A tree that predicts one marker's state. ``scores`` are cross-validated, within its ``population``.

    Every count and percentage in `nodes` and `leaves` is of all cells, since its gates would hold those.
    """

    pool: Pool
    population: str
    setting: Setting
    seed: int
    n_leaves: int
    scores: Mapping[str, float]
    better_than_chance: bool

    @property
    def study(self) -> Study:
        return self.pool.study

    @property
    def target(self) -> str:
        return self.pool.target

    @lazy
    def nodes(self) -> pd.DataFrame:
        """Every node, level by level. docs/decision-trees.md explains the columns."""
        pool, fitted = self.pool, self._fitted
        left, called, target = fitted.left, fitted.majority.astype(bool), pool.positive[0]
        rows: list[dict[str, Any]] = [{"gate": Box(), "parent": -1, "depth": 0}, *({} for _ in left[1:])]
        cuts = set(zip(fitted.feature[left >= 0] + 1, fitted.cut[left >= 0], strict=True))
        relations = {cut: _relation(pool, *cut) for cut in cuts}
        gate_sizes: dict[Gate, int] = {}
        doubles = np.count_nonzero(pool.positive & target, axis=1)
        for node, cells in fitted.descend(pool.values[1:]):
            row, feature = rows[node], int(fitted.feature[node])
            positives = cells[target[cells]]
            row |= {"positive": called[node], "cells": len(cells), "positives": len(positives)}
            if feature >= 0:
                marker, split = pool.predictors[feature], float(fitted.cut[node])
                row |= {"marker": marker, "split": split, "threshold": pool.threshold(marker)}
                row["relation"] = relations[feature + 1, split]
                for side in (False, True):
                    gate = _narrowed(row["gate"], Condition(pool.dimensions[feature + 1], split, side))
                    rows[left[node] + side] = {"gate": gate, "parent": node, "depth": row["depth"] + 1}
            elif node:
                above = fitted.feature[row["parent"]] + 1
                both = np.count_nonzero(pool.positive[above, positives])
                row["percent_of_double_positives"] = float(percent(both, doubles[above]))
                if states := _matching_states(pool, row["gate"], cells):
                    gate = Box(tuple(pool.study.state(pool.markers[at], side) for at, side in states.items()))
                    if gate not in gate_sizes:
                        sides = [pool.positive[at] == side for at, side in states.items()]
                        gate_sizes[gate] = int(np.count_nonzero(np.logical_and.reduce(sides)))
                    row["threshold_gate"] = gate
                    row["percent_of_threshold_gate"] = float(percent(len(cells), gate_sizes[gate]))
        table = pd.DataFrame(rows).assign(left=left, right=np.where(left < 0, -1, left + 1))
        cells, hits = table["cells"].to_numpy(), table["positives"].to_numpy()
        misses = cells - hits
        table = table.assign(
            purity=percent(np.where(called, hits, misses), cells),
            percent_of_positives=percent(hits, hits[0]),
            percent_of_negatives=percent(misses, misses[0]),
            tp=hits * called, fp=misses * called, tn=misses * ~called, fn=hits * ~called,
        )  # fmt: skip
        first = ["gate", "positive", "cells", "positives", "purity", "percent_of_positives"]
        columns = [*first, "percent_of_negatives", *_OF_LEAVES, "depth", "parent", *_OF_SPLITS]
        return table.reindex(columns=columns).rename_axis("node")

    @property
    def leaves(self) -> pd.DataFrame:
        """The leaves, with the ``gate`` that holds each one's cells and whether it is called ``positive``."""
        return self.nodes[self.nodes["left"] < 0].drop(columns=[*_OF_SPLITS, "parent"])

    @property
    def positive_gate(self) -> Gate:
        """The cells that the tree calls positive: the union of its positive leaves."""
        leaves = self.leaves
        gates = tuple(leaves["gate"][leaves["positive"]])
        return gates[0] if len(gates) == 1 else Or(gates)

    @property
    def gates(self) -> list[Gate]:
        """What to export: the positive leaves and, if there are several, their union."""
        union = self.positive_gate
        if not isinstance(union, Or):
            return [union]
        return [*union.gates, Named(f"Predicted {self.target}+", union)] if union.gates else []

    @lazy
    def percentages(self) -> pd.DataFrame:
        """The percentage of each sample's cells in each leaf, as samples × gates."""
        counts = self.study.counts(self.leaves)
        return counts * percent(1, self.study.n_cells.to_numpy()[:, None])

    @property
    def purity(self) -> float:
        """The percentage of the cells in `positive_gate` that are positive for the target."""
        tp, fp = self.leaves[["tp", "fp"]].sum()
        return float(percent(tp, tp + fp))

    @property
    def recovery(self) -> float:
        """The yield: the percentage of the target's positive cells that are in `positive_gate`."""
        tp, fn = self.leaves[["tp", "fn"]].sum()
        return float(percent(tp, tp + fn))

    @lazy
    def held_out(self) -> pd.DataFrame:
        """Each sample's scores when this setting learns from the other samples. Empty with one sample."""
        pool, labels = self.pool, self.pool.examples(self.population).labels
        owner = np.repeat(np.arange(len(pool.samples)), np.diff(pool.starts))[pool.tubes(self.population)]
        counts = np.bincount(2 * owner + labels, minlength=2 * len(pool.samples)).reshape(-1, 2)
        left_out = np.flatnonzero(counts.any(axis=1) & (counts < counts.sum(axis=0)).all(axis=1))
        found = run_tasks(
            lambda sample: tally(self._fit(owner == sample))[0], left_out, "Leaving samples out"
        )
        tp, fp, auc = np.reshape(found, (-1, 3)).T
        names = pd.Index(pool.study.names, name="sample")[left_out]
        return pd.DataFrame(scores(tp, fp, auc, counts[left_out, 1], counts[left_out, 0]), index=names)

    @property
    def summary(self) -> str:
        """What the tree is and how well it predicts, in a line."""
        found = f"G-mean {self.scores['g_mean']:.3f}, AUC {self.scores['auc']:.3f}"
        among = " among producers only" if self.population == PRODUCERS else ""
        if not self.better_than_chance:
            return f"{self.target} is predicted no better than chance{among} (cross-validated {found})."
        weakly = " weakly" if self.scores["auc"] <= GOOD_AUC else ""
        return f"{self.n_leaves} leaves{weakly} predict {self.target}{among} (cross-validated {found})."

    def cells_in(self, node: int) -> np.ndarray:
        """A boolean for each of the pooled cells."""
        inside = np.ones(len(self.pool), bool)
        for condition in self.nodes.at[node, "gate"].conditions:
            above = self.pool.values[self.pool.dimensions.index(condition.dimension)] > condition.threshold
            inside &= above == condition.positive
        return inside

    def to_text(self) -> str:
        """The tree, a line for each branch."""
        nodes, lines, pending = list(self.nodes.itertuples()), [], [0]
        while pending:
            node = nodes[pending.pop()]
            line = "|   " * (node.depth - 1) + (str(node.gate.path[-1]) if node.depth else "All cells")
            if node.left < 0:
                state = self.target + ("+" if node.positive else "-")
                line += f": {state} ({node.cells:,} cells, {node.purity:.1f} % right)"
            else:
                pending += [node.right, node.left]
            if node.depth or node.left < 0:
                lines.append(line)
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"{self.summary}\nFitted {self.setting}.\n{self.to_text()}"

    @lazy
    def _fitted(self) -> Trees:
        fitted = self._fit(np.zeros(len(self.pool.examples(self.population).labels), bool))
        pairs = zip(fitted.feature, fitted.cut, strict=True)
        return replace(fitted, cut=np.array([self.pool.readable(f, c) if f >= 0 else c for f, c in pairs]))

    def _fit(self, held_out: np.ndarray) -> Trees:
        setting, examples = self.setting, self.pool.examples(self.population)
        subset = np.array([[name in setting.predictors for name in self.pool.predictors]])
        [fitted] = fit_trees(
            examples, class_weights(examples.labels, held_out), subset, [setting.min_leaf],
            [setting.confidence], setting.pruning_folds, self.seed, held_out,
        )  # fmt: skip
        return fitted


def _narrowed(gate: Box, condition: Condition) -> Box:
    """Add a condition, and drop an earlier one that it makes needless."""
    side = (condition.dimension, condition.positive)
    return Box((*(c for c in gate.conditions if (c.dimension, c.positive) != side), condition))


def _relation(pool: Pool, row: int, split: float) -> str | None:
    """Whether a split is near, below or above its marker's threshold, judged on all cells."""
    if pool.markers[row] not in pool.thresholds:
        return None
    above, positive = pool.values[row] > split, pool.positive[row]
    n_positive = np.count_nonzero(positive)
    near = min(_NEAR_ALL * len(pool), _NEAR_RARER * min(n_positive, len(pool) - n_positive))
    if np.count_nonzero(above != positive) < max(near, 1):
        return "near"
    return "below" if np.count_nonzero(above) > n_positive else "above"


def _matching_states(pool: Pool, gate: Box, cells: np.ndarray) -> dict[int, bool]:
    """A leaf's markers, by row, with their sides. One bounded both ways takes the state of most cells."""
    states: dict[int, bool] = {}
    for condition in gate.conditions:
        row = pool.dimensions.index(condition.dimension)
        states[row] = bool(pool.positive[row, cells].mean() > 0.5) if row in states else condition.positive
    return states if all(pool.markers[row] in pool.thresholds for row in states) else {}
