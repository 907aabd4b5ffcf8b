"""A found gate in the user's hands: other options, other settings, and sides that are dragged."""

import warnings
from typing import Any

import numpy as np

from gtwidgets.errors import GatingError, GatingWarning
from gtwidgets.gates import Box, Condition, Gate, Named
from gtwidgets.gates.shapes import Polygon
from gtwidgets.sorting.find import candidate_markers, find_gate
from gtwidgets.sorting.found import FoundGate
from gtwidgets.sorting.plots import polygon_at
from gtwidgets.sorting.sides import GRID
from gtwidgets.study.study import Study
from gtwidgets.views.labels import Labels, count_text, percent_text
from gtwidgets.views.sorting import SortPlot, sort_plots
from gtwidgets.widgets.base import Panel
from gtwidgets.widgets.encoding import as_bytes, scale_of, shades, value_at
from gtwidgets.widgets.wording import in_controls

_EDGE = 0.002  # of an axis. A side that is nearer to its end is open
_UNMOVED = 1e-6


class Bench:
    """``do_x`` serves the request sort.x."""

    def __init__(self, found: FoundGate) -> None:
        self._label = Labels(found.study)
        usual = [marker.name for marker in candidate_markers(found.study)]
        self._markers = list(dict.fromkeys([*usual, *found.settings["markers"]]))
        self._take(found)

    @classmethod
    def searching(cls, study: Study, target: Any, **settings: Any) -> "Bench":
        with warnings.catch_warnings(action="ignore", category=GatingWarning):  # the panel has the verdict
            return cls(find_gate(study, target, **settings))

    def do_search(self, **changes: Any) -> None:
        """Search again with some of `find_gate`'s settings changed."""
        found = self.found
        self._take(self.searching(found.study, found.target, **{**found.settings, **changes}).found)

    def do_option(self, markers: int) -> None:
        """Take one of the options, as it was found."""
        self._show(self.found.option(markers))

    def do_reshape(self, level: int, points: list[list[float]], done: bool) -> None:
        """Give one plot's gate other vertices, as places from 0 to 1. A rectangle keeps to their extent."""
        places, plot = np.clip(points, 0, 1), self._plots[level]
        places = np.select([places < _EDGE, places > 1 - _EDGE], [0, 1], places)
        if not np.ptp(places, axis=0).all():
            raise GatingError("That would leave the gate no room. Drag the side back.")
        gates, pool = list(self.found.plots), self.found.pool
        if isinstance(plot.gate, Box):
            gates[level] = _rectangle(plot, places)
        else:
            on = tuple(pool.number_of(marker.dimension) for marker in plot.markers)
            gates[level] = polygon_at(places * GRID, on, pool, self.found.study.origin)
        self._show(self.found.with_plots(gates))

    def panel(self) -> Panel:
        found, label = self.found, self._label
        worst = found.worst_sample
        return {
            "target": label(found.target.name),
            "cells": count_text(found.target.cells, "cell"),
            **_shares(found.purity, found.recovery),
            "basis": found.basis,
            "worst": {"name": worst.name, **_shares(worst["purity"], worst["recovery"])},
            "samples": len(found.study.names),
            "gate": label(found.gate),
            "redrawn": bool(found.redrawn),
            "good": found.good,
            "notes": [in_controls(note) for note in found.notes],
            "settings": dict(found.settings),
            "markers": [[name, label(name)] for name in self._markers],
            "options": [
                option | {"chosen": trial.sketch is found.trial.sketch}
                for option, trial in zip(self._options, found.trials, strict=True)
            ],
            "plots": list(map(self._plot_panel, self._plots)),
        }

    def _take(self, found: FoundGate) -> None:
        self._options = [
            {
                "markers": row["markers"],
                "levels": row["levels"],
                "names": ", ".join(dict.fromkeys(self._label(d) for d in row["gate"].dimensions())),
                **_shares(row["purity"], row["recovery"]),
            }
            for row in found.options.to_dict("records")
        ]
        self._show(found)

    def _show(self, found: FoundGate) -> None:
        self.found, self._plots = found, sort_plots(found.pool, found.plots)

    def _plot_panel(self, plot: SortPlot) -> Panel:
        return {
            "labels": [self._label(marker.name) for marker in plot.markers],
            "scales": list(map(scale_of, plot.axes)),
            "targets": as_bytes(np.where(plot.targets > 0, shades(plot.targets).clip(0.2), 0)),
            "others": as_bytes(shades(plot.others)),
            "points": _vertices(plot, self.found.pool.names[0]).tolist(),
            "polygon": not isinstance(plot.gate, Box),
            **_shares(plot.purity, plot.recovery),
        }


def _shares(purity: float, recovery: float) -> dict[str, str]:
    return {"purity": percent_text(100 * purity), "recovery": percent_text(100 * recovery)}


def _vertices(plot: SortPlot, sample: str) -> np.ndarray:
    shape = plot.gate.gate.for_sample(sample) if isinstance(plot.gate, Named) else plot.gate
    if not isinstance(shape, Polygon):
        return plot.outline[:-1]
    columns = zip(shape.axes, np.transpose(shape.vertices), strict=True)
    return np.column_stack([axis.position(values / axis.gain) for axis, values in columns])


def _rectangle(plot: SortPlot, places: np.ndarray) -> Gate:
    """A side that was not moved keeps its number."""
    assert isinstance(plot.gate, Box)
    before = {(cut.dimension, cut.positive): cut for cut in plot.gate.conditions}
    cuts = []
    for marker, axis, now, was in zip(plot.markers, plot.axes, places.T, plot.outline.T, strict=True):
        for positive, end in ((True, min), (False, max)):
            if abs(end(now) - end(was)) < _UNMOVED:
                cuts.append(before.get((marker.dimension, positive)))
            elif 0 < end(now) < 1:
                cuts.append(Condition(marker.dimension, value_at(axis, float(end(now))), positive))
    if not any(cuts):
        raise GatingError("That would leave the plot with no gate. Choose an option with fewer markers.")
    return Box(tuple(dict.fromkeys(filter(None, cuts))))
