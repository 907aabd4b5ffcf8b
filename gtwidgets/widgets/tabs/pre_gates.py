"""The Pre-gates tab: density plots with quadrants, on which gates are drawn."""

from dataclasses import replace

import numpy as np

from gtwidgets.errors import GatingError
from gtwidgets.gates import Box, BySample, Condition, Gate, Or, PerSample
from gtwidgets.study.study import Study
from gtwidgets.views.labels import number_text
from gtwidgets.widgets.base import Panel
from gtwidgets.widgets.encoding import as_bytes, scale_of, shades, value_at
from gtwidgets.widgets.state.drawn import Drawn
from gtwidgets.widgets.state.products import Products
from gtwidgets.widgets.state.session import Session
from gtwidgets.widgets.state.threshold_edits import typed_number
from gtwidgets.widgets.tabs.cuts import cut_view
from gtwidgets.widgets.tabs.tab import Page, Panels


class GatesPage(Page):
    """It plots the parent of the pre-gate that is being edited, or else the cells inside all of them."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.x, self.y = first_plot(session.settled.study)
        self.editing: int | None = None
        self._lines: dict[str, float] = {}  # quadrant lines on channels that have no threshold

    @property
    def level(self) -> int:
        steps = len(self.session.analysis.pre_gates)
        return steps if self.editing is None else min(self.editing, steps)

    def panels(self) -> Panels:
        products, settled, level = self.session.shown, self.session.settled, self.level
        study, population = products.levels[level], products.population(level)
        steps = products.analysis.pre_gates
        population.show(study, [name for name in (self.x, self.y) if name in study.markers])
        axes = [population.bins.axes[name] for name in (self.x, self.y)]
        sides = [(self._side(study, self.x, a), self._side(study, self.y, b)) for b in (0, 1) for a in (0, 1)]
        edited = steps[level] if level < len(steps) else None
        shape = edited if isinstance(edited, Drawn) and (edited.x, edited.y) == (self.x, self.y) else None
        yield "gating_panel", {
            "fixed": [str(gate) for gate in products.original.pre_gates],
            "steps": [_step(settled, index) for index in range(len(steps))],
            "level": level,
            "channels": list(study.panel.markers),
            "lines": [self._line(study, name) for name in (self.x, self.y)],
            "quadrants": [
                {"gate": str(Box(pair)), "percent": products.means(population.percentages(Box(pair)), level)}
                for pair in sides
            ],
            "shape": shape and shape.places(axes),
            "approximate": population.large,
        }  # fmt: skip
        inputs = (population, self.x, self.y, *axes, *products.groups)
        yield "density_panel", settled.keep("density", inputs, lambda: self._density(settled))

    def do_plot(self, x: str, y: str) -> None:
        panel = self.session.settled.study.panel
        self.x, self.y, self.editing = panel.find(x).name, panel.find(y).name, None

    def do_edit(self, index: int | None) -> None:
        """Show a pre-gate on its own plot, or with None the cells inside all of them."""
        self.editing = index
        if index is not None:
            panel, gate = self.session.settled.study.panel, self._gate(index)
            names = list(dict.fromkeys(panel.on_channel(d.channel).name for d in gate.dimensions()))
            self.x, self.y = list(dict.fromkeys([*names, self.y, self.x, *panel.markers]))[:2]

    def do_line(self, name: str, place: float = 0.5, done: bool = True, text: str | None = None) -> None:
        axis = self.session.settled.population(self.level).bins.axes[name]
        self._lines[name] = value_at(axis, place) if text is None else typed_number(text, "The line's place")

    def do_draw(self, places: list[list[float]]) -> None:
        """A new gate, or a new shape for the one that is being edited. It stays in sight to be adjusted."""
        steps, level = self.session.analysis.pre_gates, self.level
        axes = self.session.settled.population(level).bins.axes
        old = steps[level] if level < len(steps) else None
        name = old.name if isinstance(old, Drawn) else self._new_name()
        self._put(level, Drawn.at(name, self.x, self.y, [axes[self.x], axes[self.y]], places))
        self.editing = level

    def do_write(self, text: str, replacing: bool = False) -> None:
        if not text.strip():
            raise GatingError("Type a gate such as 'CD3+ CD19-' or 'FSC-A>50000'.")
        self._put(self.level if replacing else len(self.session.analysis.pre_gates), text.strip())
        self.editing = None

    def do_rename(self, index: int, name: str) -> None:
        if isinstance(step := self.session.analysis.pre_gates[index], Drawn) and name.strip():
            self._put(index, replace(step, name=name.strip()))

    def do_remove(self, index: int) -> None:
        steps = self.session.analysis.pre_gates
        self.session.change(pre_gates=steps[:index] + steps[index + 1 :])
        self.editing = None

    def _put(self, index: int, step: str | Drawn) -> None:
        steps = self.session.analysis.pre_gates
        changed = replace(self.session.analysis, pre_gates=(*steps[:index], step, *steps[index + 1 :]))
        products = self.session.outcome_of(changed)
        if not products.population().counts(Box()).any():
            raise GatingError(f"No cell would be left inside {getattr(step, 'name', step)}. Widen the gate.")
        self.session.take(products)

    def _gate(self, index: int) -> Gate:
        return self.session.settled.levels[index + 1].pre_gates[-1]

    def _new_name(self) -> str:
        taken = {str(gate) for gate in self.session.settled.study.pre_gates}
        return next(name for n in range(1, len(taken) + 2) if (name := f"Gate {n}") not in taken)

    def _side(self, study: Study, name: str, positive: int) -> Condition:
        if name in study.markers:
            return study.state(name, bool(positive))
        axis = self.session.settled.population(self.level).bins.axes[name]
        value = self._lines.setdefault(name, value_at(axis, 0.5))
        return Condition(study.panel.find(name).dimension, value, bool(positive))

    def _line(self, study: Study, name: str) -> Panel:
        axis = self.session.settled.population(self.level).bins.axes[name]
        if name in study.markers:
            return cut_view(study, name, axis, []) | {"free": False}
        value = self._lines[name]
        return {
            "marker": name,
            "text": number_text(value),
            "place": float(axis.position(value)),
            "free": True,
        }

    def _density(self, products: Products) -> Panel:
        bins, groups = products.population(self.level).bins, list(products.groups)
        counted = zip(products.study.names, np.any(products.averaged(self.level), axis=0), strict=True)
        cells = PerSample(BySample.of({name: Box() if kept else Or(()) for name, kept in counted}))
        density = bins.density(self.x, self.y, cells, groups if len(groups) == 2 else None)
        return {
            "labels": [self.x, self.y],
            "scales": [scale_of(bins.axes[name]) for name in (self.x, self.y)],
            "shades": as_bytes(shades(density)),
        }


def first_plot(study: Study) -> tuple[str, str]:
    """Forward against side scatter if the cells are still ungated, or else the first two named markers."""
    scatter = [] if study.pre_gates else [m.name for m in study.panel.markers.values() if m.kind == "scatter"]
    forward, side = ([name for name in scatter if name.upper().startswith(start)][:1] for start in "FS")
    labelled = [name for name in study.markers if name != study.panel.find(name).channel]
    names = list(dict.fromkeys([*forward, *side, *labelled, *study.markers, *study.panel.markers]))
    return names[0], names[min(1, len(names) - 1)]


def _step(products: Products, index: int) -> Panel:
    gate, population = products.levels[index + 1].pre_gates[-1], products.population(index)
    step = products.analysis.pre_gates[index]
    return {
        "name": step if isinstance(step, str) else step.name,
        "drawn": isinstance(step, Drawn),
        "percent": products.means(population.percentages(gate), index),
    }
