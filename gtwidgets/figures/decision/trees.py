"""Decision trees, and how the good ones were chosen."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from gtwidgets.decision.pool import ALL
from gtwidgets.decision.search import DecisionSearch
from gtwidgets.decision.tree import DecisionTree
from gtwidgets.figures.charts.lettering import shortened, text_width, wrapped
from gtwidgets.figures.charts.parts import Mark, Picture, Plot, Scale, texts
from gtwidgets.figures.charts.scales import channel_scale
from gtwidgets.gates.axes import Arcsinh, Axis, Linear
from gtwidgets.views.decision_cards import POSITIVE_COLOUR, Card, caption, cards, folds_for
from gtwidgets.views.labels import Labels
from gtwidgets.views.style import FAINT, INK, MUTED

_LINE, _PAD, _GAP, _ELBOW, _INDENT = 12.5, 7, 8, 10, 22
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


def good_trees_picture(search: DecisionSearch) -> Picture:
    found = landscape(search, ALL)

    def dots(places: np.ndarray) -> dict[str, np.ndarray]:
        x, y = places.T
        return {"x": x, "y": y, "leaves": found.axes[0].value(x).round(), "g_mean": found.axes[1].value(y)}

    marks = [
        Mark("dot", dots(found.others), FAINT, area=10),
        Mark("dot", dots(found.good), POSITIVE_COLOUR, area=23, tips=["leaves", "g_mean"]),
        Mark("dot", dots(found.good[:1]), stroke=INK, width=1.5, area=144),
    ]
    x = channel_scale(found.axes[0], "Leaves", 340)
    y = channel_scale(found.axes[1], "Cross-validated G-mean", 215, vertical=True)
    note = "Filled: good trees. Ringed: the smallest of them. Grey: other settings."
    title = f"Good trees for {Labels(search.study)(search.target)}: {len(found.good):,}"
    return Picture(
        [Plot(x, y, 340, 215, marks)],
        title,
        [note if len(found.good) else "No setting predicts better than chance."],
    )


def tree_picture(tree: DecisionTree, most: int, room: float = np.inf) -> Picture:
    """The annotated tree, with at most so many tips. One wider than the ``room`` becomes an outline."""
    label = Labels(tree.study)
    title, *rest = wrapped(label(tree.summary), min(room, 900), 13, bold=True)
    notes = [line for sentence in caption(tree) for line in wrapped(label(sentence), min(room, 900), 10.5)]
    return Picture([_cards_plot(tree, most, 4, room)], title, [*rest, *notes])


def conditions_picture(found: Mapping[str, DecisionSearch | str], most: int, room: float = np.inf) -> Picture:
    """Each condition's best tree in brief, side by side, or the reason why it has none."""
    parts = []
    for name, search in found.items():
        if isinstance(search, str):
            words, plot = search, Plot(Scale("x", 0, 1), Scale("y", 0, 1), 260, 1, [texts(0, 0, "")])
        else:
            words, plot = Labels(search.study)(search.best.summary), _cards_plot(search.best, most, 1, room)
        parts.append(Picture([plot], str(name), wrapped(words, max(260, plot.width), 10.5, most=8)))
    return Picture(parts, columns=len(parts), spacing=24)


@dataclass(frozen=True)
class _Placed:
    """A card's left edge, middle and width, and where the line that leads to it turns."""

    card: Card
    x: float
    y: float
    width: float
    fork: tuple[float, ...] = ()  # x and y of its start, and the x along which it runs up or down


def _cards_plot(tree: DecisionTree, most: int, lines: int, room: float) -> Plot:
    label = Labels(tree.study)
    shown = [
        replace(card, title=label(card.title), lines=tuple(map(label, card.lines[:lines])))
        for card in cards(tree, folds_for(tree, most))
    ]
    placed = _side_by_side(shown)
    if max(own.x + own.width for own in placed) > room:
        placed = _outline(shown, tree.nodes["marker"].map(label).to_dict(), room)
    width = round(max(own.x + own.width for own in placed)) + 1
    height = round(max(own.y + _height(own.card) / 2 for own in placed)) + 1
    return Plot(Scale("across", 0, width), Scale("down", height, 0), width, height, _card_marks(placed))


