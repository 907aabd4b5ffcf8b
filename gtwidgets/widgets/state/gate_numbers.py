"""The numbers that the views show for gates, whether or not they are nodes just now."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from gtwidgets.gatingtree.scoring import Contrast
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.outcomes.groups import CASE
from gtwidgets.widgets.encoding import number
from gtwidgets.widgets.state.analysis import Route
from gtwidgets.widgets.state.evidence import known_evidence
from gtwidgets.widgets.state.products import Products
from gtwidgets.widgets.state.routes import state_names, states_of


def gate_numbers(products: Products, routes: Sequence[Route]) -> list[dict[str, Any]]:
    """``percent`` is the mean in each group, and ``p`` is None until the tree has been tested."""
    tree, evidence = products.tree, known_evidence(products)
    states, lattice, names = states_of(tree, routes), tree.counted.lattice, state_names(tree)
    counts = lattice.count_gates(states)
    scores = Contrast.of(tree.labels, lattice.cells, tree.settings).scores(counts)
    columns = {
        "route": map(list, routes),
        "gate": (" ".join(names[n] for n in row if n >= 0) or "All cells" for row in states.tolist()),
        "enrichment": map(number, scores["enrichment"].round(4).tolist()),
        "entropy": map(number, scores["entropy"].round(4).tolist()),
        "cells": scores["cells"].tolist(),
        "percent": (100 * counts / lattice.cells @ group_shares(tree).T).round(5).tolist(),
        "p": map(number, evidence.p_adjusted(states)) if evidence else [None] * len(routes),
    }
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def group_shares(tree: GatingTree) -> np.ndarray:
    """(2, compared samples) weights that give the mean of the cases and the mean of the controls."""
    inside = np.array([tree.labels == CASE, tree.labels != CASE])
    return inside / inside.sum(axis=1, keepdims=True)
