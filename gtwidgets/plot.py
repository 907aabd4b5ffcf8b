"""Figures for notebooks and papers: Altair charts that need no network to show or to ``save``."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from gtwidgets.decision.search import DecisionSearch
from gtwidgets.decision.tree import DecisionTree
from gtwidgets.errors import GatingError, check_whole
from gtwidgets.figures import cytometry
from gtwidgets.figures.decision import markers as decision_markers
from gtwidgets.figures.decision import trees as decision_trees
from gtwidgets.figures.figure import Figure, figure
from gtwidgets.figures.heatmap import heatmap_spec
from gtwidgets.figures.performance import importance_spec, precision_recall_spec, roc_spec
from gtwidgets.figures.render import nothing
from gtwidgets.figures.sensitivity import sensitivity_spec
from gtwidgets.figures.trees import delta_spec, tree_spec
from gtwidgets.figures.violins import violin_spec
from gtwidgets.gates import Box, Gate
from gtwidgets.gatingtree.overlap import Overlap
from gtwidgets.gatingtree.result import PERMUTATIONS
from gtwidgets.gatingtree.tree import Gates, GatingTree
from gtwidgets.outcomes.design import Within
from gtwidgets.prediction.model import GateModel
from gtwidgets.prediction.performance import Performance
from gtwidgets.study.study import GateLike, Study
from gtwidgets.views.decision_cells import binned, split_of
from gtwidgets.views.strategy import strategy

__all__ = [
    "coexpression",
    "decision_split",
    "decision_tree",
    "delta_enrichment",
    "gating_strategy",
    "good_trees",
    "histograms",
    "importances",
    "overlap",
    "percent_positive",
    "precision_recall",
    "replicates",
    "roc",
    "sensitivity",
    "tree",
    "violins",
]

MAX_NODES = 500
MAX_VIOLINS = 60


def tree(tree: GatingTree, most: int = 20, mark: Gates = ()) -> Figure:
    """The ``most`` best nodes, sized by enrichment and coloured by entropy, on their best paths.

    The nodes in ``mark`` are drawn too, and numbered in their order.
    """
    marked = [_row(tree, gate) for gate in _checked(tree, GatingTree).study.gates(mark)]
    return figure(tree_spec(tree, check_whole("most", most, 0, MAX_NODES), marked))


def delta_enrichment(tree: GatingTree) -> Figure:
    """The ΔE boxplot: what each marker state adds to the enrichment, over all steps that add it."""
    return figure(delta_spec(_checked(tree, GatingTree)))


def histograms(
    source: GatingTree | Study,
    markers: Iterable[str] | None = None,
    gate: GateLike | None = None,
    columns: int = 4,
) -> Figure:
    """Each marker by group, perhaps inside a gate, with its threshold. Estimates are dashed."""
    study, groups = _shown(source)
    names = source.markers if markers is None else study.searched_markers(markers)
    if not names:
        return figure(nothing("Histograms", "There are no markers to show."))
    inside = Box() if gate is None else study.gate(gate)
    drawing = cytometry.histograms(
        study, names, list(filter(None, groups)), inside, check_whole("columns", columns, 1)
    )
    return figure(drawing.spec() | ({} if gate is None else {"title": f"Inside {inside}"}))


def violins(
    tree: GatingTree, gates: Gates | None = None, within: Within = "auto", test: bool = True, columns: int = 4
) -> Figure:
    """Gates' percentages, with every sample a point and pairs joined. By default, of the tree's findings.

    Nodes carry their adjusted p, from a test ``within`` as in `GatingTree.test`, unless ``test`` is False.
    """
    result = _checked(tree, GatingTree).result(within, PERMUTATIONS if test else None)
    if gates is None:
        gates = [finding.gate for finding in result.found(4) if finding.higher_in == tree.case]
    if not (chosen := tree.study.gates(gates)):
        return figure(nothing("Percentages", "There are no gates to show."))
    if len(chosen) > MAX_VIOLINS:
        raise GatingError(
            f"{len(chosen):,} gates are too many to draw; the limit is {MAX_VIOLINS}. Use .head()."
        )
    p_values = result.p_adjusted(chosen).tolist()
    return figure(
        violin_spec(tree, chosen, p_values, result.outcome.within, check_whole("columns", columns, 1))
    )


def overlap(source: GatingTree | Overlap, clusters: int = 8) -> Figure:
    """The heatmap of the cells that nodes share, with its dendrogram and each cluster's best node."""
    shared = source if isinstance(source, Overlap) else _checked(source, GatingTree).overlap()
    return figure(heatmap_spec(shared, clusters))


