"""What a report leads with: a handful of distinct findings in each direction."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from gtwidgets.errors import check_whole
from gtwidgets.tree.design import Within
from gtwidgets.tree.lattice import Lattice
from gtwidgets.tree.node_counts import over_counts
from gtwidgets.tree.scoring import CASE, TOLERANCE
from gtwidgets.tree.significance import ALPHA, NotedFrame, Significance

if TYPE_CHECKING:
    from gtwidgets.tree.tree import GatingTree

_CANDIDATES_PER_DEPTH = 250
_NEARLY = 0.8  # a gate speaks for another if it has this share of its cells and of its enrichment
_AS_STRONG = 0.97
_NEW_SHARE = 0.5  # of a finding's cells and of its excess, this much lies outside the findings before it


def both_directions(tree: "GatingTree", **limits: float | None) -> list["GatingTree"]:
    """A tree and its swap, pruned at the limits that `GatingTree.prune` takes."""
    return [side.prune(**limits) for side in (tree, tree.swapped())]  # type: ignore[arg-type]


def findings(
    trees: Sequence["GatingTree"],
    most: int = 5,
    within: Within = "auto",
    permutations: int | None = 9999,
    seed: int = 0,
) -> pd.DataFrame:
    """Up to ``most`` distinct findings of each pruned tree, strongest first.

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
    return _joined(parts, trees, tests, "score" if permutations is None else "p_adjusted")


def node_table(
    trees: Sequence["GatingTree"], within: Within = "auto", permutations: int | None = 9999, seed: int = 0
) -> pd.DataFrame:
    """Every node of some pruned trees, best score first, with ``higher_in`` and the columns of the test.

    ``attrs["notes"]`` says what was tested and how. With ``permutations=None`` nothing is.
    """
    tests = _tests(trees, within, permutations, seed)
    parts = [_describe(tree, test, tree.best_rows()) for tree, test in zip(trees, tests, strict=True)]
    return _joined(parts, trees, tests, "score")


def distinct_rows(tree: "GatingTree", test: Significance | None, most: int) -> tuple[np.ndarray, np.ndarray]:
    """The rows of a tree's findings, and how many variants each has.

    The strongest node leads, unless a simpler or wider one holds its cells, is nearly as enriched, and is as
    convincing. Nodes whose cells, or whose excess in the case group, lie mostly inside the findings so far
    are their variants. The strongest of the others comes next.
    """
    rows = _candidates(tree, test)
    lattice, in_case = tree.comparison.lattice, tree.labels == CASE
    weights = np.where(in_case, 1 / in_case.sum(), -1 / (~in_case).sum()) / lattice.cells
    counts, paths, records = over_counts(tree, rows), tree.paths(rows), tree.table.take(rows)
    cells, depths, enrichment, excess = (
        records["cells"],
        records["depth"],
        records["enrichment"],
        counts @ weights,
    )
    # All significant nodes are convincing. Among the others, only a close rival of the strongest is.
    merit = np.ones(len(rows)) if test is None else test.correlation(rows)
    if test is not None:
        merit[test.p_adjusted(rows) < ALPHA] = np.inf

    chosen: list[int] = []
    variants, left, outside = [], np.arange(len(rows)), lattice.bits
    while len(left) and len(chosen) < most:
        lead = left[0]
        rivals = left[(merit[left] >= _AS_STRONG * merit[lead]) & (depths[left] <= depths[lead])]
        rivals = rivals[enrichment[rivals] >= _NEARLY * enrichment[lead]]
        both = np.hstack([paths[rivals], np.tile(paths[lead], (len(rivals), 1))])
        rivals = rivals[lattice.count_gates(both).sum(axis=1) >= _NEARLY * cells[lead]]
        lead = rivals[np.lexsort((-(excess * enrichment)[rivals], depths[rivals]))[0]]
        outside = outside.keeping(~outside.gate(paths[lead]))
        rest = Lattice.of(outside).count_gates(paths[left])
        new = (rest.sum(axis=1) > _NEW_SHARE * cells[left]) & (rest @ weights > _NEW_SHARE * excess[left])
        chosen.append(lead)
        variants.append(len(left) - new.sum() - 1)
        left = left[new]
    return rows[chosen], np.array(variants, dtype=np.int64)


def _candidates(tree: "GatingTree", test: Significance | None) -> np.ndarray:
    """The strongest rows of each depth, so that the many deep gates do not crowd out the simple ones."""
    strength, records = tree.scores if test is None else test.correlation(tree.rows), tree.records
    order = np.flatnonzero(records["enrichment"] > TOLERANCE)
    order = order[np.argsort(-strength[order].round(7), kind="stable")]
    depths, kept = records["depth"][order], np.zeros(len(order), dtype=bool)
    for depth in np.unique(depths):
        kept[np.flatnonzero(depths == depth)[:_CANDIDATES_PER_DEPTH]] = True
    if test is not None:
        kept &= strength[order] >= 0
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
    parts: list[pd.DataFrame], trees: Sequence["GatingTree"], tests: list[Significance | None], by: str
) -> pd.DataFrame:
    joined = pd.concat([part for part in parts if len(part)] or parts[:1])
    table = NotedFrame(joined.sort_values(by, ascending=by != "score", kind="stable", ignore_index=True))
    notes = [note for source in (*tests, trees[0]) if source is not None for note in source.notes]
    table.attrs = {"notes": list(dict.fromkeys(notes)), "caveats": tests[0].caveats if tests[0] else []}
    return table
