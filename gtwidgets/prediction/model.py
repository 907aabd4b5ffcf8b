"""Breiman's random forest for two classes.

Cohorts have tens of samples, where scikit-learn spends nearly all its time setting each tree up. A
permutation test of a cross-validation fits thousands of forests, so they are grown here, by the same rules.
"""

import math

import numpy as np

from gtwidgets.compiled import kernel
from gtwidgets.tasks import run_tasks, spans

_SPLIT = np.dtype([("cut", np.float64), ("vote", np.float64), ("feature", np.int32), ("left", np.int32)])
_TASK_STEPS = 100_000_000
_LEAF = -1


class RandomForest:
    """Unpruned trees on bootstrap samples. Each split is the best by Gini of ``sqrt(features)`` features."""

    def __init__(self, values: np.ndarray, in_case: np.ndarray, trees: int, seed: int) -> None:
        """``values`` is (features, samples)."""
        features, samples = values.shape
        order = np.argsort(values, axis=1)
        ordered, tried = np.take_along_axis(values, order, axis=1), max(1, math.isqrt(features))
        self._nodes = np.zeros((trees, 2 * samples), dtype=_SPLIT)

        def grow(span: tuple[int, int]) -> np.ndarray:
            rng, importances = np.random.default_rng([seed, span[0]]), np.zeros(features)
            _grow(ordered, order, in_case, tried, rng, self._nodes[slice(*span)], importances)
            return importances

        total = np.sum(run_tasks(grow, spans(trees, _TASK_STEPS // (tried * samples**2))), axis=0)
        self.importances = total / (total.sum() or 1)

    def predict(self, values: np.ndarray) -> np.ndarray:
        """The share of votes for the case group, for (features, samples) values."""
        votes = np.zeros(values.shape[1])
        _vote(self._nodes, np.ascontiguousarray(values), votes)
        return votes / len(self._nodes)


@kernel
def _grow(
    ordered: np.ndarray,
    order: np.ndarray,
    in_case: np.ndarray,
    tried: int,
    rng: np.random.Generator,
    forest: np.ndarray,
    importances: np.ndarray,
) -> None:
    """``ordered`` holds each feature's values ascending, and ``order`` the samples that they belong to."""
    features, samples = order.shape
    draws, node_of = np.empty(samples, np.int64), np.empty(samples, np.int64)
    pool, gains = np.empty(features, np.int64), np.empty(2 * samples)
    for feature in range(features):
        pool[feature] = feature
    for nodes in forest:
        for sample in range(samples):
            draws[sample], node_of[sample] = 0, -1
        for _ in range(samples):
            sample = int(rng.random() * samples)
            draws[sample], node_of[sample] = draws[sample] + 1, 0
        at, made, gained = 0, 1, 0.0
        while at < made:
            node, size, cases = nodes[at], 0, 0
            for sample in range(samples):
                weight = draws[sample] * (node_of[sample] == at)
                size, cases = size + weight, cases + weight * in_case[sample]
            node.vote, node.feature = cases / size, _LEAF
            least, drawn = np.inf, 0
            # Features that are constant in this node use up a try, but the search goes on until one splits.
            while 0 < cases < size and drawn < features and (drawn < tried or node.feature == _LEAF):
                pick = drawn + int(rng.random() * (features - drawn))
                pool[drawn], pool[pick] = pool[pick], pool[drawn]
                feature, drawn = pool[drawn], drawn + 1
                below, cases_below, last = 0, 0, 0.0
                for rank in range(samples):
                    sample, value = order[feature, rank], ordered[feature, rank]
                    if node_of[sample] != at:
                        continue
                    if below and value > last:
                        impurity = _impurity(cases_below, below) + _impurity(
                            cases - cases_below, size - below
                        )
                        if impurity < least:
                            middle = (last + value) / 2
                            least, node.feature, node.cut = (
                                impurity,
                                feature,
                                middle if middle < value else last,
                            )
                    below, cases_below = below + draws[sample], cases_below + draws[sample] * in_case[sample]
                    last = value
            if node.feature != _LEAF:
                for rank in range(samples):
                    if node_of[order[node.feature, rank]] == at:
                        node_of[order[node.feature, rank]] = made + (ordered[node.feature, rank] > node.cut)
                gains[at] = _impurity(cases, size) - least
                node.left, made, gained = made, made + 2, gained + gains[at]
            at += 1
        for at in range(made):
            if nodes[at].feature != _LEAF and gained > 0:
                importances[nodes[at].feature] += gains[at] / gained


@kernel(inline="always")
def _impurity(cases: int, size: int) -> float:
    return cases * (size - cases) / size


@kernel
def _vote(forest: np.ndarray, values: np.ndarray, votes: np.ndarray) -> None:
    for nodes in forest:
        for sample in range(len(votes)):
            at = 0
            while nodes[at].feature != _LEAF:
                at = nodes[at].left + (values[nodes[at].feature, sample] > nodes[at].cut)
            votes[sample] += nodes[at].vote
