"""The explorer of a search for decision trees."""

from dataclasses import asdict, replace

from gtwidgets.decision.grid import Grid
from gtwidgets.decision.pool import ALL
from gtwidgets.decision.search import DecisionSearch
from gtwidgets.decision.tree import DecisionTree
from gtwidgets.errors import GatingError
from gtwidgets.exporting import Gates
from gtwidgets.figures.charts.svg import svg
from gtwidgets.figures.decision.trees import tree_picture
from gtwidgets.figures.reports.decision import decision_report
from gtwidgets.gates import Gate
from gtwidgets.views.decision_cells import binned
from gtwidgets.widgets.base import Download, Panel, panel
from gtwidgets.widgets.decision import panels
from gtwidgets.widgets.decision.searches import Explored, Searches
from gtwidgets.widgets.decision.view import FIRST_TIPS, TreeView
from gtwidgets.widgets.editor import Editor
from gtwidgets.widgets.state.analysis import Prediction, literal
from gtwidgets.widgets.state.code import gated_code
from gtwidgets.widgets.state.products import Products
from gtwidgets.widgets.state.saved import Saved
from gtwidgets.widgets.tabs.bar import setup_panel
from gtwidgets.widgets.tabs.tab import Panels
from gtwidgets.widgets.wording import in_controls

MAX_CONDITIONS = 8


