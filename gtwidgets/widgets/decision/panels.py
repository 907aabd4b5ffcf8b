"""What the decision-tree explorer draws. Views that need no pointer are the static figures themselves."""

from collections.abc import Callable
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
from gtwidgets.views.labels import Labels, count_text, fixed_text, number_text, percent_text
from gtwidgets.widgets.base import Panel
from gtwidgets.widgets.decision.searches import Explored
from gtwidgets.widgets.decision.view import TreeView
from gtwidgets.widgets.encoding import as_bytes, number, scale_of, shades
from gtwidgets.widgets.wording import in_controls

Label = Callable[[object], str]
_SAMPLES_IN_TIP = 12


def tree_cards(view: TreeView, label: Label) -> Panel:
    tree = view.tree
    worded = [
        asdict(card)
        | {
            "title": label(card.title),
            "lines": list(map(label, card.lines)),
            "gate": label(tree.nodes.at[card.node, "gate"]),
        }
        for card in cards(tree, view.folded)
    ]
    return {
        "cards": worded,
        "selected": view.selected,
        "split": view.split,
        "summary": label(tree.summary),
        "caption": list(map(label, caption(tree))),
        "chance": not tree.better_than_chance,
    }


def good_trees(search: DecisionSearch, population: str) -> Panel:
    found = decision_trees.landscape(search, population)
    return {
        "scales": [scale_of(axis) for axis in found.axes],
        "good": found.good.round(4).tolist(),
        "others": found.others.tolist(),
    }


def scores(tree: DecisionTree, place: int, good: int) -> Panel:
    """Of the tree at a place among so many good ones."""
    # Fitting once for each sample is too slow to do at every step through the good trees.
    held_out = {} if place else tree.held_out["g_mean"].dropna().to_dict()
    ends = (fixed_text(end(held_out.values()), 3) for end in (min, max) if held_out)
    return {
        "place": place,
        "title": f"Good tree {count_text(place + 1)} of {count_text(good)}" if good else "No good tree",
        "scores": {name: fixed_text(score, 3) for name, score in dict(tree.scores).items()},
        "held_out": " to ".join(ends),
        "each_held_out": [f"{name}: {fixed_text(mean, 3)}" for name, mean in held_out.items()][
            :_SAMPLES_IN_TIP
        ],
    }


def split(view: TreeView, node: int, bins: Bins, label: Label) -> Panel:
    tree = view.tree
    found = split_of(tree, node, bins, view.x, view.y)
    plots = [
        {
            "title": label(plot.title),
            "cells": count_text(plot.cells, "cell"),
            "shades": as_bytes(shades(plot.density)),
            "percents": list(map(percent_text, plot.percents)),
        }
        for plot in found.plots
    ]
    lines = [number(axis.position(cut)) for axis, cut in zip(found.axes, found.thresholds, strict=True)]
    return {
        "gate": label(tree.nodes.at[node, "gate"]),
        "marker": label(found.marker),
        "scale": scale_of(found.axis),
        "curves": as_bytes(found.curves),
        "colours": [NEGATIVE_COLOUR, POSITIVE_COLOUR],
        "places": list(map(number, found.axis.position(np.array([found.value, found.threshold])))),
        "texts": [split_text(found.value), number_text(found.threshold)],
        "markers": [[name, label(name)] for name in tree.pool.markers],
        "names": list(found.markers),
        "labels": list(map(label, found.markers)),
        "scales": [scale_of(axis) for axis in found.axes],
        "lines": [] if None in lines else lines,
        "plots": plots,
    }


def leaves(view: TreeView) -> Panel:
    if not view.selected:
        return {}
    table = view.tree.percentages[[str(gate) for gate in view.gates]]
    return {"picture": svg(decision_markers.percent_picture(table, view.tree.study, "% of cells"))}


def markers(search: DecisionSearch) -> Panel:
    return {
        "percent": svg(decision_markers.positive_picture(search)),
        "coexpression": svg(decision_markers.coexpression_picture(search.coexpression, Labels(search.study))),
        "replicates": svg(decision_markers.replicates_picture(search, 6)),
    }


def conditions(explored: Explored, column: str, label: Label) -> Panel:
    """Each condition's best tree, or the reason why it has none."""
    trees = [
        {"problem": in_controls(found)}
        if isinstance(found, str)
        else tree_cards(explored.view(found.best), label)
        for found in explored.conditions(column).values()
    ]
    names = explored.conditions(column)
    return {"trees": [tree | {"condition": name} for tree, name in zip(trees, names, strict=True)]}
