"""The Tree tab: the tree and everything that is linked to it."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np

from gtwidgets.errors import GatingError
from gtwidgets.figures.charts.parts import Picture
from gtwidgets.figures.trees import tree_picture
from gtwidgets.gates import Box
from gtwidgets.gatingtree.limits import Limits
from gtwidgets.views.evidence import Evidence
from gtwidgets.views.labels import count_text, fixed_text, number_text
from gtwidgets.views.tree_layout import finding_numbers, first_rows
from gtwidgets.widgets.base import Panel
from gtwidgets.widgets.state.evidence import listed_findings
from gtwidgets.widgets.state.gate_numbers import gate_numbers
from gtwidgets.widgets.state.preview import Preview
from gtwidgets.widgets.state.products import Products
from gtwidgets.widgets.state.routes import routes_at, sought_states
from gtwidgets.widgets.state.selection import Pick, Route
from gtwidgets.widgets.state.session import Session
from gtwidgets.widgets.state.sort_choice import SortChoice
from gtwidgets.widgets.state.threshold_edits import adopted, typed_number
from gtwidgets.widgets.tabs.tab import Panels, Tab
from gtwidgets.widgets.tabs.tree import lists
from gtwidgets.widgets.tabs.tree.panels import axes_panel, delta_panel, histogram_panel
from gtwidgets.widgets.tabs.tree.rows import key_of, row_of
from gtwidgets.widgets.tabs.tree.sample_plot import selection_panel
from gtwidgets.widgets.tabs.tree.shown import ShownNodes
from gtwidgets.widgets.wording import explained, in_controls

_TABLE_ROWS = 40
_HITS_DRAWN = 8
# How long to wait for the findings before showing the tree without them: on opening, and after a change.
_FIRST_WAIT_SECONDS, _WAIT_SECONDS = 5.0, 0.3


class TreeTab(Tab):
    """``side`` is the direction in view, as a place in `Products.directions`.

    With repeated samples, ``at`` is the time point in view if that is not the analysis's own.
    """

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.side, self.at, self.query = 0, "", ""
        self._turned: tuple[Products, str, Products] | None = None
        self.listed, self.sort, self.descending, self.start = "findings", "score", True, 0
        self._drawing, self._drawn_at = ShownNodes(0), ""
        self._frame: object = None  # all that the drawing depends on, but for thresholds
        self._layouts = 0  # the browser fits the tree to its pane when this changes
        # While a moved threshold's findings are worked out, those from before stay in sight.
        self._evidence: Evidence | None = None
        self._findings: dict[Pick, Panel] = {}

    def panels(self) -> Panels:
        try:
            self.session.settled.pruned  # noqa: B018
        except GatingError as error:
            yield "tree_panel", {"problem": in_controls(error)}
            for name in ("axes_panel", "histogram_panel", "delta_panel", "selection_panel", "list_panel"):
                yield name, {}
            return
        products, settled = self._shown(), self._settled()
        self._keep_up(settled)
        evidence = None if self.session.dragging else self.session.finder.known(self.session.settled)
        yield "axes_panel", axes_panel(settled)
        yield "tree_panel", self._tree(products, settled, evidence)
        yield "histogram_panel", histogram_panel(products, settled)
        yield "delta_panel", delta_panel(products, settled, self.side)
        yield "selection_panel", selection_panel(products, settled, evidence, self.side)
        yield "list_panel", self._list(products, settled, evidence) | self._status(evidence)

    def picture(self) -> Picture:
        """The tree's first nodes, as `plot.tree` draws them."""
        pruned = self._settled().side(self.side)
        numbers = finding_numbers(pruned, self._numbered())
        return tree_picture(pruned, first_rows(pruned, numbers), numbers)

    def select(self, picks: list[Pick]) -> None:
        """A finding comes with its parent and time point. The tree turns to the last gate's direction."""
        found = {pick.key: pick for pick in reversed(self._findings) if not pick.is_plain}
        as_given = {pick for pick in picks if pick in self._findings or not pick.is_plain}
        chosen = {pick.key: pick if pick in as_given else found.get(pick.key, pick) for pick in picks}
        self.session.change(selected=tuple(chosen.values()))
        if self._frame is not None and (selected := self.session.settled.selected):
            self.at = selected[-1].at or self.at
            self.side = self._side_of(selected[-1])

    def do_select(self, gates: list[Any], add: bool = False) -> None:
        """With ``add``, gates join the selection, or leave it if they were in it."""
        chosen = {pick.key: pick for pick in self.session.settled.selected} if add else {}
        for pick in map(Pick.from_json, gates):
            if pick.steps and chosen.pop(pick.key, None) is None:
                chosen[pick.key] = pick
        self.select(list(chosen.values()))

    def do_adopt(self) -> None:
        """Make the selected gate's own cuts its markers' thresholds."""
        products = self.session.settled
        if products.selected:
            *others, pick = products.selected
            thresholds, in_states = adopted(pick, products.study)
            self.session.change(
                thresholds=products.thresholds_with(thresholds), selected=(*others, in_states)
            )

    def do_side(self, side: int) -> None:
        self.side = side

    def do_at(self, at: str) -> None:
        self.at = at

    def do_prune(self, limit: str, text: str) -> None:
        value = typed_number(text, "A pruning limit") if text.strip() else getattr(Limits, limit)
        self.session.change(pruning=replace(self.session.analysis.pruning, **{limit: value}))

    def do_reveal(self, route: list[str]) -> None:
        self._drawing.reveal(self._settled().side(self.side), tuple(route))

    def do_fold(self, route: list[str]) -> None:
        self._drawing.fold(tuple(route))

    def do_tidy(self) -> None:
        self._drawing, self.query = ShownNodes(self.side), ""
        self._lay_out(self._settled())

    def do_search(self, query: str) -> None:
        self.query, self.start = query.strip(), 0

    def do_list(self, kind: str) -> None:
        self.listed = kind

    def do_sort(self, by: str) -> None:
        descending = not self.descending if by == self.sort else by not in ("p", "entropy")
        self.sort, self.descending, self.start = by, descending, 0

    def do_turn(self, pages: int) -> None:
        self.start = max(0, self.start + pages * _TABLE_ROWS)

    def do_settle(self, asked: bool = False) -> None:
        """Start on the findings, or see whether they are ready. The browser asks once the user has paused."""
        if asked:
            self.session.finder.ask_for_test(self.session.settled)
        self.session.finder.start(self.session.settled, seconds=0.02)

    def _settled(self) -> Products:
        """The analysis at the time point in view. Its findings are the session's, which cover them all."""
        settled, at = self.session.settled, self.at
        if not at or at == settled.tree.at or at not in lists.time_points(settled):
            return settled
        if self._turned is None or self._turned[:2] != (settled, at):
            self._turned = settled, at, settled.changed(comparison=replace(settled.comparison, at=at))
        return self._turned[2]

    def _shown(self) -> Products:
        shown, settled = self.session.shown, self._settled()
        if settled is self.session.settled:
            return shown
        return Preview(settled, shown.moved) if isinstance(shown, Preview) else settled

    def _keep_up(self, settled: Products) -> None:
        """Lay the tree out again, unless only thresholds have moved and their findings are not yet known."""
        finder, tested = self.session.finder, self.session.settled
        if self.side >= len(settled.directions):
            self.side = 0
        frame = (replace(tested.analysis, thresholds={}, selected=(), sorting=SortChoice()), settled.markers)
        if is_new := frame != self._frame:
            finder.start(tested, _FIRST_WAIT_SECONDS if self._frame is None else _WAIT_SECONDS)
            self._frame, self._evidence, self._findings = frame, None, {}
        evidence = finder.known(tested)
        if has_news := evidence is not None and evidence is not self._evidence:
            self._take_findings(settled, evidence)
        if is_new or (self._drawing.side, self._drawn_at) != (self.side, settled.tree.at):
            self._drawn_at = settled.tree.at
            self._drawing, self.start = ShownNodes(self.side), 0
            self._lay_out(settled)
        elif has_news:
            self._lay_out(settled, refit=False)

    def _take_findings(self, settled: Products, evidence: Evidence) -> None:
        found = {replace(settled.pick(f.gate), at=f.at): f for f in listed_findings(evidence)}
        self._evidence = evidence
        self._findings = {pick: lists.finding_row(settled, finding, pick) for pick, finding in found.items()}

    def _numbered(self) -> list[Box]:
        """The findings that carry their numbers in the tree, as in `plot.tree`."""
        picks = list(self._findings)[: len(self._evidence.findings)] if self._evidence else []
        return list(map(self.session.settled.gate, picks))

    def _lay_out(self, settled: Products, refit: bool = True) -> None:
        self._drawing.lay_out(settled.side(self.side), self._numbered())
        if refit:
            self._layouts += 1

    def _side_of(self, pick: Pick) -> int:
        """The direction of a finding, or else that of the two in view which has more of a gate's cells."""
        if pick in self._findings:
            return int(self._findings[pick]["side"])
        try:
            settled = self._settled()
            even = self.side - self.side % 2 if self.side < len(settled.directions) else 0
            (numbers,) = gate_numbers(settled, [pick], None, even)
        except GatingError:  # there is no tree just now
            return self.side
        first, second = numbers.pair
        return even if first > second else even + 1 if first < second else self.side

    def _tree(self, products: Products, settled: Products, evidence: Evidence | None) -> Panel:
        pruned, sought = settled.side(self.side), sought_states(settled.markers, self.query)
        hits = routes_at(pruned, self._matches(settled)[:_HITS_DRAWN]) if sought else []
        inputs = (settled.tree, settled.selected, self.side, self._evidence)
        selected = settled.memo.get("selected routes", inputs, lambda: self._selected_routes(settled))
        limits = asdict(settled.analysis.pruning)
        return self._drawing.panel(products, evidence, selected + hits) | {
            "layout": self._layouts,
            "side": self.side,
            "directions": lists.direction_rows(settled),
            "at": pruned.at,
            "times": lists.time_points(settled),
            "selected": [key_of(each) for pick in products.selected for each in (pick, Pick(pick.steps))],
            "query": self.query,
            "sought": list(sought.values()),
            "matches": f"{count_text(len(self._matches(settled)))} found" if hits else "",
            "remark": products.caveat or self._remark(settled, sought, bool(hits)),
            "limits": {name: "" if limit is None else number_text(limit) for name, limit in limits.items()},
            "usual_entropy": fixed_text(Limits().ceiling(pruned.root_entropy)),
        }

    def _selected_routes(self, settled: Products) -> list[Route]:
        """The selected gates that have a place in this direction's tree."""
        return [pick.route for pick in settled.selected if pick.route and self._side_of(pick) == self.side]

    def _remark(self, settled: Products, sought: dict[str, list[str]], found: bool) -> str:
        if unknown := [word for word, states in sought.items() if not states]:
            return f"No searched marker is called {unknown[0].rstrip('+-')}."
        if not len(settled.side(self.side)):
            return "No node passes the pruning limits in this direction."
        if sought and not found:
            return f"No node with {settled.label(self.query)} passes the pruning limits in this direction."
        return ""

    def _matches(self, settled: Products) -> np.ndarray:
        pruned, sought = settled.side(self.side), sought_states(settled.markers, self.query)
        return settled.memo.get(
            "matches", (pruned, sought), lambda: lists.matching_rows(pruned, sought.values())
        )

    def _status(self, evidence: Evidence | None) -> Panel:
        finder, settled, latest = self.session.finder, self.session.settled, self._evidence
        caveats = [in_controls(note) for note in (latest.caveats if latest else ())]
        if failure := finder.failure(settled):
            caveats.insert(0, f"There are no findings. {explained(failure)}")
        return {
            "kind": self.listed,
            "stale": evidence is None,
            "unsettled": evidence is None and not failure and not self.session.dragging,
            "searching": finder.is_working(settled),
            "offered": bool(evidence and evidence.offered),
            "caveats": caveats,
            "notes": [in_controls(note) for note in (latest.notes if latest else ())],
        }

    def _list(self, products: Products, settled: Products, evidence: Evidence | None) -> Panel:
        if self.listed == "forest" and settled.tree.outcome.adjust_for:
            self.listed = "findings"
        if self.listed == "overlap":
            pruned = settled.side(self.side)
            return settled.memo.get("overlap", pruned, lambda: lists.overlap_list(settled, self.side))
        if self.listed == "forest":
            return self._forest(products, settled, evidence)
        if self.listed == "table":
            return self._table(products, settled, evidence)
        return {"rows": list(self._findings.values())}

    def _forest(self, products: Products, settled: Products, evidence: Evidence | None) -> Panel:
        even = self.side - self.side % 2
        fitted = self.session.settled
        important = fitted.memo.get("forest", fitted.pruned, lambda: lists.forest_picks(fitted))
        numbers = gate_numbers(products, list(important), evidence, even)
        marks = lists.importance_marks(list(important.values()))
        return {
            "rows": [
                row_of(products, own) | mark | {"side": even + int(own.enrichment < 0)}
                for own, mark in zip(numbers, marks, strict=True)
            ]
        }

    def _table(self, products: Products, settled: Products, evidence: Evidence | None) -> Panel:
        rows = self._sorted_rows(settled)
        self.start = min(self.start, max(0, len(rows) - 1) // _TABLE_ROWS * _TABLE_ROWS)
        stop = min(self.start + _TABLE_ROWS, len(rows))
        picks = [Pick(route) for route in routes_at(settled.side(self.side), rows[self.start : stop])]
        return {
            "rows": [row_of(products, own) for own in gate_numbers(products, picks, evidence, self.side)],
            "sort": self.sort,
            "descending": self.descending,
            "page": f"{count_text(self.start + 1)}–{count_text(stop)} of {count_text(len(rows))}"
            if picks
            else "",
            "has_earlier": self.start > 0,
            "has_later": stop < len(rows),
        }

    def _sorted_rows(self, settled: Products) -> np.ndarray:
        evidence = self.session.finder.known(self.session.settled)

        def in_order() -> np.ndarray:
            rows = self._matches(settled)
            keys = lists.sort_keys(settled, self.side, rows, self.sort, evidence)
            return rows[np.argsort(-keys if self.descending else keys, kind="stable")]

        inputs = (settled.side(self.side), self.query, self.sort, self.descending, evidence)
        return settled.memo.get("table", inputs, in_order)
