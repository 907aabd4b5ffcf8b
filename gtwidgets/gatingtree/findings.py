"""What a report leads with: a handful of distinct findings in each direction."""

import numpy as np

from gtwidgets.gatingtree.node_counts import over_counts
from gtwidgets.gatingtree.nodes import Nodes
from gtwidgets.gatingtree.scoring import TOLERANCE, Contrast
from gtwidgets.gatingtree.significance import ALPHA, Significance
from gtwidgets.outcomes.groups import CASE

_CANDIDATES_PER_DEPTH = 250
_NEARLY = 0.8  # a gate speaks for another if it has this share of its cells and of its enrichment
_MOSTLY, _PART = 1 / 2, 1 / 3
_TWOFOLD = 1.0  # as an enrichment


def distinct_rows(tree: Nodes, test: Significance | None, most: int) -> tuple[np.ndarray, list[np.ndarray]]:
    """The rows of a tree's findings, and how many variants each has.

    The largest difference leads, under the simplest gate that holds its cells. Nodes whose cells, or whose
    excess in the case group, lie mostly in the findings so far are their variants. The rest go round again.
    """
    rows = _candidates(tree, test)
    lattice, in_case = tree.counted.lattice, tree.labels == CASE
    weights = np.where(in_case, 1 / in_case.sum(), -1 / (~in_case).sum()) / lattice.cells
    paths, records = tree.paths(rows), tree.table.take(rows)
    cells, depths, enrichment = records["cells"], records["depth"], records["enrichment"]
    excess = over_counts(tree, rows) @ weights
    size, negatives = excess * enrichment, ((paths >= 0) & (paths % 2 == 0)).sum(axis=1)
    states = np.arange(2 * len(tree.search.markers))[:, None]
    alone = Contrast.of(tree.labels, lattice.cells, tree.search.settings).scores(lattice.count_gates(states))
    # What each positive state shows by itself, until a finding expresses it. The last place is for padding.
    fresh = np.append(alone["enrichment"] * (states[:, 0] % 2), 0)

    def within(lead: int, gates: np.ndarray) -> np.ndarray:
        return lattice.count_gates(np.hstack([gates, np.tile(paths[lead], (len(gates), 1))]))

    chosen: list[int] = []
    variants, left = [], np.arange(len(rows))
    known_cells, known_excess = np.zeros((2, len(rows)))
    while len(left) and len(chosen) < most:
        lead = left[np.argmax(size[left])]
        rivals = left[enrichment[left] >= _NEARLY * enrichment[lead]]
        rivals = rivals[within(lead, paths[rivals]).sum(axis=1) >= _NEARLY * cells[lead]]
        lead = rivals[np.lexsort((-size[rivals], negatives[rivals], depths[rivals]))[0]]

        # A small part that an enriched marker of its own picks out is another population, as NK cells are
        # in an infiltrate. A part that is cut off by an indifferent marker is not.
        fresh[:-1][within(lead, states).sum(axis=1) > _MOSTLY * cells[lead]] = 0
        apart = (cells < _PART * cells[lead]) & (
            fresh[paths].max(axis=1) > np.maximum(_TWOFOLD, _PART * enrichment)
        )
        inside = within(lead, paths[left]) * ~apart[left, None]
        known_cells[left] += inside.sum(axis=1)
        known_excess[left] += inside @ weights
        new = ((known_cells < _MOSTLY * cells) & (known_excess < _MOSTLY * excess))[left]
        chosen.append(lead)
        variants.append(rows[left[~new & (left != lead)]])
        left = left[new]
    return rows[chosen], variants


def _candidates(tree: Nodes, test: Significance | None) -> np.ndarray:
    """The strongest rows of each depth, so that the many deep gates do not crowd out the simple ones.

    With a test, they are the significant ones or, failing any, those that come about as close as the best.
    """
    strength, records = tree.scores if test is None else test.correlation(tree.rows), tree.records
    order = np.flatnonzero(records["enrichment"] > TOLERANCE)
    if test is not None:
        order = order[strength[order] >= 0]
        p_values = test.p_adjusted(tree.rows[order])
        best = p_values.min(initial=1)
        order = order[p_values < ALPHA if best < ALPHA else p_values <= best + min(best, (1 - best) / 2)]
    order = order[np.argsort(-strength[order].round(7), kind="stable")]
    depths, kept = records["depth"][order], np.zeros(len(order), dtype=bool)
    for depth in np.unique(depths):
        kept[np.flatnonzero(depths == depth)[:_CANDIDATES_PER_DEPTH]] = True
    return tree.rows[order[kept]]
