"""The Sort tab: the shortest gate for the cells of the selected one."""

from typing import Any

from gtwidgets.errors import GatingError
from gtwidgets.widgets.sorting.bench import Bench
from gtwidgets.widgets.state.session import Session
from gtwidgets.widgets.tabs.tab import Panels, Tab
from gtwidgets.widgets.wording import in_controls


class SortTab(Tab):
    """Another selection is searched with the same settings, while the pre-gates stay the same."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._bench: Bench | None = None
        self._inputs: tuple[Any, ...] = ((), None)

    def bench(self) -> Bench:
        products = self.session.settled
        if not products.selected:
            raise GatingError("Select a finding or a node to find the shortest gate for its cells.")
        inputs = (products.study.tubes, products.gate(products.selected[-1]))
        if self._bench is None or inputs != self._inputs:
            settings = self._bench.found.settings if self._bench and inputs[0] == self._inputs[0] else {}
            self._bench, self._inputs = Bench.searching(products.study, inputs[1], **settings), inputs
        return self._bench

    def texts(self) -> list[str]:
        """What Export would write."""
        try:
            return [self.session.settled.label(self.bench().found.gate)]
        except GatingError:
            return []

    def panels(self) -> Panels:
        try:
            yield "sort_panel", self.bench().panel()
        except GatingError as error:
            yield "sort_panel", {"problem": in_controls(error)}

    def do_search(self, **changes: Any) -> None:
        self.bench().do_search(**changes)

    def do_option(self, markers: int) -> None:
        self.bench().do_option(markers)

    def do_reshape(self, level: int, points: list[list[float]], done: bool) -> None:
        self.bench().do_reshape(level, points, done)
