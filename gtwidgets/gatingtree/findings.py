"""What a report leads with: a handful of distinct findings in each direction."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gtwidgets.errors import check_whole
from gtwidgets.gatingtree.node_counts import over_counts
from gtwidgets.gatingtree.scoring import CASE, TOLERANCE, Contrast
from gtwidgets.gatingtree.significance import ALPHA, NotedFrame, Significance
from gtwidgets.outcomes.design import Within

if TYPE_CHECKING:
    from gtwidgets.gatingtree.tree import GatingTree

_CANDIDATES_PER_DEPTH = 250
_NEARLY = 0.8  # a gate speaks for another if it has this share of its cells and of its enrichment
_MOSTLY, _PART = 1 / 2, 1 / 3
_TWOFOLD = 1.0  # as an enrichment


def both_directions(tree: "GatingTree", **limits: float | None) -> list["GatingTree"]:
    """A tree and its swap, pruned at the limits that `GatingTree.prune` takes, or else at its own."""
    return [side.prune(**limits or tree.limits) for side in (tree, tree.swapped())]  # type: ignore[arg-type]


def findings(
    trees: Sequence["GatingTree"],
    most: int = 5,
    within: Within = "auto",
    permutations: int | None = 9999,
    seed: int = 0,
) -> pd.DataFrame:
    """Up to ``most`` distinct findings of each pruned tree. A tree with significant ones comes first.

    The columns are those of `node_table`, with ``variants`` (the strong nodes that a finding stands for) and
    ``row`` (its row of its tree's ``table``). With ``permutations=None`` nothing is tested.
    """
    check_whole("most", most, 1)
    tests = _tests(trees, within, permutations, seed)
    chosen = [distinct_rows(tree, test, most) for tree, test in zip(trees, tests, strict=True)]
    parts = [
        _describe(tree, test, rows).assign(variants=variants, row=rows)
        for tree, test, (rows, variants) in zip(trees, tests, chosen, strict=True)
    ]
    parts.sort(key=lambda part: "p_adjusted" in part and not (part["p_adjusted"] < ALPHA).any())
    return _joined(parts, trees, tests)


def node_table(
    trees: Sequence["GatingTree"], within: Within = "auto", permutations: int | None = 9999, seed: int = 0
) -> pd.DataFrame:
    """Every node of some pruned trees, best score first, with ``higher_in`` and the columns of the test.

    ``attrs["notes"]`` says what was tested and how. With ``permutations=None`` nothing is.
    """
    tests = _tests(trees, within, permutations, seed)
    parts = [_describe(tree, test, tree.best_rows()) for tree, test in zip(trees, tests, strict=True)]
    return _joined(parts, trees, tests, by="score")


def distinct_rows(tree: "GatingTree", test: Significance | None, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of a tree's findings, and how many variants each has.

    The largest difference leads, under the simplest gate that holds its cells. Nodes whose cells, or whose
    excess in the case group, lie mostly in the findings so far are their variants. The rest go round again.
    """
    rows = _candidates(tree, test)
    lattice, in_case = tree.comparison.lattice, tree.labels == CASE
    weights = np.where(in_case, 1 / in_case.sum(), -1 / (~in_case).sum()) / lattice.cells
    paths, records = tree.paths(rows), tree.table.take(rows)
    cells, depths, enrichment = records["cells"], records["depth"], records["enrichment"]
    excess = over_counts(tree, rows) @ weights
    size, negatives = excess * enrichment, ((paths >= 0) & (paths % 2 == 0)).sum(axis=1)
    states = np.arange(2 * len(tree.markers))[:, None]
    alone = Contrast.of(tree.labels, lattice.cells, tree.settings).scores(lattice.count_gates(states))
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
        variants.append(len(left) - new.sum() - 1)
        left = left[new]
    return rows[chosen], np.array(variants, dtype=np.int64)


def _candidates(tree: "GatingTree", test: Significance | None) -> np.ndarray:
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


def _tests(
    trees: Sequence["GatingTree"], within: Within, permutations: int | None, seed: int
) -> list[Significance | None]:
    return [None if permutations is None else Significance(t, within, permutations, seed) for t in trees]


def _describe(tree: "GatingTree", test: Significance | None, rows: np.ndarray) -> pd.DataFrame:
    table = tree.describe(rows)
    table.insert(1, "higher_in", np.where(table["enrichment"] < 0, tree.control, tree.case))
    if test is None:
        return table
    alone = test.alone(rows)
    alone.insert(1, "p_adjusted", test.p_adjusted(rows))
    return pd.concat([table, alone], axis=1)


def _joined(
    parts: list[pd.DataFrame], trees: Sequence["GatingTree"], tests: list[Significance | None], by: str = ""
) -> pd.DataFrame:
    joined = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
    table = NotedFrame(
        joined.sort_values(by, ascending=False, kind="stable", ignore_index=True) if by else joined
    )
    notes = [note for source in (*tests, trees[0]) if source is not None for note in source.notes]
    table.attrs = {"notes": list(dict.fromkeys(notes)), "caveats": tests[0].final_caveats if tests[0] else []}
    return table
