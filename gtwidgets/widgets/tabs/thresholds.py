"""The Thresholds tab: every marker in one grid, and every way to set a threshold."""

import warnings
from typing import Any

import numpy as np

from gtwidgets.errors import GatingWarning
from gtwidgets.gates import Box, Threshold
from gtwidgets.samples.panel import HIGH
from gtwidgets.study.controls import control_thresholds
from gtwidgets.study.review import estimate_thresholds, review_thresholds
from gtwidgets.views.bins import BINS, curves
from gtwidgets.widgets.base import Panel
from gtwidgets.widgets.encoding import as_bytes, value_at
from gtwidgets.widgets.state.products import Products
from gtwidgets.widgets.state.threshold_edits import moved, typed_number
from gtwidgets.widgets.tabs.cuts import by_channel, cut_view
from gtwidgets.widgets.tabs.tab import Page, Panels


class ThresholdsPage(Page):
    def panels(self) -> Panels:
        products, settled = self.session.shown, self.session.settled
        study, population = products.study, products.population()
        channels, axes = by_channel(study, study.markers), population.bins.axes
        doubts = _doubts(settled)

        def cut(name: str, marker: str) -> Panel:
            percent = products.means(population.percentages(Box((study.state(marker, True),))))
            changed = marker in products.analysis.thresholds
            return cut_view(study, marker, axes[name], percent) | {
                "doubt": doubts[marker],
                "changed": changed,
            }

        cards = [{"name": name, "cuts": [cut(name, m) for m in own]} for name, own in channels.items()]
        yield "review_panel", {"cards": cards, "approximate": population.large}
        inputs = (population, tuple(axes[name] for name in channels), tuple(channels), tuple(products.groups))
        yield "overlay_panel", settled.keep("overlays", inputs, lambda: _overlays(settled, list(channels)))

    def do_move(
        self, marker: str, place: float, done: bool, level: int = -1, by: str = "", sample: str = ""
    ) -> None:
        """Drag a threshold: for all samples, or for those like ``sample`` in the column ``by``."""
        products = self.session.settled
        axis = products.population(level).bins.axes[self._channel(marker)]
        cut = self._moved(marker, value_at(axis, min(max(place, 0), 1)), level, by, sample)
        if done:
            self._set({marker: cut})
        else:
            self.session.preview({marker: cut})

    def do_type(self, marker: str, text: str, level: int = -1) -> None:
        self._set({marker: self._moved(marker, typed_number(text, f"The threshold of {marker}"), level)})

    def do_percentile(self, marker: str, text: str, control: str) -> None:
        """Put a threshold at a percentile of a control sample or group, or of all samples."""
        percentile, study = typed_number(text, "The percentile"), self.session.settled.study
        # That the samples themselves hold positive cells is no news.
        with warnings.catch_warnings(action="always" if control else "ignore", category=GatingWarning):
            self._set(control_thresholds(study, control or study.names, [marker], percentile))

    def do_estimate(self, marker: str, by: str = "") -> None:
        self._set(estimate_thresholds(self.session.settled.study, by or None, [marker]))

    def do_add_second(self, marker: str) -> None:
        study, markers = self.session.settled.study, self.session.analysis.markers
        second = estimate_thresholds(study, None, [marker + HIGH]).iloc[0]
        # The first is fixed too, or an estimate inside another pre-gate could pass the second.
        both = {marker: study.cuts([marker])[marker], marker + HIGH: second}
        self._set(both, markers=markers and (*markers, marker + HIGH))

    def do_reset(self, marker: str) -> None:
        analysis = self.session.analysis
        thresholds = {name: cut for name, cut in analysis.thresholds.items() if name != marker}
        gone = marker not in self.session.settled.original.markers
        markers = analysis.markers and tuple(m for m in analysis.markers if not (gone and m == marker))
        self.session.change(thresholds=thresholds, markers=markers)

    def _set(self, thresholds: Any, **changes: Any) -> None:
        self.session.change(thresholds=self.session.settled.thresholds_with(thresholds), **changes)

    def _channel(self, marker: str) -> str:
        return self.session.settled.study.panel.find(marker).base or marker

    def _moved(self, marker: str, target: float, level: int, by: str = "", sample: str = "") -> Threshold:
        products = self.session.settled
        study, everyone = products.levels[level], products.original
        handle, moving = study.names, everyone.names
        if by:
            column = everyone.sheet_text[everyone.column(by).name].astype(str)
            handle, moving = [sample], column.index[column == column[sample]].tolist()
        axis = products.population(level).bins.axes[self._channel(marker)]
        return moved(study.cuts([marker])[marker], axis, target, handle, moving, everyone)


def _doubts(products: Products) -> dict[str, str]:
    """Only thresholds that have changed are reviewed again."""
    study = products.study
    known: dict[tuple[str, Threshold, bool], str] = products.keep("doubts", study.tubes, dict)
    keys = {marker: (marker, cut, marker in study.given) for marker, cut in study.cuts(study.markers).items()}
    if new := [marker for marker, key in keys.items() if key not in known]:
        known.update(
            (keys[marker], doubt) for marker, doubt in review_thresholds(study, new)["doubt"].items()
        )
    return {marker: known[key] for marker, key in keys.items()}


def _overlays(products: Products, names: list[str]) -> Panel:
    """(markers, rows, bins) curves: of the groups with equal areas, and of the samples with equal heights."""
    population = products.population()
    each = population.histograms(Box())[:, [population.bins.markers.index(name) for name in names]]
    groups = np.array([each[inside].sum(axis=0) for inside in products.averaged()])
    rows = np.select(list(products.groups.values()), range(len(groups)), len(groups))
    return {
        "groups": as_bytes(curves(groups).transpose(1, 0, 2)),
        "samples": as_bytes(curves(each.transpose(1, 0, 2).reshape(1, -1, BINS))),
        "names": products.study.names,
        "sides": rows.tolist(),
    }
