"""The explorer of a gate for a population."""

from typing import Any

import traitlets

from gtwidgets.figures.charts.svg import svg
from gtwidgets.figures.sorting import sort_gate_picture
from gtwidgets.gates import Gate
from gtwidgets.sorting.found import FoundGate
from gtwidgets.widgets.base import Download, LiveWidget, panel
from gtwidgets.widgets.editor import export_menu, exported
from gtwidgets.widgets.sorting.bench import Bench
from gtwidgets.widgets.tabs.tab import Panels


class SortExplorer(LiveWidget):
    """A found gate's plots, whose sides can be dragged, and its options. Make one with `explore`."""

    formats: Any = traitlets.List().tag(sync=True)
    sort_panel = panel()

    def __init__(self, found: FoundGate) -> None:
        super().__init__("sort")
        self.formats, self._bench = export_menu(found.study), Bench(found)
        self._redraw()

    @property
    def found(self) -> FoundGate:
        """The gate in view, with its purity and recovery."""
        with self._lock:
            return self._bench.found

    @property
    def gate(self) -> Gate:
        return self.found.gate

    def __repr__(self) -> str:
        return f"Explorer of a gate for {self.found.target.name}"

    def _perform(self, action: str, arguments: dict[str, Any]) -> Any:
        if action.startswith("sort."):
            return getattr(self._bench, action.replace("sort.", "do_"))(**arguments)
        return super()._perform(action, arguments)

    def _do_export(self, name: str, suffix: str, into: bool = False) -> Download:
        return exported([self.found], self.found.study, name, suffix, into, {})

    def _panels(self) -> Panels:
        yield "sort_panel", self._bench.panel()

    def _picture(self) -> str:
        return svg(sort_gate_picture(self.found))