class DecisionExplorer(Editor):
    """A search's trees, their splits and their markers, live. Make one with `explore`."""

    search_panel = panel()
    cards_panel = panel()
    good_panel = panel()
    detail_panel = panel()
    markers_panel = panel()
    conditions_panel = panel()

    def __init__(self, search: DecisionSearch, products: Products) -> None:
        super().__init__("decision", products.changed(prediction=Prediction(search.target, ALL)), "tree")
        self._searches = Searches(search, products)
        self._left_at: dict[str, Prediction] = {}  # by target
        sheet = search.study.sheet
        self._columns = [name for name in sheet if 1 < sheet[name].nunique() <= MAX_CONDITIONS]
        self._column = "group" if "group" in self._columns else None
        self._condition: str | None = None  # the one whose tree was pressed last
        self._redraw()

    @property
    def search(self) -> DecisionSearch:
        """The search for the target in view, at the thresholds in force."""
        with self._lock:
            return self._explored.search

    @property
    def tree(self) -> DecisionTree:
        """The tree in view. Among the conditions' trees, the one that was clicked last."""
        with self._lock:
            return self._view().tree

    @property
    def selected(self) -> list[Gate]:
        """The selected leaves. Assign leaves' gates or their text to select them."""
        with self._lock:
            return self._view().gates

    @selected.setter
    def selected(self, gates: Gates) -> None:
        with self._lock:
            self._view().select_gates(self.study.gates(gates))
            self._redraw()

    def to_code(self) -> str:
        """Python that makes ``gated``, ``search``, ``tree`` and ``selected`` from ``gt`` and ``study``."""
        with self._lock:
            search, usual = self.search, asdict(Grid())
            settings = {name: value for name, value in asdict(search.grid).items() if value != usual[name]}
            if search.subsets != "auto":
                settings["subsets"] = search.subsets
            keywords = [f"{name}={value!r}" for name, value in literal(settings).items()]
            arguments = ", ".join([repr(search.target), repr(search.predictors), *keywords])
            lines = [
                *gated_code(self._session.settled),
                f"search = gt.search_decision_trees(gated, {arguments})",
                f"tree = search.{self._tree_code()}",
                f"selected = tree.leaves.loc[{self._view().selected}, 'gate'].tolist()",
            ]
            return "\n".join(lines) + "\n"

    def __repr__(self) -> str:
        return f"Explorer of decision trees for {self._prediction.target}"

    @property
    def _prediction(self) -> Prediction:
        assert self._session.analysis.prediction
        return self._session.analysis.prediction

    @property
    def _explored(self) -> Explored:
        """This runs the search if need be."""
        return self._searches.get(self._session.settled, self._prediction.target)

    def _view(self) -> TreeView:
        tree = self._condition_trees().get(self._condition) if self._condition else None
        return self._explored.view(tree or self._explored.tree(self._prediction))

    def _condition_trees(self) -> dict[str, DecisionTree]:
        """Empty unless they are in view."""
        if self._tab != "conditions" or self._column is None:
            return {}
        searches = self._explored.conditions(self._column)
        return {name: found.best for name, found in searches.items() if not isinstance(found, str)}

    def _tree_code(self) -> str:
        if self._condition in self._condition_trees():
            return f"by({self._column!r})[{self._condition!r}].best"
        among = "" if self.tree.population == ALL else "_producers"
        place = self._explored.place(self._prediction)
        return f"good{among}[{place}]" if place else f"best{among}"

    def _do_target(self, target: str) -> None:
        self._searches.get(self._session.settled, target)  # so that one that fails is refused
        self._left_at[self._prediction.target] = self._prediction
        self._session.change(prediction=self._left_at.get(target, Prediction(target, ALL)))

    def _do_tree(self, population: str, place: int) -> None:
        wanted = Prediction(self._prediction.target, population, place)
        self._session.change(prediction=replace(wanted, place=self._explored.place(wanted)))

    def _do_compare(self, column: str | None) -> None:
        self._column, self._condition = column, None

    def _do_press(self, node: int | None, add: bool, condition: str | None = None) -> None:
        self._turn_to(condition).press(node, add)

    def _do_select_positive(self, condition: str | None = None) -> None:
        view = self._turn_to(condition)
        view.select(view.tree.leaves.query("positive").index.tolist())

    def _do_fold(self, node: int, folded: bool, condition: str | None = None) -> None:
        explored = self._explored
        tree = self._condition_trees()[condition] if condition else explored.tree(self._prediction)
        explored.view(tree).fold(node, folded)

    def _do_plot(self, x: str, y: str) -> None:
        view = self._view()
        view.x, view.y = x, y

    def _do_report(self) -> Download:
        conditions = self._explored.conditions(self._column) if self._column else {}
        notes = [in_controls(note) for note in (*self.search.notes, *self.study.notes)]
        return Download("report.html", decision_report(self.search, conditions, notes))

    def _turn_to(self, condition: str | None) -> TreeView:
        """Among the conditions, only one tree has a selection."""
        if (
            condition
            and self._condition not in (None, condition)
            and self._condition in self._condition_trees()
        ):
            self._view().select([])
        self._condition = condition or self._condition
        return self._view()

    def _saved(self) -> Saved:
        explored = self._searches.known(self._session.settled, self._prediction.target)
        leaves = explored.view(explored.tree(self._prediction)).selected if explored else []
        return replace(super()._saved(), leaves=tuple(leaves))

    def _restore(self, saved: Saved) -> None:
        """A GatingTree's analysis brings its gates and thresholds, and leaves the target as it is."""
        prediction = saved.analysis.prediction or self._prediction
        self.study.panel.find(prediction.target)
        self._session.restore(replace(saved, analysis=replace(saved.analysis, prediction=prediction)))
        if saved.leaves:
            view = self._explored.view(self._explored.tree(prediction))
            view.select([node for node in saved.leaves if node in view.tree.leaves.index])

    def _panels(self) -> Panels:
        drawn: dict[str, Panel] = {}
        problem = ""
        try:
            drawn = {} if self._tab in self._tabs else self._search_panels()
        except GatingError as error:
            problem = in_controls(error)
        except KeyboardInterrupt:
            problem = "The search was interrupted. Click the tab to run it again."
        gates = [] if problem else list(map(self._session.settled.label, self._exported()))
        yield "setup_panel", setup_panel(self._session, self._tab) | {"gates": gates}
        yield "backup_panel", self._backup()
        yield "search_panel", self._overview() | {"problem": problem}
        yield from drawn.items()
        if self._tab in self._tabs:
            yield from self._tabs[self._tab].panels()

    def _overview(self) -> Panel:
        products, prediction = self._session.settled, self._prediction
        explored = self._searches.known(products, prediction.target)
        search = explored and explored.search
        return {
            "target": prediction.target,
            "label": products.label(prediction.target),
            "targets": [[name, products.label(name)] for name in self._searches.first.pool.thresholds],
            "population": explored.tree(prediction).population if explored else ALL,
            "producers": bool(search and search.best_producers),
            "notes": [in_controls(note) for note in search.notes] if search else [],
            "columns": self._columns,
            "column": self._column,
        }

    def _search_panels(self) -> dict[str, Panel]:
        explored, label = self._explored, self._session.settled.label
        search, memo = explored.search, explored.memo
        if self._tab == "markers":
            return {"markers_panel": memo.get("markers", None, lambda: panels.markers(search))}
        if self._tab == "conditions":
            return {
                "conditions_panel": panels.conditions(explored, self._column, label) if self._column else {}
            }
        view, place = self._view(), explored.place(self._prediction)
        population = view.tree.population
        good = memo.get(f"good {population}", None, lambda: panels.good_trees(search, population))
        if view.split is None:
            detail = panels.leaves(view)
        else:
            detail = panels.split(
                view, view.split, memo.get("bins", None, lambda: binned(search.pool)), label
            )
        return {
            "cards_panel": panels.tree_cards(view, label),
            "good_panel": good | panels.scores(view.tree, place, len(good["good"])),
            "detail_panel": detail,
        }

    def _exported(self) -> list[Gate]:
        """Only gates of a tree that is in sight, or was before a tab that shows no tree."""
        if not self._searches.known(self._session.settled, self._prediction.target):
            return []
        if self._tab != "conditions":
            return self._view().exported
        in_sight = self._condition in self._condition_trees()
        return self._view().exported if in_sight and self._view().selected else []

    def _picture(self) -> str | None:
        explored = self._searches.known(self._session.settled, self._prediction.target)
        return svg(tree_picture(explored.tree(self._prediction), FIRST_TIPS)) if explored else None
