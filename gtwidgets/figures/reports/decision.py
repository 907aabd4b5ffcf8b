"""The HTML report of a search for decision trees."""

from collections.abc import Iterable, Mapping

from gtwidgets.decision.search import DecisionSearch
from gtwidgets.figures.decision.markers import (
    coexpression_drawing,
    positive_drawing,
    replicates_drawing,
    split_drawing,
)
from gtwidgets.figures.decision.trees import conditions_drawing, good_trees_drawing, tree_drawing
from gtwidgets.figures.reports.page import page, threshold_rows
from gtwidgets.views.decision_cells import binned, split_of

_TIPS, _SPLITS = 8, 4  # the most that are drawn


def decision_report(
    search: DecisionSearch, conditions: Mapping[str, DecisionSearch | str], notes: Iterable[str]
) -> bytes:
    best, bins = search.best, binned(search.pool)
    splits = best.nodes[best.nodes["left"] >= 0].nlargest(_SPLITS, "cells")
    trees = [tree for tree in (best, search.best_producers) if tree]
    return page(
        "decision.html",
        search=search,
        notes=list(notes),
        trees=[(tree, tree_drawing(tree, _TIPS).svg()) for tree in trees],
        splits=[(gate, split_drawing(split_of(best, n, bins)).svg()) for n, gate in splits["gate"].items()],
        conditions=[conditions_drawing({name: found}, _TIPS).svg() for name, found in conditions.items()],
        good=good_trees_drawing(search).svg(),
        percent=positive_drawing(search).svg(),
        coexpression=coexpression_drawing(search.coexpression).svg(),
        replicates=replicates_drawing(search, 5).svg(),
        thresholds=threshold_rows(search.study, list(search.pool.thresholds)),
    )
