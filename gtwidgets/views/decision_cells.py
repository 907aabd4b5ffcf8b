"""The cells behind a decision tree's splits, as the figures and the explorer draw them."""

from dataclasses import dataclass

import numpy as np

from gtwidgets.decision.pool import Pool, percent
from gtwidgets.decision.tree import DecisionTree
from gtwidgets.errors import GatingError, listing
from gtwidgets.gates import Box
from gtwidgets.gates.axes import Axis
from gtwidgets.views.bins import Bins, curves
from gtwidgets.views.decision_cards import split_text


@dataclass(frozen=True)
class Quadrants:
    """Some cells on two markers. ``percents`` is exact, and runs from the lower left, row by row."""

    title: str
    cells: int
    density: np.ndarray
    percents: np.ndarray


@dataclass(frozen=True)
class Split:
    """A split's marker in the cells that reach it, as curves of the target's negatives and positives.

    ``plots`` show all cells, the lower side and the higher side, on the two ``markers``.
    """

    target: str
    marker: str
    value: float
    threshold: float
    axis: Axis
    curves: np.ndarray
    markers: tuple[str, str]
    axes: tuple[Axis, Axis]
    thresholds: tuple[float, float]
    plots: tuple[Quadrants, ...]


def binned(pool: Pool) -> Bins:
    """A search's markers, ready to be drawn."""
    return Bins(pool.study, pool.markers)


def split_of(tree: DecisionTree, node: int, bins: Bins, x: str | None = None, y: str | None = None) -> Split:
    """The plots are of the split's marker against the target, unless others are named."""
    pool, nodes = tree.pool, tree.nodes
    splits = nodes.index[nodes["left"] >= 0]
    if node not in splits:
        choice = f"Choose from: {listing(splits)}." if len(splits) else "This tree is a single leaf."
        raise GatingError(f"Node {node!r} is not a split. {choice}")
    split = nodes.loc[node]
    marker, value, sizes = split["marker"], split["split"], np.diff(pool.starts)
    x, y = (pool.study.panel.find(name).name for name in (x or marker, y or pool.target))
    if outside := {x, y}.difference(pool.markers):
        raise GatingError(f"{listing(outside)} is not in this search. Choose from: {listing(pool.markers)}.")
    bins.show({marker: value})
    classes = [split["gate"] & Box((pool.study.state(pool.target, side),)) for side in (False, True)]
    pooled = np.array([sizes @ bins.histograms(gate)[:, bins.markers.index(marker)] for gate in classes])
    quadrant = pool.positive[pool.markers.index(x)] + np.uint8(2) * pool.positive[pool.markers.index(y)]

    def plot(title: str, shown: int) -> Quadrants:
        counts = np.bincount(quadrant[tree.cells_in(shown)], minlength=4)
        density = bins.density(x, y, nodes.at[shown, "gate"])[0]
        return Quadrants(title, int(counts.sum()), density, percent(counts, counts.sum()))

    sides = [("All cells", 0)]
    sides += [
        (f"{marker} {sign} {split_text(value)}", split[side])
        for sign, side in (("≤", "left"), (">", "right"))
    ]
    return Split(
        pool.target,
        marker,
        value,
        split["threshold"],
        bins.axes[marker],
        curves(pooled[:, None])[:, 0],
        (x, y),
        (bins.axes[x], bins.axes[y]),
        (pool.threshold(x), pool.threshold(y)),
        tuple(plot(*side) for side in sides),
    )
