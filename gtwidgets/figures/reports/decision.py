"""The HTML report of a search for decision trees."""

from collections.abc import Iterable, Mapping
from functools import partial

from gtwidgets.decision.search import DecisionSearch
from gtwidgets.figures.charts.parts import Picture
from gtwidgets.figures.decision.markers import (
    coexpression_picture,
    positive_picture,
    replicates_picture,
    split_picture,
)
from gtwidgets.figures.decision.trees import conditions_picture, good_trees_picture, tree_picture
from gtwidgets.figures.reports.page import drawn, page, threshold_rows
from gtwidgets.figures.reports.samples import samples_part
from gtwidgets.views.decision_cells import binned, split_of
from gtwidgets.views.labels import Labels
from gtwidgets.views.style import PAGE_WIDTH

# The most that are drawn, so that each figure fits a page with nothing shrunk.
_TIPS, _SPLITS, _MARKERS, _BARS = 8, 4, 12, 54
_SPLIT_SIDE, _COLUMNS = 110, 4


def decision_report(
    search: DecisionSearch, conditions: Mapping[str, DecisionSearch | str], notes: Iterable[str]
) -> bytes:
    best, bins, label, room = search.best, binned(search.pool), Labels(search.study), PAGE_WIDTH - 12
    splits = best.nodes[best.nodes["left"] >= 0].nlargest(_SPLITS, "cells")
    trees = [tree for tree in (best, search.best_producers) if tree]
    markers = _shown_markers(search)

    def split(node: int) -> Picture:
        return split_picture(split_of(best, node, bins), label, _SPLIT_SIDE)

    def coexpression() -> Picture:
        places = [search.pool.markers.index(name) for name in markers]
        return coexpression_picture(
            search.coexpression.iloc[places, [*places, -1]], label, len(search.pool.markers)
        )

    return page(
        "decision.html",
        label,
        search=search,
        notes=list(notes),
        trees=[(tree, drawn(partial(tree_picture, tree, _TIPS, room))) for tree in trees],
        splits=[(gate, drawn(partial(split, node))) for node, gate in splits["gate"].items()],
        conditions=[
            drawn(partial(conditions_picture, {name: own}, _TIPS, room)) for name, own in conditions.items()
        ],
        good=drawn(lambda: good_trees_picture(search)),
        markers=markers,
        percent=drawn(lambda: positive_picture(search, markers)),
        coexpression=drawn(coexpression),
        replicates=drawn(lambda: replicates_picture(search, _COLUMNS, markers)),
        samples=samples_part(search.study, {}),
        thresholds=threshold_rows(search.study, list(search.pool.thresholds)),
    )


def _shown_markers(search: DecisionSearch) -> list[str]:
    """The target, the best tree's markers, then those whose positive cells most often have the target."""
    splits = search.best.nodes[search.best.nodes["left"] >= 0].sort_values("cells", ascending=False)
    with_target = search.coexpression[search.target].sort_values(ascending=False, kind="stable")
    most = max(2, min(_MARKERS, _BARS // len(search.study.group_masks())))
    chosen = list(dict.fromkeys([search.target, *splits["marker"], *with_target.index]))[:most]
    return [name for name in search.pool.markers if name in chosen]
