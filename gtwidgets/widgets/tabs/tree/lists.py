"""The lists under the tree, each of which selects gates."""

from collections.abc import Iterable

import numpy as np

from gtwidgets.evidence.finding import Finding
from gtwidgets.evidence.sentences import means_text
from gtwidgets.gatingtree.node_counts import over_counts
from gtwidgets.gatingtree.overlap import Overlap
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.outcomes.outcome import LEFT_OUT
from gtwidgets.views.evidence import Evidence
from gtwidgets.views.labels import fixed_text, p_text, percent_text
from gtwidgets.widgets.base import Panel
from gtwidgets.widgets.encoding import as_bytes
from gtwidgets.widgets.state.gate_numbers import opposite_sides
from gtwidgets.widgets.state.gated_cells import group_means
from gtwidgets.widgets.state.products import Products
from gtwidgets.widgets.state.routes import routes_at, state_names
from gtwidgets.widgets.state.selection import Pick
from gtwidgets.widgets.tabs.tree.rows import key_of

_OVERLAP_NODES, _FOREST_NODES, _VARIANTS = 60, 20, 3


def finding_row(products: Products, finding: Finding, pick: Pick) -> Panel:
    """A finding as the result gives it."""
    side = products.directions.index(finding.higher_in)
    means, told = list(finding.means.values()), ""
    if len(means) > 2:  # the group that stands out, and the rest
        sides = opposite_sides(products, side)
        if products.directions[0] not in products.groups:
            sides.reverse()
        means, told = group_means(finding.percent.to_numpy(), sides).tolist(), means_text(finding)
    mostly = f"mostly {products.label(finding.mostly)}" if finding.mostly.conditions else ""
    alike = "; ".join(map(products.label, finding.variants[:_VARIANTS]))
    variants = f"The same difference shows in {alike}." if alike else ""
    return {
        "key": key_of(pick),
        "pick": pick.to_json(),
        "label": products.label(finding.name),
        "mostly": mostly,
        "tip": "\n".join(filter(None, [products.label(finding.gate), mostly, told, variants])),
        "side": side,
        "percent": [percent_text(mean) for mean in means],
        "p": p_text(finding.p_adjusted),
        "significant": bool(finding.significant),
    }


def direction_rows(products: Products) -> list[Panel]:
    """``group`` is the place of the group that a direction is about: its own, or the one that it lacks.

    ``samples`` names the samples whose mean is shown for it.
    """
    groups, names = list(products.groups), products.directions
    labels = dict(zip(groups, products.group_labels, strict=True))
    return [
        {
            "name": name,
            "samples": labels.get(name, name),
            "claim": products.tree.outcome.claim(name),
            "group": groups.index(name if name in groups else names[side ^ 1]),
            "is_rest": name not in groups,
        }
        for side, name in enumerate(names)
    ]


def time_points(products: Products) -> list[str]:
    """The time points, tissues and changes that a tree can climb. Without repeated samples there are none."""
    design = products.design
    if design is None or not design.strata.columns:
        return []
    possible = (own.name for own in design.contrasts if design.has_both_sides(own))
    return products.lasting_memo.get("times", design, lambda: list(dict.fromkeys(possible)))


def matching_rows(pruned: GatingTree, sought: Iterable[list[str]]) -> np.ndarray:
    """The nodes that hold one of the states of each word of a search, best score first."""
    rows, names = pruned.best_rows(), state_names(pruned)
    for states in sought:
        rows = rows[np.isin(pruned.paths(rows), [names.index(state) for state in states]).any(axis=1)]
    return rows


def sort_keys(
    products: Products, side: int, rows: np.ndarray, by: str, evidence: Evidence | None
) -> np.ndarray:
    """The values of a column of the table. One that is not known yet keeps the order of the score."""
    pruned = products.side(side)
    if by == "p" and evidence and evidence.result.permutations:
        return evidence.result.p_adjusted(pruned.gates(rows))
    if by in ("case", "control"):
        shares = over_counts(pruned, rows) / pruned.counted.lattice.cells
        sides = [own & (pruned.climb.contrast.labels != LEFT_OUT) for own in opposite_sides(products, side)]
        return group_means(shares, sides)[:, ("case", "control").index(by)]
    if by in ("enrichment", "entropy"):
        return np.asarray(pruned.table[by][rows], dtype=float)
    return -np.arange(len(rows))


def forest_picks(products: Products) -> dict[Pick, float]:
    """The gates that a `GatingForest` of this search relies on most, with their importances."""
    from gtwidgets.prediction.forest import GatingForest  # scikit-learn takes a second to load

    best = GatingForest.of_tree(products.pruned).importances[:_FOREST_NODES]
    return dict(zip(map(products.pick, best["gate"]), best["importance"], strict=True))


def importance_marks(importances: list[float]) -> list[Panel]:
    top = max(importances, default=0) or 1
    return [{"share": value / top, "importance": fixed_text(value, 3)} for value in importances]


def overlap_list(products: Products, side: int) -> Panel:
    """The best nodes in the dendrogram's order, with the best of each cluster marked.

    ``shared`` has a byte for each pair: of the cells in either gate, the whole percentage in both.
    """
    pruned = products.side(side)
    overlap = Overlap(pruned, _OVERLAP_NODES)
    order = overlap.order
    picks = [Pick(route) for route in routes_at(pruned, overlap.rows[order])]
    return {
        "rows": [
            {"key": key_of(pick), "pick": pick.to_json(), "label": products.label(products.gate(pick))}
            for pick in picks
        ],
        "clusters": overlap.clusters()[order].tolist(),
        "leads": np.isin(overlap.rows[order], overlap.top_rows()).tolist(),
        "shared": as_bytes(overlap.percent[np.ix_(order, order)] / 255),
    }
