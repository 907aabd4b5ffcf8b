"""Figures for notebooks and papers: Altair charts that need no network to show or to ``save``."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from gtwidgets.decision.search import DecisionSearch
from gtwidgets.decision.tree import DecisionTree
from gtwidgets.errors import GatingError, as_list, check_whole
from gtwidgets.evidence.finding import Finding
from gtwidgets.figures.charts.figure import Figure, figure
from gtwidgets.figures.charts.parts import nothing
from gtwidgets.figures.decision import markers as decision_markers
from gtwidgets.figures.decision import trees as decision_trees
from gtwidgets.figures.findings import findings_picture
from gtwidgets.figures.heatmap import heatmap_picture
from gtwidgets.figures.histograms import channels_of, histograms_picture
from gtwidgets.figures.outcomes import key_colours, shown_study
from gtwidgets.figures.performance import (
    importance_picture,
    precision_recall_picture,
    predictions_picture,
    roc_picture,
)
from gtwidgets.figures.sensitivity import sensitivity_picture
from gtwidgets.figures.sorting import sort_gate_picture
from gtwidgets.figures.strategy import strategy_picture
from gtwidgets.figures.trees import delta_picture, tree_picture
from gtwidgets.figures.violins import Share, violins_picture
from gtwidgets.gates import Box, Gate
from gtwidgets.gatingtree.named import named_rows
from gtwidgets.gatingtree.overlap import Overlap
from gtwidgets.gatingtree.result import FINDINGS, Result
from gtwidgets.gatingtree.tree import Gates, GatingTree
from gtwidgets.outcomes.design import Within
from gtwidgets.prediction.model import GateModel
from gtwidgets.prediction.performance import Performance
from gtwidgets.sorting.found import FoundGate
from gtwidgets.study.gating import GateLike
from gtwidgets.study.study import Study
from gtwidgets.views.bins import Bins
from gtwidgets.views.decision_cells import binned, split_of
from gtwidgets.views.evidence import Evidence
from gtwidgets.views.labels import Labels
from gtwidgets.views.strategy import strategy
from gtwidgets.views.style import group_colours
from gtwidgets.views.tree_layout import finding_numbers, first_rows, gates_at_its_time

__all__ = [
    "coexpression",
    "decision_split",
    "decision_tree",
    "delta_enrichment",
    "findings",
    "gating_strategy",
    "good_trees",
    "histograms",
    "importances",
    "overlap",
    "percent_positive",
    "precision_recall",
    "predictions",
    "replicates",
    "roc",
    "sensitivity",
    "sort_gate",
    "tree",
    "violins",
]

MAX_NODES = 500
MAX_VIOLINS = 60


Compared: TypeAlias = GatingTree | Result[GatingTree]


def findings(source: Compared, most: int = FINDINGS) -> Figure:
    """The findings as in the report: each sample's share of the parent, and the cells with the cuts."""
    result = _result(source)
    return figure(findings_picture(result, result.found(most)))


def tree(tree: Compared, most: int | None = None, mark: Gates | None = None) -> Figure:
    """The nodes that the explorer opens with, sized by enrichment and coloured by entropy.

    Findings carry their numbers. Give ``most`` for that many best nodes, or ``mark`` to number other nodes.
    """
    side = _tree(tree)
    if mark is not None:
        numbers = {row: number for number, row in enumerate(_rows(side, mark), 1)}
    elif most is None:
        result = tree if isinstance(tree, Result) else Evidence.of(side, asked=False).result
        side = result.sides[0]
        numbers = finding_numbers(side, gates_at_its_time(side, result.found()))
    else:
        numbers = {}
    if most is None:
        return figure(tree_picture(side, first_rows(side, numbers), numbers))
    best = side.best_rows(check_whole("most", most, 0, MAX_NODES))
    return figure(tree_picture(side, [*numbers, *best.tolist()], numbers))


def delta_enrichment(tree: Compared) -> Figure:
    """The ΔE boxplot: what each marker state adds to the enrichment, over all steps that add it."""
    return figure(delta_picture(_tree(tree)))


def histograms(
    source: Compared | Study,
    markers: Iterable[str] | None = None,
    gate: GateLike | None = None,
    columns: int = 4,
) -> Figure:
    """Each marker by group, perhaps inside a gate, with its threshold. Estimates are dashed."""
    study, colours = _shown(source)
    searched = source if isinstance(source, Study) else _tree(source)
    names = searched.markers if markers is None else study.searched_markers(markers)
    if not names:
        return figure(nothing("Histograms", "There are no markers to show."))
    inside, bins = Box() if gate is None else study.gate(gate), Bins(study, channels_of(study, names))
    return figure(histograms_picture(bins, names, colours, check_whole("columns", columns, 1), inside))