def _side_by_side(shown: list[Card]) -> list[_Placed]:
    """From left to right, a column for each depth."""
    widths, branches = np.zeros((2, 1 + max(card.depth for card in shown)))
    for card in shown:
        if card.kind != "leaf":
            widths[card.depth] = max(widths[card.depth], _width(card))
        if card.depth:
            branches[card.depth] = max(branches[card.depth], text_width(card.branch) + 2 * _ELBOW)
    columns, lane = np.cumsum(branches + widths) - widths, max(map(_height, shown)) + _GAP
    tip_width = max((_width(card) for card in shown if card.kind == "leaf"), default=0)
    placed = []
    for card in shown:
        x, width = columns[card.depth], tip_width if card.kind == "leaf" else widths[card.depth]
        start = x - branches[card.depth]
        fork = (start, (shown[card.parent].lane + 0.5) * lane, start + _ELBOW) if card.depth else ()
        placed.append(_Placed(card, x, (card.lane + 0.5) * lane, width, fork))
    return placed


def _outline(shown: list[Card], markers: Mapping[int, str], room: float) -> list[_Placed]:
    """A row for each card, indented below its parent, as in FlowJo's list of populations."""
    placed: list[_Placed] = []
    top = 0.0
    for card in shown:
        x, title = card.depth * _INDENT, card.title
        if card.depth:
            title = f"If {markers[shown[card.parent].node]} {card.branch}: {title}"
        space = room - x - 2 * _PAD
        lines = (" · ".join(card.lines[start : start + 2]) for start in range(0, len(card.lines), 2))
        fitted = tuple(shortened(line, space) for line in lines)
        flat = replace(card, title=shortened(title, space, 11, bold=True), lines=fitted, branch="")
        fork: tuple[float, ...] = ()
        if card.depth:
            above = placed[card.parent]
            fork = (above.x + _PAD, above.y + _height(above.card) / 2, above.x + _PAD)
        placed.append(_Placed(flat, x, top + _height(flat) / 2, _width(flat), fork))
        top += _height(flat) + _GAP / 2
    return placed


def _card_marks(placed: list[_Placed]) -> list[Mark]:
    below = placed[1:]
    corners = {
        "x": [x for own in below for x in (own.fork[0], own.fork[2], own.fork[2], own.x)],
        "y": [y for own in below for y in (own.fork[1], own.fork[1], own.y, own.y)],
        "node": np.repeat([own.card.node for own in below], 4),
    }
    branches = [own.x for own in below], [own.y for own in below], [own.card.branch for own in below]
    marks = [
        Mark("line", corners, stroke=MUTED, series="node"),
        texts(*branches, align="right", offset=(-4, -7)),
    ]
    for colour, kind in dict.fromkeys((own.card.colour, own.card.kind) for own in placed):
        alike = [own for own in placed if (own.card.colour, own.card.kind) == (colour, kind)]
        x, y, width, height = np.transpose([(own.x, own.y, own.width, _height(own.card)) for own in alike])
        box = {"x": x, "x2": x + width, "y": y - height / 2, "y2": y + height / 2}
        marks.append(Mark("rect", box, colour, colour, 0.09 if kind == "leaf" else 0, 1.2, kind == "folded"))
        marks.append(
            texts(x + _PAD, box["y"] + 11, [own.card.title for own in alike], colour, size=11, bold=True)
        )
    lines = [
        (own.x + _PAD, own.y - _height(own.card) / 2 + 11.5 + _LINE * n, line)
        for own in placed
        for n, line in enumerate(own.card.lines, 1)
    ]
    across, down, words = zip(*lines, strict=True)
    return [*marks, texts(across, down, words)]


def _width(card: Card) -> float:
    return 2 * _PAD + max(text_width(card.title, 11, bold=True), *map(text_width, card.lines))


def _height(card: Card) -> float:
    return 22 + _LINE * len(card.lines)
