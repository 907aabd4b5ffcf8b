"""Fit C4.5 trees: the one way into the kernels, for a single tree and for a whole grid of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from statistics import NormalDist
from typing import Any

import numpy as np

from gtwidgets.decision.growth import EQUAL, grow_trees
from gtwidgets.decision.pruning import GROW, PRUNE, TEST, prune_trees
from gtwidgets.errors import GatingError, check_whole

_ROOM = 1 << 17  # regions that pruning remembers at a time, unless one tree needs more
_KEY_BITS = 16
_SPLITS = np.dtype([("node", np.int64), ("feature", np.int64), ("cut", np.float64)])


@dataclass(frozen=True, eq=False)
class Examples:
    """Cells to learn from: (predictors, cells) values, each predictor's sort order, and classes from 0.

    ``labels`` is in the caller's order. In ``values``, like cells lie together, so that a node's cells share
    cache lines; ``origin`` gives each one's place in the caller's order.
    """

    values: np.ndarray
    order: np.ndarray
    origin: np.ndarray
    labels: np.ndarray
    n_classes: int

    @classmethod
    def of(cls, values: np.ndarray, labels: np.ndarray, n_classes: int) -> "Examples":
        values, n_cells = np.ascontiguousarray(values, np.float64), len(labels)
        order, leading = np.argsort(values, axis=1), min(len(values), _KEY_BITS)
        bits = _KEY_BITS // leading
        quantile, key = (np.arange(n_cells) << bits) // n_cells, np.zeros(n_cells, np.uint16)
        interleaved = sum((np.arange(1 << bits) >> bit & 1) << bit * leading for bit in range(bits))
        spread = np.take(interleaved, quantile).astype(np.uint16)
        for feature in range(leading):
            key[order[feature]] |= spread << feature
        origin, moved = np.argsort(key, kind="stable"), np.empty(n_cells, np.uint32)
        moved[origin] = np.arange(n_cells)
        return cls(values.take(origin, axis=1), moved.take(order), origin, labels.astype(np.int32), n_classes)

    def __reduce__(self) -> tuple[Any, ...]:
        values = np.empty_like(self.values)
        values[:, self.origin] = self.values
        return Examples.of, (values, self.labels, self.n_classes)  # sorting costs less than sending


@dataclass(frozen=True, eq=False)
class Trees:
    """One tree or more, end to end. Each lists its nodes level by level, the ``<=`` side first.

    ``feature`` is -1 at a leaf. ``learned`` and ``tested`` are (nodes, classes): the weight of the cells that
    the tree was grown on, and the number of the cells that were held out.
    """

    sizes: np.ndarray
    feature: np.ndarray
    cut: np.ndarray
    learned: np.ndarray
    tested: np.ndarray

    @property
    def majority(self) -> np.ndarray:
        """The class that each node predicts. Ties go to the first."""
        return np.argmax(self.learned > self.learned.max(axis=1, keepdims=True) - EQUAL, axis=1)

    @property
    def left(self) -> np.ndarray:
        """In a single tree, each node's ``<=`` child, or -1. The other child follows it."""
        inner = self.feature >= 0
        return np.where(inner, 2 * np.cumsum(inner) - 1, -1)

    def descend(self, values: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Each node of a single tree, parents first, with the columns of ``values`` that reach it."""
        left, pending = self.left, [(0, np.arange(values.shape[1]))]
        while pending:
            node, cells = pending.pop()
            yield node, cells
            if left[node] >= 0:
                above = values[self.feature[node]].take(cells) > self.cut[node]
                pending += [(int(left[node]) + 1, cells[above]), (int(left[node]), cells[~above])]


def check_setting(min_leaf: float, confidence: float | None, pruning_folds: int | None) -> None:
    """Refuse a leaf size or a pruning that C4.5 cannot use."""
    if not (isinstance(min_leaf, Real) and 0 < min_leaf < np.inf):
        raise GatingError(f"The least weight of a leaf must be a number above 0, not {min_leaf!r}.")
    if confidence is not None and not (isinstance(confidence, Real) and 0 < confidence <= 0.5):
        raise GatingError(
            f"A confidence must be above 0 and at most 0.5, or None for no pruning, not {confidence!r}."
        )
    if pruning_folds is not None:
        check_whole("pruning_folds", pruning_folds, 2)


def deal(labels: np.ndarray, folds: int, seed: int | None) -> np.ndarray:
    """Each cell's fold, at random, with every class spread evenly."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    by_class = shuffled[np.argsort(labels[shuffled].astype(np.uint16), kind="stable")]
    dealt = np.empty(len(labels), np.int32)
    dealt[by_class] = np.arange(len(labels)) % folds
    return dealt


def balanced(labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """A factor for each class that makes the classes weigh the same and keeps the total."""
    totals = np.bincount(labels, weights)
    return totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, np.inf)


def fit_trees(
    examples: Examples,
    weights: np.ndarray,
    subsets: np.ndarray,
    leaf_sizes: Sequence[float],
    confidences: Sequence[float | None],
    pruning_folds: int | None,
    seed: int | None,
    held_out: np.ndarray | None = None,
    stop: np.ndarray | None = None,
) -> Iterator[Trees]:
    """Yield, in batches, a tree for each subset, leaf size and confidence, the last varying fastest.

    ``pruning_folds`` asks for reduced-error pruning, and goes with the one confidence None. ``held_out``
    marks cells that are only counted. Another thread can end the work early by setting ``stop[0]``.
    """
    stop = np.zeros(1, np.uint8) if stop is None else stop
    labels, n_classes = examples.labels, examples.n_classes
    roles = np.full(len(labels), GROW, np.uint32)
    if held_out is not None:
        roles[held_out], weights = TEST, np.where(held_out, 1.0, weights)
    if pruning_folds:
        training = np.flatnonzero(roles == GROW)
        roles[training[deal(labels[training], pruning_folds, seed) == pruning_folds - 1]] = PRUNE
    roles, labels, weights = (array.take(examples.origin) for array in (roles, labels, weights))
    order = np.compress((roles == GROW).take(examples.order.ravel()), examples.order)
    found = grow_trees(
        examples.values, order.reshape(len(examples.order), -1), labels, weights, n_classes,
        subsets.astype(np.uint8), np.array(leaf_sizes, np.float64), stop,
    )  # fmt: skip
    splits, n_roots = np.array(found, _SPLITS), len(subsets) * len(leaf_sizes)
    n_nodes = n_roots + 2 * len(splits)
    features, cuts, children = np.full(n_nodes, -1), np.full(n_nodes, np.nan), np.zeros(n_nodes, np.int64)
    features[splits["node"]], cuts[splits["node"]] = splits["feature"], splits["cut"]
    children[splits["node"]] = np.arange(n_roots, n_nodes, 2)

    columns = (roles * n_classes + labels).astype(np.uint32)
    cells, totals = (examples.values, columns, weights), np.bincount(columns, weights, 3 * n_classes)
    levels = [float(np.float32(confidence or 0)) for confidence in confidences]  # J48's precision
    limits = np.array([(level, -NormalDist().inv_cdf(level) if level else 0.0) for level in levels])
    done, room, judge = 0, min(_ROOM, 32 * n_nodes), PRUNE if pruning_folds else GROW
    while done < n_roots and not stop[0]:
        grown = (features, cuts, children)
        sizes, nodes, sums = prune_trees(cells, grown, totals, done, n_roots, judge, limits, room, stop)
        if not len(sizes):
            room *= 4
            continue
        done += len(sizes) // len(limits)
        split, region = nodes[: sizes.sum()].T
        by_role = sums.reshape(-1, 3, n_classes)
        learned = by_role[region, GROW]
        learned[learned < EQUAL * weights.min()] = 0  # what subtraction left of nothing
        inner = split >= 0
        feature, cut = np.where(inner, features[split], -1), np.where(inner, cuts[split], np.nan)
        yield Trees(sizes, feature, cut, learned, by_role[region, TEST])