def violins(
    tree: Compared,
    gates: Gates | Finding | Iterable[Finding] | None = None,
    within: Within = "auto",
    test: bool = True,
    columns: int = 4,
) -> Figure:
    """Gates' percentages, with every sample a point and pairs joined. By default, of the findings.

    Findings, or rows of their table, are shown as a share of their parents. Gates that were searched carry
    their adjusted p, from a test ``within`` as in `GatingTree.test`, unless ``test`` is False.
    The table of ``test(gates=...)`` is shown with its own p-values. Against a number the plots are scatter
    plots, and against survival Kaplan-Meier curves.
    """
    named = named_rows(gates)
    result = _result(tree, within, test and named is None)
    if gates is None and result.design.strata.columns:  # each finding is of one time point or change
        named = [*result.found()]
    chosen, parents = _with_parents(result.study, result.found() if gates is None else gates)
    if not chosen:
        return figure(nothing("Percentages", "There are no gates to show."))
    if len(chosen) > MAX_VIOLINS:
        raise GatingError(
            f"{len(chosen):,} gates are too many to draw; the limit is {MAX_VIOLINS}. Use .head()."
        )
    shares = Share.of_gates(result, chosen, parents) if named is None else list(map(Share.of, named))
    return figure(violins_picture(result, shares, check_whole("columns", columns, 1)))


def overlap(source: Compared | Overlap, clusters: int = 8) -> Figure:
    """The heatmap of the cells that nodes share, with its dendrogram and each cluster's best node."""
    return figure(
        heatmap_picture(source if isinstance(source, Overlap) else _tree(source).overlap(), clusters)
    )


def gating_strategy(
    source: Compared | Study, gate: GateLike | Finding | pd.Series, by_group: bool = True, columns: int = 5
) -> Figure:
    """A gate's plots level by level, pre-gates first, with the mean percentage of parent in each group.

    Of a finding, or a row of their table, the parent is one of the levels.
    """
    study, colours = _shown(source)
    chosen, parent = _one_with_parent(study, gate)
    found = strategy([chosen] if parent == Box() else [chosen, parent], study, dot_plots=True)
    groups = (
        study.group_masks(colours) if by_group and colours else {"": np.ones(len(study.tubes), dtype=bool)}
    )
    stages, across = found.route(found.hierarchy.ends[0]), check_whole("columns", columns, 1)
    return figure(strategy_picture(stages, groups, colours, Labels(study), across))


def sensitivity(tree: Compared, gate: GateLike | Finding | pd.Series) -> Figure:
    """A gate's enrichment and size as each of its thresholds is moved a little either way."""
    side = _tree(tree)
    (chosen, _), label = _one_with_parent(side.study, gate), Labels(side.study)
    aim = f"{side.case} against {side.control}" if side.outcome.kind == "groups" else f"toward {side.case}"
    title = f"{label(chosen)}: {aim}"
    return figure(sensitivity_picture(side.sensitivity(chosen), title, label))


def sort_gate(found: FoundGate) -> Figure:
    """The plots of a gate from `find_gate` with its targets in colour, and what other options would give."""
    if not isinstance(found, FoundGate):
        raise GatingError(f"Expected what gt.find_gate gives, not a {type(found).__name__}.")
    return figure(sort_gate_picture(found))


def roc(results: Performance | Mapping[str, Performance]) -> Figure:
    """The ROC curve of `cross_validate` or `GatingForest.evaluate`, or of several results by name."""
    return figure(roc_picture(_named(results)))


def precision_recall(results: Performance | Mapping[str, Performance]) -> Figure:
    """The precision-recall curve of one result, or of several by name. AP is the average precision."""
    return figure(precision_recall_picture(_named(results)))


def predictions(result: Performance) -> Figure:
    """A number against its prediction, Kaplan-Meier curves by predicted risk, or for groups the ROC."""
    return figure(predictions_picture(_checked(result, Performance)))


def importances(forest: GateModel, most: int = 15) -> Figure:
    """The ``most`` important gates of a fitted forest."""
    table = _checked(forest, GateModel).importances
    return figure(importance_picture(table, forest.groups_, check_whole("most", most, 1, MAX_NODES)))


def _named(results: Performance | Mapping[str, Performance]) -> dict[str, Performance]:
    named: dict[str, Any] = (
        {f"{name}:": result for name, result in results.items()} if isinstance(results, Mapping) else {}
    )
    return {name: _checked(result, Performance) for name, result in (named or {"": results}).items()}


