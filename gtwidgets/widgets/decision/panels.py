"""What the decision-tree explorer draws. Views that need no pointer are the static figures themselves."""

from collections.abc import Collection
from dataclasses import asdict

import numpy as np

from gtwidgets.decision.search import DecisionSearch
from gtwidgets.decision.tree import DecisionTree
from gtwidgets.figures.charts.svg import svg
from gtwidgets.figures.decision import markers as decision_markers
from gtwidgets.figures.decision import trees as decision_trees
from gtwidgets.views.bins import Bins
from gtwidgets.views.decision_cards import NEGATIVE_COLOUR, POSITIVE_COLOUR, caption, cards, split_text
from gtwidgets.views.decision_cells import split_of
from gtwidgets.views.labels import Labels, number_text
from gtwidgets.widgets.base import Panel
from gtwidgets.widgets.encoding import as_bytes, number, scale_of, shades

_CONDITION_TIPS = 5


def tree_cards(
    tree: DecisionTree, place: int, folded: Collection[int], selected: list[int], split: int | None
) -> Panel:
    shown = cards(tree, folded)
    return {
        "cards": [asdict(card) | {"gate": str(tree.nodes.at[card.node, "gate"])} for card in shown],
        "selected": selected,
        "split": split,
        "place": place,
        "summary": tree.summary,
        "caption": caption(tree),
        "chance": not tree.better_than_chance,
        "scores": dict(tree.scores),
        # Fitting once for each sample is too slow to do at every step through the good trees.
        "held_out": [] if place else list(map(list, tree.held_out["g_mean"].dropna().items())),
    }


def good_trees(search: DecisionSearch, population: str) -> Panel:
    found = decision_trees.landscape(search, population)
    return {
        "scales": [scale_of(axis) for axis in found.axes],
        "good": found.good.round(4).tolist(),
        "others": found.others.tolist(),
    }


def split(tree: DecisionTree, node: int, bins: Bins, x: str | None, y: str | None) -> Panel:
    found = split_of(tree, node, bins, x, y)
    plots = [
        {
            "title": plot.title,
            "cells": plot.cells,
            "shades": as_bytes(shades(plot.density)),
            "percents": list(map(number, plot.percents)),
        }
        for plot in found.plots
    ]
    lines = [number(axis.position(cut)) for axis, cut in zip(found.axes, found.thresholds, strict=True)]
    return {
        "gate": str(tree.nodes.at[node, "gate"]),
        "marker": found.marker,
        "scale": scale_of(found.axis),
        "curves": as_bytes(found.curves),
        "colours": [NEGATIVE_COLOUR, POSITIVE_COLOUR],
        "places": list(map(number, found.axis.position(np.array([found.value, found.threshold])))),
        "texts": [split_text(found.value), number_text(found.threshold)],
        "markers": tree.pool.markers,
        "labels": list(found.markers),
        "scales": [scale_of(axis) for axis in found.axes],
        "lines": [] if None in lines else lines,
        "plots": plots,
    }


def leaves(tree: DecisionTree, nodes: list[int]) -> Panel:
    if not nodes:
        return {}
    table = tree.percentages[[str(gate) for gate in tree.nodes.loc[nodes, "gate"]]]
    return {"picture": svg(decision_markers.percent_picture(table, tree.study, "% of cells"))}


def markers(search: DecisionSearch) -> Panel:
    return {
        "percent": svg(decision_markers.positive_picture(search)),
        "coexpression": svg(decision_markers.coexpression_picture(search.coexpression, Labels(search.study))),
        "replicates": svg(decision_markers.replicates_picture(search, 6)),
    }


def conditions(search: DecisionSearch, column: str) -> Panel:
    drawings = {
        name: decision_trees.conditions_picture({name: found}, _CONDITION_TIPS)
        for name, found in search.by(column).items()
    }
    return {"trees": [[name, svg(drawing)] for name, drawing in drawings.items()]}
