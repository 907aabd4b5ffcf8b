"""Which of a tree's nodes are drawn."""

import math

import numpy as np

from gtwidgets.errors import GatingError
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.widgets.base import Panel
from gtwidgets.widgets.state.analysis import Route
from gtwidgets.widgets.state.gate_numbers import gate_numbers
from gtwidgets.widgets.state.products import Products
from gtwidgets.widgets.state.routes import branches, routes_at, states_of

MAX_DRAWN = 400
_FIRST_TIPS = 11
_REVEALED = 6


class ShownNodes:
    """``pinned`` nodes hold their places while thresholds move. ``findings`` come and go beside them."""

    def __init__(self, pruned: GatingTree, findings: list[Route]) -> None:
        self.findings, self.pinned = findings, findings.copy()
        best = routes_at(pruned, pruned.best_rows(5 * _FIRST_TIPS))
        trunks = {route[0] for route in findings + best[:2]}  # a few full branches read better than many bare
        for route in sorted(best, key=lambda route: route[0] not in trunks):
            drawn = branches(self.pinned)
            if len(drawn) - len({branch[:-1] for branch in drawn}) < _FIRST_TIPS:
                self.pinned.append(route)
        self._results: set[Route] = set()
        self._top = math.ceil(pruned.records["enrichment"].max(initial=1))  # fixed, so that sizes show change

    def reveal(self, pruned: GatingTree, route: Route) -> None:
        """Draw the best few nodes that are hidden below one."""
        drawn = branches(self.pinned + self.findings)
        if len(drawn) >= MAX_DRAWN:
            raise GatingError(
                f"{MAX_DRAWN} nodes are drawn already. Fold a branch, or use the search or the table."
            )
        (row,), rows = pruned.rows_of(states_of(pruned, [route])), pruned.best_rows()
        above = rows
        for _ in range(pruned.settings.depth):
            above = np.where(pruned.table["depth"][above] > len(route), pruned.table["parent"][above], above)
        hidden = (above == row) & (rows != row) & ~np.isin(rows, pruned.rows_of(states_of(pruned, drawn)))
        self.pinned += [route + found[len(route) :] for found in routes_at(pruned, rows[hidden][:_REVEALED])]

    def fold(self, route: Route) -> None:
        """Hide all that is drawn below a node."""
        drawn = {frozenset(branch): branch for branch in branches(self.pinned + self.findings)}

        def folded(routes: list[Route]) -> list[Route]:
            return [route if drawn[frozenset(r)][: len(route)] == route else r for r in routes]

        self.pinned, self.findings = folded(self.pinned), folded(self.findings)

    def drop_lost(self, pruned: GatingTree) -> None:
        """After a threshold has moved, let go of what is no longer in the tree."""
        rows = pruned.rows_of(states_of(pruned, self.pinned))
        self.pinned = [route for route, kept in zip(self.pinned, _among(pruned, rows), strict=True) if kept]

    def panel(self, products: Products, extra: list[Route]) -> Panel:
        pruned, routes = products.pruned, branches(self.pinned + self.findings + extra)
        rows = pruned.rows_of(states_of(pruned, routes))
        results = _among(pruned, rows)
        below = products.keep("below", pruned, lambda: _count_below(pruned, pruned.rows))
        hidden = np.where(rows >= 0, below[rows] - _count_below(pruned, rows[results])[rows], 0)
        self._results = {
            route
            for route, result in zip(routes, results, strict=True)
            # A preview that stops short of a node cannot tell whether it is still one.
            if result or (len(route) > pruned.settings.depth and route in self._results and products.caveat)
        }
        nodes = [
            numbers | {"result": route in self._results, "hidden": count}
            for route, numbers, count in zip(
                routes, gate_numbers(products, routes), hidden.tolist(), strict=True
            )
        ]
        return {
            "nodes": nodes,
            "grown": len(products.tree),
            "kept": len(pruned),
            "root_entropy": pruned.root_entropy,
            "top_enrichment": self._top,
        }


def _among(pruned: GatingTree, rows: np.ndarray) -> np.ndarray:
    return pruned.rows.searchsorted(rows, "right") > pruned.rows.searchsorted(rows)


def _count_below(tree: GatingTree, rows: np.ndarray) -> np.ndarray:
    """For each row of the table, how many of some rows have it on their best path."""
    found = [np.empty(0, dtype=np.int64)]
    while len(rows := rows[rows > 0]):
        found.append(rows := tree.table["parent"][rows])
    return np.bincount(np.concatenate(found), minlength=len(tree.table))
