"""The tree and its ΔE boxplot."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gtwidgets.figures.drawing import text_width
from gtwidgets.figures.render import Spec, bold_if, category, colours, data, heading, layer, nothing, number
from gtwidgets.gatingtree.tree import GatingTree
from gtwidgets.views.labels import percent_text
from gtwidgets.views.style import ENTROPY_COLOURS, FAINT, INK, MUTED, PAPER, SIGN_COLOURS
from gtwidgets.views.tree_layout import delta_boxes, tree_layout

_LANE, _LARGEST, _SMALLEST = 25, 440, 30  # pixels between tips, and the areas of nodes
_ELBOW = 20


def tree_spec(tree: GatingTree, most: int, marked: Sequence[int] = ()) -> Spec:
    """The ``most`` best nodes and the ``marked`` rows, which are numbered in their order."""
    title = f"Gates higher in {tree.case} than in {tree.control}"
    if not len(tree):
        return nothing(title, "No gate is left at these limits.")
    layout = tree_layout(tree, [*marked, *tree.best_rows(most)])
    nodes, states = tree.describe(layout.rows).drop(columns=["score", "status"]), tree.counted.states
    ranks = {row: f"#{rank} " for rank, row in enumerate(marked, 1)}
    nodes["label"] = ["All cells"] + [
        f"{ranks.get(row, '')}{states[tree.table['state'][row]]} ({percent_text(percent)})"
        for row, percent in zip(layout.rows[1:].tolist(), nodes["mean_percent"][1:], strict=True)
    ]
    nodes["marked"] = np.isin(layout.rows, marked)
    nodes["connector"] = layout.connectors
    steps = nodes["label"].map(text_width).groupby(layout.depths).max().to_numpy() + _ELBOW + 26
    steps[0] = text_width("All cells") + 8
    x, y = np.cumsum(steps)[layout.depths], (layout.lanes + 0.7) * _LANE
    nodes["x"], nodes["y"] = x, y

    above = layout.parents[1:]
    elbows = x[above] + _ELBOW
    corners = {
        "x": np.column_stack([x[above], elbows, elbows, x[1:]]).ravel(),
        "y": np.column_stack([y[above], y[above], y[1:], y[1:]]).ravel(),
        "edge": np.arange(4 * len(above)) // 4,
        "step": np.arange(4 * len(above)),
    }
    place = {"x": number("x", scale=None, axis=None), "y": number("y", scale=None, axis=None)}
    top = max(float(nodes["enrichment"][~layout.connectors].max()), 0.01)
    size = number(
        "enrichment",
        scale={"domain": [0, top], "range": [_SMALLEST, _LARGEST], "clamp": True},
        legend={"title": ["Enrichment", "(log2 ratio)"], "tickCount": 3, "symbolFillColor": FAINT},
    )
    fill = number(
        "entropy",
        scale={"domain": [0, round(tree.root_entropy, 3)], "range": list(ENTROPY_COLOURS)},
        legend={
            "title": ["Entropy (bits)", "0: groups separate"],
            "gradientLength": 80,
            "gradientThickness": 11,
        },
    )
    scores = [number(name, format=".3~g") for name in ("enrichment", "entropy", "mean_percent")]
    results = {"size": size, "fill": fill, "tooltip": [category("gate"), *scores]}
    shade = {"condition": {"test": "datum.connector", "value": MUTED}, "value": INK}
    edge = place | {"detail": category("edge"), "order": number("step")}
    label = place | {"text": category("label"), "color": shade}
    ring = {"strokeWidth": 0.8, "opacity": 1}
    layers = [
        layer("line", edge, data(corners), color="#b4bcc6", strokeWidth=1),
        layer("point", place, data(nodes[layout.connectors]), size=26, stroke=MUTED, fill=PAPER, **ring),
        layer("point", place | results, data(nodes[~layout.connectors]), stroke=INK, **ring),
        layer("text", label, align="right", dx=-13, dy=-7, fontWeight=bold_if("marked")),
    ]
    shown = len(tree) - layout.hidden
    hidden = (
        f"{shown:,} of {len(tree):,} nodes are drawn; {layout.hidden:,} are hidden." if layout.hidden else ""
    )
    return {
        "title": heading(
            title,
            "Labels give the mean % of cells over both groups' samples. Hollow nodes only connect.",
            hidden,
        ),
        "data": data(nodes[["x", "y", "label", "marked", "connector"]]),
        "layer": layers,
        "width": float(x.max()) + 12,
        "height": float(y.max()) + _LANE / 2,
    }


def delta_spec(tree: GatingTree) -> Spec:
    """A box for each marker state, the highest median first."""
    title, states = f"What each marker state adds toward {tree.case}", tree.counted.states
    boxes = pd.DataFrame(delta_boxes(tree)).assign(
        state=[str(state) for state in states],
        side=["Positive" if s.positive else "Negative" for s in states],
    )
    boxes = boxes[boxes["edges"] > 0].sort_values("median", ascending=False, kind="stable")
    if boxes.empty:
        return nothing(title, "The tree has no steps.")
    step = float(np.clip(760 // len(boxes), 13, 24))
    x = category(
        "state",
        sort=boxes["state"].tolist(),
        axis={"title": None, "labelAngle": -55, "ticks": False, "labelPadding": 5},
    )
    axis = {"title": "ΔE (log2 ratio)", "grid": True, "gridColor": "#eef0f3", "tickCount": 5}

    def between(low: str, high: str) -> Spec:
        return {"x": x, "y": number(low, axis=axis), "y2": {"field": high}}

    tooltip = [category("state"), number("edges"), number("median", format=".3~g")]
    box = between("q1", "q3") | {
        "fill": colours("side", ["Positive", "Negative"], SIGN_COLOURS),
        "tooltip": tooltip,
    }
    ends = [
        (s, end)
        for s, b in boxes.set_index("state").iterrows()
        for end in {b["min"], b["max"]} - {b["low"], b["high"]}
    ]
    extremes = data(pd.DataFrame(ends, columns=["state", "extreme"]))
    layers = [
        layer("rule", between("low", "high"), color=MUTED),
        layer("bar", box, size=0.68 * step, stroke=INK, strokeWidth=0.6),
        layer("tick", {"x": x, "y": number("median")}, color=INK, size=0.68 * step, thickness=1.6, opacity=1),
        layer("circle", {"x": x, "y": number("extreme")}, extremes, color=MUTED, size=12),
    ]
    notes = (
        f"The change in enrichment at each of {boxes['edges'].sum():,} steps, by the state that it adds.",
        "Dots are extremes. Steps share cells, so this is not a test.",
    )
    return {
        "title": heading(title, *notes),
        "data": data(boxes),
        "layer": layers,
        "width": step * len(boxes),
        "height": 210,
    }
