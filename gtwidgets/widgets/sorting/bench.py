"""A found gate in the user's hands: other options, other settings, and sides that are dragged."""

import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from gtwidgets.errors import GatingError, GatingWarning
from gtwidgets.gates import Box, Condition, Gate, Named
from gtwidgets.gates.shapes import Polygon
from gtwidgets.lazy import lazy
from gtwidgets.sorting.find import candidate_markers, find_gate
from gtwidgets.sorting.found import FoundGate
from gtwidgets.sorting.plots import polygon_at
from gtwidgets.sorting.sides import GRID
from gtwidgets.study.study import Study
from gtwidgets.views.labels import Labels, count_text, percent_text, signed
from gtwidgets.views.sorting import SortPlot, sort_plots
from gtwidgets.widgets.base import Panel
from gtwidgets.widgets.encoding import as_bytes, scale_of, shades, value_at
from gtwidgets.widgets.state.drawn import Definition, Drawn, gate_of
from gtwidgets.widgets.state.sort_choice import SortChoice
from gtwidgets.widgets.wording import in_controls

_EDGE = 0.002  # of an axis. A side that is nearer to its end is open
_UNMOVED = 1e-6
_LOST = "The gate that you redrew uses a marker that is no longer searched, so this one was found afresh."


class Search:
    """What `find_gate` gave, with the ``changes`` to its settings that it was run with."""

    def __init__(self, found: FoundGate, changes: dict[str, Any]) -> None:
        self.found, self.changes, self.labels = found, changes, Labels(found.study)

    def label(self, thing: object) -> str:
        return signed(self.labels(thing))

    @classmethod
    def run(cls, study: Study, target: Any, changes: dict[str, Any], **settings: Any) -> "Search":
        with warnings.catch_warnings(action="ignore", category=GatingWarning):  # the panel has the verdict
            return cls(find_gate(study, target, **(settings | changes)), changes)

    def possible(self, choice: SortChoice) -> SortChoice:
        """A choice, less what these cells do not offer: a pre-gate may since have taken a marker."""
        if choice.option not in [option["markers"] for option in self.options]:
            choice = replace(choice, option=None)
        searched = {marker.dimension for marker in self.found.pool.markers}
        if not all(
            searched.issuperset(gate_of(plot, self.found.study).dimensions()) for plot in choice.plots
        ):
            choice = replace(choice, plots=())
        return choice

    @lazy
    def options(self) -> list[Panel]:
        return [
            {
                "markers": row["markers"],
                "levels": row["levels"],
                "names": ", ".join(dict.fromkeys(self.label(d) for d in row["gate"].dimensions())),
                **_shares(row["purity"], row["recovery"]),
            }
            for row in self.found.options.to_dict("records")
        ]


class Bench:
    """A search's gate as a choice leaves it. The choice's changes apply to the ``given`` settings."""

    def __init__(self, search: Search, choice: SortChoice, given: Mapping[str, Any] | None = None) -> None:
        self.search, self.choice, self._given, self._label = search, choice, given or {}, search.label
        self.applied, found = search.possible(choice), search.found
        if self.applied.option:
            found = found.option(self.applied.option)
        if self.applied.plots:
            found = found.with_plots([gate_of(plot, found.study) for plot in self.applied.plots])
        self.found, self._plots = found, sort_plots(found.pool, found.plots)

    @property
    def definitions(self) -> tuple[Definition, ...]:
        """Its plots, as they can be saved."""
        return tuple(_definition(gate, self.found) for gate in self.found.plots)

    def changed(self, choice: SortChoice) -> "Bench":
        search = self.search
        if choice.settings != search.changes:
            search = Search.run(self.found.study, self.found.target, choice.settings, **self._given)
        return Bench(search, choice, self._given)

    def reshaped(self, level: int, points: list[list[float]]) -> "Bench":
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
        plots = tuple(_definition(gate, self.found) for gate in gates)
        return self.changed(replace(self.choice, plots=plots))

    def panel(self) -> Panel:
        found, label = self.found, self._label
        worst, usual = found.worst_sample, [marker.name for marker in candidate_markers(found.study)]
        markers = dict.fromkeys([*usual, *self._given.get("markers", ()), *found.settings["markers"]])
        lost = [_LOST] if self.choice.plots != self.applied.plots else []
        return {
            "target": label(found.target.name),
            "cells": count_text(found.target.cells, "cell"),
            **_shares(found.purity, found.recovery),
            "basis": found.basis,
            "worst": {
                "name": worst.name,
                "among": found.worst_among,
                **_shares(worst["purity"], worst["recovery"]),
            },
            "samples": len(found.study.names),
            "gate": label(found.gate),
            "redrawn": bool(found.redrawn),
            "good": found.good,
            "notes": [in_controls(note) for note in (*found.notes, *lost)],
            "settings": dict(found.settings),
            "markers": [[name, label(name)] for name in markers],
            "options": [
                option | {"chosen": trial.sketch is found.trial.sketch}
                for option, trial in zip(self.search.options, found.trials, strict=True)
            ],
            "plots": list(map(self._plot_panel, self._plots)),
        }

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


def _definition(gate: Gate, found: FoundGate) -> Definition:
    """One plot's gate as it can be saved. A polygon is taken from the first sample, and redrawn for each."""
    shape = gate.gate.for_sample(found.pool.names[0]) if isinstance(gate, Named) else gate
    if not isinstance(shape, Polygon):
        return str(gate)
    x, y = (found.study.panel.on_channel(dimension.channel).name for dimension in shape.dimensions())
    return Drawn(str(gate), x, y, tuple(shape.axes), tuple(shape.vertices))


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
