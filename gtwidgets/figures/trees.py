"""The tree and its ΔE boxplot."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from gtwidgets.figures.charts.lettering import shortened, text_width
from gtwidgets.figures.charts.parts import (
    Areas,
    Mark,
    Palette,
    Picture,
    Plot,
    Ramp,
    Scale,
    nothing,
    rules,
    texts,
)
from gtwidgets.figures.charts.scales import name_scale, number_scale
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.views.labels import Labels, percent_text
from gtwidgets.views.outcomes import case_samples
from gtwidgets.views.style import ENTROPY_COLOURS, INK, MUTED, PAPER, SIGN_COLOURS
from gtwidgets.views.tree_layout import TreeLayout, case_percents, delta_boxes, tree_layout

_LANE, _ELBOW, _GAP = 25, 18, 20  # pixels between tips, from a node to its fork, and around a label
_LARGEST, _SMALLEST = 440, 30  # the areas of nodes
_WIDEST_LABEL = 300
_EDGE_COLOUR = "#b4bcc6"
_SCORES = ("enrichment", "entropy")
_HALF_BOX = 0.34


def tree_picture(
    tree: GatingTree, rows: Sequence[int], numbers: Mapping[int, int], room: float = np.inf
) -> Picture:
    """Some rows on their best paths. Those in ``numbers`` are numbered. Names give way to the ``room``."""
    outcome = tree.outcome
    title = f"Gates higher in {tree.case} than in {tree.control}"
    if outcome.kind != "groups":
        title = f"Gates whose share {outcome.claim(tree.case)}"
    title += f", adjusted for {outcome.covariates}" if outcome.adjust_for else ""
    title += f" ({tree.at})" if tree.at else ""
    if not len(tree) and not rows:
        return nothing(title, "No gate is left at these limits.")
    layout = tree_layout(tree, rows)
    percents = case_percents(tree, tree.paths(layout.rows))
    depth, root_room = max(1, int(layout.depths.max())), text_width("All cells") + 14
    widest = min((room - root_room) / depth - _ELBOW - _GAP, _WIDEST_LABEL)
    above, below = _node_labels(tree, layout, percents.tolist(), numbers, widest)
    step = max(text_width(line, bold=True) for line in (*above, *below)) + _ELBOW + _GAP
    numbered = np.isin(layout.rows, list(numbers))
    marks = [
        _edges(layout, _ELBOW / step),
        *_dots(tree, layout, percents),
        *_label_marks(layout, numbered, above, down=-7),
        *_label_marks(layout, numbered, below, down=7),
    ]
    lanes = layout.lanes.max()
    x, y = Scale("depth", -root_room / step, depth + 12 / step), Scale("lane", lanes + 0.5, -0.7)
    plot = Plot(x, y, round(step * (x.end - x.start)), round(_LANE * (lanes + 1.2)), marks)
    notes = [
        f"Labels give the mean % of cells in {case_samples(outcome, tree.study)}. Hollow nodes only connect."
    ]
    if layout.hidden:
        notes.append(
            f"{len(tree) - layout.hidden:,} of {len(tree):,} nodes are drawn; {layout.hidden:,} are hidden."
        )
    return Picture([plot], title, notes)


def _unit(tree: GatingTree) -> str:
    return "log2 ratio" if tree.outcome.kind == "groups" else "log2 ratio per SD"


def _dots(tree: GatingTree, layout: TreeLayout, percents: np.ndarray) -> list[Mark]:
    nodes = tree.describe(layout.rows)[["gate", *_SCORES]].assign(x=layout.depths, y=layout.lanes)
    nodes["gate"], nodes["percent"] = nodes["gate"].map(Labels(tree.study)), percents
    connectors, results = nodes.loc[layout.connectors, ["x", "y"]], nodes[~layout.connectors]
    top = float(results["enrichment"].to_numpy().max(initial=0.01))
    areas = Areas("enrichment", top, _SMALLEST, _LARGEST, ["Enrichment", f"({_unit(tree)})"])
    shades = Ramp(
        "entropy", round(tree.root_entropy, 3), ENTROPY_COLOURS, ["Entropy (bits)", "0: groups separate"]
    )
    return [
        Mark("dot", connectors.to_dict("list"), PAPER, MUTED, width=0.8, area=26),
        Mark(
            "dot",
            results.to_dict("list"),
            shades,
            INK,
            width=0.8,
            area=areas,
            tips=["gate", *_SCORES, "percent"],
        ),
    ]


def _label_marks(layout: TreeLayout, numbered: np.ndarray, lines: np.ndarray, down: float) -> list[Mark]:
    """Findings are in bold, and connectors in grey."""
    hollow, marks = layout.connectors, []
    for own, colour, bold in (
        (numbered, INK, True),
        (~numbered & ~hollow, INK, False),
        (~numbered & hollow, MUTED, False),
    ):
        if (shown := own & (lines != "")).any():
            x, y = layout.depths[shown], layout.lanes[shown]
            marks.append(texts(x, y, lines[shown], colour, bold=bold, align="right", offset=(-13, down)))
    return marks


def _node_labels(
    tree: GatingTree, layout: TreeLayout, percents: list[float], numbers: Mapping[int, int], widest: float
) -> tuple[np.ndarray, np.ndarray]:
    """What stands above each node's line, and below it. Only a tight fit needs the second."""
    label, rows = Labels(tree.study), layout.rows[1:].tolist()
    states = [label(tree.counted.states[tree.table["state"][row]]) for row in rows]
    ranks = [f"#{numbers[row]} " if row in numbers else "" for row in rows]
    shares = list(map(percent_text, percents[1:]))
    above = [f"{rank}{state} ({share})" for rank, state, share in zip(ranks, states, shares, strict=True)]
    below = [""] * len(rows)
    if any(text_width(line, bold=True) > widest for line in above):
        above = [shortened(state, widest, bold=True) for state in states]
        below = [rank + share for rank, share in zip(ranks, shares, strict=True)]
    return np.array(["All cells", *above]), np.array(["", *below])


