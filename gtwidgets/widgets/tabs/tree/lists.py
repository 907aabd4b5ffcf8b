"""The lists under the tree, each of which selects nodes."""

import numpy as np

from gtwidgets.gatingtree.node_counts import over_counts
from gtwidgets.gatingtree.overlap import Overlap
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.widgets.base import Panel
from gtwidgets.widgets.encoding import as_bytes
from gtwidgets.widgets.state.analysis import Route
from gtwidgets.widgets.state.evidence import known_evidence
from gtwidgets.widgets.state.gate_numbers import group_shares
from gtwidgets.widgets.state.products import Products
from gtwidgets.widgets.state.routes import matching_states, route_of, routes_at

_OVERLAP_NODES, _FOREST_NODES = 60, 20


def matching_rows(pruned: GatingTree, query: str) -> np.ndarray:
    """The nodes that hold a state for each word of a search, best score first."""
    rows = pruned.best_rows()
    for states in matching_states(pruned, query):
        rows = rows[np.isin(pruned.paths(rows), states).any(axis=1)]
    return rows


def sorted_rows(products: Products, rows: np.ndarray, by: str, descending: bool) -> np.ndarray:
    """Ties, and a column that is not known yet, keep the order of the score."""
    tree, evidence = products.tree, known_evidence(products)
    if by == "p" and evidence and evidence.result.permutations:
        values = evidence.result.p_adjusted(tree.gates(rows))
    elif by in ("case", "control"):
        lattice = tree.counted.lattice
        values = over_counts(tree, rows) / lattice.cells @ group_shares(tree)[int(by == "control")]
    elif by in ("enrichment", "entropy", "cells", "depth"):
        values = tree.table[by][rows].astype(float)
    else:
        values = -np.arange(len(rows))
    return rows[np.argsort(-values if descending else values, kind="stable")]


def forest_routes(pruned: GatingTree) -> dict[Route, float]:
    """The gates that the tree's `GatingForest` relies on most, with their importances."""
    from gtwidgets.prediction.forest import GatingForest  # scikit-learn takes a second to load

    best = GatingForest.of_tree(pruned).importances[:_FOREST_NODES]
    routes = [route_of(gate, pruned.markers) for gate in best["gate"]]
    return dict(zip(routes, best["importance"].tolist(), strict=True))


def overlap_list(pruned: GatingTree) -> Panel:
    """The best nodes in the dendrogram's order, with the best of each cluster marked."""
    overlap = Overlap(pruned, _OVERLAP_NODES)
    order, leads = overlap.order, overlap.top_rows()
    return {
        "routes": [list(route) for route in routes_at(pruned, overlap.rows[order])],
        "clusters": overlap.clusters()[order].tolist(),
        "leads": np.isin(overlap.rows[order], leads).tolist(),
        "shared": as_bytes(overlap.percent[np.ix_(order, order)] / 100),
    }