def gating_strategy(
    source: GatingTree | Study, gate: GateLike, by_group: bool = True, columns: int = 5
) -> Figure:
    """A gate's plots level by level, pre-gates first, with the mean percentage of parent in each group."""
    study, groups = _shown(source)
    found = strategy([study.gate(gate)], study, dot_plots=True)
    rows = groups if by_group else {"": np.ones(len(study.tubes), dtype=bool)}
    stages = found.route(found.hierarchy.ends[0])
    return figure(cytometry.strategy_plots(stages, rows, check_whole("columns", columns, 1)).spec())


def sensitivity(tree: GatingTree, gate: GateLike) -> Figure:
    """A gate's enrichment and size as each of its thresholds is moved a little either way."""
    chosen = _checked(tree, GatingTree).study.gate(gate)
    return figure(sensitivity_spec(tree.sensitivity(chosen), f"{chosen}: {tree.case} against {tree.control}"))


def roc(results: Performance | Mapping[str, Performance]) -> Figure:
    """The ROC curve of `cross_validate` or `GatingForest.evaluate`, or of several results by name."""
    return figure(roc_spec(_named(results)))


def precision_recall(results: Performance | Mapping[str, Performance]) -> Figure:
    """The precision-recall curve of one result, or of several by name. AP is the average precision."""
    return figure(precision_recall_spec(_named(results)))


def importances(forest: GateModel, most: int = 15) -> Figure:
    """The ``most`` important gates of a fitted forest."""
    table = _checked(forest, GateModel).importances
    return figure(importance_spec(table, list(forest.groups_), check_whole("most", most, 1, MAX_NODES)))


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
        return figure(decision_trees.conditions_drawing(_checked(source, DecisionSearch).by(by), most).spec())
    return figure(decision_trees.tree_drawing(_decision_tree(source), most).spec())


def decision_split(
    source: DecisionSearch | DecisionTree, node: int = 0, x: str | None = None, y: str | None = None
) -> Figure:
    """A split's histogram, and quadrant plots of all cells and of each side.

    ``node`` is a row of the tree's ``nodes``. The plots show its marker and the target, or ``x`` and ``y``.
    """
    chosen = _decision_tree(source)
    return figure(decision_markers.split_drawing(split_of(chosen, node, binned(chosen.pool), x, y)).spec())


def good_trees(search: DecisionSearch) -> Figure:
    """The size of the good trees on all cells against their G-mean, among the other settings."""
    return figure(decision_trees.good_trees_drawing(_checked(search, DecisionSearch)).spec())


def percent_positive(search: DecisionSearch) -> Figure:
    """The percentage of cells that are positive for each of a search's markers, by group and by sample."""
    return figure(decision_markers.positive_drawing(_checked(search, DecisionSearch)).spec())


def coexpression(search: DecisionSearch) -> Figure:
    """The co-expression matrix of a search's markers, with the single producers."""
    return figure(decision_markers.coexpression_drawing(_checked(search, DecisionSearch).coexpression).spec())


def replicates(search: DecisionSearch, columns: int = 3) -> Figure:
    """The density of each of a search's markers, with a curve for each sample."""
    check_whole("columns", columns, 1)
    return figure(decision_markers.replicates_drawing(_checked(search, DecisionSearch), columns).spec())


def _decision_tree(source: DecisionSearch | DecisionTree) -> DecisionTree:
    return source if isinstance(source, DecisionTree) else _checked(source, DecisionSearch).best


def _checked(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise GatingError(f"This figure is drawn from a {kind.__name__}, not a {type(value).__name__}.")
    return value


def _shown(source: GatingTree | Study) -> tuple[Study, dict[str, np.ndarray]]:
    """A study and its groups. Of a tree, the samples that it compared."""
    if isinstance(source, GatingTree):
        study = source.study.select(sample=source.counted.names)
        return study, study.group_masks([source.case, source.control])
    return source, _checked(source, Study).group_masks()


def _row(tree: GatingTree, gate: Gate) -> int:
    if (row := int(tree.find([gate])[0])) <= 0:
        raise GatingError(
            f"{gate} is not a node of this tree. If it is higher in {tree.control}, use tree.swapped()."
        )
    return row
