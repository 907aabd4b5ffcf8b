"""What an analysis gives: studies and trees, each made when first needed and kept while its inputs stand."""

import math
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any, TypeVar

import numpy as np

from gtwidgets.errors import GatingError
from gtwidgets.gates import Box, Gate, Threshold
from gtwidgets.gatingtree.limits import Limits
from gtwidgets.gatingtree.scoring import Settings
from gtwidgets.gatingtree.tree import GatingTree, grow_tree
from gtwidgets.lazy import lazy
from gtwidgets.study.study import Study
from gtwidgets.thresholds.given import resolve_thresholds
from gtwidgets.widgets.state.analysis import Analysis, Pruning, Route, literal
from gtwidgets.widgets.state.gated_cells import GatedCells

Value = TypeVar("Value")
Kept = dict[str, tuple[object, Any]]
_LIVE_COUNTS = 6_000_000  # gates × samples that can be scored between two moves of a pointer


class Products:
    """``kept`` is what was worked out for an earlier analysis."""

    caveat = ""

    def __init__(self, original: Study, analysis: Analysis, kept: Kept | None = None) -> None:
        self.original, self.analysis, self.kept = original, analysis, dict(kept or {})

    @classmethod
    def of_tree(cls, tree: GatingTree) -> "Products":
        """Start from a tree that has been grown, and perhaps pruned, already."""
        markers = tuple(tree.search.named_markers or ()) or None
        settings, pruning = (
            Settings(**literal(asdict(tree.settings))),
            Pruning(**literal(asdict(tree.limits or Limits()))),
        )
        analysis = Analysis(tree.case, tree.control, markers, settings, pruning)
        products, whole = cls(tree.study, analysis), len(tree) == len(tree.table) - 1
        products.keep("tree", products._growth, lambda: tree if whole else tree.regrow())
        return products

    def keep(self, name: str, inputs: object, make: Callable[[], Value]) -> Value:
        """What ``make`` gives, made again only when the inputs have changed."""
        if name not in self.kept or self.kept[name][0] != inputs:
            self.kept[name] = (inputs, make())
        return self.kept[name][1]  # type: ignore[no-any-return]

    def known(self, name: str, inputs: object) -> Any:
        """What `keep` would give at no cost, or else None."""
        return self.kept[name][1] if name in self.kept and self.kept[name][0] == inputs else None

    @lazy
    def levels(self) -> list[Study]:
        """The study before the first of the analysis's pre-gates, and after each."""
        analysis = self.analysis
        inputs = (tuple(analysis.thresholds.items()), analysis.pre_gates, analysis.left_out)
        return self.keep("levels", inputs, self._descend)

    @property
    def study(self) -> Study:
        return self.levels[-1]

    def population(self, level: int = -1) -> GatedCells:
        study = self.levels[level]
        return self.keep(f"population {level % len(self.levels)}", study.tubes, lambda: GatedCells(study))

    @property
    def tree(self) -> GatingTree:
        return self.keep("tree", self._growth, lambda: self._grow("tree", self.study))

    @property
    def pruned(self) -> GatingTree:
        tree, limits = self.tree, self.analysis.pruning
        within = self.analysis.within
        return self.keep(
            "pruned", (tree, limits, within), lambda: tree.prune(**asdict(limits)).with_design(within)
        )

    @lazy
    def markers(self) -> list[str]:
        """The markers that are searched."""
        return self.study.searched_markers(self.analysis.markers)

    @lazy
    def selected(self) -> list[Route]:
        """The selection, less any gate on a marker that is no longer searched."""
        return [route for route in self.analysis.selected if self.searches(route)]

    def searches(self, route: Route) -> bool:
        return all(state[:-1] in self.markers and state[-1] in "+-" for state in route)

    def gate(self, route: Route) -> Box:
        """A gate at the thresholds in force: text in marker order, drawn and exported along the route."""
        steps = tuple(self.study.state(state[:-1], state[-1] == "+") for state in route)
        return Box(tuple(sorted(steps, key=lambda step: self.markers.index(step.marker))), steps)

    def thresholds_with(self, given: Any) -> dict[str, Threshold]:
        """The analysis's thresholds and some more, in any form that `Study.with_thresholds` takes."""
        study, sheet = self.study, self.original.sheet_text
        return self.analysis.thresholds | resolve_thresholds(
            given, study.panel, sheet, lambda m: study.cuts([m])[m]
        )

    @lazy
    def groups(self) -> dict[str, np.ndarray]:
        """Which samples are cases and which controls. Without two groups, all samples as one."""
        names = [self.analysis.case, self.analysis.control]
        if None not in names:
            column = self.study.column("group").to_numpy()
            if all((column == name).any() for name in names):
                return {str(name): column == name for name in names}
        return {"All samples": np.ones(len(self.study.tubes), dtype=bool)}

    def averaged(self, level: int = -1) -> list[np.ndarray]:
        """Each group's samples, less those that a tree would leave out as too small, unless all are."""
        enough = self.population(level).counts(Box()) >= self.analysis.settings.min_events
        return [inside & enough if (inside & enough).any() else inside for inside in self.groups.values()]

    def means(self, by_sample: np.ndarray, level: int = -1) -> list[float | None]:
        """Each group's mean over the samples that have a value."""
        parts = (by_sample[inside & ~np.isnan(by_sample)] for inside in self.averaged(level))
        return [float(part.mean()) if len(part) else None for part in parts]

    @property
    def _growth(self) -> object:
        analysis = self.analysis
        return (self.study, analysis.case, analysis.control, analysis.markers, analysis.settings)

    def _descend(self) -> list[Study]:
        levels, bare = [self._tuned(self.original)], self.original
        for index, step in enumerate(self.analysis.pre_gates):
            gate: Gate = levels[-1].gate(step) if isinstance(step, str) else step.gate(bare)
            bare = self.keep(f"within {index}", (bare, step, gate), lambda: bare.within(gate))  # noqa: B023
            levels.append(self._tuned(bare))
        if not self.analysis.left_out:
            return levels
        left_out = {self.original.level("sample", name) for name in self.analysis.left_out}
        if not (names := [name for name in self.original.names if name not in left_out]):
            raise GatingError("That would leave out every sample. Keep at least one.")
        return [level.select(sample=names) for level in levels]

    def _tuned(self, study: Study) -> Study:
        return study.with_thresholds(self.analysis.thresholds) if self.analysis.thresholds else study

    def _grow(self, seed: str, study: Study, **changes: Any) -> GatingTree:
        analysis = self.analysis
        if analysis.case is None or analysis.control is None:
            groups = study.column("group").dropna().unique()
            raise GatingError(
                "Choose a case group and a control group."
                if len(groups) > 1
                else "A tree compares two groups, and the sample sheet names fewer. Correct its group column."
            )
        arguments = {"case": analysis.case, "control": analysis.control, "markers": analysis.markers}
        arguments |= asdict(analysis.settings) | changes
        if seed in self.kept:
            return self.kept[seed][1].regrow(study, **arguments)  # type: ignore[no-any-return]
        return grow_tree(study, **arguments)  # type: ignore[arg-type]