def _edges(layout: TreeLayout, elbow: float) -> Mark:
    above, x, y = layout.parents[1:], layout.depths, layout.lanes
    corners = {
        "x": np.column_stack([x[above], x[above] + elbow, x[above] + elbow, x[1:]]).ravel(),
        "y": np.column_stack([y[above], y[above], y[1:], y[1:]]).ravel(),
        "edge": np.repeat(np.arange(len(above)), 4),
    }
    return Mark("line", corners, stroke=_EDGE_COLOUR, series="edge")


def delta_picture(tree: GatingTree, most: int | None = None) -> Picture:
    """A box for each marker state, or for the ``most`` that add most, the highest median first."""
    title, states, label = (
        f"What each marker state adds toward {tree.case}",
        tree.counted.states,
        Labels(tree.study),
    )
    every = pd.DataFrame(delta_boxes(tree)).assign(
        state=[shortened(label(state), 110) for state in states],
        side=["Positive" if state.positive else "Negative" for state in states],
    )
    every = every[every["edges"] > 0].sort_values("median", ascending=False, kind="stable", ignore_index=True)
    if every.empty:
        return nothing(title, "The tree has no steps.")
    boxes = every.iloc[:most]
    at, sides = (
        np.arange(len(boxes)),
        Palette("side", dict(zip(("Positive", "Negative"), SIGN_COLOURS, strict=True)), True),
    )
    ends = boxes[["min", "max"]].to_numpy()
    beyond = ends != boxes[["low", "high"]].to_numpy()
    box = {"x": at - _HALF_BOX, "x2": at + _HALF_BOX, "y": boxes["q1"], "y2": boxes["q3"]}
    marks = [
        rules(at, boxes["low"], at, boxes["high"], MUTED),
        Mark("rect", box | {"state": boxes["state"], "side": boxes["side"]}, sides, INK, width=0.6),
        rules(at - _HALF_BOX, boxes["median"], at + _HALF_BOX, boxes["median"], width=1.6),
        Mark("dot", {"x": np.nonzero(beyond)[0], "y": ends[beyond]}, MUTED, area=12),
    ]
    x = name_scale("rank", boxes["state"].tolist(), slanted=True)
    y = number_scale("delta_enrichment", min(0, ends.min()), ends.max(), f"ΔE ({_unit(tree)})", 5, grid=True)
    notes = [
        f"The change in enrichment at each of {boxes['edges'].sum():,} steps, by the state that it adds.",
        "Dots are extremes. Steps share cells, so this is not a test.",
    ]
    if len(boxes) < len(every):
        notes.append(f"These are the first {len(boxes)} of {len(every)} states.")
    step = float(np.clip(600 // len(boxes), 14, 24))
    return Picture([Plot(x, y, step * len(boxes), 190, marks)], title, notes)
