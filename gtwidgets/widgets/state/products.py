"""What an analysis gives: groups, trees and gates, each made when first needed and kept while it holds."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from gtwidgets.errors import GatingError
from gtwidgets.gates import Box, Gate
from gtwidgets.gatingtree.limits import Limits
from gtwidgets.gatingtree.scoring import Settings
from gtwidgets.gatingtree.tree import GatingTree, grow_tree
from gtwidgets.lazy import lazy
from gtwidgets.outcomes.design import Design, Within
from gtwidgets.outcomes.outcome import Outcome
from gtwidgets.study.study import Study
from gtwidgets.views.labels import Labels, percent_text, signed
from gtwidgets.views.outcomes import group_labels
from gtwidgets.widgets.state.analysis import Analysis, literal
from gtwidgets.widgets.state.comparison import DESIGN_BOUND, Comparison
from gtwidgets.widgets.state.gated_cells import group_means
from gtwidgets.widgets.state.levels import INNERMOST, Levels, changed_markers
from gtwidgets.widgets.state.memo import Memo
from gtwidgets.widgets.state.outcome_choices import OutcomeChoices
from gtwidgets.widgets.state.selection import Pick, marker_of


class Products(Levels):
    caveat = ""  # what a preview leaves out

    def __init__(self, original: Study, analysis: Analysis, earlier: Memo | None = None) -> None:
        super().__init__(original, analysis, earlier)
        self._gates: dict[Pick, Box] = {}

    @classmethod
    def of_tree(cls, tree: GatingTree) -> "Products":
        """Start from a tree that has been grown, and perhaps pruned, already."""
        analysis = Analysis(
            Comparison.of(tree.outcome),
            searched=changed_markers(tree.study, tree.markers),
            settings=Settings(**literal(asdict(tree.settings))),
            pruning=Limits(**literal(asdict(tree.limits or Limits()))),
            within=literal(tree.outcome.within),
            steps_undone=tree.study.steps_undone,
        )
        products = cls(tree.study, analysis)
        products.memo.get("tree", products._growth, lambda: tree if tree.kept is None else tree.regrow())
        return products

    @property
    def lasting_memo(self) -> Memo:
        """For what should outlast one step of a drag."""
        return self.memo

    def changed(self, **fields: Any) -> "Products":
        return Products(self.original, replace(self.analysis, **fields), self.memo)

    @property
    def tuned(self) -> bool:
        """Whether the cells or their states were chosen in the explorer, where the groups are in view."""
        analysis = self.analysis
        less_clean = analysis.steps_undone and analysis.steps_undone != self.original.steps_undone
        choices = (analysis.chosen_thresholds, analysis.pre_gates, analysis.left_out, analysis.stretches)
        return any(choices) or bool(less_clean)

    @property
    def tree(self) -> GatingTree:
        return self.memo.get("tree", self._growth, lambda: self._grow(self.memo.latest("tree"), self.study))

    @property
    def design(self) -> Design | None:
        """None if the pairing that was chosen allows no test."""
        tree = self.tree
        return self.memo.get("design", tree, lambda: _design_of(tree))

    @property
    def pruned(self) -> GatingTree:
        return self.side(0)

    @lazy
    def directions(self) -> list[str]:
        """What a tree can climb toward: the case, the control, and each further group and all but it.

        A *side* is a place in this list. An even one and the next are opposites.
        """
        outcome = self.tree.outcome
        return list(dict.fromkeys([outcome.case, outcome.control, *chain(*outcome.sides)]))

    def whole_side(self, side: int) -> GatingTree:
        """The tree toward one of the `directions`."""
        tree = self.tree
        if side > 1:
            return self.memo.get("turned", (tree, side), lambda: tree.regrow(case=self.directions[side]))
        return self.memo.get("swapped", tree, tree.swapped) if side else tree

    def side(self, side: int) -> GatingTree:
        """`whole_side` at the pruning limits."""
        whole, limits = self.whole_side(side), self.analysis.pruning
        return self.memo.get(f"pruned {min(side, 2)}", (whole, limits), lambda: whole.limited(limits))

    @lazy
    def selected(self) -> list[Pick]:
        """The selection, less any gate on a marker that is no longer searched."""
        return [pick for pick in self.analysis.selected if self.searches(pick)]

    def searches(self, pick: Pick) -> bool:
        states = [step for step in pick.steps if isinstance(step, str)]
        known = all(marker_of(step) in self.markers for step in pick.steps)
        return known and all(state[-1] in "+-" for state in states)

    def pick(self, gate: Gate) -> Pick:
        """The reverse of `gate`."""
        cuts = gate.path if isinstance(gate, Box) else ()
        on_markers = bool(cuts) and all(str(cut.dimension) in self.study.panel.markers for cut in cuts)
        pick = Pick.of(gate, self.study) if isinstance(gate, Box) and on_markers else None
        if pick is None or not self.searches(pick):
            raise GatingError(
                f"Only a gate of searched markers, such as '{self.markers[0]}+', can be selected, not {gate}."
            )
        return pick

    def gate(self, pick: Pick) -> Box:
        if pick not in self._gates:
            self._gates[pick] = pick.gate(self.study, self.markers)
        return self._gates[pick]

    def label(self, thing: object) -> str:
        """A marker, a gate or a sentence as the views show it."""
        return self.memo.get("labels", None, lambda: _labeller(self.original))(str(thing))

    @property
    def choices(self) -> OutcomeChoices:
        return self.memo.get("choices", self.base.description, lambda: OutcomeChoices(self.base))

    @property
    def comparison(self) -> Comparison:
        """The analysis's, less a time point that other roles or samples have since done away with."""
        chosen, within = self.analysis.comparison, self.analysis.within
        if chosen.at is None:
            return chosen
        is_there = self.memo.get(
            "at", (self.grouping, within), lambda: _can_climb(chosen, self.study, within)
        )
        return chosen if is_there else replace(chosen, at=None)

    @property
    def outcome(self) -> Outcome | None:
        """None if what was chosen cannot be compared. The Tree tab says why."""
        return self._grouped[0]

    @property
    def groups(self) -> dict[str, np.ndarray]:
        """Which samples are in each of the outcome's groups. With no outcome, all samples as one."""
        return self._grouped[1]

    @lazy
    def group_labels(self) -> list[str]:
        """What the screen calls the `groups`."""
        return list(group_labels(self.outcome, self.study).values() if self.outcome else self.groups)

    @property
    def grouping(self) -> object:
        """The same for as long as `groups` are."""
        return self.base.description, self.analysis.left_out, self.analysis.comparison

    @lazy
    def group_numbers(self) -> np.ndarray:
        """Each sample's place among the `groups`. One that is in none has the place after the last."""
        masks = list(self.groups.values())
        return np.select(masks, range(len(masks)), len(masks))

    @lazy
    def compared_groups(self) -> list[np.ndarray]:
        """`groups`, among the samples that the tree compares."""
        compared = np.isin(self.study.names, self.tree.counted.names)
        return [inside[compared] for inside in self.groups.values()]

    def averaged(self, level: int = INNERMOST) -> list[np.ndarray]:
        """Each group's samples, less those that a tree would leave out as too small, unless all are."""
        sizes = np.array([tube.n_cells for tube in self.levels[level].tubes])
        enough = sizes >= self.analysis.settings.min_events
        return [inside & enough if (inside & enough).any() else inside for inside in self.groups.values()]

    def mean_texts(self, by_sample: np.ndarray, level: int = INNERMOST) -> list[str]:
        """Each group's mean of some percentages."""
        return [percent_text(mean) for mean in group_means(by_sample, self.averaged(level))]

    def percent_texts(self, gate: Gate, level: int = INNERMOST) -> list[str]:
        """Each group's mean percentage of a level's cells in a gate, marked if it is from a subsample."""
        cells = self.cells(level)
        texts = self.mean_texts(cells.percentages(gate), level)
        return [f"≈{text}" for text in texts] if cells.large else texts

    @property
    def _grouped(self) -> tuple[Outcome | None, dict[str, np.ndarray]]:
        return self.memo.get(
            "groups", self.grouping, lambda: _groups_of(self.analysis.comparison, self.study)
        )

    @property
    def _growth(self) -> object:
        analysis = self.analysis
        return (self.study, analysis.comparison, self.markers, analysis.settings, analysis.within)

    def _grow(self, earlier: GatingTree | None, study: Study, **changes: Any) -> GatingTree:
        """An ``earlier`` tree spares counting again what has not changed."""
        analysis = self.analysis
        if analysis.comparison.outcome is None:
            raise GatingError(
                "Choose an outcome in the bar above."
                if self.choices.groups or self.choices.numbers
                else "A tree needs two groups or a column of numbers, and the sample sheet has neither. "
                "Give it a column called group, and read the study again."
            )
        arguments: dict[str, Any] = dict.fromkeys(("outcome", "adjust_for", "at")) | self.comparison.arguments
        arguments["markers"] = self.markers if analysis.searched else None
        arguments |= asdict(analysis.settings) | changes
        if earlier is None and analysis.within == Analysis.within:
            return grow_tree(study, **arguments)
        if earlier is None:  # covariates that suit this design may not suit the usual one
            free = {name: value for name, value in arguments.items() if name not in DESIGN_BOUND}
            earlier = grow_tree(study, **free)
        return earlier.regrow(study, **arguments, within=analysis.within)


def _groups_of(comparison: Comparison, study: Study) -> tuple[Outcome | None, dict[str, np.ndarray]]:
    """A covariate that cannot be used leaves the groups as they are."""
    try:
        outcome = replace(comparison, adjust_for=(), at=None).in_study(study)
    except GatingError:
        return None, {"All samples": np.ones(len(study.tubes), dtype=bool)}
    group_of = outcome.group_of(study).reindex(study.names).to_numpy()
    groups = {group: group_of == group for group in outcome.groups}
    return replace(outcome, adjust_for=comparison.adjust_for), groups


def _can_climb(comparison: Comparison, study: Study, within: Within) -> bool:
    try:
        outcome = replace(comparison.in_study(study), within=within)
        outcome.climbed(study, [tube.name for tube in outcome.tubes(study)])
    except GatingError:
        return False
    return True


def _design_of(tree: GatingTree) -> Design | None:
    try:
        return tree.outcome.design(tree.study, tree.counted.names)
    except GatingError:  # the status line says why
        return None


def _labeller(study: Study) -> Callable[[str], str]:
    """Each step of a drag words the same hundred names again."""
    short = Labels(study)
    return lru_cache(maxsize=4096)(lambda text: signed(short(text)))