class Preview(Products):
    """The products during a drag. Pre-gates wait, and a slow tree is grown on fewer cells or levels."""

    def __init__(self, settled: Products, moved: dict[str, Threshold]) -> None:
        analysis = replace(settled.analysis, thresholds=settled.analysis.thresholds | moved)
        super().__init__(settled.original, analysis, settled.kept)
        self.settled, self._moved = settled, moved

    @lazy
    def levels(self) -> list[Study]:
        return [level.with_thresholds(self._moved) for level in self.settled.levels]

    def population(self, level: int = -1) -> GatedCells:
        return self.settled.population(level)

    @lazy
    def tree(self) -> GatingTree:  # type: ignore[override]
        exact, depth = self.settled.tree, self.analysis.settings.depth
        samples = exact.counted.names
        while depth > 2 and math.comb(len(self.markers), depth) * 2**depth * len(samples) > _LIVE_COUNTS:
            depth -= 1
        limits = [f"down to depth {depth}"] * (depth < self.analysis.settings.depth)
        if self.population().large:
            limits.insert(0, "on a subsample")
            sketch = self.population().sketch.select(sample=samples)
            share = sum(tube.n_cells for tube in sketch.tubes) / exact.counted.lattice.cells.sum()
            few = {"min_cells": int(share * self.analysis.settings.min_cells), "min_events": 0}
            study = sketch.with_thresholds(self.study.cuts(self.markers))
            tree = self._grow("sketch", study, markers=self.markers, depth=depth, **few)
            self.settled.kept["sketch"] = (None, tree)
        else:
            tree = self._grow("tree", self.study, depth=depth)
        self.caveat = f"Preview {' and '.join(limits)}. Exact when you let go." if limits else ""
        return tree
