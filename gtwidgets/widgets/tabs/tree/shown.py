"""Which of a tree's nodes are drawn, and how."""

import math
from collections.abc import Sequence

import numpy as np

from gtwidgets.errors import GatingError
from gtwidgets.gates import Box, Gate
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.views.evidence import Evidence
from gtwidgets.views.labels import count_text, fixed_text, percent_text
from gtwidgets.views.tree_layout import finding_numbers, first_rows, route_lanes
from gtwidgets.widgets.base import Panel
from gtwidgets.widgets.state.gate_numbers import GateNumbers, gate_numbers
from gtwidgets.widgets.state.products import Products
from gtwidgets.widgets.state.routes import branches, routes_at, states_of
from gtwidgets.widgets.state.selection import Pick, Route
from gtwidgets.widgets.tabs.tree.rows import key_of, tip_of

MAX_DRAWN = 400
_REVEALED = 6


class ShownNodes:
    """The nodes that `plot.tree` draws, with those that the user has opened and less those folded.

    They are routes, so that they hold their places while a threshold moves.
    """

    def __init__(self, side: int) -> None:
        self.side = side
        self._first: list[Route] = []
        self._revealed: list[Route] = []
        self._folded: set[Route] = set()
        self._numbers: dict[frozenset[str], int] = {}
        self._results: set[Route] = set()
        self._top = 1  # the enrichment of the largest dot, fixed so that sizes show change

    def lay_out(self, pruned: GatingTree, findings: Sequence[Gate]) -> None:
        numbers = finding_numbers(pruned, findings)
        marked = routes_at(pruned, list(numbers))
        self._numbers = dict(zip(map(frozenset, marked), numbers.values(), strict=True))
        for number, gate in enumerate(findings, 1):  # one that is no node is drawn while it is selected
            if isinstance(gate, Box) and pruned.find([gate])[0] < 0:
                self._numbers[frozenset(map(str, gate.conditions))] = number
        self._first = routes_at(pruned, first_rows(pruned, numbers))
        still_there = _are_nodes(pruned, _rows(pruned, self._revealed))
        self._revealed = [route for route, there in zip(self._revealed, still_there, strict=True) if there]
        self._top = math.ceil(pruned.records["enrichment"].max(initial=1))

    def reveal(self, pruned: GatingTree, route: Route) -> None:
        """Undo a node's folding, or else draw the best few nodes that are hidden below it."""
        drawn = self._routes([])
        if len(drawn) >= MAX_DRAWN:
            raise GatingError(
                f"{MAX_DRAWN} nodes are drawn already. Fold a branch, or use the search or the table."
            )
        self._folded.discard(route)
        if self._routes([]) == drawn:
            rows = pruned.best_rows()
            hidden = _are_below(pruned, rows, route) & ~np.isin(rows, _rows(pruned, drawn))
            best = routes_at(pruned, rows[hidden][:_REVEALED])
            self._revealed += [route + found[len(route) :] for found in best]

    def fold(self, route: Route) -> None:
        """Hide all that is drawn below a node."""
        self._folded.add(route)

    def panel(self, products: Products, evidence: Evidence | None, extra: list[Route]) -> Panel:
        """``extra`` routes are drawn whatever is folded."""
        pruned, lanes = products.side(self.side), route_lanes(self._routes(extra))
        routes = list(lanes)
        rows = _rows(pruned, routes)
        results = _are_nodes(pruned, rows)
        below = products.memo.get("below", pruned, lambda: _count_below(pruned, pruned.rows))
        hidden = np.where(rows >= 0, below[rows] - _count_below(pruned, rows[results])[rows], 0).tolist()
        # A preview that stops short of a node cannot tell whether it is still one.
        unseen = {route for route in self._results if products.caveat and len(route) > pruned.settings.depth}
        self._results = unseen | {route for route, result in zip(routes, results, strict=True) if result}
        numbers = gate_numbers(products, list(map(Pick, routes)), evidence, self.side)
        nodes = [
            self._node(products, route, own)
            | {"lane": lanes[route], "hidden": count_text(count) if count else ""}
            for route, own, count in zip(routes, numbers, hidden, strict=True)
        ]
        return {"nodes": nodes} | self._legend(products, routes)

    def _node(self, products: Products, route: Route, numbers: GateNumbers) -> Panel:
        """``size`` and ``shade`` run from 0 to 1. A node that is no result has no shade."""
        number, is_result = self._numbers.get(frozenset(route)), route in self._results
        tip = tip_of(products, numbers, self.side) if route else "All cells"
        if route and not is_result and not number:
            tip += "\nIt does not pass the pruning limits."
        return {
            "key": key_of(numbers.pick),
            "parent": key_of(Pick(route[:-1])) if route else None,
            "route": list(route),
            "label": products.label(route[-1]) if route else "All cells",
            "percent": percent_text(numbers.pair[self.side % 2]) if route else "",
            "tip": tip,
            "size": _share(numbers.enrichment / self._top),
            "shade": _share(numbers.entropy / products.side(self.side).root_entropy) if is_result else None,
            "number": number,
            "can_grow": len(route) < products.analysis.settings.depth,
        }

    def _legend(self, products: Products, routes: list[Route]) -> Panel:
        """Hollow nodes count as drawn, and the root does not."""
        pruned = products.side(self.side)
        grown, kept = len(pruned.table) - 1, len(pruned)
        hidden = max(0, kept - len(self._results.intersection(routes)))
        counts = {"drawn": sum(map(bool, routes)), "hidden": hidden, "pruned": grown - kept}
        return {
            "top_enrichment": str(self._top),
            "root_entropy": fixed_text(pruned.root_entropy),
            "tally": ", ".join(f"{count_text(count)} {word}" for word, count in counts.items()),
            "passing": f"{count_text(kept)} of {count_text(grown, 'node')} pass the limits.",
        }

    def _routes(self, extra: list[Route]) -> list[Route]:
        open_routes = [
            route
            for route in branches(self._first + self._revealed)
            if not any(route[:end] in self._folded for end in range(len(route)))
        ]
        return branches(open_routes + extra)


def _share(value: float) -> float:
    return round(min(1.0, max(0.0, value)), 3) if math.isfinite(value) else 0.0


def _rows(tree: GatingTree, routes: Sequence[Route]) -> np.ndarray:
    return tree.rows_of(states_of(tree, routes))


def _are_nodes(pruned: GatingTree, rows: np.ndarray) -> np.ndarray:
    return pruned.rows.searchsorted(rows, "right") > pruned.rows.searchsorted(rows)


def _are_below(tree: GatingTree, rows: np.ndarray, route: Route) -> np.ndarray:
    """Which of some rows have a node on their best path."""
    (row,), above = _rows(tree, [route]), rows
    for _ in range(tree.settings.depth):
        above = np.where(tree.table["depth"][above] > len(route), tree.table["parent"][above], above)
    return np.asarray((above == row) & (rows != row))


def _count_below(tree: GatingTree, rows: np.ndarray) -> np.ndarray:
    """For each row of the table, how many of some rows have it on their best path."""
    found = [np.empty(0, dtype=np.int64)]
    while len(rows := rows[rows > 0]):
        found.append(rows := tree.table["parent"][rows])
    return np.bincount(np.concatenate(found), minlength=len(tree.table))
