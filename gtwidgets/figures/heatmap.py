"""The overlap of nodes, beside its dendrogram."""

import numpy as np
import pandas as pd

from gtwidgets.figures.render import Spec, bold_if, category, data, heading, layer, nothing, number
from gtwidgets.gatingtree.overlap import Overlap
from gtwidgets.views.style import GROUP_COLOURS, INK, MUTED, OVERLAP_COLOURS

_TITLE = "Cells that the nodes share"
_MOST_CELLS, _MOST_LABELS = 100, 60  # along a side; more nodes are averaged in blocks
_DENDROGRAM = 80
_SHADE = 2  # percentage points from one colour to the next


def heatmap_spec(overlap: Overlap, clusters: int) -> Spec:
    """The matrix in the dendrogram's order, with each cluster boxed and its best node named in bold."""
    nodes = len(overlap.rows)
    if not nodes:
        return nothing(_TITLE, "The tree has no nodes.")
    order, side = overlap.order, float(np.clip(11 * nodes, 160, 660) if nodes <= _MOST_LABELS else 440)
    ends = np.unique(np.linspace(0, nodes, min(nodes, _MOST_CELLS) + 1).round().astype(int))
    sums = np.add.reduceat(
        np.add.reduceat(overlap.percent[np.ix_(order, order)], ends[:-1]), ends[:-1], axis=1
    )
    shades = _shades(sums / np.outer(np.diff(ends), np.diff(ends)), ends * side / nodes)

    cluster = overlap.clusters(clusters)[order]
    starts = np.flatnonzero(np.diff(cluster, prepend=0))
    stops = np.append(starts[1:], nodes)
    boxes = {"x": starts, "x2": stops, "y": starts, "y2": stops, "cluster": cluster[starts]}
    best = np.isin(overlap.rows[order], overlap.top_rows(clusters))
    named = np.flatnonzero(best | (nodes <= _MOST_LABELS))
    gates = overlap.tree.gates(overlap.rows[order][named])
    places = named + 0.5 if nodes <= _MOST_LABELS else _apart((starts + stops) / 2, 12 * nodes / side, nodes)
    texts = [
        f"{cluster[at]}: {gate}" if best[at] else str(gate) for at, gate in zip(named, gates, strict=True)
    ]
    labels = {"y": places, "text": texts, "best": best[named]}

    scale = {"domain": [0, nodes], "nice": False}
    y = number("y", scale=scale | {"reverse": True}, axis=None)
    span = {"y": y, "y2": {"field": "y2"}}
    area = span | {"x": number("x", scale=scale, axis=None), "x2": {"field": "x2"}}
    legend = {
        "title": "Overlap (Jaccard, %)",
        "orient": "bottom",
        "gradientLength": 150,
        "gradientThickness": 10,
    }
    fill = number("overlap", scale={"domain": [0, 100], "range": list(OVERLAP_COLOURS)}, legend=legend)
    palette = {"range": list(GROUP_COLOURS)}
    strip = {
        "x": {"value": side + 3},
        "x2": {"value": side + 10},
        "color": category("cluster", scale=palette, legend=None),
    }
    shade = {"condition": {"test": "datum.best", "value": INK}, "value": MUTED}
    name = {"x": {"value": side + 15}, "y": y, "text": category("text"), "color": shade}
    corner = {"x": {"value": 0}, "y": {"value": 0}}
    path = {"shape": {"expr": "datum.path"}, "size": 4, "opacity": 1, "aria": False}
    matrix = [
        layer("point", corner | {"fill": fill}, data(shades), strokeWidth=0, **path),
        layer("rect", area, data(boxes), filled=False, stroke=INK, strokeWidth=1),
    ]
    margin = [
        layer("rect", span | strip, data(boxes)),
        layer("text", name, data(labels), align="left", fontSize=9.5, fontWeight=bold_if("best")),
    ]
    branches = data({"path": [_branches(overlap, side / nodes)]})
    dendrogram = layer("point", corner, branches, stroke=MUTED, strokeWidth=0.8, **path)
    note = f"The best {nodes:,} of {len(overlap.tree):,} nodes, in {len(starts)} clusters."
    return {
        "title": heading(_TITLE, f"{note} The best of each is in bold."),
        "hconcat": [
            dendrogram | {"width": _DENDROGRAM, "height": side},
            {
                "layer": matrix + margin,
                "width": side,
                "height": side,
                "resolve": {"scale": {"color": "independent"}},
            },
        ],
        "spacing": 2,
    }


def _shades(percent: np.ndarray, edges: np.ndarray) -> pd.DataFrame:
    """A path for each shade, in pixels. Vega takes seconds to draw a mark for each cell."""
    levels, paths = _SHADE * np.rint(percent / _SHADE), []
    for level in np.unique(levels):
        rows, ends = np.nonzero(np.diff(levels == level, prepend=False, append=False, axis=1))
        # Runs reach half a pixel into their neighbours, so that no seam shows.
        runs = np.column_stack([edges[ends[::2]], edges[rows[::2]], edges[ends[1::2]], edges[rows[::2] + 1]])
        boxes = (f"M{x:.1f},{y:.1f}H{x2 + 0.5:.1f}V{y2 + 0.5:.1f}H{x:.1f}Z" for x, y, x2, y2 in runs.tolist())
        paths.append((level, "".join(boxes)))
    return pd.DataFrame(paths, columns=["overlap", "path"])


def _branches(overlap: Overlap, lane: float) -> str:
    """The dendrogram as a path, with the leaves on the right and a ``lane`` of pixels apart."""
    y, x = (lane * (np.argsort(overlap.order) + 0.5)).tolist(), [float(_DENDROGRAM)] * len(overlap.rows)
    forks = ["M0,0"]
    for first, second, distance, _ in overlap.linkage.tolist():
        a, b, joint = int(first), int(second), _DENDROGRAM * (1 - distance / 100)
        forks.append(f"M{x[a]:.1f},{y[a]:.1f}H{joint:.1f}V{y[b]:.1f}H{x[b]:.1f}")
        x.append(joint)
        y.append((y[a] + y[b]) / 2)
    return "".join(forks)


def _apart(places: np.ndarray, gap: float, end: float) -> np.ndarray:
    """Move ascending places until they are a gap apart, and none is past the end."""
    offsets = gap * np.arange(len(places))
    return np.asarray(np.minimum(np.maximum.accumulate(places - offsets), end - offsets[-1]) + offsets)
