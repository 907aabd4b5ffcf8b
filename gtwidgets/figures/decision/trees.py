"""Drawings of decision trees, and of how the good ones were chosen."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gtwidgets.decision.pool import ALL
from gtwidgets.decision.search import DecisionSearch
from gtwidgets.decision.tree import DecisionTree
from gtwidgets.figures.cytometry import Frame
from gtwidgets.figures.drawing import Drawing, Path, Text, text_width
from gtwidgets.gates.axes import Arcsinh, Axis, Linear
from gtwidgets.views.decision_cards import POSITIVE_COLOUR, Card, caption, cards, folds_for
from gtwidgets.views.style import FAINT, INK, MUTED

_LINE, _PAD, _GAP, _ELBOW = 12.5, 7, 8, 10
_SHOWN_BELOW_BEST = 0.85  # the least G-mean drawn, as a share of the best


@dataclass(frozen=True)
class Landscape:
    """Size against G-mean, as (trees, 2) places from 0 to 1: of the good trees, and of the other settings."""

    axes: tuple[Axis, Axis]
    good: np.ndarray
    others: np.ndarray


def landscape(search: DecisionSearch, population: str) -> Landscape:
    table = search.table[search.table["population"] == population]
    top = table["g_mean"].max()
    near = table[table["g_mean"] >= _SHOWN_BELOW_BEST * top]
    low, margin = near["g_mean"].min(), 0.06 * np.ptp(near["g_mean"]) + 0.002
    axes = (
        Arcsinh.spanning(0.1, 0.85, max(12, 1.2 * near["leaves"].max())),
        Linear(low - margin, top + margin),
    )

    def places(points: np.ndarray) -> np.ndarray:
        return np.column_stack([axis.position(values) for axis, values in zip(axes, points.T, strict=True)])

    good = [(tree.n_leaves, tree.scores["g_mean"]) for tree in search.good_in(population)]
    others = places(near.loc[~near["good"], ["leaves", "g_mean"]].to_numpy())
    return Landscape(axes, places(np.reshape(good, (-1, 2))), np.unique(others.round(2), axis=0))


def good_trees_drawing(search: DecisionSearch) -> Drawing:
    found, drawing = landscape(search, ALL), Drawing(410, 300)
    frame = Frame(drawing, 52, 44, 340, 215)
    note = "Filled: good trees. Ringed: the smallest of them. Grey: other settings."
    drawing.texts += [
        Text(0, 13, f"Good trees for {search.target}: {len(found.good):,}", size=13, weight="bold"),
        Text(0, 28, note if len(found.good) else "No setting predicts better than chance.", colour=MUTED),
    ]
    drawing.paths += [
        Path(circles(frame, found.others, 1.6), fill=FAINT),
        Path(circles(frame, found.good, 2.4), fill=POSITIVE_COLOUR),
        Path(circles(frame, found.good[:1], 6), INK, 1.5),
        Path(frame.path([0, 0], [0, 1]), MUTED, 0.8),
    ]
    frame.x_axis(found.axes[0], "Leaves")
    frame.y_axis(found.axes[1], "Cross-validated G-mean")
    return drawing


def circles(frame: Frame, places: np.ndarray, radius: float) -> str:
    """The path of a circle at each place."""
    arcs = f"m-{radius},0a{radius},{radius} 0 1 0 {2 * radius},0a{radius},{radius} 0 1 0 -{2 * radius},0"
    return "".join(frame.path([x], [y]) + arcs for x, y in places.tolist()) or "M0,0"


def tree_drawing(tree: DecisionTree, most: int) -> Drawing:
    """The annotated tree, with at most so many tips."""
    drawing = Drawing(0, 0)
    drawing.texts.append(Text(0, 13, tree.summary, size=13, weight="bold"))
    lines = caption(tree)
    drawing.texts += [Text(0, 29 + 13 * n, line, size=10.5, colour=MUTED) for n, line in enumerate(lines)]
    right, drawing.height = _draw_cards(
        drawing, cards(tree, folds_for(tree, most)), 1, 30 + 13 * len(lines), 4
    )
    drawing.width = max(right, text_width(tree.summary, 13), *(text_width(line, 9.5) for line in lines))
    return drawing


def conditions_drawing(found: Mapping[str, DecisionSearch | str], most: int) -> Drawing:
    """Each condition's best tree in brief, side by side, or the reason why it has none."""
    drawing = Drawing(1, 0)
    for name, search in found.items():
        left = drawing.width
        lines = textwrap.wrap(search if isinstance(search, str) else search.best.summary, 48)
        drawing.texts.append(Text(left, 13, name, size=13, weight="bold"))
        drawing.texts += [Text(left, 29 + 13 * n, line, colour=MUTED) for n, line in enumerate(lines)]
        right, bottom = left + 260, 30.0 + 13 * len(lines)
        if not isinstance(search, str):
            shown = cards(search.best, folds_for(search.best, most))
            right, bottom = _draw_cards(drawing, shown, left, bottom, 1)
        drawing.width, drawing.height = max(right, left + 260) + 24, max(drawing.height, bottom)
    return drawing


def _draw_cards(
    drawing: Drawing, shown: list[Card], left: float, top: float, lines: int
) -> tuple[float, float]:
    """Draw from left to right with so many lines on a card, and return the right and lower edges."""
    widths, branches = np.zeros((2, 1 + max(card.depth for card in shown)))
    tips = [card for card in shown if card.kind == "leaf"]
    tip_width = max((_width(card, lines) for card in tips), default=0)
    for card in shown:
        widths[card.depth] = max(widths[card.depth], _width(card, lines) * (card.kind != "leaf"))
        branches[card.depth] = max(branches[card.depth], text_width(card.branch) + 2 * _ELBOW)
    branches[0] = 0
    columns = left + np.cumsum(branches + widths) - widths
    lane = _height(lines) + _GAP
    for card in shown:
        x, y, own = columns[card.depth], top + (card.lane + 0.5) * lane, card.lines[:lines]
        width, height = tip_width if card.kind == "leaf" else widths[card.depth], _height(len(own))
        if card.parent >= 0:
            start, above = x - branches[card.depth], top + (shown[card.parent].lane + 0.5) * lane
            drawing.paths.append(Path(f"M{start:.1f},{above:.1f}h{_ELBOW}V{y:.1f}H{x:.1f}", MUTED))
            drawing.texts.append(Text(x - 4, y - 4, card.branch, "right"))
        box = f"M{x:.1f},{y - height / 2:.1f}h{width:.1f}v{height:.1f}h-{width:.1f}Z"
        dashed = card.kind == "folded"
        drawing.paths.append(Path(box, card.colour, 1.2, card.colour, 0.09 * (card.kind == "leaf"), dashed))
        baseline = y - height / 2 + 15
        drawing.texts.append(Text(x + _PAD, baseline, card.title, size=11, colour=card.colour, weight="bold"))
        drawing.texts += [Text(x + _PAD, baseline + _LINE * n, line) for n, line in enumerate(own, 1)]
    right = max(columns[c.depth] + (tip_width if c.kind == "leaf" else widths[c.depth]) for c in shown)
    return float(right) + 2, top + (max(card.lane for card in shown) + 1) * lane


def _width(card: Card, lines: int) -> float:
    return 2 * _PAD + max(text_width(card.title, 11), *(text_width(line, 9.5) for line in card.lines[:lines]))


def _height(lines: int) -> float:
    return 22 + _LINE * lines
