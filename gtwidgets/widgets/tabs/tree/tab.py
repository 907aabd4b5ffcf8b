"""The Tree tab: the tree and everything that is linked to it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from gtwidgets.errors import GatingError
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.widgets.base import Panel
from gtwidgets.widgets.state.analysis import Analysis, Route
from gtwidgets.widgets.state.evidence import Evidence, find_evidence, known_evidence
from gtwidgets.widgets.state.gate_numbers import gate_numbers
from gtwidgets.widgets.state.products import Products
from gtwidgets.widgets.state.routes import matching_states, routes_at, state_names
from gtwidgets.widgets.state.session import Session
from gtwidgets.widgets.state.threshold_edits import typed_number
from gtwidgets.widgets.tabs.tab import Page, Panels
from gtwidgets.widgets.tabs.tree.lists import forest_routes, matching_rows, overlap_list, sorted_rows
from gtwidgets.widgets.tabs.tree.panels import delta_panel, histogram_panel, selection_panel
from gtwidgets.widgets.tabs.tree.shown import ShownNodes
from gtwidgets.widgets.wording import in_controls

_TABLE_ROWS = 40
_HITS_DRAWN = 8


class TreePage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.query, self.listed, self.sort, self.descending, self.start = "", "findings", "score", True, 0
        self._drawn_for: Analysis | None = None
        self._checked: GatingTree | None = None
        self._layouts = 0  # the browser fits the tree to its frame when this changes

    def panels(self) -> Panels:
        products, settled = self.session.shown, self.session.settled
        try:
            settled.pruned  # noqa: B018
        except GatingError as error:
            yield "tree_panel", {"problem": in_controls(error)}
            yield from (
                (name, {}) for name in ("histogram_panel", "delta_panel", "selection_panel", "list_panel")
            )
            return
        self._keep_up(settled)
        pruned, names = settled.pruned, state_names(settled.tree)
        hits = routes_at(pruned, self._matches(settled)[:_HITS_DRAWN]) if self.query else []
        view = {
            "layout": self._layouts,
            "query": self.query,
            "matches": len(self._matches(settled)) if self.query else None,
            "sought": [[names[state] for state in word] for word in matching_states(pruned, self.query)],
            "findings": [list(route) for route in self._evidence.findings[0]],
        }
        yield (
            "tree_panel",
            self._drawing.panel(products, products.selected + hits) | view | {"caveat": products.caveat},
        )
        yield "histogram_panel", histogram_panel(products, settled)
        yield "delta_panel", delta_panel(products, settled)
        yield "selection_panel", selection_panel(products)
        yield "list_panel", self._list(products, settled)

    def do_select(self, routes: list[list[str]], add: bool = False) -> None:
        """With ``add``, gates join the selection, or leave it if they were in it."""
        chosen = {frozenset(route): route for route in self.session.settled.selected} if add else {}
        for route in filter(None, routes):
            if chosen.pop(frozenset(route), None) is None:
                chosen[frozenset(route)] = tuple(route)
        self.session.change(selected=tuple(chosen.values()))

    def do_prune(self, limit: str, text: str) -> None:
        value = typed_number(text, "A pruning limit") if text.strip() else getattr(Analysis().pruning, limit)
        self.session.change(pruning=replace(self.session.analysis.pruning, **{limit: value}))

    def do_reveal(self, route: list[str]) -> None:
        self._drawing.reveal(self.session.settled.pruned, tuple(route))

    def do_fold(self, route: list[str]) -> None:
        self._drawing.fold(tuple(route))

    def do_tidy(self) -> None:
        self._drawn_for, self.query = None, ""

    def do_search(self, query: str) -> None:
        self.query, self.start = query.strip(), 0

    def do_list(self, kind: str) -> None:
        self.listed = kind

    def do_sort(self, by: str) -> None:
        descending = not self.descending if by == self.sort else by not in ("p", "entropy", "depth")
        self.sort, self.descending, self.start = by, descending, 0

    def do_turn(self, pages: int) -> None:
        self.start = max(0, self.start + pages * _TABLE_ROWS)

    def do_settle(self, asked: bool = False) -> None:
        """The slow work, which the browser asks for once the user has paused."""
        find_evidence(self.session.settled, asked)

    def _keep_up(self, settled: Products) -> None:
        """Lay the tree out afresh, unless no more than thresholds and the selection have changed."""
        frame = replace(settled.analysis, thresholds={}, selected=())
        if frame != self._drawn_for:
            self._evidence: Evidence = find_evidence(settled)
            self._drawing = ShownNodes(settled.pruned, list(self._evidence.findings[0]))
            self._drawn_for, self._checked, self.start = frame, settled.pruned, 0
            self._layouts += 1
        if (evidence := known_evidence(settled)) and evidence is not self._evidence:
            self._evidence, self._drawing.findings = evidence, list(evidence.findings[0])
        if evidence and self._checked is not settled.pruned:
            self._checked = settled.pruned
            self._drawing.drop_lost(settled.pruned)

    def _matches(self, settled: Products) -> np.ndarray:
        pruned = settled.pruned
        return settled.keep("matches", (pruned, self.query), lambda: matching_rows(pruned, self.query))

    def _list(self, products: Products, settled: Products) -> Panel:
        evidence, pruned = self._evidence, settled.pruned
        content: Panel = {
            "kind": self.listed,
            "stale": known_evidence(products) is None,
            "unsettled": known_evidence(settled) is None and not self.session.dragging,
            "offered": evidence.offered,
            "caveats": list(map(in_controls, evidence.caveats)),
            "notes": list(map(in_controls, settled.tree.notes + evidence.notes)),
        }
        if self.listed == "overlap":
            return content | settled.keep("overlap", evidence, lambda: overlap_list(evidence.sides[0]))
        if self.listed == "forest":
            important = settled.keep("forest", evidence, lambda: forest_routes(evidence.sides[0]))
            return content | {"rows": _rows(products, important, "importance")}
        if self.listed == "table":
            inputs = (pruned, self.query, self.sort, self.descending, evidence)
            rows = settled.keep(
                "table",
                inputs,
                lambda: sorted_rows(settled, self._matches(settled), self.sort, self.descending),
            )
            self.start = min(self.start, max(0, len(rows) - 1) // _TABLE_ROWS * _TABLE_ROWS)
            shown = gate_numbers(products, routes_at(pruned, rows[self.start : self.start + _TABLE_ROWS]))
            order = {"sort": self.sort, "descending": self.descending, "start": self.start}
            return content | order | {"rows": shown, "total": len(rows)}
        return content | {"sides": [_rows(products, side, "variants") for side in evidence.findings]}


def _rows(products: Products, found: Mapping[Route, float], column: str) -> list[Panel]:
    return [
        numbers | {column: n}
        for numbers, n in zip(gate_numbers(products, list(found)), found.values(), strict=True)
    ]
