"""The explorer of a search for decision trees."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

from gtwidgets.decision.grid import Grid
from gtwidgets.decision.pool import ALL
from gtwidgets.decision.search import DecisionSearch
from gtwidgets.decision.tree import DecisionTree
from gtwidgets.errors import GatingError
from gtwidgets.exporting import Gates
from gtwidgets.figures.charts.svg import svg
from gtwidgets.figures.decision.trees import tree_picture
from gtwidgets.gates import Gate, Named, Or
from gtwidgets.study.study import Study
from gtwidgets.views.decision_cards import folds_for
from gtwidgets.views.decision_cells import binned
from gtwidgets.widgets.base import LiveWidget, Panel, panel
from gtwidgets.widgets.decision import panels
from gtwidgets.widgets.state.analysis import literal
from gtwidgets.widgets.state.code import study_code

MAX_CONDITIONS = 8
_FIRST_TIPS = 5


class DecisionExplorer(LiveWidget):
    """A search's trees, their splits and their markers, live. Make one with `explore`."""

    search_panel = panel()
    cards_panel = panel()
    good_panel = panel()
    detail_panel = panel()
    markers_panel = panel()
    conditions_panel = panel()

    _folded: set[int]
    _x: str | None  # the quadrant plots' markers, where the user has chosen them
    _y: str | None

    def __init__(self, search: DecisionSearch) -> None:
        super().__init__("decision", search.study)
        self._first = self._search = search
        self._kept: dict[tuple[Any, ...], Any] = {("search", search.target): search}
        self._columns = [
            name for name in search.study.sheet if 1 < search.study.sheet[name].nunique() <= MAX_CONDITIONS
        ]
        self._tab, self._column = "tree", "group" if "group" in self._columns else None
        self._open(ALL, 0)
        self._redraw()

    @property
    def search(self) -> DecisionSearch:
        """The search for the target in view."""
        return self._search

    @property
    def tree(self) -> DecisionTree:
        """The tree in view."""
        return self._tree

    @property
    def study(self) -> Study:
        return self._search.study

    @property
    def selected(self) -> list[Gate]:
        """The selected leaves. Assign leaves' gates or their text to select them."""
        with self._lock:
            return [self._tree.nodes.at[node, "gate"] for node in self._selected]

    @selected.setter
    def selected(self, gates: Gates) -> None:
        with self._lock:
            leaves, wanted = self._tree.leaves["gate"], self.study.gates(gates)
            nodes = dict(zip(leaves, leaves.index.tolist(), strict=True))
            for gate in wanted:
                if gate not in nodes:
                    raise GatingError(f"{gate} is not a leaf of the tree in view. See explorer.tree.leaves.")
            self._select([nodes[gate] for gate in wanted])
            self._redraw()

    def to_code(self) -> str:
        """Python that makes ``gated``, ``search``, ``tree`` and ``selected`` from ``gt`` and ``study``."""
        with self._lock:
            search, usual = self._search, asdict(Grid())
            settings = {name: value for name, value in asdict(search.grid).items() if value != usual[name]}
            settings |= {} if search.subsets == "auto" else {"subsets": search.subsets}
            arguments = [
                repr(search.target),
                repr(search.predictors),
                *(f"{k}={v!r}" for k, v in literal(settings).items()),
            ]
            among = "" if self._tree.population == ALL else "_producers"
            tree = f"good{among}[{self._place}]" if self._place else f"best{among}"
            lines = [
                *study_code(search.study),
                f"search = gt.search_decision_trees(gated, {', '.join(arguments)})",
                f"tree = search.{tree}",
                f"selected = tree.leaves.loc[{self._selected}, 'gate'].tolist()",
            ]
            return "\n".join(lines) + "\n"

    def __repr__(self) -> str:
        return f"Explorer of decision trees for {self._search.target}"

    def _do_show(self, tab: str) -> None:
        self._tab = tab
        self._do_compare(self._column)

    def _do_target(self, target: str) -> None:
        if ("search", target) not in self._kept:
            self._kept["search", target] = self._first.for_target(target)
        self._search = self._kept["search", target]
        self._open(ALL, 0)
        self._do_compare(self._column)

    def _do_compare(self, column: str | None) -> None:
        self._column = column
        if column and self._tab == "conditions":  # here, not in drawing, so that an interrupt ends it
            self._keep(panels.conditions, self._search, column)

    def _do_tree(self, population: str, place: int) -> None:
        self._open(population, place)

    def _do_press(self, node: int | None, add: bool) -> None:
        if node is None:
            self._select([])
        elif self._tree.nodes.at[node, "left"] >= 0:
            self._split, self._x, self._on_leaves = node, None, False
        elif add and node in self._selected:
            self._select([other for other in self._selected if other != node])
        else:
            self._select([*self._selected, node] if add else [node])

    def _do_select_positive(self) -> None:
        self._select(self._tree.leaves.query("positive").index.tolist())

    def _do_fold(self, node: int, folded: bool) -> None:
        self._folded = self._folded | {node} if folded else self._folded - {node}

    def _do_plot(self, x: str, y: str) -> None:
        self._x, self._y = x, y

    def _open(self, population: str, place: int) -> None:
        search, good = self._search, self._search.good_in(population)
        self._place = max(0, min(place, len(good) - 1))
        self._tree = (
            good[self._place] if good else (population != ALL and search.best_producers) or search.best
        )
        self._folded, self._split = folds_for(self._tree, _FIRST_TIPS), 0
        self._x = self._y = None
        self._select([])

    def _select(self, leaves: list[int]) -> None:
        self._selected, self._on_leaves = list(dict.fromkeys(leaves)), bool(leaves)
        parents = self._tree.nodes["parent"].tolist()
        for node in leaves:
            while (node := parents[node]) >= 0:
                self._folded.discard(node)

    def _keep(self, make: Callable[..., Any], *inputs: Any) -> Any:
        if (make, *inputs) not in self._kept:
            self._kept[make, *inputs] = make(*inputs)
        return self._kept[make, *inputs]

    def _panels(self) -> Iterator[tuple[str, Panel]]:
        search, tree = self._search, self._tree
        yield "search_panel", {
            "tab": self._tab,
            "target": search.target,
            "targets": list(self._first.pool.thresholds),
            "population": tree.population,
            "producers": search.best_producers is not None,
            "notes": search.notes,
            "columns": self._columns,
            "column": self._column,
            "exported": list(map(str, self._exported()[0])),
        }  # fmt: skip
        if self._tab == "markers":
            yield "markers_panel", self._keep(panels.markers, search)
        elif self._tab == "conditions":
            yield "conditions_panel", self._kept.get((panels.conditions, search, self._column), {})
        else:
            split = None if self._on_leaves or tree.n_leaves == 1 else self._split
            yield "cards_panel", panels.tree_cards(tree, self._place, self._folded, self._selected, split)
            yield "good_panel", self._keep(panels.good_trees, search, tree.population)
            if split is None:
                yield "detail_panel", panels.leaves(tree, self._selected)
            else:
                bins = self._keep(binned, search.pool)
                yield "detail_panel", panels.split(tree, split, bins, self._x, self._y)

    def _exported(self) -> tuple[list[Gate], Study]:
        """The selected leaves and their union, or else the positive ones of a tree that beats chance."""
        gates, tree = self.selected, self._tree
        if set(gates) == set(tree.gates[:-1]) or not gates:
            return tree.gates if gates or tree.better_than_chance else [], self.study
        return [*gates, *[Named("Selected leaves", Or(tuple(gates)))] * (len(gates) > 1)], self.study

    def _picture(self) -> str:
        return svg(tree_picture(self._tree, _FIRST_TIPS))
