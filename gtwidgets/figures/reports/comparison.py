"""The HTML report of a comparison: the findings first, then what they rest on."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import pandas as pd

from gtwidgets.errors import in_report
from gtwidgets.evidence.finding import ALPHA, Finding, Tested
from gtwidgets.evidence.sentences import effect_heading, sentence, short_effect
from gtwidgets.figures.charts.parts import Picture
from gtwidgets.figures.findings import compared_bins, finding_picture
from gtwidgets.figures.histograms import channels_of, histograms_picture
from gtwidgets.figures.outcomes import key_colours
from gtwidgets.figures.reports.page import drawn, page, threshold_rows
from gtwidgets.figures.reports.samples import samples_part
from gtwidgets.figures.trees import delta_picture, tree_picture
from gtwidgets.figures.violins import Share, violins_picture
from gtwidgets.gatingtree.named import named_rows
from gtwidgets.gatingtree.result import Result
from gtwidgets.gatingtree.sensitivity import cuts_of
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.lazy import lazy
from gtwidgets.outcomes.outcome import CASE
from gtwidgets.views.bins import Bins
from gtwidgets.views.labels import Labels, count_text
from gtwidgets.views.sample_dots import paired_samples
from gtwidgets.views.style import PAGE_WIDTH
from gtwidgets.views.tree_layout import finding_numbers, first_rows, gates_at_its_time

_COLUMNS = 4
_DEPTH, _STATES = 5, 40  # of the tree and in the ΔE boxplot, so that names can be read on paper
_KEYS_WIDTH = 145
_NAMED = 24  # gates named beforehand that get a plot


def comparison_report(
    result: Result[GatingTree],
    notes: Iterable[str] = (),
    wording: Callable[[str], str] = str,
    named: pd.DataFrame | None = None,
) -> bytes:
    """The page, with some more notes. ``wording`` words the result's own notes for their reader.

    ``named`` is the table of any gates that were tested by themselves.
    """
    study, caveats = result.study, [wording(in_report(note)) for note in result.caveats]
    # ``notes`` may repeat these, as the terminal shows them.
    own = {wording(note): wording(in_report(note)) for note in (*result.notes, *study.notes)}
    every = dict.fromkeys([*own.values(), *(note for note in notes if note not in own)])
    return page(
        "report.html",
        Labels(study),
        result=result,
        tree=result.tree,
        found=result.found(),
        further=result.further(),
        report=_Report(result),
        outcome=result.outcome,
        named=named_rows(named) or [],
        named_methods="" if named is None else named.attrs["methods"],
        caveats=caveats,
        notes=[note for note in every if note not in caveats],
        thresholds=threshold_rows(study, thresholded_markers(result.tree)),
        samples=samples_part(
            study, result.tree.left_out.to_dict(), [*result.outcome.columns, *result.outcome.adjust_for]
        ),
        alpha=ALPHA,
    )


def thresholded_markers(tree: GatingTree) -> list[str]:
    """The markers whose thresholds a result rests on: those of the pre-gates, then those searched."""
    before = [cut.marker for gate in tree.study.pre_gates for cut in cuts_of(gate) if cut.marker]
    return list(dict.fromkeys([*before, *tree.markers]))


class _Report:
    """What the template asks for."""

    def __init__(self, result: Result[GatingTree]) -> None:
        self._result, self._tree = result, result.tree
        self._in_case = result.tree.labels == CASE
        self.pairs = paired_samples(result.design)
        self.too_few = result.design.smallest_p(result.permutations or 1) >= ALPHA
        self.sizes = [int((result.tree.groups == group).sum()) for group in result.outcome.groups]
        self.two_groups = result.design.has_two_groups
        self.sentence = partial(sentence, outcome=result.outcome)
        self.effect = partial(short_effect, outcome=result.outcome)
        self.effect_heading = effect_heading(result.outcome)

    @lazy
    def _bins(self) -> Bins:
        return compared_bins(self._tree)

    def agreement(self, finding: Finding) -> str:
        """How consistently the samples show a finding, as a clause."""
        rises = finding.higher_in == self._tree.case
        toward = finding.percent.to_numpy() * (1 if rises else -1)
        if len(self.pairs):
            changes = np.diff(toward[self.pairs])
            pairs = count_text(np.isfinite(changes).sum(), "pair")
            return f"It {'rises' if rises else 'falls'} in {(changes > 0).sum()} of {pairs}."
        cases, controls = (toward[side & np.isfinite(toward)] for side in (self._in_case, ~self._in_case))
        apart = (cases > controls.max(initial=-np.inf)).sum()
        word = "above" if rises else "below"
        return (
            f"{apart} of {len(cases)} {self._tree.case} samples lie {word} every {self._tree.control} sample."
        )

    def finding(self, finding: Finding) -> str:
        return drawn(lambda: finding_picture(self._result, finding, self._bins))

    def named(self, rows: list[Tested]) -> str:
        return drawn(lambda: violins_picture(self._result, list(map(Share.of, rows[:_NAMED])), _COLUMNS - 1))

    def histograms(self) -> list[str]:
        """A picture for each row, so that pages may break between them."""
        tree, rows = self._tree, list[str]()
        colours = key_colours(tree)
        channels = list(channels_of(tree.study, tree.markers).values())

        def row(markers: list[str], key: bool) -> Picture:
            return histograms_picture(self._bins, markers, colours, _COLUMNS, key=key)

        for start in range(0, len(channels), _COLUMNS):
            markers = [name for names in channels[start : start + _COLUMNS] for name in names]
            rows.append(drawn(partial(row, markers, key=start == 0)))
        return rows

    def tree(self, side: GatingTree) -> str:
        numbers = finding_numbers(side, gates_at_its_time(side, self._result.found()))
        rows = [row for row in first_rows(side, numbers) if side.table["depth"][row] <= _DEPTH]
        return drawn(lambda: tree_picture(side, rows, numbers, PAGE_WIDTH - _KEYS_WIDTH))

    def delta(self, side: GatingTree) -> str:
        return drawn(lambda: delta_picture(side, _STATES))