def decision_tree(source: DecisionSearch | DecisionTree, most: int = 12, by: str | None = None) -> Figure:
    """An annotated decision tree, or a search's best, with at most so many tips. Smaller branches are folded.

    ``by`` names a column of the sample sheet, and gives a search's best tree in each condition, side by side.
    """
    check_whole("most", most, 1, MAX_NODES)
    if by is not None:
        return figure(decision_trees.conditions_picture(_checked(source, DecisionSearch).by(by), most))
    return figure(decision_trees.tree_picture(_decision_tree(source), most))


def decision_split(
    source: DecisionSearch | DecisionTree, node: int = 0, x: str | None = None, y: str | None = None
) -> Figure:
    """A split's histogram, and quadrant plots of all cells and of each side.

    ``node`` is a row of the tree's ``nodes``. The plots show its marker and the target, or ``x`` and ``y``.
    """
    chosen = _decision_tree(source)
    split = split_of(chosen, node, binned(chosen.pool), x, y)
    return figure(decision_markers.split_picture(split, Labels(chosen.study)))


def good_trees(search: DecisionSearch) -> Figure:
    """The size of the good trees on all cells against their G-mean, among the other settings."""
    return figure(decision_trees.good_trees_picture(_checked(search, DecisionSearch)))


def percent_positive(search: DecisionSearch) -> Figure:
    """The percentage of cells that are positive for each of a search's markers, by group and by sample."""
    return figure(decision_markers.positive_picture(_checked(search, DecisionSearch)))


def coexpression(search: DecisionSearch) -> Figure:
    """The co-expression matrix of a search's markers, with the single producers."""
    return figure(
        decision_markers.coexpression_picture(
            _checked(search, DecisionSearch).coexpression, Labels(search.study)
        )
    )


def replicates(search: DecisionSearch, columns: int = 3) -> Figure:
    """The density of each of a search's markers, with a curve for each sample."""
    check_whole("columns", columns, 1)
    return figure(decision_markers.replicates_picture(_checked(search, DecisionSearch), columns))


def _decision_tree(source: DecisionSearch | DecisionTree) -> DecisionTree:
    return source if isinstance(source, DecisionTree) else _checked(source, DecisionSearch).best


def _checked(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise GatingError(f"This figure is drawn from a {kind.__name__}, not a {type(value).__name__}.")
    return value


def _tree(source: Compared) -> GatingTree:
    return source.sides[0] if isinstance(source, Result) else _checked(source, GatingTree)  # type: ignore[no-any-return]


def _result(source: Compared, within: Within = "auto", test: bool = True) -> Result[GatingTree]:
    if isinstance(source, Result) and test and within == "auto":
        return source
    if test:
        return _tree(source).result(within)
    try:
        return _tree(source).result(within, permutations=None)
    except GatingError:  # a design that allows no test still has samples to show
        if within != "auto":
            raise
        return _tree(source).result(within=None, permutations=None)


def _shown(source: Compared | Study) -> tuple[Study, dict[str, str]]:
    """A study and its groups' colours. Of a tree, the two groups and the samples that it compared."""
    if isinstance(source, Study):
        return source, group_colours(filter(None, source.group_masks()))
    side = _tree(source)
    return shown_study(side), key_colours(side)


def _with_parents(study: Study, given: Any) -> tuple[list[Gate], list[Gate]]:
    """Gates, and the parent of each: all cells, but for findings and rows of their table."""
    if isinstance(given, pd.Series) and "parent" in given.index:
        given = given.to_frame().T
    if isinstance(given, pd.DataFrame):
        gates = study.gates(given)
        # In a table of nodes, "parent" is a row's number.
        has_parents = "parent" in given and not pd.api.types.is_numeric_dtype(given["parent"])
        return gates, study.gates(given["parent"]) if has_parents else [Box()] * len(gates)
    items = as_list(given)
    gates = study.gates([item.gate if isinstance(item, Finding) else item for item in items])
    return gates, [item.parent if isinstance(item, Finding) else Box() for item in items]


def _one_with_parent(study: Study, given: Any) -> tuple[Gate, Gate]:
    gates, parents = _with_parents(study, given)
    if len(gates) != 1:
        raise GatingError(f"This figure is of one gate, not {len(gates)}. Choose one, as with .iloc[0].")
    return gates[0], parents[0]


def _rows(tree: GatingTree, gates: Gates) -> list[int]:
    chosen = tree.study.gates(gates)
    rows: list[int] = tree.find(chosen).tolist()
    for gate, row in zip(chosen, rows, strict=True):
        if row <= 0:
            raise GatingError(
                f"{gate} is not a node of this tree. If it is higher in {tree.control}, use tree.swapped()."
            )
    return list(dict.fromkeys(rows))
