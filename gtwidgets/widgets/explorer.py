"""The GatingTree explorer."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from traitlets.utils.bunch import Bunch

from gtwidgets.errors import GatingError
from gtwidgets.files import PathLike, staged
from gtwidgets.gates import Gate
from gtwidgets.gatingtree.tree import Gates, GatingTree
from gtwidgets.samples.source import reading
from gtwidgets.study.study import Study
from gtwidgets.widgets.base import Download, LiveWidget, panel
from gtwidgets.widgets.state.analysis import MAX_FILE_BYTES, Analysis
from gtwidgets.widgets.state.code import to_code
from gtwidgets.widgets.state.products import Products
from gtwidgets.widgets.state.routes import route_of
from gtwidgets.widgets.state.session import Session
from gtwidgets.widgets.tabs.bar import axes_panel, setup_panel
from gtwidgets.widgets.tabs.pre_gates import GatesPage
from gtwidgets.widgets.tabs.samples import SamplesPage
from gtwidgets.widgets.tabs.strategy import StrategyPage
from gtwidgets.widgets.tabs.tab import Panels
from gtwidgets.widgets.tabs.thresholds import ThresholdsPage
from gtwidgets.widgets.tabs.tree.tab import TreePage


class _Linked(LiveWidget):
    setup_panel = panel()
    axes_panel = panel()
    tree_panel = panel()
    histogram_panel = panel()
    delta_panel = panel()
    selection_panel = panel()
    list_panel = panel()


class Explorer(_Linked):
    """A study's pre-gates, thresholds and GatingTree, live. Make one with `explore`."""

    samples_panel = panel()
    gating_panel = panel()
    density_panel = panel()
    review_panel = panel()
    overlay_panel = panel()
    strategy_panel = panel()

    def __init__(self, products: Products, tab: str) -> None:
        super().__init__("explorer", products.original)
        session = self._session = Session(products)
        self._pages = {
            "samples": SamplesPage(session),
            "gates": GatesPage(session),
            "thresholds": ThresholdsPage(session),
            "tree": TreePage(session),
            "strategy": StrategyPage(session),
        }
        self._tab, self._announced = tab, self.selected
        self._parts: dict[str, Part] = {}
        self._redraw()

    @property
    def study(self) -> Study:
        """The study with the explorer's thresholds and pre-gates, less the samples that were left out."""
        with self._lock:
            return self._session.settled.study

    @property
    def tree(self) -> GatingTree:
        """The whole tree, exact even in the middle of a drag."""
        with self._lock:
            return self._session.settled.tree

    @property
    def pruned(self) -> GatingTree:
        """The tree at the pruning limits in view."""
        with self._lock:
            return self._session.settled.pruned

    @property
    def selected(self) -> list[Gate]:
        """The selected gates, with the thresholds now in force. Assign gates or their text to select them."""
        with self._lock:
            products = self._session.settled
            return [products.gate(route) for route in products.selected]

    @selected.setter
    def selected(self, gates: Gates) -> None:
        with self._lock:
            products = self._session.settled
            routes = (route_of(gate, products.markers) for gate in products.study.gates(gates))
            self._session.change(selected=tuple(dict.fromkeys(routes)))
            self._redraw()

    @property
    def tree_view(self) -> "Part":
        """The tree alone, still linked."""
        return self._part("tree")

    @property
    def histogram_view(self) -> "Part":
        """The histograms alone, still linked."""
        return self._part("histograms")

    @property
    def delta_view(self) -> "Part":
        """The ΔE boxplot alone, still linked."""
        return self._part("delta")

    def set_thresholds(self, thresholds: Any) -> None:
        """Set some thresholds, in any form that `Study.with_thresholds` takes, as one step."""
        with self._lock:
            self._session.change(thresholds=self._session.settled.thresholds_with(thresholds))
            self._redraw()

    def undo(self) -> None:
        """Take back the last change."""
        with self._lock:
            self._session.undo()
            self._redraw()

    def redo(self) -> None:
        """Make the change that was last taken back."""
        with self._lock:
            self._session.redo()
            self._redraw()

    def to_code(self) -> str:
        """Python that makes ``gated``, ``tree``, ``pruned`` and ``selected`` from ``gt`` and ``study``."""
        with self._lock:
            return to_code(self._session.settled)

    def save(self, path: PathLike) -> Path:
        """Write the analysis, without any events, as JSON. Only an earlier analysis is replaced."""
        target = Path(path).expanduser()
        if target.is_file() and target.stat().st_size:
            try:
                Analysis.from_json(_read(target), target.name)
            except GatingError as error:
                raise GatingError(
                    f"{target} exists and is not a saved analysis. Choose another name."
                ) from error
        with self._lock, staged(target, inputs=self.study.inputs, overwrite=True) as scratch:
            scratch.write_bytes(self._do_save().content)
        return target

    def load(self, path: PathLike) -> None:
        """Take up a saved analysis of the same study, as a step that can be undone."""
        source = Path(path).expanduser()
        with self._lock:
            self._do_open(source.name, _read(source))
            self._redraw()

    def __repr__(self) -> str:
        analysis = self._session.analysis
        return f"Explorer of {analysis.case} against {analysis.control}" if analysis.case else "Explorer"

    def _perform(self, action: str, arguments: dict[str, Any]) -> Any:
        self._session.shown = self._session.settled  # a drag that was cut short leaves no preview behind
        page, _, name = action.rpartition(".")
        return (
            getattr(self._pages[page], f"do_{name}")(**arguments)
            if page
            else super()._perform(name, arguments)
        )

    def _do_show(self, tab: str) -> None:
        self._tab = tab

    def _do_undo(self) -> None:
        self._session.undo()

    def _do_redo(self) -> None:
        self._session.redo()

    def _do_compare(self, case: str | None, control: str | None) -> None:
        self._session.change(case=case, control=control)

    def _do_markers(self, markers: list[str] | None) -> None:
        if markers == []:
            raise GatingError("The tree needs at least one marker.")
        self._session.change(markers=markers and tuple(markers))

    def _do_depth(self, depth: int) -> None:
        self._session.change(settings=replace(self._session.analysis.settings, depth=depth))

    def _do_within(self, within: str | None) -> None:
        self._session.change(within=within)

    def _do_code(self) -> str:
        return self.to_code()

    def _do_save(self) -> Download:
        return Download("analysis.json", self._session.analysis.to_json(self._session.context).encode())

    def _do_open(self, name: str, text: str | bytes) -> None:
        analysis, context = Analysis.from_json(text, name)
        try:
            self._session.restore(analysis, context)
        except GatingError as error:
            raise GatingError(f"{name} does not fit this study. " + error.message) from error

    def _panels(self) -> Panels:
        yield "setup_panel", setup_panel(self._session, self._tab)
        if self._tab in ("thresholds", "tree") or self._parts:
            yield "axes_panel", axes_panel(self._session.settled)
        for tab in dict.fromkeys([self._tab, *["tree"] * bool(self._parts)]):
            yield from self._pages[tab].panels()

    def _publish(self, state: dict[str, Any]) -> None:
        super()._publish(state)
        for part in self._parts.values():
            part.follow(state)
        if (selected := self.selected) != self._announced:
            before, self._announced = self._announced, selected
            self.notify_change(Bunch(name="selected", old=before, new=selected, owner=self, type="change"))

    def _exported(self) -> tuple[list[Gate], Study]:
        return self.selected, self.study

    def _picture(self) -> str | None:
        from gtwidgets.figures.charts.svg import svg
        from gtwidgets.figures.trees import tree_picture
        from gtwidgets.views.tree_layout import first_rows

        if self._tab != "tree" and self._session.settled.population().large:
            return None  # not worth reading every file for
        try:
            return svg(tree_picture(self.pruned, first_rows(self.pruned), {}))
        except GatingError:
            return None

    def _part(self, app: str) -> "Part":
        with self._lock:
            if app not in self._parts:
                self._parts[app] = Part(self, app)
                self._redraw()
            return self._parts[app]


class Part(_Linked):
    """One view of an explorer, to be placed in a layout. The explorer does its work."""

    def __init__(self, explorer: Explorer, app: str) -> None:
        super().__init__(app, explorer.study, explorer._lock)
        self._explorer = explorer
        self._asked: dict[str, Any] = {}

    def follow(self, state: dict[str, Any]) -> None:
        shared = {
            name: value for name, value in state.items() if name.endswith("_panel") and self.has_trait(name)
        }
        if self._asked:  # only the part that was used shows an error
            shared |= self._asked | {"error": self._asked["error"] or state["error"]}
        self._publish(shared)

    def _perform(self, action: str, arguments: dict[str, Any]) -> Any:
        return self._explorer._perform(action, arguments)

    def _redraw(self, **state: Any) -> None:
        self._asked = state
        self._explorer._redraw()
        self._asked = {}


def _read(path: Path) -> bytes:
    with reading(path), path.open("rb") as file:
        return file.read(MAX_FILE_BYTES + 1)
