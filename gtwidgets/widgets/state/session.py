"""The analysis in hand, with its history."""

import warnings
from collections import deque
from dataclasses import replace
from typing import Any

from gtwidgets.errors import GatingWarning, listing
from gtwidgets.gates import Threshold
from gtwidgets.gatingtree.search import check_settings
from gtwidgets.widgets.state.analysis import Analysis, Context
from gtwidgets.widgets.state.products import Preview, Products

MAX_UNDO = 500


class Session:
    """``settled`` is the analysis as it stands. ``shown`` differs from it only in the middle of a drag."""

    def __init__(self, products: Products) -> None:
        self.settled = self.shown = products
        self.past: deque[Analysis] = deque(maxlen=MAX_UNDO)
        self.future: list[Analysis] = []

    @property
    def analysis(self) -> Analysis:
        return self.settled.analysis

    @property
    def dragging(self) -> bool:
        return self.shown is not self.settled

    @property
    def context(self) -> Context:
        study, original = self.settled.study, self.settled.original
        others = [m for m in (*study.markers, *study.estimates) if m not in self.analysis.thresholds]
        return Context(study.cuts(others), tuple(original.names), tuple(map(str, original.pre_gates)))

    def outcome_of(self, analysis: Analysis) -> Products:
        """An analysis worked out as far as its study, so that a wrong one is refused before it is taken."""
        check_settings(analysis.settings)
        products = Products(self.settled.original, analysis, self.settled.kept)
        products.markers  # noqa: B018
        return products

    def change(self, **fields: Any) -> None:
        """Take a step that can be undone."""
        self.take(self.outcome_of(replace(self.analysis, **fields)))

    def take(self, products: Products) -> None:
        if replace(products.analysis, selected=self.analysis.selected) != self.analysis:
            self.past.append(self.analysis)
            self.future.clear()
        self.settled = self.shown = products

    def restore(self, analysis: Analysis, saved: Context) -> None:
        """Take a saved analysis. Where thresholds now differ from those saved, the saved ones hold."""
        original, groups = self.settled.original, (analysis.case, analysis.control)
        case, control = (group and original.level("group", group) for group in groups)
        analysis = replace(analysis, case=case, control=control)
        products = self.outcome_of(analysis)
        now = products.study.cuts(filter(products.study.has_threshold, saved.thresholds))
        if differing := {marker: cut for marker, cut in saved.thresholds.items() if now.get(marker) != cut}:
            products = self.outcome_of(replace(analysis, thresholds=differing | analysis.thresholds))
        products.study.thresholds  # noqa: B018  # each sample must have one
        self.take(products)
        _warn_of_changes(saved, self.context)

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
            products = self.outcome_of(replace(source[-1], selected=self.analysis.selected))
            source.pop()
            target.append(self.analysis)
            self.settled = self.shown = products


def _warn_of_changes(saved: Context, now: Context) -> None:
    changes = []
    if saved.samples and saved.pre_gates != now.pre_gates:
        then, here = (" / ".join(context.pre_gates) or "all events" for context in (saved, now))
        changes.append(f"it began from {then}, and this study from {here}")
    if saved.samples and (others := sorted(set(saved.samples) ^ set(now.samples))):
        changes.append(f"only one of the two has {listing(others)}")
    if changes:
        message = f"The analysis was saved on another study, so its results differ: {'; '.join(changes)}."
        warnings.warn(message, GatingWarning, stacklevel=5)
