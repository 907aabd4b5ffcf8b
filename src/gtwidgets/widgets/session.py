"""The analysis in hand, with its history."""

from collections import deque
from dataclasses import replace
from typing import Any

from gtwidgets.gates import Threshold
from gtwidgets.tree.search import check_settings
from gtwidgets.widgets.analysis import Analysis
from gtwidgets.widgets.outcome import Outcome, Preview

MAX_UNDO = 500


class Session:
    """``settled`` is the analysis as it stands. ``shown`` differs from it only in the middle of a drag."""

    def __init__(self, outcome: Outcome) -> None:
        self.settled = self.shown = outcome
        self.past: deque[Analysis] = deque(maxlen=MAX_UNDO)
        self.future: list[Analysis] = []

    @property
    def analysis(self) -> Analysis:
        return self.settled.analysis

    @property
    def dragging(self) -> bool:
        return self.shown is not self.settled

    def outcome_of(self, analysis: Analysis) -> Outcome:
        """An analysis worked out as far as its study, so that a wrong one is refused before it is taken."""
        check_settings(analysis.settings)
        outcome = Outcome(self.settled.original, analysis, self.settled.kept)
        outcome.markers  # noqa: B018
        return outcome

    def change(self, **fields: Any) -> None:
        """Take a step that can be undone."""
        self.take(self.outcome_of(replace(self.analysis, **fields)))

    def take(self, outcome: Outcome) -> None:
        if replace(outcome.analysis, selected=self.analysis.selected) != self.analysis:
            self.past.append(self.analysis)
            self.future.clear()
        self.settled = self.shown = outcome

    def restore(self, analysis: Analysis, estimates: dict[str, float]) -> None:
        """Take a saved analysis. Where estimates now differ from those saved, the saved ones hold."""
        for group in filter(None, (analysis.case, analysis.control)):
            self.settled.original.level("group", group)
        outcome = self.outcome_of(analysis)
        now = outcome.study.cuts(estimates)
        if differing := {marker: cut for marker, cut in estimates.items() if now.get(marker) != cut}:
            outcome = self.outcome_of(replace(analysis, thresholds=differing | analysis.thresholds))
        self.take(outcome)

    def preview(self, moved: dict[str, Threshold]) -> None:
        preview = Preview(self.settled, moved)
        preview.markers  # noqa: B018
        self.shown = preview

    def undo(self) -> None:
        self._travel(self.past, self.future)

    def redo(self) -> None:
        self._travel(self.future, self.past)

    def _travel(self, source: Any, target: Any) -> None:
        if source:
            outcome = self.outcome_of(replace(source[-1], selected=self.analysis.selected))
            source.pop()
            target.append(self.analysis)
            self.settled = self.shown = outcome
