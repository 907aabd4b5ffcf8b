"""Grown nodes as flat arrays, and the ways between rows, paths and Gates."""

import copy
from typing import Any, Self

import numpy as np

from gtwidgets.counting.subsets import keys_of
from gtwidgets.gates import Box, Gate
from gtwidgets.gatingtree.comparison import Comparison
from gtwidgets.gatingtree.growth import grow_nodes
from gtwidgets.gatingtree.scoring import composite
from gtwidgets.lazy import lazy

ROOT = 0


class Nodes:
    """``table`` holds the root and every grown node as flat records, and ``rows`` says which are kept."""

    def __init__(self, comparison: Comparison, labels: np.ndarray | None = None) -> None:
        """``labels`` replaces the comparison's own, as in a training fold."""
        self.comparison = comparison
        self.labels = comparison.labels if labels is None else labels
        self.table = grow_nodes(comparison.lattice, self.labels, comparison.settings, comparison.bases)
        self._rows: np.ndarray | None = None
        self.limits: dict[str, float] = {}  # what `prune` last applied

    @property
    def rows(self) -> np.ndarray:
        """This tree's nodes, as ascending rows of ``table``."""
        return np.arange(1, len(self.table)) if self._rows is None else self._rows

    @property
    def records(self) -> np.ndarray:
        """``table[rows]``."""
        return self.table[1:] if self._rows is None else self.table.take(self._rows)

    def __len__(self) -> int:
        return len(self.table) - 1 if self._rows is None else len(self._rows)

    @lazy
    def scores(self) -> np.ndarray:
        """The composite score of each of ``rows``."""
        return composite(self.records)

    def best_rows(self, most: int | None = None) -> np.ndarray:
        """``rows``, best score first, ties to the shallower gate."""
        scores, chosen = -self.scores.round(9), np.arange(len(self))
        if most is not None and 0 < most < len(self):
            chosen = np.flatnonzero(scores <= np.partition(scores, most - 1)[most - 1])
        return self.rows[chosen[np.argsort(scores[chosen], kind="stable")[:most]]]

    @lazy
    def steps(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The edges as arrays: parent rows, child rows, and the states added."""
        found, rows = [np.empty((3, 0), dtype=np.int64)], self.rows
        for depth in range(1, len(self._level_starts) - 1):
            first, last = np.searchsorted(rows, self._level_starts[depth : depth + 2])
            children = rows[first:last]
            states, steps = np.sort(self.paths(children)[:, :depth]), self.table["steps"][children]
            for place in range(states.shape[1]):
                stepped = np.flatnonzero(steps >> place & 1)
                parents = self._rows_at(np.delete(states.take(stepped, axis=0), place, axis=1))
                found.append(np.stack([parents, children[stepped], states[stepped, place]]))
        parents, children, added = np.concatenate(found, axis=1)
        return parents, children, added

    def keeping(self, rows: np.ndarray) -> Self:
        """The tree of some rows of ``table``."""
        tree = copy.copy(self)
        tree.__dict__ = {name: vars(self)[name] for name in ("comparison", "labels", "table", "limits")}
        tree._rows = np.unique(np.asarray(rows, dtype=np.int64))
        return tree

    def paths(self, rows: np.ndarray) -> np.ndarray:
        """(rows, depth) states along each row's best path from the root, padded with -1."""
        rows = np.asarray(rows, dtype=np.int64)
        depths = self.table["depth"][rows].astype(np.int64)
        paths = np.full((len(rows), depths.max(initial=0)), -1, dtype=np.int16)
        for place in reversed(range(paths.shape[1])):
            deep = depths > place
            paths[:, place] = np.where(deep, self.table["state"][rows], -1)
            rows = np.where(deep, self.table["parent"][rows], rows)
        return paths

    def gates(self, rows: np.ndarray) -> list[Box]:
        """The Gates of some rows of ``table``: text in marker order, `Box.path` along the best path."""
        paths, states = self.paths(rows), objects(self.comparison.states)
        depths, gates = (paths >= 0).sum(axis=1), np.full(len(paths), Box(), dtype=object)
        for depth in range(1, paths.shape[1] + 1):
            level = paths[depths == depth, :depth]
            texts, orders = (zip(*states[part.T].tolist(), strict=True) for part in (np.sort(level), level))
            gates[depths == depth] = objects(list(map(Box, texts, orders)))
        return gates.tolist()  # type: ignore[no-any-return]

    def find(self, gate: Gate) -> int | None:
        """A gate's row of ``table``, whether or not it was pruned; None if it did not grow."""
        states = self.comparison.states_of(gate)
        if states is None or len(states) >= len(self._level_starts) - 1:
            return None
        wanted = np.array([sorted(states)], dtype=np.int16)
        row = min(int(self._rows_at(wanted)[0]), len(self.table) - 1)
        return row if np.array_equal(np.sort(self.paths(np.array([row]))), wanted) else None

    def with_ancestors(self, rows: np.ndarray) -> np.ndarray:
        """Some rows with the connectors on their best paths and the root, ascending."""
        found = [np.asarray(rows, dtype=np.int64), np.array([ROOT])]
        level = found[0]
        while level.any():
            level = np.unique(self.table["parent"][level])
            found.append(level)
        return np.unique(np.concatenate(found))

    @lazy
    def _level_starts(self) -> np.ndarray:
        depths = np.ascontiguousarray(self.table["depth"])
        return np.searchsorted(depths, np.arange(depths[-1] + 2, dtype=depths.dtype))

    def _rows_at(self, states: np.ndarray) -> np.ndarray:
        first, last = self._level_starts[states.shape[1] :][:2]
        return first + np.searchsorted(
            self.table["key"][first:last], keys_of(states, len(self.comparison.markers))
        )


def objects(items: list[Any]) -> np.ndarray:
    """A one-dimensional array, whatever the items are."""
    return np.fromiter(items, dtype=object, count=len(items))
