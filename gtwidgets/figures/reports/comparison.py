"""The HTML report of a comparison in both directions."""

from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gtwidgets.evidence.finding import ALPHA
from gtwidgets.figures.cytometry import histograms
from gtwidgets.figures.render import svg_later
from gtwidgets.figures.reports.page import page, threshold_rows
from gtwidgets.figures.trees import delta_spec, tree_spec
from gtwidgets.figures.violins import violin_spec
from gtwidgets.gates import Box
from gtwidgets.gatingtree.result import Result
from gtwidgets.gatingtree.sensitivity import cuts_of
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.outcomes.groups import CASE
from gtwidgets.views.labels import p_text, stars

_NODES_DRAWN = 12
_COLUMNS = 5


@dataclass(frozen=True)
class Side:
    """One direction: a pruned tree, its findings, and its figures, which may still be being drawn."""

    word: str
    tree: GatingTree
    findings: list[dict[str, Any]]
    significant: int
    figures: dict[str, Future[str]]

    @property
    def summary(self) -> str:
        return f"{self.word.capitalize()}: {self.significant:,} of {len(self.tree):,} gates significant."

    @property
    def verdict(self) -> str:
        nodes = len(self.tree)
        if not nodes:
            return f"No gate that is higher in {self.tree.case} is left after pruning."
        found = f"Gates higher in {self.tree.case} after pruning: {nodes:,}."
        if self.significant:
            return f"{found} Significant, with adjusted p < {ALPHA}: {self.significant:,}."
        return f"{found} None is significant, so treat these as leads that chance could explain."


def thresholded_markers(tree: GatingTree) -> list[str]:
    """The markers whose thresholds a result rests on: those of the pre-gates, then those searched."""
    before = [cut.marker for gate in tree.study.pre_gates for cut in cuts_of(gate) if cut.marker]
    return list(dict.fromkeys([*before, *tree.markers]))


class Report:
    """A result as a page.

    Figures are drawn in the background from the moment that it is made, so do other work before `html`.
    """

    def __init__(self, result: Result[GatingTree]) -> None:
        pruned, nodes, found, within = result.sides, result.nodes, result.findings(), result.outcome.within
        self._tree, self._cautions = pruned[0], nodes.attrs["caveats"]
        self._notes, self._within = nodes.attrs["notes"], within
        significant = nodes["higher_in"][nodes["p_adjusted"] < ALPHA]
        self.sides = [
            self._side(
                word, tree, found[found["higher_in"] == tree.case], int((significant == tree.case).sum())
            )
            for word, tree in zip(("enriched", "depleted"), pruned, strict=True)
        ]

    def html(self, notes: Iterable[str] = ()) -> bytes:
        """The page, with some more notes."""
        tree, study = self._tree, self._tree.study
        compared = study.select(sample=tree.counted.names)
        every = list(dict.fromkeys([*self._notes, *study.notes, *notes]))
        return page(
            "report.html",
            tree=tree,
            sides=self.sides,
            cautions=list(dict.fromkeys([*self._cautions, *tree.notes])),
            notes=every,
            histograms=histograms(compared, tree.markers, [tree.case, tree.control], Box(), _COLUMNS).svg(),
            thresholds=threshold_rows(study, thresholded_markers(tree)),
        )

    def _side(self, word: str, tree: GatingTree, found: pd.DataFrame, significant: int) -> Side:
        gates, in_case = found["gate"].tolist(), self._tree.labels == CASE
        percentages, texts = (
            tree.percentages(gates).to_numpy(),
            [f"{p_text(p)} {stars(p)}".strip() for p in found["p_adjusted"]],
        )
        table = found.assign(
            variants=found["variants"].map(len),
            in_case=percentages[in_case].mean(axis=0),
            in_control=percentages[~in_case].mean(axis=0),
            p=texts,
        )
        specs = {"tree": tree_spec(tree, _NODES_DRAWN, tree.find(gates).tolist()), "delta": delta_spec(tree)}
        if gates:
            specs["violins"] = violin_spec(
                self._tree, gates, found["p_adjusted"].tolist(), self._within, _COLUMNS, numbered=True
            )
        figures = {name: svg_later(spec) for name, spec in specs.items()}
        return Side(word, tree, table.to_dict("records"), significant, figures)
