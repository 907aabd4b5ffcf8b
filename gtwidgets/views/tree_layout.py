"""What the figures and the explorer draw of a tree, as plain arrays."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gtwidgets.gatingtree.nodes import ROOT
from gtwidgets.gatingtree.tree import GatingTree

BOX = np.dtype(
    [
        ("edges", np.int64),
        *((name, np.float64) for name in ("min", "low", "q1", "median", "q3", "high", "max")),
    ]
)


@dataclass(frozen=True)
class TreeLayout:
    """Nodes in depth-first order, the root first. Each array has one entry a node.

    ``rows`` are rows of the tree's table, and ``parents`` are places in these arrays (-1 for the root).
    A node lies at its ``depths`` along the tree and at its ``lanes`` across; tips have the lanes 0, 1, 2...
    ``connectors`` marks those that only lead to a result. ``hidden`` counts the results that are not drawn.
    """

    rows: np.ndarray
    parents: np.ndarray
    depths: np.ndarray
    lanes: np.ndarray
    connectors: np.ndarray
    hidden: int


def tree_layout(tree: GatingTree, most: int = 40, keep: Iterable[int] = ()) -> TreeLayout:
    """Lay out the ``most`` best nodes and the rows in ``keep``, each on its best path, best branch first."""
    wanted = np.concatenate([np.fromiter(keep, dtype=np.int64), tree.best_rows(most)])
    above = tree.table["parent"]
    children: dict[int, list[int]] = {ROOT: []}
    for row in wanted.tolist():
        below: list[int] = []
        while row not in children:
            children[row], below, row = below, [row], int(above[row])
        children[row] += below
    rows, parents, lanes = arrange(children, ROOT)
    drawn, kept = np.array(rows), np.append(tree.rows, -1)
    results = kept[np.searchsorted(kept[:-1], drawn)] == drawn
    depths = tree.table["depth"][drawn].astype(np.int64)
    hidden = len(tree) - int(results.sum())
    return TreeLayout(drawn, np.array(parents), depths, np.array(lanes, dtype=float), ~results, hidden)


def arrange(children: dict[int, list[int]], root: int) -> tuple[list[int], list[int], list[float]]:
    """Any tree's nodes in depth-first order, with their parents' places in that order and their lanes."""
    rows: list[int] = []
    parents: list[int] = []
    lanes: list[float] = []

    def place(row: int, parent: int, lane: int) -> int:
        """Place a branch from a lane on, and return the next free lane."""
        own, ends = len(rows), []
        rows.append(row), parents.append(parent), lanes.append(lane)  # type: ignore[func-returns-value]
        for child in children[row]:
            ends.append(len(rows))
            lane = place(child, own, lane)
        if ends:
            lanes[own] = (lanes[ends[0]] + lanes[ends[-1]]) / 2
        return lane + (not ends)

    place(root, -1, 0)
    return rows, parents, lanes


def delta_boxes(tree: GatingTree) -> np.ndarray:
    """`BOX` records of the ΔE of the steps that add each of ``tree.comparison.states``.

    Whiskers (``low``, ``high``) reach the last step within 1.5 box lengths. A state with no step has NaN.
    """
    parents, children, states = tree.steps
    enrichment = np.ascontiguousarray(tree.table["enrichment"])
    deltas = enrichment[children] - enrichment[parents]
    boxes = np.zeros(len(tree.comparison.states), dtype=BOX)
    boxes["edges"] = np.bincount(states, minlength=len(boxes))
    for name in BOX.names[1:]:  # type: ignore[index]
        boxes[name] = np.nan
    used = np.flatnonzero(boxes["edges"])
    if not len(used):
        return boxes
    deltas = deltas[np.argsort(states.astype(np.uint8), kind="stable")]
    stops = np.cumsum(boxes["edges"][used])
    starts = stops - boxes["edges"][used]
    parts = np.split(deltas, stops[:-1])
    for part in parts:
        part.sort()
    places = starts + np.array([[0], [0.25], [0.5], [0.75], [1]]) * (stops - starts - 1)
    below, above = deltas[np.floor(places).astype(int)], deltas[np.ceil(places).astype(int)]
    least, q1, median, q3, most = below + (above - below) * (places % 1)
    fences = zip(parts, q1 - 1.5 * (q3 - q1), q3 + 1.5 * (q3 - q1), strict=True)
    low, high = np.transpose(
        [(p[p.searchsorted(a)], p[p.searchsorted(b, "right") - 1]) for p, a, b in fences]
    )
    for name, values in zip(BOX.names[1:], (least, low, q1, median, q3, high, most), strict=True):  # type: ignore[index]
        boxes[name][used] = values
    return boxes
